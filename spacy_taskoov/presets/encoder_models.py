"""The pretrained model that a preset uses when the user names none."""

_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_ENGLISH = {"pieces": "google-bert/bert-base-uncased", "transformer": "FacebookAI/roberta-base"}


def default_encoder_model(preset: str, lang: str) -> str:
    return _ENGLISH[preset] if lang == "en" else _MULTILINGUAL
