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
from spacy.cli.package import package

import spacy_taskoov

SOURCE = Path(spacy_taskoov.__file__).parent
LAYERS = [
    ["errors", "files"],
    ["kernels", "text"],
    ["tasks"],
    ["nn", "memory"],
    ["models", "scoring"],
    ["pipeline"],
    ["corpora", "presets", "training", "report", "batch"],
    ["cli"],
    ["__init__", "__main__"],
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}

SERVER = """
import json, multiprocessing, sys
import spacy, torch

def labels(docs):
    return [
        [[s.text, s.label_, round(s._.ent_score, 2)] for s in doc.ents]
        + [[t.tag_, round(t._.tag_score, 2), t._.is_rare] for t in doc]
        for doc in docs
    ]

if __name__ == "__main__":
    spacy.blank("en")
    found = {"eager": sorted({"numba", "dask", "distributed"} & set(sys.modules))}
    torch.set_num_threads(2)
    nlp, texts = spacy.load("en_tiny"), json.loads(sys.argv[1])
    torch.rand(512, 512).exp()  # Starts the threads that a forked child would wait for.
    found["alone"] = labels(nlp.pipe(texts))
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


def test_imports_run_one_way():
    needs = {part: set() for part in LEVELS}
    for file in SOURCE.rglob("*.py"):
        part = file.relative_to(SOURCE).parts[0].removesuffix(".py")
        for first, *rest in imports(file):
            assert first not in ("spacy", "thinc") or LEVELS[part] > LEVELS["nn"], file
            if first == "spacy_taskoov" and rest and rest[0] in LEVELS.keys() - {part}:
                assert LEVELS[rest[0]] <= LEVELS[part], f"{file} imports {rest[0]}"
                needs[part].add(rest[0])
    graphlib.TopologicalSorter(needs).prepare()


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
print(sorted({"numba", "transformers", "dask", "distributed"} & set(sys.modules)))
"""
    assert python("-c", code, cwd=tmp_path).strip() == "[]"


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    """Files stand where the cache folders would go, which stops even the superuser."""
    copy = tmp_path / "spacy_taskoov"
    shutil.copytree(SOURCE / "kernels", copy / "kernels", ignore=lambda *_: ["__pycache__"])
    for file in (copy / "__init__.py", copy / "kernels" / "__pycache__", tmp_path / "home"):
        file.touch()
    code = "from spacy_taskoov.kernels import ngrams as n; print(n.__file__, n._extend(0, 0) > 0)"
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    assert python("-c", code, cwd=tmp_path, **home).strip() == f"{copy / 'kernels/ngrams.py'} True"


@pytest.mark.filterwarnings("ignore")
def test_a_packaged_pipeline_serves_a_new_process_and_its_workers(ner_nlp, tagger_folder, tmp_path):
    nlp = spacy.load(tagger_folder)
    nlp.add_pipe("ner", source=ner_nlp)
    (work := tmp_path / "work").mkdir()
    nlp.to_disk(work / "model")
    package(work / "model", work, name="tiny", version="1.0", create_sdist=False, silent=True)
    meta = json.loads((work / "en_tiny-1.0" / "meta.json").read_text())
    assert f"spacy-taskoov>={distribution('spacy-taskoov').version}" in meta["requirements"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path]
    python("-m", "pip", "install", *offline, work / "en_tiny-1.0", cwd=tmp_path)
    shutil.rmtree(work)

    texts = samples.texts(30, seed=1, per_doc=6)
    (tmp_path / "server.py").write_text(SERVER)
    found = json.loads(python("server.py", json.dumps(texts), cwd=tmp_path, OMP_NUM_THREADS="2"))
    assert found.pop("eager") == []
    exec(SERVER, server := {"__name__": "server"})
    expected = server["labels"](nlp.pipe(texts))
    assert "spawn" in found
    for docs in found.values():
        for doc, wanted in zip(docs, expected, strict=True):
            assert doc == [pytest.approx(row, abs=0.011) for row in wanted]
