import io
import json
import shutil

import pytest
import samples
import spacy
from samples import taskoov


@pytest.fixture
def conllu(tmp_path):
    return samples.write_conllu(tmp_path / "test.conllu", 60, seed=1, per_doc=3)


def scores(folder, file, *flags):
    output = file.with_name("scores.json")
    assert taskoov("evaluate", folder, file, "--output", output, *flags) == 0
    return json.loads(output.read_text())


@pytest.mark.parametrize("flags, per_doc", [([], 1), (["--raw"], 3)])
def test_the_scores_are_those_of_the_pipeline(ner_nlp, ner_folder, conllu, capsys, flags, per_doc):
    found = scores(ner_folder, conllu, *flags)
    expected = ner_nlp.evaluate(samples.examples(ner_nlp, 60, seed=1, per_doc=per_doc))
    for key in ("ents_f", "ents_oov_p", "ents_unseen_r", "ents_iv_f", "ents_per_type"):
        assert found[key] == expected[key]
    assert found["speed"] > 0 and "ents_progress" not in found
    table = capsys.readouterr().out
    assert f"{100 * found['ents_f']:.2f}" in table and "Unseen" in table and "ORG" in table


def test_each_labeller_is_scored_if_the_file_has_its_labels(
    ner_nlp, tagger_folder, conllu, tmp_path, capsys, monkeypatch
):
    both, folder = spacy.load(tagger_folder), tmp_path / "run" / "model-best"
    both.add_pipe("ner", source=ner_nlp)
    folder.mkdir(parents=True)
    both.to_disk(folder)
    found = scores(folder.parent, conllu)
    assert min(found["ents_f"], found["tag_oov_acc"], found["pos_acc"]) > 0.7
    assert "ents_f" not in scores(folder, conllu, "--task", "pos")
    assert "tag_acc" not in scores(folder, samples.write_conll(tmp_path / "ner.conll", 20))
    assert "Not scored. tagger" in capsys.readouterr().err
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(conllu.read_bytes())))
    assert taskoov("evaluate", folder, "-") == 0
    assert "Not scored. ner: a pipe can be read for only one" in capsys.readouterr().err


def test_a_tagger_of_pos_alone_is_scored_on_plain_columns(tagger_folder, tmp_path):
    folder, file = tmp_path / "pos", tmp_path / "tags.conll"
    spacy.load(tagger_folder, config={"components.tagger.attribute": "pos"}).to_disk(folder)
    file.write_text("we PRON\nmet VERB\nOda PROPN\n. PUNCT\n")
    found = scores(folder, file, "--report", tmp_path / "report.html")
    assert found["pos_acc"] == scores(tagger_folder, file)["tag_acc"]
    file.write_text("we PRON\nmet VERB\nOda NNP\n. PUNCT\n")
    assert "'NNP' is not a Universal" in taskoov("evaluate", folder, file)


def test_a_text_past_the_limit_is_refused(ner_folder, tmp_path):
    file = tmp_path / "long.conll"
    file.write_text("Oda B-PER\n" + f"{'a' * 1000} O\n" * 1000)
    assert "limit of 1,000,000" in taskoov("evaluate", ner_folder, file)


def test_faults_are_named(ner_folder, tagger_folder, conllu, tmp_path):
    before = conllu.read_bytes()
    assert "cannot be loaded" in taskoov("evaluate", tmp_path / "nothing", conllu)
    assert "cannot be loaded" in taskoov("evaluate", "numpy", conllu)
    assert "missing.conll" in taskoov("evaluate", ner_folder, tmp_path / "missing.conll")
    assert "--task pos" in taskoov("evaluate", ner_folder, conllu, "--task", "pos")
    assert "--column" in taskoov("evaluate", tagger_folder, conllu, "--column", "XPOS")
    assert "would replace" in taskoov("evaluate", ner_folder, conllu, "--output", conllu)
    assert conllu.read_bytes() == before
    damaged = shutil.copytree(ner_folder, tmp_path / "damaged")
    (damaged / "ner" / "model").write_bytes(b"")
    assert "truncated" in taskoov("evaluate", damaged, conllu)
