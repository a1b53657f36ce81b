"""The span categorizer as a spaCy component."""

import numpy as np
import pytest
import samples
import spacy
import span_samples
from spacy.pipeline.spancat import spancat_score
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from span_samples import example, found, marked_doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.runtime import predictor
from spacy_taskoov.text.nesting import MAX_LEVELS, assign_levels, crossing_ranges, inner_ranges

FRIEND = "[ a friend of [ the mayor of [ Quorvane ]LOC ]PER ]PER left ."
BANK = "they sold it to [ [ Nordvik Bank ]ORG ]BANK ."


@pytest.fixture(scope="module")
def nlp():
    nlp = span_samples.untrained()
    return span_samples.train(nlp, span_samples.examples(nlp, 200, per_doc=2))


def loss(nlp, data):
    copy = span_samples.untrained(recase=0.0, join_sentences=0.0).from_bytes(nlp.to_bytes())
    return copy.update(data, sgd=False)["spancat"]


@pytest.mark.parametrize("marked", [FRIEND, BANK, "it rained ."])
def test_spans_nest_and_share_their_tokens(nlp, marked):
    gold = marked_doc(nlp.vocab, marked)
    doc = nlp(gold.text)
    assert found(doc) == found(gold)
    scores = doc.spans["sc"].attrs["scores"]
    assert scores.shape == (len(gold.spans["sc"]),) and ((scores > 0.5) & (scores <= 1)).all()
    assert 0 < doc._.uncertainty < 1 and not doc.ents


def test_empty_docs_and_whitespace(nlp):
    assert found(nlp("")) == []
    empty, blank, doc = nlp.pipe(["", " \n", "we met\nthe mayor  of Quorvane\n."])
    assert found(empty) == found(blank) == []
    assert [span.text for span in doc.spans["sc"]] == ["the mayor  of Quorvane", "Quorvane"]


