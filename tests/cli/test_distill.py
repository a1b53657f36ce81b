import pytest
import samples
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_taskoov.cli import app


@pytest.fixture
def distill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.write_conllu(tmp_path / "train.conllu", 40, seed=1)
    samples.write_conllu(tmp_path / "dev.conllu", 30, seed=2)
    (tmp_path / "raw.txt").write_text("\n".join(samples.texts(200, seed=3)))
    gold = ["--train", "train.conllu", "--dev", "dev.conllu", "-o", "fast"]
    return lambda *arguments: CliRunner().invoke(app, ["distill", *map(str, arguments), *gold])


@pytest.mark.parametrize(("name", "layer"), [("ner", "ENT_TYPE"), ("tagger", "POS")])
def test_a_new_pipeline_learns_from_gold_and_text(distill, request, tmp_path, name, layer):
    slow = request.getfixturevalue(f"{name}_folder")
    result = distill(slow, "raw.txt", "--threshold", "0.5", *samples.tiny_flags(name))
    assert result.exit_code == 0, (result.output, result.exception)
    assert "Model-labelled text:" in result.output
    nlp = spacy.load(tmp_path / "fast" / "model-best")
    assert (nlp.lang, nlp.pipe_names) == ("en", [name])
    train, dev = (
        list(DocBin().from_disk(f"fast/corpus/{split}.spacy").get_docs(nlp.vocab))
        for split in ("train", "dev")
    )
    assert (len(train), len(dev)) == (240, 30)
    assert sum(doc.to_array(layer).any() for doc in train[40:]) > 100
    assert not nlp.get_pipe(name).lexicon.is_unseen(train[-1][0].text)


def test_refusals_come_before_anything_is_written(distill, ner_folder, tmp_path):
    assert "at least one TEXT" in distill(ner_folder).output
    assert "no such file" in str(distill(ner_folder, "missing.txt").exception)
    assert "expected one of 'ner'" in str(distill(ner_folder, "raw.txt", "--task", "pos").exception)
    assert not (tmp_path / "fast").exists()
    (tmp_path / "fast" / "model-best").mkdir(parents=True)
    assert "--overwrite" in str(distill(ner_folder, "raw.txt").exception)
