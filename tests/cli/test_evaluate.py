import io
import json
import shutil

import pytest
import samples
import spacy
from samples import taskoov
from spacy.cli.package import generate_readme

import spacy_taskoov
from spacy_taskoov.errors import TaskoovError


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


@pytest.mark.parametrize("flag", ["--output", "--report"])
def test_only_its_own_output_is_replaced_unasked(ner_folder, tmp_path, flag):
    file, labels = samples.write_conll(tmp_path / "test.conll", 3), tmp_path / "labels.json"
    labels.write_text('{"text": "Oda", "spans": []}')
    assert "--overwrite" in taskoov("evaluate", ner_folder, file, flag, labels)
    assert "Oda" in labels.read_text()
    assert taskoov("evaluate", ner_folder, file, flag, labels, "--overwrite") == 0
    assert taskoov("evaluate", ner_folder, file, flag, labels) == 0
    assert str(tmp_path.parent) not in labels.read_text()


@pytest.mark.parametrize("raw", [False, True])
def test_a_span_that_cuts_a_token_counts_as_missed(tmp_path, raw):
    nlp, file = spacy.blank("en"), tmp_path / "test.jsonl"
    people = [{"label": "PER", "pattern": name} for name in ("Oda", "Kim", "Kims", "Ana")]
    nlp.add_pipe("entity_ruler").add_patterns(people)
    spans = [[0, 3, "PER"], [8, 11, "PER"], [17, 20, "PER"]]
    file.write_text(json.dumps({"text": "Oda saw Kims and Ana5", "label": spans}))
    scores = spacy_taskoov.evaluate(nlp, file, task="ner", raw=raw, ends="exclusive").scores
    assert (scores["ents_p"], scores["ents_r"]) == (1 / 2, 1 / 3)


def test_the_training_data_gives_no_card(ner_nlp, ner_folder, tmp_path):
    nlp = spacy.load(ner_folder)
    trained = [example.reference for example in samples.examples(nlp, 300, per_doc=2)[:9]]
    with pytest.raises(TaskoovError, match="100% of it is in the training data"):
        spacy_taskoov.evaluate(nlp, trained, update_card=True, quiet=True)
    assert nlp.meta.get("performance") == ner_nlp.meta.get("performance")


@pytest.mark.filterwarnings("error::UserWarning")
def test_quiet_functions_say_nothing(ner_nlp, tmp_path, capsys):
    (file := tmp_path / "test.conll").write_text("# A comment\nOda B-PER\nleft O\n")
    docs = spacy_taskoov.read_corpus(file, task="ner", quiet=True)
    assert spacy_taskoov.evaluate(ner_nlp, docs, train=docs, quiet=True).warnings
    assert capsys.readouterr() == ("", "")


@pytest.fixture
def ruler(conllu, tmp_path):
    """It knows the file's first 20 people, and a label of its own."""
    golds = spacy_taskoov.read_corpus(conllu, task="ner")
    people = [span.text for doc in golds for span in doc.ents if span.label_ == "PER"][:20]
    nlp = spacy.blank("en")
    patterns = [{"label": "PER", "pattern": name} for name in people]
    nlp.add_pipe("entity_ruler").add_patterns([*patterns, {"label": "GAIN", "pattern": "profits"}])
    nlp.to_disk(tmp_path / "ruler")
    return tmp_path / "ruler"


def test_a_bare_ruler_is_scored_and_train_defines_its_rare_words(ruler, conllu, tmp_path, capsys):
    found = scores(ruler, conllu, "--report", tmp_path / "report.html")
    nlp = spacy.load(ruler)
    assert found["ents_f"] == pytest.approx(nlp.evaluate(samples.examples(nlp, 60, 1))["ents_f"])
    assert "ents_oov_f" not in found and "--train" in capsys.readouterr().out
    low, high = found["intervals"]["ents_f"]
    assert low < found["ents_f"] < high
    found = scores(ruler, conllu, "--train", conllu)
    assert found["counts"]["ents_unseen_f"] == 0 < found["counts"]["ents_oov_f"]
    assert "60 of 60 test sentences" in capsys.readouterr().err


def test_two_pipelines_are_compared(ner_folder, ruler, conllu, tmp_path, capsys):
    found = scores(ner_folder, conllu, "--against", ruler, "--report", tmp_path / "report.html")
    change, printed = found["difference"]["ents_f"], capsys.readouterr().out
    assert change["value"] == pytest.approx(found["ents_f"] - found["against"]["ents_f"])
    assert change["low"] > 0 and change["verdict"] == "better"
    assert found["counts"] == found["against"]["counts"]
    for expected in ("is better than", f"only {ruler} has GAIN", "Shared labels", "for both"):
        assert expected in printed
    assert "Mended: " in (tmp_path / "report.html").read_text("utf-8")
    reverse = scores(ruler, conllu, "--against", ner_folder)["difference"]
    assert reverse["ents_oov_f"]["high"] == pytest.approx(-found["difference"]["ents_oov_f"]["low"])
    assert scores(ner_folder, conllu, "--against", ner_folder)["difference"]["ents_f"]["value"] == 0
    assert "within noise" in capsys.readouterr().out


def test_someone_elses_tagger_is_scored_where_it_writes_the_files_tags(tagger_nlp, conllu):
    other = spacy.blank("en")
    other.add_pipe("attribute_ruler").add([[{}]], {"TAG": "NN", "POS": "NOUN"})
    for tag in ("PROPN", "VERB", "PUNCT"):
        words = {r.word for s in samples.sentences(60, 1) for r in s if r.upos == tag}
        other.get_pipe("attribute_ruler").add([[{"ORTH": {"IN": list(words)}}]], {"POS": tag})
    found = spacy_taskoov.evaluate(tagger_nlp, conllu, against=other).scores
    assert 0.6 < found["against"]["pos_acc"] < found["pos_acc"]


def test_pipelines_for_different_tasks_are_not_compared(ner_folder, tagger_folder, conllu):
    assert "--task ner" in taskoov("evaluate", ner_folder, conllu, "--against", tagger_folder)


def test_a_model_knows_its_own_training_sentences():
    nlp = samples.untrained("ner")
    examples = samples.examples(nlp, 30)
    nlp.initialize(lambda: examples[:20])
    with pytest.warns(UserWarning, match="20 of 30 test sentences .* also in the training data"):
        spacy_taskoov.evaluate(nlp, examples)


def test_the_card_gets_test_scores_with_their_data_and_count(ner_folder, conllu, tmp_path):
    folder = shutil.copytree(ner_folder, tmp_path / "model")
    for _ in range(2):
        found = scores(folder, conllu, "--update-card")
    card = generate_readme(spacy.load(folder).meta)
    assert f"| `ENTS_F` | {100 * found['ents_f']:.2f} |" in card
    assert card.count(f"test.conllu, with {found['counts']['ents_f']} entities") == 1


@pytest.mark.parametrize("raw", [False, True])
def test_each_mode_matches_one_of_spacy_evaluate(ner_folder, tmp_path, raw):
    from spacy.cli.evaluate import evaluate

    file = tmp_path / "test.spacy"
    golds = samples.gold_docs(spacy.blank("en").vocab, 60, seed=1, per_doc=6)
    for gold in golds:
        gold.has_unknown_spaces = False
    spacy.tokens.DocBin(docs=golds).to_disk(file)
    theirs = evaluate(str(ner_folder), file, gold_preproc=not raw, silent=True)
    found = scores(ner_folder, file, *["--raw"] * raw)
    assert found["ents_f"] == pytest.approx(theirs["ents_f"]) and found["ents_f"] < 1
