import gzip
import re

import pytest
import torch
from memory_samples import SMALL_LM, memory_pipeline, sentences
from typer.testing import CliRunner

from spacy_taskoov.cli import app
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.char_lm import pretraining
from spacy_taskoov.nn.char_lm.text import RawText


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "raw.txt"
    path.write_text("\n".join(map(" ".join, sentences(400))))
    return path


def run(text, output, *options):
    arguments = ["pretrain", str(text), "--output", str(output), "--hidden-width", "12", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_model_improves_and_serves_a_memory_that_then_needs_no_files(text, tmp_path):
    output = run(text, tmp_path / "lm", "--epochs", "3")
    first, _, last = map(float, re.findall(r"perplexity +([\d.]+)", output))
    assert last < first
    nlp, memory = memory_pipeline(model={**SMALL_LM, "path": str(tmp_path / "lm")})
    assert memory.width == 48
    (tmp_path / "lm" / pretraining.FILE_NAME).unlink()
    copy = type(nlp).from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert (copy("Kalo met")._.pooled_vectors == nlp("Kalo met")._.pooled_vectors).all()


def test_a_run_resumed_mid_epoch_ends_like_an_unbroken_one(text, tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "BLOCK_CHARACTERS", 3000)

    def steps(name, resume):
        return pretraining.pretrain(
            RawText("text", text.read_text().splitlines),
            lambda lines: [line.split() for line in lines],
            tmp_path / name,
            pretraining.Plan(8, 2, 0, "xx"),
            resume=resume,
            device="cpu",
        )

    unbroken = list(steps("unbroken", False))
    assert len(unbroken) > 4 and unbroken[-1].done == 1
    assert [next(steps("broken", False)), *steps("broken", True)] == unbroken
    one, other = (pretraining.load_pretrained(tmp_path / name) for name in ("unbroken", "broken"))
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)


def test_a_model_is_never_overwritten_or_resumed_differently(text, tmp_path):
    run(text, tmp_path)
    saved = (tmp_path / pretraining.FILE_NAME).read_bytes()
    with pytest.raises(TaskoovError, match="Add --resume"):
        run(text, tmp_path)
    with pytest.raises(TaskoovError, match="with --seed 0, not 1"):
        run(text, tmp_path, "--resume", "--seed", "1")
    assert "Nothing is left" in run(text, tmp_path, "--resume")
    text.write_text(text.read_text() + "\nmore")
    with pytest.raises(TaskoovError, match="on other text"):
        run(text, tmp_path, "--resume")
    assert (tmp_path / pretraining.FILE_NAME).read_bytes() == saved


def test_held_out_lines_are_not_trained_on_and_long_ones_are_cut_between_words(text):
    lines = [*text.read_text().splitlines(), text.read_text().replace("\n", " ")]
    raw = RawText("text", lambda: lines)
    pieces = [*raw.held_out, *(line for block in raw.blocks(1000) for line in block)]
    assert raw.held_out and max(map(len, pieces)) <= 2000
    assert sorted(" ".join(pieces).split()) == sorted(" ".join(lines).split())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding_gives_the_same_model(text, tmp_path, encoding):
    clean = text.read_text().replace("met", "café")
    text.write_text(clean, "utf-8")
    other = tmp_path / "other.gz"
    other.write_bytes(gzip.compress(clean.replace("\n", "\r\n").encode(encoding)))
    models = []
    for file in (text, other):
        run(file, tmp_path / file.stem)
        models.append((tmp_path / file.stem / pretraining.FILE_NAME).read_bytes())
    assert models[0] == models[1]


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.txt", b"fine\ncaf\xe9\n", ["--encoding", "utf-8"], "a.txt, line 2: is not valid"),
        ("a.txt", b"one line", [], "found 1 lines of text; expected at least 20"),
        ("a.gz", gzip.compress(b"text\n" * 99)[:-9], [], "cut short or damaged"),
        ("a.txt", b"text\n" * 99, ["--epochs", "0"], "--epochs is 0"),
        ("a.txt", b"text\n" * 99, ["--lang", "zzz"], "--lang is 'zzz'"),
        ("a.txt", b"text\n" * 99, ["--gpu-id", "99"], "--gpu-id is 99"),
        ("a.txt", b"text\n" * 99, ["--resume"], "holds no char_lm.safetensors"),
    ],
    ids=["latin-1", "short", "gzip", "epochs", "lang", "gpu", "resume"],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, name, data, options, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TaskoovError, match=message):
        run(tmp_path / name, tmp_path / "lm", *options)
    assert not (tmp_path / "lm").exists()
