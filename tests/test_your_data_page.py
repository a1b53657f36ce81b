"""Runs the examples of docs/your-data.md, and those from an export to an installed pipeline."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import samples
import spacy
from corpus_formats import jsonl
from spacy.cli import app as spacy_app
from typer.testing import CliRunner

from spacy_taskoov.corpora import limits, writing
from spacy_taskoov.corpora.options import FORMATS

PAGE, TRAINING, DEPLOYMENT = (
    (Path(__file__).parents[1] / "docs" / f"{name}.md").read_text("utf-8")
    for name in ("your-data", "training", "deployment")
)
BLOCKS = {}
for language, code in re.findall(r"```(\w+)\n(.*?)```", TRAINING + PAGE, re.DOTALL):
    BLOCKS[language] = BLOCKS.get(language, "") + code


@pytest.fixture(autouse=True)
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = (
        {"text": doc.text, "label": [[e.start_char, e.end_char, e.label_] for e in doc.ents]}
        for doc in samples.gold_docs(spacy.blank("en").vocab, 240)
    )
    Path("export.jsonl").write_bytes(jsonl(json.loads(BLOCKS["json"]), *records))


def run(line):
    """As written, but with a tiny model."""
    program, *arguments = shlex.split(line)
    if program == "taskoov":
        tiny = samples.tiny_flags("ner") if arguments[0] == "train" else []
        assert samples.taskoov(*arguments, *tiny) == 0
    else:
        assert CliRunner().invoke(spacy_app, arguments, catch_exceptions=False).exit_code == 0


def test_an_export_becomes_an_installed_pipeline(tmp_path, monkeypatch):
    run_command = spacy.util.run_command
    monkeypatch.setattr(
        spacy.util, "run_command", lambda build, **_: run_command([*build, "--no-isolation"])
    )
    for line in BLOCKS["bash"].splitlines():
        run(line)
    # The wheel that stands alone has its own tests.
    Path("packages").mkdir()
    run(re.search("^spacy package .*", DEPLOYMENT, re.MULTILINE)[0])
    [wheel] = Path("packages").rglob("*.whl")
    apart = ["--no-index", "--no-deps", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *apart, wheel], check=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    nlp = spacy.load("en_names")
    assert nlp.path.is_relative_to(tmp_path / "site")
    assert any("spacy-taskoov" in name.replace("_", "-") for name in nlp.meta["requirements"])
    assert "Ilse Brandvold" in [span.text for span in nlp("Ilse Brandvold joined Norvik.").ents]


def test_spacy_reads_the_export_converted_or_as_it_is():
    run(re.search(r"`(taskoov convert .*?)`", PAGE)[1])
    config = spacy.util.load_config_from_str("[corpora]\n" + BLOCKS["ini"])
    direct = spacy.registry.resolve(config)["corpora"]["train"]
    nlp = spacy.blank("en")
    converted, read = (
        [[entity.text for entity in example.reference.ents] for example in corpus(nlp)]
        for corpus in (spacy.training.Corpus("train.spacy"), direct)
    )
    assert converted == read
    assert read[0] == ["Oda Kim", "Nordvik Bank"]


def test_the_page_has_every_format_and_the_real_limits():
    assert all(f"`{name}`" in PAGE for name in FORMATS)
    stated = "LINE_CHARACTERS JSON_VALUE_CHARACTERS JSON_DEPTH SENTENCE_TOKENS COLUMNS "
    stated += "UNPACKED_RATIO DOCUMENT_TOKENS SAMPLE_LINES"
    for limit in (writing.MAX_TOKENS, *(getattr(limits, name) for name in stated.split())):
        assert f" {limit:,} " in PAGE
