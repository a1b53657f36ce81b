"""Another package registers its own encoder and features, and trains, saves and loads with them."""

import pickle
import warnings
from pathlib import Path

import pytest
import samples
import spacy
import torch
from torch import nn

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.encoders import Encoder
from spacy_taskoov.nn.features.base import TokenFeature, WordFeature
from spacy_taskoov.runtime.materials import State


class Gru(Encoder):
    def __init__(self, input_width, width):
        super().__init__()
        self.gru, self.output_width = nn.GRU(input_width, width, bidirectional=True), 2 * width

    def forward(self, inputs, lengths):
        return torch.cat([self.gru(part)[0] for part in inputs.split(lengths.tolist())])


class Endings(WordFeature):
    """Keeps its list in a State, so that the file is not needed after training."""

    width = 3

    def __init__(self, materials, path):
        super().__init__()
        if "endings" not in materials.states:
            materials.states["endings"] = State({"all": Path(path).read_text().split()}, {})
        self.endings = tuple(materials.states["endings"].meta["all"])
        self.table = nn.Embedding(2, self.width)

    def forward(self, spellings):
        return self.table(torch.tensor([int(w.endswith(self.endings)) for w in spellings.words]))


class IsFirst(TokenFeature):
    width = 1

    def forward(self, batch):
        flags = torch.zeros(len(batch), 1)
        flags[batch.lengths.cumsum() - batch.lengths] = 1
        return flags


spacy.registry.architectures("other.Gru.v1", func=lambda width: lambda size: Gru(size, width))
spacy.registry.architectures("other.Endings.v1", func=lambda path: lambda m: Endings(m, path))
spacy.registry.architectures("other.IsFirst.v1", func=lambda: lambda materials: IsFirst())
TEXTS = samples.texts(20, seed=1)


def labels(nlp):
    return [
        [(s.text, s.label_, round(s._.ent_score, 3)) for s in doc.ents] for doc in nlp.pipe(TEXTS)
    ]


def test_another_package_adds_an_encoder_and_features(tmp_path):
    (endings := tmp_path / "endings.txt").write_text("ed ment")
    features = {
        "first": {"@architectures": "other.IsFirst.v1"},
        "endings": {"@architectures": "other.Endings.v1", "path": str(endings)},
    }
    encoder = {"@architectures": "other.Gru.v1", "width": 12}
    model = {**samples.TINY_MODEL, "encoder": encoder, "features": features}
    nlp = samples.trained("ner", steps=30, model=model)
    endings.unlink()
    nlp.get_pipe("ner").add_label("DRUG")
    nlp.get_pipe("ner").start_student()
    samples.update(nlp, samples.examples(nlp, 50), 2)
    assert nlp.evaluate(samples.examples(nlp, 50, seed=1))["ents_f"] > 0.7

    nlp.to_disk(tmp_path / "model")
    loaded = spacy.load(tmp_path / "model")
    teacher = loaded.get_pipe("ner").network.teacher
    assert isinstance(teacher.encoder, Gru)
    assert teacher.word_features["endings"].endings == ("ed", "ment")
    assert labels(loaded) == labels(nlp)
    with pytest.raises(TaskoovError, match="ner.model: The stored weights do not fit"):
        spacy.blank("en").add_pipe("taskoov_ner").from_disk(tmp_path / "model" / "ner")


def test_loading_takes_settings_from_the_config_where_the_weights_fit(ner_folder, ner_nlp):
    nlp = spacy.load(ner_folder, config={"components.ner.model.dropout": 0.25})
    assert nlp.get_pipe("ner").network.spec.dropout == 0.25
    with pytest.warns(UserWarning, match="keeps the settings that they were trained with"):
        nlp = spacy.load(ner_folder, config={"components.ner.model.encoder.width": 99})
    assert labels(pickle.loads(pickle.dumps(ner_nlp))) == labels(nlp)
    with warnings.catch_warnings(action="error"):
        nlp = spacy.blank("en")
        nlp.add_pipe("taskoov_ner").from_disk(ner_folder / "ner")
    assert labels(nlp) == labels(ner_nlp)


def test_a_block_in_the_wrong_place_is_refused():
    model = {"encoder": {"@architectures": "spacy_taskoov.ContextMean.v1"}}
    with pytest.raises(TaskoovError, match="encoder is .*expected spacy_taskoov.BiLSTM.v1"):
        spacy.blank("en").add_pipe("taskoov_ner", config={"model": model})


def test_the_scorer_is_a_setting(ner_folder):
    stock = {"@scorers": "spacy.ner_scorer.v1"}
    nlp = spacy.load(ner_folder, config={"components.ner.scorer": stock})
    scores = nlp.evaluate(samples.examples(nlp, 10))
    assert scores["ents_f"] > 0.5 and "ents_oov_f" not in scores
    nlp.get_pipe("ner").scorer = lambda examples, **settings: {"labels": len(settings["labels"])}
    assert nlp.evaluate(samples.examples(nlp, 10))["labels"] == 3
