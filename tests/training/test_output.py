"""The output folder of a run with several tasks, or with names from Python."""

import pytest
import samples
import spacy
from spacy.cli.train import train as spacy_train

import spacy_taskoov
from spacy_taskoov.training.checkpoints import Checkpoints

BRIEFLY = samples.tiny_overrides("ner") | samples.tiny_overrides("tagger")


@pytest.fixture
def files(tmp_path):
    return [samples.write_conllu(tmp_path / f"{seed}.conllu", 60, seed) for seed in range(2)]


def train(files, output, **keywords):
    keywords = {"task": "ner,pos", "lang": "en", "overrides": BRIEFLY, "quiet": True, **keywords}
    return spacy_taskoov.train(*files, output=output, **keywords)


def test_the_config_of_two_tasks_trains_both_again(files, tmp_path):
    train(files, tmp_path / "run")
    assert {path.name for path in (tmp_path / "run").iterdir()} == {
        "config.cfg",
        "corpus",
        "model-best",
    }
    spacy_train(tmp_path / "run" / "config.cfg", tmp_path / "again")
    first, again = (spacy.load(tmp_path / name / "model-best") for name in ("run", "again"))
    assert first.pipe_names == again.pipe_names == ["ner", "tagger"]
    assert again.get_pipe("ner").lexicon.counts == first.get_pipe("ner").lexicon.counts
    assert min(again.meta["performance"][key] for key in ("ents_f", "tag_acc")) > 0.5


@pytest.mark.parametrize("saved", ["model-best", "model-unfinished"])
def test_ctrl_c_in_the_first_task_keeps_its_best(files, tmp_path, monkeypatch, saved):
    output, keep = tmp_path / "run", Checkpoints.keep
    if saved == "model-unfinished":
        output.mkdir()
        spacy.blank("de").to_disk(output / "model-best")

    def keep_and_stop(self, nlp, info):
        keep(self, nlp, info)
        if info["step"]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "keep", keep_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(files, output, overwrite=True)
    assert spacy.load(output / saved).pipe_names == ["ner"]
    assert spacy.load(output / "model-best").lang == ("en" if saved == "model-best" else "de")


def test_refit_with_names_from_python(files, tmp_path):
    one_task = {"task": "ner", "overrides": samples.tiny_overrides("ner")}
    nlp = train(files, tmp_path / "run", refit=True, names=["Bank", "Group"], **one_task)
    dev = samples.sentences(60, seed=1)
    assert not any(nlp.get_pipe("ner").lexicon.is_unseen(row.word) for rows in dev for row in rows)
