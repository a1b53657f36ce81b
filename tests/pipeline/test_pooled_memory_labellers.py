import io
import pickle

import numpy as np
import pytest
import spacy
from memory_samples import (
    SMALL_LM,
    add_upstream,
    labelled,
    memory_pipeline,
    sentences,
)
from numpy.testing import assert_array_equal
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import fix_random_seed
from spacy.vectors import Vectors

from spacy_taskoov.errors import TaskoovError

TRAIN, DEV = sentences(40), [["Quorvane", "met", "Ilse", "."], *sentences(5, seed=1)]
TEXT = "Tuka thanked Renlo ."
# With every other input off, a labeller can only learn from the vectors that it is given.
BLIND = {"word_width": 0, "shape_width": 0, "char_filters": 0, "ngram_width": 0, "usage_width": 0}
WORD_VECTORS = {"@architectures": "spacy_taskoov.WordVectors.v1"}


@pytest.fixture(autouse=True)
def seeded():
    fix_random_seed(0)


def add_blind(nlp, name="ner", **model):
    config = {"model": {"embed": BLIND, "dropout": 0.0, **model}, "average": 0.0}
    return nlp.add_pipe(f"taskoov_{name}", name, config=config)


def fit(nlp, steps=25, **update):
    data = labelled(nlp, TRAIN)
    nlp.initialize(lambda: data)
    for _ in range(steps):
        nlp.update(data, **update)
    return nlp


def names(nlp):
    return [entity.text for entity in nlp(TEXT).ents]


def write_corpus(folder):
    nlp = spacy.blank("en")
    for name, texts in (("train", TRAIN), ("dev", DEV)):
        DocBin(docs=[eg.reference for eg in labelled(nlp, texts)]).to_disk(folder / f"{name}.spacy")
    return [str(folder / f"{name}.spacy") for name in ("train", "dev")]


def spacy_train(config, folder, **training):
    """What `spacy train` does."""
    config = config.copy()
    config["paths"]["train"], config["paths"]["dev"] = write_corpus(folder)
    config["training"].update({"max_steps": 6, "eval_frequency": 3, **training})
    config["training"]["batcher"]["size"] = 50
    trained = init_nlp(config)
    train(trained, folder, stdout=io.StringIO())
    return trained, spacy.load(folder / "model-last")


