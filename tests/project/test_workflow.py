"""The commands of project.yml, run in this process, in a folder of their own."""

import importlib
import json
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

import morph_samples
import pytest
import spacy
from weasel.util import load_project_config

from scripts.corpora import PROJECT, Corpus
from spacy_taskoov.errors import TaskoovError

SAMPLE_PACKAGE = "en_taskoov_sample-0.1.0"
BRIEFLY = "[training]\nmax_steps = 4\neval_frequency = 2\n"


def run(folder, *names, **variables):
    shutil.copy(PROJECT / "project.yml", folder)
    config = load_project_config(folder, overrides={f"vars.{k}": v for k, v in variables.items()})
    commands = {command["name"]: command for command in config["commands"]}
    with chdir(folder):
        for command in map(commands.get, names or config["workflows"]["all"]):
            assert all((folder / path).exists() for path in command.get("deps", ()))
            for line in command["script"]:
                _python, _m, module, *arguments = shlex.split(line)
                module = "benchmarks.__main__" if module == "benchmarks" else module
                importlib.import_module(module).main(*arguments)
            assert all((folder / path).exists() for path in command.get("outputs", ()))


def configure(folder):
    shutil.copytree(PROJECT / "configs", folder / "configs")
    for path in (folder / "configs").iterdir():
        path.write_text(path.read_text().replace("[training]\n", BRIEFLY))


def test_all_gives_scores_a_report_and_a_wheel(tmp_path, capsys):
    configure(tmp_path)
    run(tmp_path)
    scores = json.loads((tmp_path / "metrics/sample-default-0.json").read_text())
    assert {"ents_oov_f", "tag_oov_acc", "pos_acc"} <= set(scores)
    assert "<html" in (tmp_path / "metrics/sample-default-0.html").read_text("utf-8")

    printed = capsys.readouterr().out
    assert all(part in printed for part in ("Unlabelled text:", "Name lists:", "adapted minus"))
    [line] = [x for x in printed.splitlines() if x.startswith("pip install")]
    wheel = zipfile.ZipFile(shlex.split(line)[2])
    assert b"Requires-Dist: spacy-taskoov" not in wheel.read(f"{SAMPLE_PACKAGE}.dist-info/METADATA")
    for name in wheel.namelist():
        assert tmp_path.name.encode() not in wheel.read(name)
        assert str(PROJECT).encode() not in wheel.read(name)
    nlp = spacy.load(tmp_path / "training/sample-default-0/pipeline")
    assert nlp.config["training"]["max_steps"] == 4
    doc = nlp("Halvena has joined Norlex.")
    assert doc.has_annotation("ENT_IOB") and doc.has_annotation("POS", require_complete=True)


def test_a_copy_of_the_project_packages_a_pipeline_that_needs_torch(tmp_path):
    shutil.copytree(PROJECT / "scripts", tmp_path / "scripts")
    pipeline = Path(__file__).parents[1] / "fixtures" / "0.1.2" / "paper"
    command = [sys.executable, "-m", "scripts.package", pipeline, "packages", "2.0"]
    subprocess.run(command, cwd=tmp_path, check=True)
    [wheel] = map(zipfile.ZipFile, (tmp_path / "packages").iterdir())
    [metadata] = [name for name in wheel.namelist() if name.endswith("/METADATA")]
    assert b"Requires-Dist: spacy-taskoov" in wheel.read(metadata).replace(b"_", b"-")


def test_own_files_with_a_column_and_no_dev(tmp_path):
    configure(tmp_path)
    file = tmp_path / "my files/eng.txt"
    file.parent.mkdir()
    file.write_text("".join(f"Eva NNP B-PER\nhas VBZ O\n{n} CD O\n\n" for n in range(40)))
    own = {"train": "my files/eng.txt", "test": str(file), "task": "pos", "column": 2}
    run(tmp_path, "fetch", "convert", "train", "evaluate", corpus="mine", lang="en", **own)
    assert Corpus.load(tmp_path / "assets/mine.json").files == {"train": file, "test": file}
    scores = json.loads((tmp_path / "metrics/mine-default-0.json").read_text())
    assert set(scores["tag_per_type"]) == {"NNP", "VBZ", "CD"}


def test_own_files_with_morphology(tmp_path):
    configure(tmp_path)
    file = str(morph_samples.write_conllu(tmp_path / "a.conllu", 30))
    own = {"corpus": "mine", "train": file, "test": file, "task": "morph"}
    run(tmp_path, "fetch", "convert", "train", "evaluate", **own)
    scores = json.loads((tmp_path / "metrics/mine-default-0.json").read_text())
    assert set(scores["morph_per_feat"]) == {"Case", "Number", "PronType", "Tense"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"train": "a", "test": "b", "task": "ner"}, "a name of their own"),
        ({"corpus": "mine", "train": "a", "task": "ner"}, "need both"),
        ({"corpus": "mine", "train": "a", "test": "b"}, "vars.task is ''"),
        ({"corpus": "mine", "train": "a", "test": "b", "task": "ner"}, "a: there is no such file"),
    ],
)
def test_faulty_variables_are_named(tmp_path, variables, message):
    with pytest.raises(TaskoovError, match=message):
        run(tmp_path, "fetch", **variables)


def test_benchmark_and_paper_ask_for_the_right_jobs(tmp_path, monkeypatch, capsys):
    plans = []
    monkeypatch.setattr("benchmarks.runner.Runner.run", lambda _, plan: plans.append(plan))
    monkeypatch.setattr("os.environ", {})
    run(tmp_path, "benchmark", "paper", corpus="wnut17")
    assert [str(job) for job in plans[0]] == [
        "wnut17/spacy.0",
        "wnut17/crfsuite.0",
        "wnut17/default.0",
    ]
    assert len(plans[1]) == 7 * (2 * 3 + 3) + 6 * 2 * 3
    assert "paper-ner\n\nNot measured." in capsys.readouterr().out
