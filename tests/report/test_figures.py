"""The report's arithmetic, on matches whose right answers are known."""

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.pipeline.labels import match_labels
from spacy_taskoov.report import tables
from spacy_taskoov.report.confidence import calibration_curves, find_confidences
from spacy_taskoov.report.intervals import Bootstrap
from spacy_taskoov.report.mistakes import choose_listed, find_mistakes
from spacy_taskoov.report.runs import Variation
from spacy_taskoov.scoring import Match
from spacy_taskoov.tasks import NER, POS


def tags(right, total, frequency=0):
    """One word a sentence, of which the first are right."""
    return [Match(i, 0, 1, "A", "A" if i < right else "B", frequency) for i in range(total)]


def resample(groups, lengths):
    return list(map(Bootstrap(lengths), groups))


def test_a_perfect_score_on_few_sentences_is_not_certain():
    (few,) = resample([tags(12, 12)], [1] * 12)
    assert few.estimate() == pytest.approx((1, 0.735, 1), abs=0.001)


def test_a_difference_on_a_few_sentences_is_never_clear():
    good, bad = resample([tags(3, 3), tags(0, 3)], [1] * 3)
    assert good.minus(bad) == (1, None, None)


def test_an_interval_agrees_with_the_binomial_one():
    value, low, high = resample([tags(300, 400)], [1] * 400)[0].estimate()
    margin = 1.96 * (0.75 * 0.25 / 400) ** 0.5
    assert value == 0.75
    assert (low, high) == pytest.approx((0.75 - margin, 0.75 + margin), abs=0.006)


def test_words_of_one_sentence_are_not_separate_evidence():
    repeated = [m._replace(start=i, stop=i + 1) for m in tags(30, 40) for i in range(10)]
    alone, together = resample([tags(30, 40), repeated], [10] * 40)
    assert alone.estimate() == together.estimate()


def test_one_long_text_has_an_interval_and_one_sentence_has_none():
    long = [m._replace(example=0, start=m.example * 10) for m in tags(300, 400)]
    value, low, high = resample([long], [4000])[0].estimate()
    assert low < value < high
    assert [r.estimate() for r in resample([tags(1, 1), []], [1])] == [(1, None, None), None]


@pytest.mark.parametrize(
    ("right", "is_on", "effect"),
    [(290, False, 1), (310, False, -1), (310, True, 1), (299, True, 0)],
)
def test_a_paired_change_is_clear_even_where_the_scores_intervals_overlap(right, is_on, effect):
    runs = [Variation("", tags(300, 400)), Variation("", tags(right, 400), "Pooling", is_on)]
    base, other = tables.effects(runs, Bootstrap([1] * 400))
    (score, change), (own, _) = other.cells[0], base.cells[0]
    assert own.low < score.value < own.high
    assert change.value == pytest.approx((right - 300) / 400) and other.sign == effect


def test_frequency_bands_have_the_stated_edges():
    matches = [m for count in (0, 1, 4, 5, 19, 20, 900) for m in tags(1, 1, count)]
    rows = tables.frequency_rows(matches, Bootstrap([1]))
    assert {r.name: r.counts.tp for r in rows} == {"0": 1, "1–4": 2, "5–19": 2, "20 and up": 2}


def test_the_matrix_joins_rare_labels_and_loses_no_match(monkeypatch):
    monkeypatch.setattr(tables, "MATRIX_LABELS", 1)
    pairs = [("A", "A"), ("A", "A"), ("A", "B"), ("C", "B"), ("B", None), (None, "A")]
    matrix = tables.confusions([Match(0, 0, 1, *pair, 0) for pair in pairs], "ABC")
    assert matrix == (["A"], ["other", "none"], [[2, 1, 0], [0, 1, 1], [1, 0, 0]])


def test_expected_calibration_error():
    sure = dict.fromkeys(tags(6, 10, frequency=0), 1.0)
    unsure = dict.fromkeys(tags(15, 30, frequency=9), 0.45)
    errors = {curve.key: curve.error for curve in calibration_curves(sure | unsure)}
    assert errors == pytest.approx({"": (10 * 0.4 + 30 * 0.05) / 40, "iv": 0.05, "oov": 0.4})


def test_confidences_follow_other_tokens_and_leave_out_a_rulers_spans(ner_folder):
    nlp = spacy.load(ner_folder)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "LOC", "pattern": "Oslo"}])
    words, ents = ["we met", "Tugorkalo", "in", "Oslo", "."], ["O", "B-PER", "O", "B-LOC", "O"]
    doc, labeller = nlp(" ".join(words)), nlp.get_pipe("ner")
    examples = [Example(doc, Doc(nlp.vocab, words, ents=ents))]
    matches = match_labels(examples, NER, "ents", labeller.lexicon)
    found = find_confidences(examples, NER, "ents", matches)
    assert found == {Match(0, 1, 2, "PER", "PER", 0): doc.ents[0]._.ent_score}


def test_kinds_of_entity_error():
    spans = [
        (0, 1, "A", "A"),
        (1, 2, "A", "B"),
        (2, 3, "A", None),
        (3, 4, None, "B"),
        (5, 6, None, "A"),
        (7, 9, None, "B"),
        (5, 8, "A", None),
    ]
    matches = [Match(0, *span, 0) for span in spans] + [Match(1, 0, 1, "A", None, 0)]
    assert [mistake[1:5] for mistake in find_mistakes(matches, NER)] == [
        (1, 2, "Wrong label", ("A", "B")),
        (2, 3, "Missed", ("A",)),
        (3, 4, "Spurious", ("B",)),
        (5, 9, "Wrong boundary", ("A", "B")),
        (0, 1, "Missed", ("A",)),
    ]


def test_a_rare_kind_of_error_is_listed_however_late_it_comes():
    matches = [*tags(0, 30), Match(9999, 0, 1, "C", "A", 0)]
    listed = choose_listed(find_mistakes(matches, POS), 10)
    assert len(listed) == 10 and listed[-1].kind == "C tagged as A"
