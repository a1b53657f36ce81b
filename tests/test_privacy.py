"""Made-up secrets go into every input, and every saved byte is searched for them."""

import json
import shutil
import tarfile
import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import samples
import spacy
from spacy.cli.package import package
from spacy.cli.train import train as spacy_train
from spacy.language import Language

import spacy_taskoov
from spacy_taskoov.pipeline.saving import save_pipeline, without_paths

FOLDER = "wyxclientwyx"  # Every input and output is in a folder of this name.
CARD = "4929716403558812"
IN_TRAINING = ["jyxmail@qojfirm.example", CARD, "https://qojwiki.example/x", "zq9wx8jv7qy"]
IN_DEV, IN_TEXT, IN_NEWS = "Wyxdevwyx", "Wyxtextwyx", "Wyxnewswyx"
SECRETS = [FOLDER, IN_DEV, IN_TEXT, IN_NEWS, CARD, "jyxmail", "qojfirm", "qojwiki", "jyxm"]
SENTENCE = ["zulu", "yankee", "xray", "whiskey"]  # Its words may be saved, but not their order.
BRIEFLY = {**samples.tiny_overrides("ner"), "training.max_steps": 15, "training.eval_frequency": 5}
OLD = Path(__file__).parent / "fixtures" / "0.1.2"


def contents(folder):
    for file in filter(Path.is_file, folder.rglob("*")):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                yield from ((name, archive.read(name)) for name in archive.namelist())
        elif file.name.endswith(".tar.gz"):
            with tarfile.open(file) as archive:
                files = [member for member in archive if member.isfile()]
                yield from ((member.name, archive.extractfile(member).read()) for member in files)
        else:
            yield str(file.relative_to(folder)), file.read_bytes()


def leaks(folder, secrets=SECRETS):
    """The files that hold a secret, in any case or Unicode form, or two of SENTENCE in a row."""
    found, files = set(), dict(contents(folder))
    assert any(name.endswith("meta.json") for name in files)
    for name, data in files.items():
        text = data.replace(b"\0", b"").lower()
        found |= {(name, secret) for secret in secrets if secret.lower().encode() in text}
        places = [text.find(f'"{word}"'.encode()) for word in SENTENCE]
        if any(0 <= first < second for first, second in pairwise(places)):
            found.add((name, "the order of the words"))
    return found


def write_labelled(path, words, seed):
    samples.write_conll(path, 40, seed)
    with path.open("a") as file:
        for word in 5 * words:
            file.write(f"we\tPRP\tO\nmet\tVBD\tO\n{word}\tNNP\tB-PER\n\n")
    return path


def write_text(path, word, seed):
    lines = [f"we met {secret} on day {n} ." for secret in (word, *IN_TRAINING) for n in range(5)]
    path.write_text("\n".join([*samples.texts(40, seed), *lines]))
    return path


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp(FOLDER)
    with write_labelled(folder / "train.conll", IN_TRAINING, 0).open("a") as file:
        file.writelines(f"{word}\tNN\tO\n" for word in SENTENCE)
    write_labelled(folder / "dev.conll", [IN_DEV], 1)
    write_text(folder / "raw.txt", IN_TEXT, 2)
    write_text(folder / "news.txt", IN_NEWS, 3)
    (folder / "people.txt").write_text("Bank\nGroup\n")
    return folder


def train(inputs, name, **keywords):
    keywords = {"task": "ner", "quiet": True, "overrides": BRIEFLY, **keywords}
    files = inputs / "train.conll", inputs / "dev.conll"
    return spacy_taskoov.train(*files, output=inputs / name, **keywords)


@pytest.fixture(scope="module")
def run(inputs):
    """The folder of a run that had every kind of input."""
    given = {"text": inputs / "raw.txt", "names": inputs / "people.txt", "preset": "pieces"}
    nlp = train(
        inputs, "run", encoder_model=str(samples.write_encoder(inputs / "encoder")), **given
    )
    nlp.to_disk(inputs / "returned")
    return inputs / "run"


def test_the_search_finds_what_spacy_saves(run, tmp_path):
    nlp = spacy.load(run / "model-best")
    nlp(f"we met {IN_DEV} .")
    nlp.to_disk(tmp_path)
    assert leaks(tmp_path) == {("vocab/strings.json", IN_DEV)}


def test_train(inputs, run):
    assert not leaks(run / "model-best")
    assert not leaks(inputs / "returned")
    lexicon = spacy.load(run / "model-best").get_pipe("ner").lexicon
    assert [lexicon.count(word) >= 5 for word in IN_TRAINING] == [True] * 4
    kept = spacy.util.load_config(run / "config.cfg")["paths"]
    assert all(FOLDER in str(kept[key]) for key in ("train", "dev", "text", "encoder_model"))


def test_adapt(inputs, run, tmp_path):
    nlp = spacy_taskoov.adapt(run, inputs / "news.txt", output=tmp_path / "saved", quiet=True)
    nlp.to_disk(tmp_path / "returned")
    assert not leaks(tmp_path)
    saved = spacy.load(tmp_path / "saved")
    rows = saved.get_pipe("ner").explain(saved(f"{IN_TEXT} met {IN_NEWS}"))
    assert [row.mentions for row in rows] == [5, 5]


def test_spacy_package(run, tmp_path):
    package(run / "model-best", tmp_path, create_sdist=False)
    assert not leaks(tmp_path)


