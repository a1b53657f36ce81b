"""The commands of docs/annotation-loop.md, in order, and what each of them leaves."""

import json
import re
import shlex
from contextlib import chdir
from functools import partial
from pathlib import Path

import pytest
import samples
import spacy
from batch_samples import parse
from samples import taskoov

import spacy_taskoov
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.training import cross_validation

PAGE = (Path(__file__).parents[1] / "docs" / "annotation-loop.md").read_text("utf-8")
TINY = samples.tiny_flags("ner")
FOLDS = ["--folds", "2", "--workers", "1", *TINY]
WRONG_LINE = 7
HOSTILE = "<script>x</script>"


def write_records(path, count, seed, templates=samples.TEMPLATES):
    rows = []
    for doc in samples.gold_docs(spacy.blank("en").vocab, count, seed, templates=templates):
        spans = [{"start": e.start_char, "end": e.end_char, "label": e.label_} for e in doc.ents]
        rows.append({"text": doc.text.strip(), "spans": spans})
    if path.name == "labelled.jsonl":
        spans = [{"start": 0, "end": 7, "label": "LOC"}]
        rows[WRONG_LINE - 1] = {"text": f"Tugorka left . {HOSTILE}", "spans": spans}
        rows[0] = {"text": "Tugorka left .", "spans": [spans[0] | {"label": "PER"}]}
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    write_records(folder / "labelled.jsonl", 300, 0)
    write_records(folder / "test.jsonl", 60, 1)
    write_records(folder / "more.jsonl", 200, 2, [*samples.TEMPLATES, *samples.DRUG_TEMPLATES * 2])
    rows = parse((folder / "more.jsonl").read_text())
    for row in rows:
        row["spans"] = [span for span in row["spans"] if span["label"] == "DRUG"]
    (folder / "more.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "raw.txt").write_text("\n".join(samples.texts(100, seed=3)))
    return folder


@pytest.fixture(scope="module")
def folder(files):
    """The same folder, once the page's commands have run in it."""
    with chdir(files):
        for line in re.findall(r"```bash\ntaskoov (.*)\n", PAGE):
            arguments = shlex.split(line)
            flags = {"crossval": FOLDS, "train": TINY}.get(arguments[0], [])
            assert taskoov(*arguments, *flags) == 0
    return files


def test_every_document_is_scored_once_and_the_last_model_has_learned_all(folder):
    scores = json.loads((folder / "check" / "scores.json").read_text())
    docs = spacy_taskoov.read_corpus(folder / "labelled.jsonl", task="ner", lang="en")
    assert scores["pooled"]["counts"]["ents_f"] == sum(len(doc.ents) for doc in docs)
    first, second = (fold["ents_f"] for fold in scores["folds"])
    assert scores["mean"]["ents_f"] == pytest.approx((first + second) / 2) and first > 0.7
    assert scores["std"]["ents_f"] == pytest.approx(abs(first - second) / 2**0.5)
    nlp = spacy.load(folder / "check" / "model-best")
    words = {token.text for doc in docs for token in doc} - {HOSTILE}  # Markup is hidden.
    assert not any(map(nlp.get_pipe("ner").lexicon.is_unseen, words))
    assert "an estimate" in nlp.meta["notes"]


def test_a_wrong_label_is_a_suspect_with_its_line(folder):
    suspects = parse((folder / "check" / "suspects.jsonl").read_text())
    assert [row["score"] for row in suspects] == sorted(
        (r["score"] for r in suspects), reverse=True
    )
    (row,) = [row for row in suspects if (row["line"], row["text"]) == (WRONG_LINE, "Tugorka")]
    expected = {
        "source": "labelled.jsonl",
        "kind": "wrong type",
        "given": "LOC",
        "suggested": "PER",
    }
    assert expected.items() <= row.items() and row in suspects[:5]
    page = (folder / "check" / "report.html").read_text()
    assert "<th><bdi>Tugorka</bdi></th>" in page and f"labelled.jsonl, line {WRONG_LINE}" in page
    assert page.count("<script") == 1 and "&lt;" in page


def test_finished_folds_are_not_trained_again(folder, monkeypatch):
    command = ["crossval", "labelled.jsonl", "--task", "ner", "--lang", "en", "-o", "check", *FOLDS]
    monkeypatch.chdir(folder)
    before, trained, run_fold = (
        Path("check/suspects.jsonl").read_text(),
        [],
        cross_validation.run_fold,
    )
    monkeypatch.setattr(cross_validation, "run_fold", lambda *a: trained.append(a) or run_fold(*a))
    Path("check/folds/2.json").write_text("{")
    assert taskoov(*command) == 0
    assert len(trained) == 1 and Path("check/suspects.jsonl").read_text() == before
    assert "--overwrite" in taskoov(*command, "--seed", 1)


def test_data_that_cannot_fill_the_folds_is_refused():
    docs = samples.gold_docs(spacy.blank("en").vocab, 90, per_doc=30)
    with pytest.raises(TaskoovError, match="only 3 different documents.*--folds 3"):
        spacy_taskoov.crossval(docs, task="ner", quiet=True)
    docs += samples.gold_docs(docs[0].vocab, 9, templates=["we VERB the NOUN ."])
    with pytest.raises(TaskoovError, match="entities in only 3 documents"):
        spacy_taskoov.crossval(docs, task="ner", quiet=True)


def test_the_record_with_most_errors_for_its_length_comes_first(folder):
    nlp, tasks = spacy.load(folder / "check/model-best"), parse((folder / "next.jsonl").read_text())
    docs = nlp.pipe(samples.texts(100, seed=3))
    best = max(docs, key=lambda doc: doc._.uncertainty / (len(doc) + 10))
    assert len(tasks) == 20
    assert tasks[0]["uncertainty"] == pytest.approx(best._.uncertainty, abs=1e-3)


def test_a_new_label_does_not_cost_the_old_ones(folder):
    nlp = spacy.load(folder / "better" / "model-best")
    examples = samples.examples(nlp, 150, 4, templates=samples.TEMPLATES + samples.DRUG_TEMPLATES)
    by_label = nlp.evaluate(examples)["ents_per_type"]
    assert min(by_label[label]["f"] for label in ("PER", "LOC", "DRUG")) > 0.6
    assert "Mended" in (folder / "compared.html").read_text()


def test_the_python_example_runs(files, monkeypatch):
    monkeypatch.chdir(files)
    brief = {"overrides": samples.tiny_overrides("ner") | {"training.max_steps": 2}}
    monkeypatch.setattr(spacy_taskoov, "train", partial(spacy_taskoov.train, **brief))
    monkeypatch.setattr(
        spacy_taskoov, "crossval", partial(spacy_taskoov.crossval, workers=1, **brief)
    )
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], found := {})
    assert found["folds"].suspects[0]["source"] == "labelled.jsonl"
