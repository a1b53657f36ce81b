"""The examples and flags in docs/commands.md."""

import json
import re
import shlex
from pathlib import Path

import samples
import typer
from batch_samples import read_shards, write_texts
from typer.testing import CliRunner

from spacy_taskoov.cli import app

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


def test_every_flag_has_help_and_the_pages_tables_name_only_flags_that_exist():
    commands = typer.main.get_command(app).commands
    assert all(flag.help for command in commands.values() for flag in command.params)
    for name in ("train", "evaluate", "tag"):
        section = PAGE.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
        listed = set(re.findall(r"^\| `(--[a-z-]+)[` ]", section, re.MULTILINE))
        assert listed and listed <= {opt for flag in commands[name].params for opt in flag.opts}
