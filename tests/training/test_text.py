"""Training with unlabelled text, and adapting to it."""

import json
import random
import re
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest
import samples
import spacy
import torch
from spacy.cli.train import train as spacy_train

import spacy_taskoov as taskoov
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.learning.memory_training import MemoryTraining
from spacy_taskoov.training.data import Data
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run

# Only what follows a name tells its label, so after "we saw" only its other mentions can.
CLUES = {"PER": "smiled", "LOC": "flooded"}
FIXTURES = Path(__file__).parents[1] / "fixtures"
SETTINGS = samples.tiny_overrides("ner") | {
    "training.max_steps": 200,
    "training.eval_frequency": 20,
    "components.ner.teacher_steps": 40,
    "components.ner.patience": 4,
    "components.ner.model.oov.width": 32,
    "components.ner.rate_scale": 10.0,
}


def names(count, seed):
    rng = random.Random(seed)
    return [
        ("".join(rng.choices("abdeiklmnor", k=7)).title(), rng.choice([*CLUES]))
        for _ in range(count)
    ]


def write_gold(path, *named):
    rows = (f"we O\nsaw O\n{name} B-{label}\n. O\n\n" for name, label in named)
    path.write_text("".join(rows))
    return path


def mentions_of(named):
    frames = ("{} {} .", "then {} {} .", "we saw that {} {} .")
    return [frame.format(name, CLUES[label]) for name, label in named for frame in frames]


