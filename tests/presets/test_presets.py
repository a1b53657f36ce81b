"""The `memory` and `transformer` presets are trained by the memory's own tests."""

import numpy as np
import pytest
import safetensors.numpy
import samples
import spacy
import torch
from samples import taskoov

from spacy_taskoov.nn.oov import ContextMean
from spacy_taskoov.presets import BASELINES, PRESETS, build_config

SHORT = ["--training.max_steps", 12, "--training.eval_frequency", 3, "--training.batcher.size", 100]
SHORT += ["--components.ner.teacher_steps", 6, "--components.ner.rate_scale", 10]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return samples.write_conll(tmp_path_factory.mktemp("data") / "train.conll", 120)


def train(corpus, output, preset, *flags):
    command = ["train", corpus, "--task", "ner", "--output", output, "--preset", preset]
    return taskoov(*command, *SHORT, *flags)


def network(folder):
    return spacy.load(folder / "model-best").get_pipe("ner").network


@pytest.fixture(scope="module")
def paper(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    assert train(corpus, folder, "paper") == 0
    return folder


@pytest.mark.parametrize("preset", [*PRESETS, *(f"paper-{name}" for name in BASELINES)])
def test_every_preset_builds_a_tagger(preset):
    config = build_config(preset, task="pos", lang="en", tokens=1000)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    assert nlp.get_pipe_meta(nlp.pipe_names[-1]).factory == "taskoov_tagger"


def test_the_default_preset_is_the_factory():
    config = build_config("default", task="ner", lang="en", tokens=1000)
    nlp = spacy.blank("en")
    nlp.add_pipe("taskoov_ner", "ner")
    preset = spacy.util.load_model_from_config(config, auto_fill=True)
    assert preset.config["components"] == nlp.config["components"]


@pytest.mark.parametrize(("preset", "expected"), [("default", (None, 0.002)), ("paper", (8, 0.0))])
def test_a_large_corpus_ignores_small_gains_except_in_the_papers_preset(preset, expected):
    ner = build_config(preset, task="ner", lang="en", tokens=300_000)["components"]["ner"]
    assert (ner["patience"], ner["least_gain"]) == expected


@pytest.mark.parametrize("baseline", BASELINES)
def test_every_baseline_trains(corpus, tmp_path, baseline):
    small = ["--components.ner.model.tok2vec.hidden_width", 8] if baseline == "akbik" else []
    assert train(corpus, tmp_path, f"paper-{baseline}", *small) == 0
    has_strategy = baseline in ("lazaridou", "khodak", "schick")
    assert (network(tmp_path).oov is not None) == has_strategy
    assert network(tmp_path).decoding.student_ready == has_strategy


@pytest.mark.parametrize("baseline", ["random-unk", "lazaridou", "khodak", "schick"])
def test_baselines_can_share_one_teacher(corpus, paper, tmp_path, baseline):
    flags = ["--initialize.components.ner.teacher", paper]
    assert train(corpus, tmp_path, f"paper-{baseline}", *flags) == 0
    ours, theirs = (network(folder).teacher.state_dict() for folder in (tmp_path, paper))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    assert network(tmp_path).decoding.student_ready == (baseline != "random-unk")


def test_dev_turns_off_a_harmful_baseline_that_has_nothing_to_learn(corpus, tmp_path, monkeypatch):
    dev = samples.write_conll(tmp_path / "dev.conll", 60, seed=5)
    longer = ["--training.max_steps", 60, "--components.ner.teacher_steps", 60]
    assert train(corpus, tmp_path / "teacher", "paper-random-unk", *longer) == 0
    forward = ContextMean.forward

    def harmful(self, context):
        guess = forward(self, context)
        return guess._replace(vectors=guess.vectors + 1000)

    monkeypatch.setattr(ContextMean, "forward", harmful)
    flags = ["--dev", dev, "--initialize.components.ner.teacher", tmp_path / "teacher"]
    assert train(corpus, tmp_path / "both", "paper-lazaridou", *flags) == 0
    assert network(tmp_path / "both").decoding.replace_below == 0


def test_a_teacher_must_exist_and_fit(corpus, paper, tmp_path):
    flag = "--initialize.components.ner.teacher"
    assert "Only model.oov may differ" in train(corpus, tmp_path, "default", flag, paper)
    assert "expected a trained pipeline" in train(corpus, tmp_path, "paper", flag, tmp_path / "no")


def test_pieces_are_stored_with_the_model(corpus, tmp_path):
    encoder = samples.write_encoder(tmp_path / "encoder")
    assert train(corpus, tmp_path, "pieces", "--encoder-model", encoder) == 0
    safetensors.numpy.save_file({"other": np.zeros(1)}, encoder / "model.safetensors")
    assert network(tmp_path).materials.states["pieces"] is not None
    assert spacy.load(tmp_path / "model-best")("Kalomi visited Tuvikba .").ents
    flags = ["--encoder-model", encoder]
    assert "no input table" in train(corpus, tmp_path / "again", "pieces", *flags)
    (encoder / "tokenizer.json").unlink()
    assert "no tokenizer.json" in train(corpus, tmp_path / "again", "pieces", *flags)