def test_one_memory_serves_both_labellers_which_then_need_it(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("pooled_memory", config={"model": SMALL_LM, "scope": "document"})
    add_blind(nlp, "tagger")
    add_blind(nlp)
    fit(nlp, 40).to_disk(tmp_path)
    for copy in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert names(copy) == ["Tuka", "Renlo"]
        assert [token.tag_ for token in copy(TEXT)] == ["NAME", "OTHER"] * 2
    assert [len(doc.ents) for doc in nlp.pipe(["", " \n", TEXT.replace(" ", "\n")])] == [0, 0, 2]
    for labeller in ("tagger", "ner"):
        with pytest.raises(TaskoovError, match="trained with pooled_memory"):
            spacy.load(tmp_path, enable=[labeller])(TEXT)


def test_spacy_train_saves_the_whole_training_set_and_nothing_of_dev(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("pooled_memory", config={"model": SMALL_LM, "save_seen": True})
    nlp.add_pipe("taskoov_ner", config={"teacher_steps": 2})
    trained, saved = spacy_train(nlp.config, tmp_path)
    assert trained.get_pipe("taskoov_ner").stage != "teacher"
    words = {word for text in TRAIN for word in text}
    for pipeline in (trained, saved, spacy.load(tmp_path / "model-best")):
        memory = pipeline.get_pipe("pooled_memory")
        assert memory.sizes == {"training": len(words), "seen": 0}
        assert memory.recall(".")[0] == len(TRAIN) and memory.recall("Quorvane") is None
    dev = labelled(saved, DEV)
    one, other = (saved.evaluate(dev, batch_size=size) | {"speed": 0} for size in (1, 100))
    assert one == other


@pytest.mark.parametrize("annotating", [[], ["pooled_memory"]])
def test_a_frozen_memory_trains_a_new_labeller_and_stays_as_it_was(tmp_path, annotating):
    source, memory = memory_pipeline(sentences(5, seed=2), save_seen=True)
    source.to_disk(tmp_path / "source")
    nlp = spacy.blank("en")
    nlp.add_pipe("pooled_memory", source=source)
    add_blind(nlp)
    config = nlp.config.copy()
    config["components"]["pooled_memory"] = {"source": str(tmp_path / "source")}
    frozen = {"frozen_components": ["pooled_memory"], "annotating_components": annotating}
    _, saved = spacy_train(config, tmp_path, **frozen)
    assert saved.get_pipe("pooled_memory").to_bytes() == memory.to_bytes()
    assert saved.get_pipe("ner").labels == ("PER",)


def test_the_character_lm_serves_without_pooling_or_a_word_table(tmp_path):
    nlp = spacy.blank("en")
    add_blind(nlp, tok2vec=SMALL_LM)
    fit(nlp, 40).to_disk(tmp_path)
    assert names(nlp) == names(spacy.load(tmp_path)) == ["Tuka", "Renlo"]


def test_static_vectors_reach_words_that_training_lacks(tmp_path):
    nlp = spacy.blank("en")
    add_blind(nlp, tok2vec=WORD_VECTORS)
    with pytest.raises(TaskoovError, match="--paths.vectors"):
        fit(nlp)
    people = {word for text in TRAIN for word in text if word.istitle()} | {"Quorvane"}
    keys = [word.lower() for word in people] + ["met", "called", "thanked"]
    rows = np.eye(3, dtype="f")[[0] * len(people) + [1] * 3]
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=rows, keys=keys)
    fit(nlp).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert [entity.text for entity in loaded("Quorvane met Tuka .").ents] == ["Quorvane", "Tuka"]
    embedder = loaded.get_pipe("ner").model.get_ref("tok2vec")
    known, empty = embedder.predict([loaded.make_doc("MET unheard"), loaded.make_doc("")])
    assert_array_equal(known, [[0, 1, 0], [0, 0, 0]])
    assert empty.shape == (0, 3)


def upstream_output(nlp, name):
    doc = nlp.get_pipe(name)(nlp.make_doc(TEXT))
    return doc.tensor if name == "tok2vec" else doc._.trf_data.tensors[0]


@pytest.mark.parametrize("upstream", ["tok2vec", "transformer"])
def test_both_labellers_fine_tune_the_component_that_they_listen_to(tmp_path, upstream):
    nlp = spacy.blank("en")
    listener = add_upstream(nlp, upstream)
    add_blind(nlp, "tagger", tok2vec=listener)
    add_blind(nlp, tok2vec=listener)
    before = upstream_output(fit(nlp, 0), upstream)
    optimizer, losses = nlp.create_optimizer(), {}
    optimizer.L2 = 0.0
    for _ in range(5):
        nlp.update(labelled(nlp, [[], *TRAIN[:20]]), sgd=optimizer, losses=losses)
    assert losses[upstream] > 0
    assert not np.allclose(upstream_output(nlp, upstream), before, atol=1e-3)
    nlp.to_disk(tmp_path)
    assert names(nlp) == names(spacy.load(tmp_path)) == ["Tuka", "Renlo"]
    assert [len(doc.ents) for doc in nlp.pipe(["", TEXT, " "])] == [0, 2, 0]
    assert not nlp("").ents


@pytest.mark.parametrize("pooled", [False, True])
def test_a_new_transformer_can_be_frozen_under_a_listener(tmp_path, pooled):
    nlp = spacy.blank("en")
    listener = add_upstream(nlp, "transformer")
    if pooled:
        nlp.add_pipe("pooled_memory", config={"model": listener})
    add_blind(nlp, **({} if pooled else {"tok2vec": listener}))
    frozen = {"frozen_components": ["transformer"], "annotating_components": ["transformer"]}
    _, saved = spacy_train(nlp.config, tmp_path, max_steps=8, eval_frequency=8, **frozen)
    nlp.get_pipe("transformer").initialize(list)
    assert_array_equal(*(upstream_output(one, "transformer") for one in (nlp, saved)))
    assert names(saved) == ["Tuka", "Renlo"]
