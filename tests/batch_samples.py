"""Running `taskoov tag` in this process, and reading what it wrote."""

import json

import pytest
import samples
from typer.testing import CliRunner

from spacy_taskoov.cli import app


def tag(*arguments, stdin=None):
    return CliRunner().invoke(app, ["tag", *map(str, arguments)], input=stdin)


def succeeds(*arguments, stdin=None):
    result = tag(*arguments, stdin=stdin)
    assert result.exit_code == 0, (result.output, result.exception)
    return result


def write_texts(path, count, seed=0):
    """JSON Lines with the ids 0, 1, 2 and so on."""
    lines = (json.dumps({"id": i, "text": t}) for i, t in enumerate(samples.texts(count, seed)))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def read_shards(folder):
    return [
        row for file in sorted(folder.glob("*.jsonl")) for row in parse(file.read_text("utf-8"))
    ]


def assert_same_results(folder, reference):
    """The same files and labels. Sums in another order can move a score's last digit."""
    assert sorted(p.name for p in folder.iterdir()) == sorted(p.name for p in reference.iterdir())
    rows = read_shards(folder), read_shards(reference)
    scores = [[ent.pop("score") for row in side for ent in row["ents"]] for side in rows]
    assert rows[0] == rows[1]
    assert scores[0] and scores[0] == pytest.approx(scores[1], abs=2e-4)
