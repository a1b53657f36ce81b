import copy
import pickle
import shutil

import pytest
import samples
import spacy
from samples import annotations

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn import network_format

TEXTS = samples.texts(30, seed=1, per_doc=3)


def predictions(nlp):
    return [(annotations(doc), doc.user_data) for doc in nlp.pipe(TEXTS)]


def roughly(predicted):
    """A score's last digits depend on which words were in the cache."""
    return [(labels, pytest.approx(scores, abs=1e-5)) for labels, scores in predicted]


def through_disk(nlp, folder):
    nlp.to_disk(folder)
    return spacy.load(folder)


TRIPS = {
    "disk": through_disk,
    "bytes": lambda nlp, _: type(nlp).from_config(nlp.config).from_bytes(nlp.to_bytes()),
    "pickle": lambda nlp, _: pickle.loads(pickle.dumps(nlp)),
    "deepcopy": lambda nlp, _: copy.deepcopy(nlp),
}


@pytest.mark.parametrize("trip", TRIPS)
@pytest.mark.parametrize("name", ["ner", "tagger"])
def test_round_trips_predict_the_same_and_can_train_on(request, tmp_path, name, trip):
    nlp = request.getfixturevalue(f"{name}_nlp")
    before, again = roughly(predictions(nlp)), TRIPS[trip](nlp, tmp_path)
    assert predictions(again) == before
    assert again.get_pipe(name).stage == "student"
    assert samples.update(again, samples.examples(again, 8, seed=5), 2)[name] > 0
    assert predictions(nlp) == before != predictions(again)


@pytest.mark.parametrize("trip", TRIPS)
def test_an_untrained_pipeline_round_trips_and_then_trains(tmp_path, trip):
    nlp = TRIPS[trip](samples.untrained("ner"), tmp_path)
    data = samples.examples(nlp, 20)
    nlp.initialize(lambda: data)
    assert nlp.update(data)["ner"] > 0


def test_loading_into_a_component_in_training_replaces_its_weights(ner_nlp):
    nlp = samples.trained("ner", steps=2)
    nlp.get_pipe("ner").from_bytes(ner_nlp.get_pipe("ner").to_bytes())
    assert predictions(nlp) == roughly(predictions(ner_nlp))


def test_loading_never_unpickles(ner_folder, monkeypatch):
    for name in ("pickle.load", "pickle.loads", "pickle.Unpickler", "torch.load"):
        monkeypatch.setattr(name, None)
    assert spacy.load(ner_folder).get_pipe("ner").labels == ("LOC", "ORG", "PER")


DAMAGE = {
    "empty": lambda data: b"",
    "half": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:],
    "other": lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    "missing": None,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["model", "census"])
def test_a_damaged_file_is_named(ner_folder, tmp_path, part, damage):
    file = shutil.copytree(ner_folder, tmp_path / "copy") / "ner" / part
    if DAMAGE[damage]:
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    else:
        file.unlink()
    with pytest.raises(TaskoovError, match=f"ner.{part}: .*truncated or damaged"):
        spacy.load(tmp_path / "copy")


def test_a_newer_format_asks_for_an_upgrade(ner_nlp, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(network_format, "FORMAT_VERSION", network_format.FORMAT_VERSION + 1)
        ner_nlp.to_disk(tmp_path)
    with pytest.raises(TaskoovError, match="newer spacy-taskoov.*Upgrade"):
        spacy.load(tmp_path)


def test_tags_that_pos_cannot_hold_are_refused_at_loading(tmp_path):
    samples.trained("tagger", steps=0).to_disk(tmp_path)
    with pytest.raises(TaskoovError, match="not a Universal Dependencies tag"):
        spacy.load(tmp_path, config={"components.tagger.attribute": "pos"})
