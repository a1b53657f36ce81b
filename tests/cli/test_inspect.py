import re

import pytest
from corpus_formats import jsonl
from typer.testing import CliRunner

from spacy_taskoov.cli import app
from spacy_taskoov.errors import TaskoovError

KNOWN = "Oda B-PER\nleft O\nPorto B-LOC\n\n" * 50


@pytest.fixture
def inspect(tmp_path):
    def inspect(*contents, options=("--task", "ner")):
        paths = [tmp_path / name for name in ("train", "dev")[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        arguments = ["inspect", *map(str, paths), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    return inspect


def test_the_format_labels_and_rare_words_are_counted(inspect):
    output = inspect(KNOWN + "Kim B-PER\n", "Oda B-PER\nKim B-PER\nAna B-PER\nPorto B-LOC\n")
    assert "Format: conll" in output and "Tag scheme: IOB2" in output
    assert re.search(r"PER +51 +3\n +LOC +50 +1\n", output)
    assert re.search(r"are OOV .*: 2 \(50.0%\)", output)
    assert re.search(r"are unseen .*: 1 \(25.0%\)", output)
    assert "Warnings\n  None." in output


def test_data_with_no_entities_fails_with_the_cause(inspect):
    with pytest.raises(TaskoovError, match="training data has no entities in its 2 tokens"):
        inspect("no O\none O\n")


def test_overlap_and_labels_that_training_lacks_are_named(inspect):
    output = inspect(KNOWN, "Oda B-PER\nleft O\nPorto B-LOC\n\naspirin B-DRUG\n")
    assert "1 of 2 dev sentences" in output and "'Oda left Porto'" in output
    assert "can never be right: 'DRUG' (1)" in output


@pytest.mark.parametrize("label", ["Per", "PRE", "PERSON", "PERR"])
def test_a_likely_typo_is_named(inspect, label):
    assert f"'{label}' (1) may be a misspelling of 'PER'" in inspect(KNOWN + f"Kim B-{label}\n")


def test_tags_one_letter_apart_are_not_typos(inspect):
    output = inspect("cat NN\nran VBD\n\n" * 60 + "cats NNS\nrun VBP\n", options=("--task", "pos"))
    assert "Warnings\n  None." in output


def test_bad_spans_are_listed_and_verbose_lists_them_all(inspect):
    spans = [[0, 2, "PER"], [4, 16, "ORG"], [4, 11, "LOC"]]
    content = jsonl(
        *({"id": i, "text": f"Oda Nordvik Bank wins {i}", "label": spans} for i in range(12))
    )
    output = inspect(content.decode())
    assert "(id 0): PER 0-2 'Od' in 'Oda'" in output and "(id 0): LOC 4-11 'Nordvik'" in output
    assert "(id 11)" not in output
    assert "(id 11)" in inspect(content.decode(), options=("--task", "ner", "--verbose"))


def test_the_suggested_preset_follows_the_data(inspect):
    plain = inspect(KNOWN)
    assert "preset: default" in plain and "memory" not in plain.partition("Presets")[2]
    assert "try memory" in inspect("-DOCSTART- O\n" + KNOWN)
    assert "preset: pieces" in inspect("".join(f"{'a' * i} B-PER\nx O\n\n" for i in range(1, 30)))
