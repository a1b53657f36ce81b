"""A rare word's other mentions in its Doc, and only there, bear on its label."""

import numpy as np
import pytest
import samples
import spacy
import torch
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.runtime import predictor
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.mentions import pool_mentions
from spacy_taskoov.text.schemes import FREE, BiluoScheme, Scheme


def batch_of(index, docs, lengths):
    index = np.array(index)
    words = [str(word) for word in range(index.max() + 1)]
    return Batch(words, index, np.array(lengths), np.full(len(index), FREE), docs=np.array(docs))


def scored(docs):
    return [[(s.start, s.end, s.label_, s._.ent_score) for s in doc.ents] for doc in docs]


@pytest.mark.parametrize(
    ("scheme", "groups"),
    [(BiluoScheme("AB"), [[0], [1, 2, 3, 4], [5, 6, 7, 8]]), (Scheme("ABC"), [[0], [1], [2]])],
)
def test_pooling_follows_its_formula(scheme, groups):
    rng = np.random.default_rng(0)
    batch = batch_of(rng.integers(8, size=40), [0] * 25 + [1] * 15, [10, 15, 15])
    rare, emissions = batch.index < 5, torch.tensor(rng.normal(0, 3, (40, scheme.size))).float()
    expected = emissions.clone()
    for token in np.flatnonzero(rare):
        same = np.flatnonzero(
            (batch.index == batch.index[token]) & (batch.docs == batch.docs[token])
        )
        for other in same[same != token]:
            for tags in groups:
                vote = (emissions[other].softmax(0)[tags].sum() + 0.02).log()
                expected[token, tags] += 1.5 * vote / len(same)
    assert not torch.allclose(expected, emissions)
    pool_mentions(emissions.numpy(), rare, batch, scheme, 1.5)
    torch.testing.assert_close(emissions, expected)


def test_a_batch_is_cut_between_docs_and_a_long_doc_from_its_own_start():
    lengths = [3, 3, 3, 3, 4, 4, 4, 1]
    batch = batch_of([0] * 25, np.repeat([0, 0, 1, 1, 2, 2, 2, 3], lengths), lengths)
    assert [part.lengths.tolist() for part in batch.split(10)] == [[3, 3], [3, 3], [4, 4], [4, 1]]


@pytest.mark.parametrize("budget", [150, 2048])
def test_a_doc_gets_the_same_entities_alone_and_in_any_batch(ner_nlp, budget, monkeypatch):
    monkeypatch.setattr(predictor, "BUDGET", budget)
    texts = [f"{text} {text}" for n in (1, 4, 12) for text in samples.texts(12, seed=n, per_doc=n)]
    docs = list(spacy.pipeline.Sentencizer().pipe(map(ner_nlp.make_doc, texts)))
    alone = scored(ner_nlp(doc.copy()) for doc in docs)
    for found, wanted in zip(scored(ner_nlp.pipe(docs)), alone, strict=True):
        assert found == [pytest.approx(row, abs=1e-3) for row in wanted]


def test_a_name_met_twice_is_surer_unless_the_weight_is_zero(ner_folder):
    def first_scores(**config):
        nlp = spacy.load(ner_folder, config=config)
        words = [row.word for sentence in samples.sentences(1, seed=3) for row in sentence]
        starts = [True] + [False] * (len(words) - 1)
        docs = nlp.pipe(Doc(nlp.vocab, words * n, sent_starts=starts * n) for n in (1, 2))
        return [doc.ents[0]._.ent_score for doc in docs]

    once, twice = first_scores()
    assert twice > once + 1e-4
    assert first_scores(**{"components.ner.mention_weight": 0}) == pytest.approx([once] * 2, 1e-4)


def test_a_negative_weight_is_refused():
    with pytest.raises(TaskoovError, match="mention_weight"):
        spacy.blank("en").add_pipe("taskoov_ner", config={"mention_weight": -1})
