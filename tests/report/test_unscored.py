"""A score from one labelled file says so when that file leaves some of its text unlabelled."""

import json

import pytest
import samples
import spacy

import spacy_taskoov
from spacy_taskoov.errors import TaskoovError

BRIEF = {"task": "ner", "overrides": samples.tiny_overrides("ner") | {"training.max_steps": 2}}
REMARK = "Not scored: 6 of "


@pytest.fixture
def export(tmp_path):
    rows = [{"text": "we left ."}, {"text": "they stayed ."}]
    for doc in samples.gold_docs(spacy.blank("en").vocab, 20):
        spans = [{"start": e.start_char, "end": e.end_char, "label": e.label_} for e in doc.ents]
        rows.append({"text": doc.text.strip(), "spans": spans})
    (tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "export.jsonl"


def test_the_estimate_and_the_card_say_what_was_not_scored(export, capsys):
    nlp = spacy_taskoov.train(export, **BRIEF)
    assert REMARK in capsys.readouterr().out and REMARK in nlp.meta["notes"]


def test_crossval_says_so_until_it_is_told_what_blanks_mean(export):
    result = spacy_taskoov.crossval(export, folds=2, workers=1, **BRIEF)
    assert REMARK in repr(result) and REMARK in result.to_html()
    result = spacy_taskoov.crossval(export, folds=2, workers=1, blanks="outside", **BRIEF)
    assert "Not scored" not in repr(result)


@pytest.mark.parametrize("run", [spacy_taskoov.train, spacy_taskoov.crossval])
def test_blank_tags_in_place_of_every_o_are_refused(run, tmp_path):
    (tmp_path / "a.conll").write_text("Ana B-PER\nleft _\n\nKim B-PER\nstayed _\n")
    with pytest.raises(TaskoovError, match="--blanks outside"):
        run(tmp_path / "a.conll", **BRIEF)
