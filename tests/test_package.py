"""The package as a whole: its imports, its registered names, and a pipeline built on it."""

import ast
import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest
import samples
import spacy
from network_samples import REFERENCE, using
from spacy.cli.package import package

import spacy_taskoov
from spacy_taskoov import kernels

SOURCE = Path(spacy_taskoov.__file__).parent
TABLE = (SOURCE.parent / "docs" / "contributing.md").read_text("utf-8").split("## ")[1]
ROWS = [re.findall(r"`(\w+)(?:/|\.py)`", row) for row in re.findall(r"^\| `.*?\|", TABLE, re.M)]
DEPTHS = {
    part: depth for depth, row in enumerate([["__init__", "__main__"], *ROWS]) for part in row
}

SERVER = """
import json, multiprocessing, os, signal, sys
import spacy, torch

def labels(docs):
    return [
        [[s.text, s.label_, round(s._.ent_score, 2)] for s in doc.ents]
        + [[t.tag_, round(t._.tag_score, 2), t._.is_rare] for t in doc]
        for doc in docs
    ]

if __name__ == "__main__":
    spacy.blank("en")
    found = {"eager": sorted({"dask", "distributed"} & set(sys.modules))}
    torch.set_num_threads(2)
    nlp, texts = spacy.load("en_tiny"), json.loads(sys.argv[1])
    torch.rand(512, 512).exp()  # Starts the threads that a forked child would wait for.
    found["alone"] = labels(nlp.pipe(texts))
    if hasattr(os, "fork"):  # As a server does that loads in each worker, with a network in torch.
        spacy.load(sys.argv[2])("Kalomi left")
        if not (child := os.fork()):
            signal.alarm(200)
            spacy.load(sys.argv[2])(" ".join(texts))
            torch.rand(512, 512).exp()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    for method in set(multiprocessing.get_all_start_methods()) & {"fork", "spawn"}:
        multiprocessing.set_start_method(method, force=True)
        found[method] = labels(nlp.pipe(texts * 40, n_process=2, batch_size=100))[-len(texts):]
    print(json.dumps(found))
"""


def python(*arguments, cwd, **environment):
    command, environment = [sys.executable, *map(str, arguments)], {**os.environ, **environment}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, timeout=400)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_down_the_manuals_table():
    for file in SOURCE.rglob("*.py"):
        part = file.relative_to(SOURCE).parts[0].removesuffix(".py")
        is_above_nn = DEPTHS[part] < DEPTHS["nn"]
        for first, *rest in imports(file):
            if first in ("spacy", "thinc"):
                assert is_above_nn or file.name == "token_patterns.py", file
            if first == "torch":
                assert part not in ("runtime", "text", "kernels", "tasks"), file
            if first == "spacy_taskoov" and rest and rest[0] in DEPTHS.keys() - {part}:
                assert DEPTHS[rest[0]] > DEPTHS[part], f"{file} imports {rest[0]}"


def test_no_module_imports_itself_by_way_of_others():
    files = {
        ".".join(f.relative_to(SOURCE.parent).with_suffix("").parts): f
        for f in SOURCE.rglob("*.py")
    }
    needs = {
        module: {".".join(name[:size]) for name in imports(file) for size in (len(name), -1)}
        for module, file in files.items()
    }
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) > len(files)


def test_every_registered_name_resolves():
    spacy.blank("en")
    registries = [getattr(spacy.registry, name) for name in spacy.registry.get_registry_names()]
    files = [*SOURCE.rglob("*.py"), *SOURCE.rglob("*.cfg")]
    pattern = re.compile(r"spacy_taskoov\.\w+\.v\d+")
    names = {name for file in files for name in pattern.findall(file.read_text("utf-8"))}
    assert "spacy_taskoov.Labeller.v1" in names
    assert names <= {point.name for point in distribution("spacy-taskoov").entry_points}
    for name in names:
        assert any(name in registry for registry in registries), name
    for entry_point in distribution("spacy-taskoov").entry_points:
        assert callable(entry_point.load())


def test_the_factories_load_no_heavy_library(tmp_path):
    """With no Language made, which would load other packages' factories too."""
    code = """
import sys
from importlib.metadata import distribution
for point in distribution("spacy-taskoov").entry_points:
    point.load()
print(sorted({"transformers", "dask", "distributed"} & set(sys.modules)))
"""
    assert python("-c", code, cwd=tmp_path).strip() == "[]"


def test_with_no_compiled_module_it_trains_and_predicts_and_says_so_once(tmp_path):
    with using(REFERENCE), pytest.warns(UserWarning, match="compiled module is missing") as said:
        kernels.warn_once_if_slow.cache_clear()
        nlp = samples.trained("ner", steps=40)
        nlp.to_disk(tmp_path)
        examples = samples.examples(nlp, 40, seed=1)
        slow = spacy.load(tmp_path).evaluate(examples)["ents_f"]
    assert sum("compiled" in str(warning.message) for warning in said) == 1
    assert spacy.load(tmp_path).evaluate(examples)["ents_f"] == slow > 0.5


@pytest.mark.filterwarnings("ignore")
def test_a_packaged_pipeline_serves_a_new_process_and_its_workers(ner_nlp, tagger_folder, tmp_path):
    nlp = spacy.load(tagger_folder)
    nlp.add_pipe("ner", source=ner_nlp)
    (work := tmp_path / "work").mkdir()
    del nlp.meta["requirements"]  # As after `spacy assemble`.
    nlp.to_disk(work / "model")
    package(work / "model", work, name="tiny", version="1.0", create_sdist=False, silent=True)
    meta = json.loads((work / "en_tiny-1.0" / "meta.json").read_text())
    assert f"spacy-taskoov>={distribution('spacy-taskoov').version}" in meta["requirements"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path]
    python("-m", "pip", "install", *offline, work / "en_tiny-1.0", cwd=tmp_path)
    shutil.rmtree(work)

    texts = samples.texts(30, seed=1, per_doc=6)
    (tmp_path / "server.py").write_text(SERVER)
    paper = SOURCE.parent / "tests" / "fixtures" / "0.1.2" / "paper"
    found = json.loads(
        python("server.py", json.dumps(texts), paper, cwd=tmp_path, OMP_NUM_THREADS="2")
    )
    assert found.pop("eager") == []
    exec(SERVER, server := {"__name__": "server"})
    expected = server["labels"](nlp.pipe(texts))
    assert "spawn" in found
    for docs in found.values():
        for doc, wanted in zip(docs, expected, strict=True):
            assert doc == [pytest.approx(row, abs=0.011) for row in wanted]
