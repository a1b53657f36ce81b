import re
from pathlib import Path

import numpy as np
import pytest
import samples
import spacy
import torch
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.runtime.predictor import BUDGET
from spacy_taskoov.text.words import NUMBER


@pytest.fixture
def nlp():
    """A student with a gate. Those with a memory are explained in training/test_text.py."""
    folder = Path(__file__).parents[1] / "fixtures" / "0.1.1" / "ner"
    return spacy.load(folder, config={"components.ner.replace_below": 1})


def test_each_rare_word_is_explained_and_the_doc_is_untouched(nlp):
    once = next(word for word, count in nlp.get_pipe("ner").lexicon.counts.items() if count == 1)
    doc = nlp(f"{once}  visited\nQuorvane .")
    before = doc.to_bytes()
    found = nlp.get_pipe("ner").explain(doc)
    assert [e.token for e in found] == [token for token in doc if token._.is_rare]
    assert [(e.frequency, e.replaced) for e in found] == [(1, False), (0, True)]
    assert doc.to_bytes() == before


def test_the_explanation_is_of_the_vector_that_prediction_used(nlp):
    labeller, guesses = nlp.get_pipe("ner"), []
    network, counts = labeller.network, labeller.lexicon.counts
    once = next(word for word, count in counts.items() if count == 1)
    network.oov.register_forward_hook(lambda module, inputs, guess: guesses.append(guess))
    _, explanation = labeller.explain(nlp(f"{once} Quorvane left ."))
    (vector,), (gate,) = guesses[0]
    cosines = torch.cosine_similarity(network.teacher.words[1:], vector[None]).tolist()
    known = [(c, w) for c, w in zip(cosines, counts, strict=True) if counts[w] >= 5]
    best = sorted(known, reverse=True)[:5]
    assert explanation.spelling == pytest.approx(float(gate))
    assert explanation.nearest == [
        (word.replace(NUMBER, "0"), pytest.approx(cosine, abs=1e-5)) for cosine, word in best
    ]


def test_a_long_doc_is_explained_as_its_sentences_are(nlp):
    labeller, (doc,) = nlp.get_pipe("ner"), samples.gold_docs(nlp.vocab, 500, seed=3, per_doc=500)
    assert len(doc) > BUDGET
    whole, last = labeller.explain(doc), labeller.explain(list(doc.sents)[-1].as_doc())
    assert [e.token for e in whole] == [t for t in doc if labeller.lexicon.is_oov(t.text)]
    np.testing.assert_allclose(
        [e.spelling for e in whole[-len(last) :]], [e.spelling for e in last], atol=1e-5
    )


@pytest.mark.parametrize("words", [[], ["\n"], ["we", "met"]])
def test_no_rare_words_give_nothing(tagger_nlp, words):
    assert tagger_nlp.get_pipe("tagger").explain(Doc(tagger_nlp.vocab, words)) == []


def test_there_must_be_a_trained_student():
    for nlp, message in [
        (samples.untrained("ner"), "is not trained"),
        (samples.trained("ner", steps=1), "has no trained student"),
    ]:
        with pytest.raises(TaskoovError, match=message):
            nlp.get_pipe("ner").explain(nlp.make_doc("Quorvane left"))


def test_the_manuals_example_runs(ner_nlp, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "report.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()
    ner_nlp.to_disk("model/model-best")
    exec(page.split("```python")[1].split("```")[0], {})
    assert re.fullmatch(r"Quorvane 0 \w* \[\]\n", capsys.readouterr().out)
