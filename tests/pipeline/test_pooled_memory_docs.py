"""The examples in docs/memory.md, on a small corpus and a small transformer."""

import io
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import spacy
from memory_samples import ENCODER, require_encoder, sentences
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import Config
from typer.testing import CliRunner

from spacy_taskoov.cli import app

PAGE = (Path(__file__).parents[2] / "docs" / "memory.md").read_text("utf-8")
BRIEFLY = ["--training.max_steps", "30", "--training.eval_frequency", "20"]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def run(output, *options):
    """Run the page's command that writes this folder."""
    lines = "".join(blocks("bash")).replace("\\\n", "").splitlines()
    [line] = [line for line in lines if f"--output {output} " in f"{line} "]
    result = CliRunner().invoke(app, [*shlex.split(line)[1:], *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def names(nlp):
    return [entity.text for entity in nlp("Tuka thanked Renlo .").ents]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = sentences(60)
    for name, part in (("train", texts[:50]), ("dev", texts[50:])):
        rows = ["".join(f"{w} {'B-PER' if w.istitle() else 'O'}\n" for w in text) for text in part]
        Path(f"{name}.conll").write_text("\n".join(rows))
    Path("raw.txt").write_text("\n".join(map(" ".join, texts)))
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("met", np.ones(4, "f"))
    nlp.to_disk("vectors")


def test_the_python_example():
    [code], variables = blocks("python"), {}
    exec(code, variables)
    assert variables["memory"].width == 512


@pytest.mark.parametrize("output", ["by-characters", "no-pooling", "pretrained", "with-vectors"])
def test_the_commands(output):
    if output == "pretrained":
        run("char-lm", "--hidden-width", "8")
    run(output, *BRIEFLY)
    assert names(spacy.load(f"{output}/model-best")) == ["Tuka", "Renlo"]


def test_the_same_seed_gives_the_same_memory_and_labeller():
    saved = []
    for _ in range(2):
        run("by-characters", *BRIEFLY, "--overwrite")
        saved.append(
            [pipe.to_bytes() for _, pipe in spacy.load("by-characters/model-best").pipeline]
        )
    assert saved[0] == saved[1]


def test_the_transformer_preset():
    require_encoder()
    small = ["--encoder-model", ENCODER, "--components.pooled_memory.model.layers", "1"]
    run("by-transformer", *BRIEFLY, *small)
    nlp = spacy.load("by-transformer/model-best")
    assert nlp.get_pipe("pooled_memory").width == 512 and names(nlp) == ["Tuka", "Renlo"]


def test_fine_tuning():
    require_encoder()
    arguments = ["train", "train.conll", "dev.conll", "--task", "ner", "--output", "plain"]
    CliRunner().invoke(app, [*arguments, "--training.max_steps", "1"], catch_exceptions=False)
    config = spacy.util.load_config("plain/config.cfg")
    config = config.merge(Config().from_str(blocks("ini")[0]))
    small = {"name": ENCODER, "transformer_config": {"num_hidden_layers": 1}}
    config["components"]["transformer"]["model"] = small
    config["training"].update(max_steps=3, eval_frequency=3)
    nlp = init_nlp(config)
    before = nlp("Tuka left")._.trf_data.tensors[0]
    train(nlp, stdout=io.StringIO())
    assert not np.allclose(nlp("Tuka left")._.trf_data.tensors[0], before, atol=1e-3)
