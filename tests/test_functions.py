"""The Python functions at the top of the package."""

import random
import subprocess
import sys

import numpy as np
import pytest
import samples
import spacy
import torch

import spacy_taskoov as taskoov
from spacy_taskoov.errors import TaskoovError

TINY = {"task": "ner", "lang": "en", "overrides": samples.tiny_overrides("ner")}


def test_the_import_is_cheap():
    code = "import sys, spacy_taskoov; print({'spacy', 'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_docs_give_a_pipeline_and_leave_no_trace(tmp_path, monkeypatch, capsys):
    file = samples.write_conll(tmp_path / "train.conll", 240, per_doc=3)
    docs = taskoov.read_corpus(file, task="ner", lang="en")
    assert len(docs) == 80 and len(list(docs[0].sents)) == 3
    monkeypatch.chdir(tmp_path)

    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist()
        loggers = set(spacy.registry.loggers.get_all())
        return generators, torch.get_rng_state().tolist(), loggers, [d.to_bytes() for d in docs]

    before = state()
    nlp = taskoov.train(iter(docs), quiet=True, **TINY)
    assert state() == before
    assert capsys.readouterr() == ("", "") and list(tmp_path.iterdir()) == [file]
    assert not any(key.endswith(("_progress", "_stage")) for key in nlp.meta["performance"])

    examples = samples.examples(nlp, 50, seed=1)
    result = taskoov.evaluate(nlp, examples)
    assert not any(example.predicted.ents for example in examples)
    assert result.scores["ents_f"] == nlp.evaluate(examples)["ents_f"] > 0.7
    assert "Unseen" in str(result) and "Errors in context" in result._repr_html_()


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        ([], {}, "is empty"),
        ([("Oda left", {})], {}, "expected a path, Docs or Examples"),
        ("a.conll", {"sed": 1}, "no option 'sed'"),
        ("a.conll", {"seed": -1}, "seed is -1"),
    ],
)
def test_bad_arguments_are_named(data, keywords, message):
    with pytest.raises(TaskoovError, match=message):
        taskoov.train(data, **TINY, **keywords)
