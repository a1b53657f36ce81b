"""A pipeline with a wrong or damaged part gives an error that names it."""

import shutil

import numpy as np
import pytest
import samples
import spacy

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.loading import load_pipeline

STATIC = {"@architectures": "spacy_taskoov.WordVectors.v1"}


@pytest.fixture
def folder(ner_folder, tmp_path):
    return shutil.copytree(ner_folder, tmp_path / "copy")


def test_another_tasks_model_is_named(folder, tagger_folder):
    shutil.copy(tagger_folder / "tagger" / "model", folder / "ner")
    with pytest.raises(TaskoovError, match="ner.model: .* the task pos, but 'ner' does ner"):
        spacy.load(folder)


def test_a_changed_tensor_name_is_damage(folder):
    data = (file := folder / "ner" / "model").read_bytes()
    file.write_bytes(data.replace(b'"teacher.words"', b'"teacher.wordz"'))
    with pytest.raises(TaskoovError, match="ner.model: .*damaged"):
        spacy.load(folder)


@pytest.mark.parametrize("name", ["vocab/vectors", "vocab/strings.json", "tokenizer", "meta.json"])
def test_an_empty_file_of_spacys_is_named(folder, name):
    (folder / name).write_bytes(b"")
    with pytest.raises(TaskoovError, match=f"Reading .*copy.{name.replace('/', '.')} failed"):
        load_pipeline(folder)


def test_a_disk_that_fills_in_training_keeps_the_earlier_model(folder, tmp_path):
    resource = pytest.importorskip("resource")
    (out := tmp_path / "out").mkdir()
    folder.rename(out / "model-best")
    arguments = ["train", samples.write_conll(tmp_path / "a.conll", 30), "--task", "ner", "-o", out]
    arguments += [*samples.tiny_flags("ner"), "--training.max_steps", 2, "--overwrite"]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        message = samples.taskoov(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message == f"Error: {out / 'model-unfinished'}: cannot be written. File too large."
    assert [path.name for path in out.iterdir()] == ["model-best"] and load_pipeline(out)


@pytest.mark.parametrize("reader", ["memory", "labeller"])
def test_a_vector_of_nan_is_named_and_spoils_no_other_text(reader):
    if reader == "memory":
        nlp = samples.untrained("ner")
        nlp.add_pipe("pooled_memory", first=True, config={"model": STATIC})
    else:
        nlp = samples.untrained("ner", model={**samples.TINY_MODEL, "tok2vec": STATIC})
    for word, value in (("left", 1), ("Ilse", 2), ("zzz", np.nan)):
        nlp.vocab.set_vector(word, np.full(4, value, np.float32))
    nlp.vocab.vectors.resize((3, 4))  # Unknown words were once given the last row, times zero.
    nlp.initialize(lambda: samples.examples(nlp, 20))

    def result():
        doc = nlp("Ilse left Porto")
        return samples.annotations(doc), [span._.ent_score for span in doc.ents]

    first = result()
    with pytest.raises(TaskoovError, match="word 'zzz' holds NaN"):
        nlp("left zzz left")
    assert result() == first
