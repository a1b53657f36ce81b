import pickle
import unicodedata

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_taskoov.models.document_tokenizer import tokenizer_config
from spacy_taskoov.text.folding import fold

PLAIN = "Zoë wasn't in \"São Paulo-Sul\" (Peña's office) in 1990-91, said José."
TYPED = [
    PLAIN.replace("'", "\u2019").replace('"S', "\u201cS").replace('l"', "l\u201d"),
    PLAIN.replace("'", "\u02bc"),
    unicodedata.normalize("NFD", PLAIN),
    unicodedata.normalize("NFD", PLAIN).replace("-", "\u2013"),
    PLAIN.replace("-", "\u2011"),
    PLAIN.replace("-", "\u2014"),
    PLAIN.replace(" ", "\u00a0"),
    "\ufeff" + PLAIN.replace(" ", "\u200b \u200b").replace(".", "\u200e."),
    PLAIN.replace(" ", " \u200b ") + " \u200b",
    PLAIN.replace("ff", "f\u00adf").replace("Pa", "Ｐａ").replace("(", "（"),
    PLAIN.replace("fi", "\ufb01"),
]


@pytest.fixture(scope="module")
def nlp():
    language = spacy.util.get_lang_class("en")
    return spacy.blank("en", config={"nlp": {"tokenizer": tokenizer_config(language)}})


@pytest.mark.parametrize("text", TYPED)
def test_a_text_has_the_same_words_however_it_is_typed(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    words = [word for token in doc if (word := fold(token.text)).strip()]
    assert words == [
        token.text for token in spacy.tokenizer.Tokenizer.__call__(nlp.tokenizer, PLAIN)
    ]


@settings(deadline=None, max_examples=300)
@given(st.text("ae. \n'\u2019\u0301\u0344\u200b\u00ad\u00a0\u2014Ａ", max_size=12))
def test_the_tokenizer_never_changes_the_text(nlp, text):
    assert nlp(text).text == text
    assert fold(fold(text)) == fold(text)


def test_symbols_and_dashes_that_open_speech_keep_their_meaning(nlp):
    assert fold("Nike™ ½ x²") == "Nike™ ½ x²"
    assert [token.text for token in nlp("\u2014Hola\u2014 dijo")] == [
        "\u2014",
        "Hola",
        "\u2014",
        "dijo",
    ]


def test_the_tokenizer_survives_pickling_and_leaves_other_tokenizers_alone(nlp):
    assert len(pickle.loads(pickle.dumps(nlp.tokenizer))("wasn\u02bct")) == 2
    assert "Chinese" in tokenizer_config(spacy.util.get_lang_class("zh"))["@tokenizers"]
