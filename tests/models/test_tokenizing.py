import random

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_taskoov.models.folding_tokenizer import FOLDING_TOKENIZER
from spacy_taskoov.models.tokenizing import tokenize

NLP = spacy.blank("en")


def tokens(doc):
    return [(token.text, token.whitespace_) for token in doc]


@pytest.mark.parametrize(
    "word",
    ["!" * 90, "🙂" * 90 + "ok" + "?" * 90, "-" * 200, "." * 200, "x" * 10_000]
    + ["(https://example.org/?" + "key=1%2F&" * 100 + ")."],
    ids=range(6),
)
def test_long_words_are_cut_as_spacy_cuts_them(word):
    text = f" Don't  say{word} or {word}\n{word}  twice. "
    assert tokens(tokenize(NLP, text)) == tokens(NLP.make_doc(text))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([" ", "\n", "a", "!" * 65, "(" * 40, "." * 30, "a:" * 501])))
def test_the_text_is_kept(parts):
    assert tokenize(NLP, "".join(parts)).text == "".join(parts)


@pytest.mark.parametrize("marks", ["!", "🙂😀🎉", "!?)'", "ab:"])
@pytest.mark.parametrize("name", ["spacy.Tokenizer.v1", FOLDING_TOKENIZER])
def test_spacy_searches_a_bounded_multiple_of_the_text(marks, name):
    nlp, searched = spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": name}}}), []
    search = nlp.tokenizer.suffix_search
    nlp.tokenizer.suffix_search = lambda word: searched.append(len(word)) or search(word)
    text = "x" + "".join(random.Random(0).choices(marks, k=20_000))
    assert (nlp(text) if name == FOLDING_TOKENIZER else tokenize(nlp, text)).text == text
    assert sum(searched) < 20 * len(text) and max(searched) < 2_000