def test_taskoov_package(run, tmp_path):
    spacy_taskoov.package(run, output=tmp_path, name="people", version="1.0")
    assert len(list(tmp_path.glob("*.whl"))) == len(list(tmp_path.glob("*.tar.gz"))) == 1
    assert not leaks(tmp_path)


def test_spacy_train(inputs, run):
    spacy_train(run / "config.cfg", inputs / "again")
    assert not leaks(inputs / "again")


def test_distill(inputs, run):
    flags = ["--train", inputs / "train.conll", "--dev", inputs / "dev.conll"]
    flags += [*samples.tiny_flags("ner"), "--output", output := inputs / "distilled"]
    assert not samples.taskoov("distill", run, inputs / "news.txt", *flags)
    assert not leaks(output / "model-best")


def test_crossval(inputs):
    keywords = {"task": "ner", "folds": 2, "workers": 1, "refit": True, "dev_share": 0.2}
    keywords["overrides"] = BRIEFLY | {"training.max_steps": 5}
    output, text = inputs / "folds", inputs / "raw.txt"
    spacy_taskoov.crossval(inputs / "train.conll", text=text, output=output, quiet=True, **keywords)
    assert not leaks(output / "model-best")


def test_the_pooled_memory(inputs):
    small = {f"components.pooled_memory.model.{key}": 1 for key in ("hidden_width", "epochs")}
    train(inputs, "pooled", preset="memory", overrides=BRIEFLY | small)
    assert not leaks(inputs / "pooled" / "model-best")
    memory = spacy.load(inputs / "pooled" / "model-best").get_pipe("pooled_memory")
    assert memory.recall(IN_TRAINING[0])[0] == 5


class Stamp:
    """A component of the user's that loads a file, and needs a string that only the vocab has."""

    def __init__(self, nlp: Language, name: str, path: str):
        self.key = int(Path(path).read_text())

    def __call__(self, doc):
        doc.user_data["stamp"] = doc.vocab.strings[self.key]
        return doc


Language.factory("test_stamp", func=Stamp)


def test_the_users_own_components_keep_their_strings_and_paths(inputs, tmp_path):
    base = spacy.blank("xx")
    (tmp_path / "key").write_text(str(base.vocab.strings.add("checked")))
    base.add_pipe("test_stamp", config={"path": str(tmp_path / "key")})
    train(inputs, "joined", start_from=base)
    assert not leaks(inputs / "joined" / "model-best")
    assert spacy.load(inputs / "joined" / "model-best")("we left").user_data["stamp"] == "checked"


def test_spacys_components_and_vectors_work_without_the_other_strings(tmp_path):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("porto", np.ones(3, "f"))
    nlp.add_pipe("tagger").add_label("WORD")
    nlp.add_pipe("morphologizer").add_label("Case=Nom|POS=NOUN")
    nlp.initialize()
    nlp.add_pipe("attribute_ruler").add([[{"ORTH": "Oda"}]], {"LEMMA": "a name"})
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Oda", "id": "oda-1"}])
    expected = nlp(f"Oda met {IN_DEV}").to_json()
    save_pipeline(nlp, tmp_path)
    assert not leaks(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded(f"Oda met {IN_DEV}").to_json() == expected
    assert [loaded.vocab.strings[key] for key in loaded.vocab.vectors] == ["porto"]


@pytest.mark.parametrize("source", ["org/model", "/home/oda/model", "C:\\models\\bert", "../bert"])
def test_a_config_keeps_only_hub_names_and_paths_that_loading_needs(source):
    embedder = {"@architectures": "spacy_taskoov.FrozenTransformer.v1", "name": "${paths.encoder}"}
    config = spacy.blank("en").config.merge(
        {
            "paths": {"train": "data/train.spacy", "rules": "/etc/rules", "encoder": source},
            "components": {"rules": {"file": "${paths.rules}"}, "memory": {"model": embedder}},
            "initialize": {"components": {"ner": {"names": ["lists/clients.txt"]}}},
        }
    )
    saved = without_paths(config).interpolate()
    assert saved["components"]["rules"]["file"] == "/etc/rules"
    assert saved["paths"]["train"] is saved["initialize"]["components"]["ner"]["names"] is None
    assert (json.dumps(source) in saved.to_str()) == (source == "org/model")


def test_words_that_a_hand_written_loop_has_not_yet_learned(tmp_path):
    nlp = samples.trained("ner", steps=12)
    counts = nlp.get_pipe("ner").word_counts
    counts.pending.update((word, 0) for word in (*SENTENCE, *IN_TRAINING))
    save_pipeline(nlp, tmp_path)
    assert not leaks(tmp_path)
    assert spacy.load(tmp_path).get_pipe("ner").word_counts.pending["0", 0] == 1


@pytest.mark.filterwarnings(r"ignore:\[W095\]")
def test_an_older_pipeline_loses_the_excess_when_it_is_saved_again(tmp_path):
    old = shutil.copytree(OLD / "text", tmp_path / "old")
    strings = json.loads((old / "vocab" / "strings.json").read_text())
    lexicon, stored = spacy.load(old).get_pipe("ner").lexicon, (old / "ner" / "model").read_bytes()
    read = [word for word in strings if len(word) > 6 and lexicon.is_unseen(word)]
    remembered = [word for word in read if f'"{word.lower()}"'.encode() in stored]
    assert len(remembered) > 20
    spacy_taskoov.adapt(old, ["we left ."], output=tmp_path / "new", quiet=True)
    assert not leaks(tmp_path / "new", [f'"{word}"' for word in remembered])
