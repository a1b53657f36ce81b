"""Commands are killed with SIGKILL at random moments. TASKOOV_KILLS sets how often, each.

A trial is a fork of this process, so that none pays for the imports. Every other one is killed at
a random time, and the rest just before a random change to a file, which a timer would rarely hit.
"""

import itertools
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import samples
import spacy
from batch_samples import write_texts
from samples import taskoov

from spacy_taskoov.batch import chunks
from spacy_taskoov.files import locked

KILLS = int(os.environ.get("TASKOOV_KILLS", 2))

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here."),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def run_forked(arguments, folder, *, seconds=None, change=None):
    """Whether the command was killed. If not, it notes how many changes it made in `folder`."""
    if child := os.fork():
        if seconds is not None:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return status != 0
    changes, code = itertools.count(), 1

    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        inside = str(details[:1]).count(str(folder))
        moves = event in ("os.rename", "os.remove", "os.rmdir", "shutil.rmtree")
        if inside and (writes or moves) and next(changes) == change:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        code = taskoov(*arguments)
        Path("changes").write_text(str(next(changes)))
    finally:
        os._exit(code != 0)


def trials(arguments, folder):
    """Give what a whole run leaves in `folder`, after each kill of a run over today's content."""
    earlier, rng = shutil.copytree(folder, "earlier"), random.Random(0)
    started = time.monotonic()
    run_forked(arguments, folder)
    seconds, changes = time.monotonic() - started, int(Path("changes").read_text())
    finished, kills = contents(folder), 0
    while kills < KILLS:
        shutil.rmtree(folder)
        shutil.copytree(earlier, folder)
        if kills % 2:
            killed = run_forked(arguments, folder, seconds=rng.uniform(0, seconds))
        else:
            killed = run_forked(arguments, folder, change=rng.randrange(changes))
        kills += killed
        yield finished
    assert taskoov(*arguments) == 0, "A dead run's lock or litter is in the way."
    assert contents(folder) == finished
    assert not [path for path in folder.parent.rglob(".*") if path.is_dir()]


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path / "results" / "out"


def test_train_leaves_the_earlier_model_until_the_new_one_is_finished(out):
    data = samples.write_conll(Path("train.conll"), 60)
    arguments = ["train", data, "--task", "ner", "-o", out, *samples.tiny_flags("ner")]
    arguments += ["--training.max_steps", 12, "--training.eval_frequency", 3]
    assert taskoov(*arguments) == 0
    earlier = contents(out / "model-best")
    for finished in trials([*arguments, "--seed", 1, "--overwrite"], out):
        best = contents(out / "model-best")
        weights = Path("ner/model")
        assert best == earlier or best[weights] == finished["model-best" / weights]
        for model in out.glob("model-*"):
            assert spacy.load(model).get_pipe("ner").labels


def test_adapt_leaves_the_earlier_pipeline_or_the_new_one(out, ner_folder):
    model = contents(ner_folder)
    assert taskoov("adapt", ner_folder, write_texts(Path("in.jsonl"), 50), "-o", out) == 0
    earlier = contents(out)
    write_texts(Path("in.jsonl"), 50, seed=1)
    for finished in trials(["adapt", ner_folder, "in.jsonl", "-o", out, "--overwrite"], out):
        assert earlier != finished and contents(out) in (earlier, finished)
    assert contents(ner_folder) == model


@pytest.mark.parametrize(
    "command",
    [
        "adapt MODEL in.conll",
        "crossval in.conll --task ner",
        "distill MODEL in.conll --train in.conll",
        "pretrain in.conll",
    ],
)
def test_a_folder_that_another_run_holds_is_refused(out, ner_folder, command):
    samples.write_conll(Path("in.conll"), 20)
    arguments = [ner_folder if word == "MODEL" else word for word in command.split()]
    with locked(out):
        assert "another run is writing" in taskoov(*arguments, "-o", out)


def test_tag_leaves_all_earlier_shards_or_all_new_ones(out, ner_folder, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", 1000)
    assert taskoov("tag", ner_folder, write_texts(Path("in.jsonl"), 200), "-o", out) == 0
    earlier = contents(out)
    write_texts(Path("in.jsonl"), 150, seed=1)
    for finished in trials(["tag", ner_folder, "in.jsonl", "-o", out, "--overwrite"], out):
        found = {name: data for name, data in contents(out).items() if name.suffix == ".jsonl"}
        assert earlier.items() <= found.items() or finished.items() <= found.items()
        assert found.items() <= (earlier | finished).items()