def test_spans_and_scores_survive_saving(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    text = marked_doc(nlp.vocab, FRIEND).text
    doc, loaded = nlp(text), spacy.load(tmp_path)(text)
    (loaded,) = DocBin().from_bytes(DocBin(docs=[loaded]).to_bytes()).get_docs(nlp.vocab)
    scores = doc.spans["sc"].attrs["scores"]
    assert found(loaded) == found(doc)
    assert np.array_equal(loaded.spans["sc"].attrs["scores"], scores)
    settings = {"components.spancat.threshold": float(np.sort(scores)[:2].mean())}
    assert len(spacy.load(tmp_path, config=settings)(text).spans["sc"]) == 2


def test_scores_are_spacys_and_add_inner_recall(nlp):
    data = span_samples.examples(nlp, 20, seed=1)
    for item in data:
        item.predicted = nlp(item.predicted)
    wrong = Example(
        marked_doc(nlp.vocab, "[ [ a ]X [ b ]Y c ]X [ d ]Y"),
        marked_doc(nlp.vocab, "[ [ [ a ]X ]Y [ b ]X c ]X d"),
    )
    score = nlp.get_pipe("spancat").score
    ours, theirs = score([*data, wrong]), spancat_score([*data, wrong], spans_key="sc")
    assert 0 < ours["spans_sc_f"] < 1
    for key in ("spans_sc_p", "spans_sc_r", "spans_sc_f"):
        assert ours[key] == pytest.approx(theirs[key])
    assert ours["spans_sc_per_type"]["X"] == pytest.approx(theirs["spans_sc_per_type"]["X"])
    assert score([wrong])["spans_sc_inner_r"] == pytest.approx(1 / 3)
    assert score([wrong])["spans_sc_unseen_p"] < 1


def test_unknown_stretches_are_neither_learned_nor_scored(nlp):
    partly = marked_doc(nlp.vocab, "we met the mayor of [ Quorvane ]LOC .")
    as_complete = loss(nlp, [example(partly)])
    partly.spans["sc_unlabelled"] = [partly[:]]
    assert loss(nlp, [example(partly)]) < as_complete / 5
    scores = nlp.evaluate([example(partly)])
    assert scores["spans_sc_p"] == scores["spans_sc_r"] == 1
    assert loss(nlp, [example(Doc(nlp.vocab, ["the", "mayor"]))]) == 0


def test_gold_on_other_tokens_is_aligned_or_left_unknown(nlp):
    gold = marked_doc(nlp.vocab, "we met [ the mayor of [ Quor vane ]LOC ]PER in [ Ka ]LOC lo")
    words = ["we", "met", "the", "mayor", "of", "Quorvane", "in", "Kalo"]
    spancat = nlp.get_pipe("spancat")
    scheme = spancat.network.scheme
    _, tags = spancat.read_tags([Example(Doc(nlp.vocab, words), gold)], scheme)
    spans = scheme.spans(tags)
    assert (spans.starts.tolist(), spans.stops.tolist()) == ([2, 5], [6, 6])
    assert (tags < 0).all(axis=1).tolist() == [False] * 7 + [True]


def test_a_flat_corpus_gives_the_entity_recognizers_model():
    ner, nlp = samples.trained("ner", steps=15), span_samples.untrained()
    data = samples.examples(nlp, 300, per_doc=2)
    for item in data:
        item.reference.spans["sc"] = item.reference.ents
    span_samples.train(nlp, data, 15)
    text = " ".join(samples.texts(20, seed=1))
    doc = nlp(text)
    ents, group = ner(text).ents, doc.spans["sc"]
    assert ents and [(s.text, s.label_) for s in ents] == [(s.text, s.label_) for s in group]
    assert group.attrs["scores"] == pytest.approx([span._.ent_score for span in ents], abs=1e-4)


def test_later_data_may_be_deeper_and_cross_under_another_key():
    nlp = span_samples.untrained(spans_key="things")
    flat = span_samples.examples(nlp, 40, "things", templates=span_samples.NESTED[:1])
    span_samples.train(nlp, flat, 10)
    gold = marked_doc(nlp.vocab, "one two three four five", "things")
    gold.spans["things"] = [Span(gold, 0, 3, "A"), Span(gold, 2, 5, "A")]
    samples.update(nlp, [*flat[:7], example(gold)], 60)
    assert found(nlp(gold.text), "things") == [(0, 3, "A"), (2, 5, "A")]
    assert nlp.evaluate(flat)["spans_things_f"] > 0.9
    assert nlp.config["training"]["score_weights"]["spans_things_progress"] == 1


def test_a_span_may_be_longer_than_a_window(monkeypatch):
    nlp = span_samples.untrained()
    quotes = [f"it rained [ « {'so [ Ka ]LOC so ' * n}» ]QUOTE it rained" for n in range(1, 9)]
    span_samples.train(nlp, [example(marked_doc(nlp.vocab, f"{q} {q}")) for q in quotes], 60)
    monkeypatch.setattr(predictor, "BUDGET", 100)
    gold = marked_doc(nlp.vocab, f"it rained [ « {'so [ Ka ]LOC so ' * 150}» ]QUOTE it rained " * 2)
    assert found(nlp(gold.text)) == found(gold)


def test_levels_are_counted_from_the_inside():
    ranges = [(0, 6), (0, 2), (1, 2), (4, 6), (4, 6), (5, 8), (9, 10)]
    assert assign_levels(ranges) == [3, 1, 0, 0, 1, 2, 0]
    assert inner_ranges(ranges) == {(0, 2), (1, 2), (4, 6)}
    assert crossing_ranges(ranges) == {(5, 8)}
    assert max(assign_levels([(i, i + 3) for i in range(1000)])) == 2


def test_bad_data_and_settings_are_named():
    with pytest.raises(TaskoovError, match="spans_key"):
        span_samples.untrained(spans_key="")
    nlp = span_samples.untrained()
    with pytest.raises(TaskoovError, match=r"no spans.*spans\['sc'\]"):
        nlp.initialize(lambda: samples.examples(nlp, 5))
    deep = marked_doc(nlp.vocab, "[ a " * (MAX_LEVELS + 1) + "]X " * (MAX_LEVELS + 1))
    with pytest.raises(TaskoovError, match=f"limit is {MAX_LEVELS} levels"):
        nlp.initialize(lambda: [example(deep)])
