"""`--task spans` through every command."""

import json

import pytest
import samples
import spacy
import span_samples
from samples import taskoov
from span_samples import found, marked_doc

import spacy_taskoov

STEPS = {"training.max_steps": 80, "training.eval_frequency": 40}
TINY = samples.tiny_overrides("spancat") | STEPS
FLAGS = [f"--{key}={value}" for key, value in TINY.items()]
TEXT = "we met the mayor of Quorvane ."
EXPECTED = [(7, 28, "PER"), (20, 28, "LOC")]


def write_text(path):
    lines = (" ".join(span_samples.parse(t)[0]) for t in span_samples.marked_texts(30, 3, 2))
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return span_samples.write_jsonl(tmp_path_factory.mktemp("spans") / "train.jsonl", 80, per_doc=3)


@pytest.fixture(scope="module")
def model(corpus):
    """Under a key of the user's own, which every command has to carry through."""
    output, key = corpus.parent / "model", ["--components.spancat.spans_key", "things"]
    (names := corpus.with_name("places.txt")).write_text("Quorvane\nPorto\n")
    more = ["--text", write_text(corpus.with_name("raw.txt")), "--names", names]
    assert not taskoov("train", corpus, "--task", "spans", "-o", output, *FLAGS, *key, *more)
    return output / "model-best"


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT + "\n")
    return tmp_path / "text.txt"


def test_inspect_counts_nesting_and_suggests_the_task(corpus, capsys):
    assert not taskoov("inspect", corpus, "--task", "ner")
    assert "Suggested task: spans" in capsys.readouterr().out
    assert not taskoov("inspect", corpus, "--task", "spans")
    said = capsys.readouterr().out
    assert "levels: 3" in said and "Suggested task" not in said and "dropped" not in said


def test_the_report_scores_and_draws_nested_spans(model, tmp_path):
    templates = [*span_samples.NESTED, "we met [ the mayor [ of [ NAME ]PER ]LOC ]ORG ."]
    test = span_samples.write_jsonl(tmp_path / "test.jsonl", 40, seed=1, templates=templates)
    result = spacy_taskoov.evaluate(spacy.load(model), test)
    assert 0.5 < result.scores["spans_things_f"] < 1
    assert 0.3 < result.scores["spans_things_inner_r"] < 1
    page = result.to_html()
    assert "Lower-cased text" in page and "inside a longer span" in page
    for label in ("PER", "LOC", "ORG"):
        assert f"<span>{label}</span>" in page


@pytest.mark.parametrize("to", ["jsonl", "spacy", "prodigy", "label-studio", "doccano"])
def test_tag_writes_overlapping_spans(model, text, tmp_path, to):
    assert not taskoov("tag", model, text, "--to", to, "-o", tmp_path / "out")
    (shard,) = (path for path in (tmp_path / "out").rglob("*text*") if path.is_file())
    if to == "label-studio":
        spans = [r["value"] for r in json.loads(shard.read_text())[0]["predictions"][0]["result"]]
        assert [(s["start"], s["end"], *s["labels"]) for s in spans] == EXPECTED
    elif to == "doccano":
        assert list(map(tuple, json.loads(shard.read_text())["label"])) == EXPECTED
    elif to == "spacy":
        (doc,) = spacy_taskoov.read_corpus(shard, task="spans")
        assert found(doc) == [(2, 6, "PER"), (5, 6, "LOC")]
    else:
        spans = json.loads(shard.read_text())["spans"]
        assert [(s["start"], s["end"], s["label"]) for s in spans] == EXPECTED
        assert all(0 < span["score"] <= 1 for span in spans)


def test_tag_refuses_one_tag_a_token(model, text):
    assert "cannot hold spans that overlap" in taskoov("tag", model, text, "--to", "conll")


@pytest.mark.filterwarnings("ignore:.* knows BANK, ORG, which")
def test_training_on_keeps_labels_that_the_new_data_lacks(model):
    templates = ["[ today ]DATE it rained .", "we met the mayor of NAME ."]
    vocab = spacy.vocab.Vocab()
    docs = [marked_doc(vocab, t) for t in span_samples.marked_texts(40, 2, 2, templates)]
    nlp = spacy_taskoov.train(docs, task="spans", start_from=model, overrides=STEPS, quiet=True)
    doc = nlp(f"{TEXT} today it rained .")
    assert found(doc, "things") == [(2, 6, "PER"), (5, 6, "LOC"), (7, 8, "DATE")]


def test_distill_learns_a_pipelines_nested_spans(model, corpus, tmp_path, capsys):
    raw = write_text(tmp_path / "raw.txt")
    command = ["distill", model, raw, "--train", corpus, "-o", tmp_path / "out"]
    assert not taskoov(*command, *FLAGS)
    assert "Spans kept: " in capsys.readouterr().out
    assert len(spacy.load(tmp_path / "out" / "model-best")(TEXT).spans["sc"]) == 2


def test_crossval_suspects_a_missing_inner_span(corpus):
    docs = spacy_taskoov.read_corpus(corpus, task="spans")
    docs.append(marked_doc(docs[0].vocab, "we met [ the mayor of Quorvane ]PER ."))
    result = spacy_taskoov.crossval(
        docs, task="spans", folds=2, workers=1, overrides=TINY, quiet=True
    )
    assert result.scores["pooled"]["spans_sc_f"] > 0.8
    assert any("Quorvane" in suspect["text"] for suspect in result.suspects[:5])
