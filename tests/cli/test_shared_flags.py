"""Flags and manners that the commands have in common."""

import json
import warnings
from importlib.metadata import version

import pytest
import samples
from samples import taskoov

import spacy_taskoov
from spacy_taskoov.cli import app
from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.names.given import given_names
from spacy_taskoov.errors import TaskoovError


@pytest.fixture
def gold(tmp_path):
    return samples.write_conll(tmp_path / "gold.conll", 20, seed=1)


def test_the_version_and_short_help(capsys):
    assert taskoov("--version") == 0
    assert version("spacy-taskoov") in capsys.readouterr().out
    for command in app.registered_commands:
        assert taskoov(name := command.callback.__name__, "-h") == 0
        text = capsys.readouterr().out
        assert f"Usage: taskoov {name}" in text and ("-o, --output" in text or name == "inspect")


def test_tag_takes_a_threshold_and_settings(ner_folder, gold, tmp_path, capfd):
    def scores(*flags):
        assert taskoov("tag", *flags, ner_folder, gold) == 0
        rows = map(json.loads, capfd.readouterr().out.splitlines())
        return sorted(entity["score"] for row in rows for entity in row["ents"])

    every = scores()
    middle = (every[0] + every[-1]) / 2
    sure = [score for score in every if score >= middle]
    assert scores("--threshold", middle) == scores("--components.ner.threshold", middle) == sure
    assert len(sure) < len(every)
    assert taskoov("tag", ner_folder, gold, "-o", tmp_path / "out") == 0
    assert "--overwrite" in taskoov(
        "tag", ner_folder, gold, "-o", tmp_path / "out", "--threshold", 1
    )


def test_evaluate_changes_the_settings_of_a_copy(ner_nlp, gold):
    for settings in ({"threshold": 1.0}, {"overrides": {"components.ner.threshold": 1.0}}):
        assert spacy_taskoov.evaluate(ner_nlp, gold, **settings).scores["ents_r"] < 0.2
    assert spacy_taskoov.evaluate(ner_nlp, gold).scores["ents_r"] > 0.7


@pytest.mark.parametrize("command", ["tag", "evaluate"])
def test_bad_and_unused_settings_are_named(command, ner_folder, tagger_folder, gold, capfd):
    assert "thresold" in taskoov(command, ner_folder, gold, "--components.ner.thresold", 1)
    assert "--threshold is 2" in taskoov(command, ner_folder, gold, "--threshold", 2)
    assert "has that setting" in taskoov(command, tagger_folder, gold, "--threshold", 0.5)
    assert taskoov(command, ner_folder, gold, "--components.ner.patience", 1) == 0
    assert "--components.ner.patience has no effect" in capfd.readouterr().err
    assert warnings.formatwarning("Odd.", UserWarning, "file.py", 1) == "Warning: Odd.\n"


def test_names_from_python_are_not_called_by_their_temporary_file():
    with pytest.raises(TaskoovError, match="^drugs, line 2"):
        given_names({"drugs": ["aspirin", {"pattern": 5}]}).read(Findings())
