"""The examples and flags in docs/commands.md."""

import json
import re
import shlex
from pathlib import Path

import pytest
import samples
import typer
from batch_samples import read_shards, write_texts
from typer.testing import CliRunner

from spacy_taskoov.cli import app
from spacy_taskoov.corpora import ReadOptions

PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def test_the_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("train", "dev", "test")):
        samples.write_conll(tmp_path / f"{name}.conll", 50, seed)
    write_texts(tmp_path / "news.jsonl", 10, seed=3)
    Path("raw.txt").write_text("\n".join(samples.texts(30, seed=4)))
    for line in blocks("bash").replace("\\\n", "").splitlines():
        arguments = shlex.split(line)[1:]
        arguments += samples.tiny_flags("ner") if arguments[0] == "train" else []
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    shown, row = (
        json.loads(blocks("json")),
        next(r for r in read_shards(Path("tagged")) if r["ents"]),
    )
    assert (list(row), list(row["ents"][0])) == (list(shown), list(shown["ents"][0]))


@pytest.mark.parametrize("name", ["inspect", "convert", "train", "evaluate", "tag", "distill"])
def test_every_flag_is_described(name):
    own = typer.main.get_command(app).commands[name].params
    flags = {opt for p in own if p.name not in ReadOptions.__annotations__ for opt in p.opts}
    assert {flag for flag in flags if flag.startswith("--") and flag not in PAGE} == set()