def write_text(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def mentions(nlp, word):
    return nlp.get_pipe("ner").network.memory.look_up([word])[0][0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model whose text mentions the names of train and dev, but not those of test."""
    folder = tmp_path_factory.mktemp("text")
    train, dev, test = names(200, 0), names(40, 1), names(40, 2)
    for split, named in (("train", train), ("dev", dev), ("test", test)):
        write_gold(folder / f"{split}.conll", *named)
    dev_sentences = [f"we saw {name} ." for name, _ in dev]
    text = write_text(folder / "raw.txt", mentions_of(train + dev) + dev_sentences)
    write_text(folder / "new.txt", mentions_of(test))
    data, output = (folder / "train.conll", folder / "dev.conll"), folder / "model"
    with (folder / "log").open("w") as log, redirect_stdout(log):
        taskoov.train(*data, task="ner", lang="en", text=text, overrides=SETTINGS, output=output)
    return folder


@pytest.fixture
def nlp(folder):
    return spacy.load(folder / "model" / "model-best")


def test_the_student_labels_words_by_their_mentions_in_the_text(folder):
    log = (folder / "log").read_text()
    assert float(re.search(r"text were used, and raised F1 by ([\d.]+) points \(", log)[1]) > 20
    assert "160 more are left out, as the dev data has them" in log


def test_the_last_stage_changes_the_teacher_and_the_student(folder, monkeypatch):
    short = SETTINGS | {"training.max_steps": 30, "components.ner.teacher_steps": None}
    options = RunOptions.from_keywords(task="ner", text=folder / "raw.txt", overrides=short)
    run, data = Run(options), taskoov.read_corpus(folder / "train.conll", task="ner", lang="en")
    before, label_text = [], MemoryTraining.label_text

    def watch(self, network, **keywords):
        before.append(network)
        return label_text(self, network, **keywords)

    monkeypatch.setattr(MemoryTraining, "label_text", watch)
    after = run.train_unsaved(Data(data, [])).get_pipe("ner").network
    assert not torch.equal(after.teacher.encoder.recurrent, before[0].teacher.encoder.recurrent)
    assert not torch.equal(after.oov.to_shift.weight, before[0].oov.to_shift.weight)


def test_the_saved_memory_has_not_read_dev(nlp):
    assert mentions(nlp, names(40, 1)[0][0]) == 3 and mentions(nlp, names(1, 0)[0][0]) == 4


@pytest.mark.filterwarnings("ignore:The text seems")
def test_adapting_finds_new_names_once_and_leaves_the_old_pipeline(folder, nlp, tmp_path):
    test, old = folder / "test.conll", nlp.to_bytes()
    assert taskoov.evaluate(nlp, test).scores["ents_f"] < 0.75
    assert not samples.taskoov(
        "adapt", folder / "model", folder / "new.txt", "-o", tmp_path / "new"
    )
    new = spacy.load(tmp_path / "new")
    assert taskoov.evaluate(new, test).scores["ents_f"] > 0.9
    assert spacy.load(folder / "model" / "model-best").to_bytes() == old
    lines, once = mentions_of(names(40, 2)), new.get_pipe("ner").to_bytes()
    taskoov.adapt(nlp, (nlp.make_doc(line) for line in reversed(lines)), quiet=True)
    taskoov.adapt(new, lines, quiet=True)
    assert nlp.get_pipe("ner").to_bytes() == new.get_pipe("ner").to_bytes() == once


@pytest.mark.filterwarnings("ignore:The text seems")
def test_explain_gives_the_mentions_and_what_they_changed(nlp):
    taskoov.adapt(nlp, mentions_of(names(40, 2)), quiet=True)
    rows = [
        (nlp.get_pipe("ner").explain(nlp(f"we saw {n} ."))[0], gold) for n, gold in names(40, 2)
    ]
    assert all(row.mentions == 3 for row, _ in rows)
    assert any(row.label == gold != row.label_without for row, gold in rows)
    (unknown,) = nlp.get_pipe("ner").explain(nlp("we saw Zzyzx ."))
    assert (unknown.mentions, unknown.nearest) == (0, []) and unknown.label == unknown.label_without


def test_evaluate_adapts_and_forgets(folder, nlp, tmp_path):
    named, old = names(40, 2), nlp.get_pipe("ner").to_bytes()
    file = write_gold(tmp_path / "test.conll", *named)
    with file.open("a") as stream:
        stream.writelines(f"{name} B-{label}\n{CLUES[label]} O\n. O\n\n" for name, label in named)
    plain, adapted = (taskoov.evaluate(nlp, file, adapt=adapt) for adapt in (False, True))
    assert adapted.scores["ents_f"] > plain.scores["ents_f"]
    assert "2 mentions in memory" in adapted.to_html()
    assert nlp.get_pipe("ner").to_bytes() == old


def test_tag_adapts_to_its_whole_input_in_any_order_and_with_any_workers(folder, tmp_path, capfd):
    named, found = names(40, 2), []
    lines = [f"we saw {name} ." for name, _ in named] + mentions_of(named)
    for order, workers in ((lines, 1), (lines[::-1], 2)):
        file = write_text(tmp_path / "in.txt", order)
        flags = ["--adapt", "--format", "text", "--workers", workers]
        assert not samples.taskoov("tag", folder / "model", file, *flags)
        rows = map(json.loads, capfd.readouterr().out.splitlines())
        found.append({row["text"]: [span["label"] for span in row["ents"]] for row in rows})
    assert found[0] == found[1]
    assert np.mean([found[0][f"we saw {name} ."] == [label] for name, label in named]) > 0.9


@pytest.mark.filterwarnings("ignore:The text seems")
def test_spacy_train_reads_the_text_that_the_config_names(folder, tmp_path):
    short = {
        "training.max_steps": 4,
        "training.eval_frequency": 1,
        "components.ner.teacher_steps": 1,
    }
    spacy_train(folder / "model" / "config.cfg", tmp_path, overrides=short)
    assert mentions(spacy.load(tmp_path / "model-last"), names(40, 1)[0][0]) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n\n", "holds no text"),
        (None, "no such file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "raw.txt"),
        (
            "".join(f"el río {n} pasa por la ciudad.\n" for n in range(50)).encode(),
            "another language",
        ),
        (f"we saw {names(1, 1)[0][0]}.\n".encode(), "nothing but the dev data"),
    ],
    ids=["empty", "missing", "binary", "foreign", "dev"],
)
def test_useless_text_is_refused_before_training(folder, tmp_path, capsys, content, message):
    if content:
        (tmp_path / "raw.txt").write_bytes(content)
    flags = ["--task", "ner", "--text", tmp_path / "raw.txt", "-o", tmp_path / "out"]
    error = samples.taskoov("train", folder / "train.conll", folder / "dev.conll", *flags)
    assert message in error and "Epoch" not in capsys.readouterr().out
    assert not (tmp_path / "out").exists()


def test_an_older_pipeline_must_be_trained_again():
    with pytest.raises(TaskoovError, match="--from MODEL --text"):
        taskoov.adapt(FIXTURES / "0.1.1" / "ner", ["Ana left ."])


def test_adapt_never_replaces_its_own_model(folder):
    flags = ["-o", folder / "model" / "model-best", "--overwrite"]
    assert "would change" in samples.taskoov("adapt", folder / "model", folder / "new.txt", *flags)


def test_a_text_far_smaller_than_the_gold_data_trains_to_the_end(folder, capsys):
    data, text = (folder / "train.conll", folder / "dev.conll"), mentions_of(names(1, 0))
    settings = SETTINGS | {"training.batcher.size": 8, "components.ner.replace_below": 5}
    nlp = taskoov.train(*data, task="ner", lang="en", text=iter(text), overrides=settings)
    assert " both " in capsys.readouterr().out.partition("Epoch")[2]
    assert mentions(nlp, text[0].split()[0]) > 0
