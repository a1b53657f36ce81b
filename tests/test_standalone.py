"""`taskoov package`: its wheels beside the full package, without it, and behind a server."""

import json
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from importlib.metadata import distribution
from pathlib import Path

import pytest
import samples
import spacy

import spacy_taskoov
from spacy_taskoov.errors import TaskoovError

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "fixtures" / "0.1.2"
TEXTS = [*samples.texts(12, seed=1, per_doc=3), "", " \n", "<b>Kalomi</b> left[1]."]
NOT_INSTALLED = re.compile(r"torch|.*taskoov|.*transformers|tokenizers", re.IGNORECASE)


def results(nlp):
    return [
        (
            [(s.text, s.label_, round(s._.ent_score or 0, 3)) for s in doc.ents],
            [(t.text, t.tag_, str(t.morph), t._.is_rare) for t in doc],
            {key: [(s.text, s.label_) for s in group] for key, group in doc.spans.items()},
            round(doc._.uncertainty, 2),
        )
        for doc in [*nlp.pipe(TEXTS), *map(nlp, TEXTS[-3:])]
    ]


@pytest.fixture(scope="module")
def pipelines(ner_folder):
    names = spacy.load(RELEASED / "names")
    names.add_pipe("entity_ruler", first=True).add_patterns([{"label": "X", "pattern": "left"}])
    others = spacy.load(RELEASED / "pieces")
    for name in ("tagger", "morphologizer", "spancat"):
        others.add_pipe(name, source=spacy.load(RELEASED / name))
    return {"names": names, "others": others, "new": spacy.load(ner_folder)}


@pytest.fixture(scope="module")
def installed(pipelines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("standalone")
    made = [
        spacy_taskoov.package(nlp, folder, name=n, version="1.0") for n, nlp in pipelines.items()
    ]
    offline = ["-q", "--no-index", "--no-deps", "--no-compile", "--target", folder / "site"]
    wheels = [each.wheel for each in made]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, *wheels], check=True)
    return folder / "site"


def test_several_share_an_environment_with_the_full_package(pipelines, installed, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    for name, nlp in pipelines.items():
        alone = spacy.load(package := f"{nlp.lang}_{name}")
        assert type(alone.get_pipe("ner")).__module__.startswith(f"{package}.")
        assert results(alone) == results(nlp)
        needs = " ".join(distribution(package).requires)
        assert "spacy" in needs and not re.search("torch|taskoov", needs)
        assert ("tokenizers" in needs) == (name == "others")
    assert results(pickle.loads(pickle.dumps(alone))) == results(nlp)
    scores = [each.evaluate(samples.examples(each, 20))["ents_oov_f"] for each in (alone, nlp)]
    assert scores[0] == scores[1] > 0
    strict = spacy.load("en_new", config={"components.ner.threshold": 1.0})
    assert alone(TEXTS[0]).ents and not strict(TEXTS[0]).ents


def test_the_sdist_holds_sources_in_place_of_the_module(installed):
    with tarfile.open(installed.parent / "en_new-1.0.tar.gz") as sdist:
        names = {name.removeprefix("en_new-1.0/") for name in sdist.getnames()}
    assert {"setup.py", "en_new/kernels/c/module.c", "en_new/en_new-1.0/ner/network"} <= names
    assert not any("_native" in name or "census" in name for name in names)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="gunicorn needs fork.")
def test_the_manuals_service_runs_in_two_workers_with_no_torch(pipelines, installed, tmp_path):
    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    service = re.search(r"```py\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "service.py").write_text(service.replace("en_", f"{pipelines['names'].lang}_"))
    (libraries := tmp_path / "libraries").mkdir()
    for path in Path(spacy.__file__).parents[1].iterdir():
        if not NOT_INSTALLED.match(path.name):
            (libraries / path.name).symlink_to(path)
    environment = {**os.environ, "PYTHONPATH": f"{installed}{os.pathsep}{libraries}"}
    command = re.search(r"^gunicorn .*", page, re.MULTILINE)[0].split()
    assert "--workers=2" in command

    def ask(text):
        connection = HTTPConnection(*address, timeout=200)
        connection.request("POST", "/", text.encode())
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else response.status

    with socket.create_server(("127.0.0.1", 0)) as listening:
        number, address = listening.fileno(), listening.getsockname()
        python = [sys.executable, "-S", "-m", *command, f"--bind=fd://{number}"]
        own_home = {**environment, "HOME": str(tmp_path)}
        with subprocess.Popen(python, cwd=tmp_path, env=own_home, pass_fds=[number]) as server:
            listening.close()  # So that a server that dies refuses the clients at once.
            try:
                with ThreadPoolExecutor(4) as clients:
                    *answers, refused = clients.map(ask, [*TEXTS, "a" * 1_000_001])
            finally:
                server.terminate()
    assert refused == 413
    found = [[(name["text"], name["label"]) for name in answer] for answer in answers]
    docs = pipelines["names"].pipe(TEXTS)
    assert found == [[(span.text, span.label_) for span in doc.ents] for doc in docs]


@pytest.mark.parametrize(
    "model, settings, message",
    [
        ("paper", {}, "the student Student.v1, which needs torch.*`spacy package`"),
        ("memory", {}, "pooled memory, which needs torch.*`spacy package`"),
        ("ner", {"name": "My Names"}, "name is 'My Names'"),
        ("ner", {"version": "first"}, "version is 'first'"),
    ],
)
def test_what_cannot_be_packaged_is_refused(model, settings, message, tmp_path):
    with pytest.raises(TaskoovError, match=message):
        spacy_taskoov.package(
            RELEASED / model, tmp_path, **{"name": "a", "version": "1", **settings}
        )
    assert not list(tmp_path.iterdir())


def test_the_command_says_how_to_install(ner_folder, tmp_path, capsys):
    shutil.copytree(ner_folder, tmp_path / "model" / "model-best")
    flags = "--output", tmp_path / "out", "--name", "names", "--version", "2.0"
    assert samples.taskoov("package", tmp_path / "model", *flags) == 0
    (wheel,) = (tmp_path / "out").glob("en_names-2.0-cp311-abi3-*.whl")
    assert f"pip install {wheel}" in capsys.readouterr().out
