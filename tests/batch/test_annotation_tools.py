"""Tasks for annotation tools, their way back, and the choice of the most uncertain records."""

import json
import random

import pytest
from batch_samples import parse, succeeds

import spacy_taskoov
from spacy_taskoov.batch import chunks
from spacy_taskoov.batch.most_uncertain import Candidate, MostUncertain

KEPT = {"id": "a1", "_input_hash": -12, "_task_hash": 34, "meta": {"url": "x", "tags": [1]}}
TEXTS = ["🙂🙂 we met Kalomi in Tuvikba .", "Delfigor  left .\n Tugorka left . ", "we left ."]


@pytest.fixture
def file(tmp_path):
    rows = [{**KEPT, "id": f"a{n}", "text": t, "answer": "ignore"} for n, t in enumerate(TEXTS, 1)]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "in.jsonl"


def accept_in_prodigy(output):
    tasks = parse(output)
    for task in tasks:
        tokens = task["tokens"]
        assert "answer" not in task
        assert "".join(t["text"] + " " * t["ws"] for t in tokens) == task["text"]
        for span in task["spans"]:
            edges = tokens[span["token_start"]]["start"], tokens[span["token_end"]]["end"]
            assert edges == (span["start"], span["end"])
    return tasks[0], [task | {"answer": "accept"} for task in tasks]


def accept_in_label_studio(output):
    tasks = json.loads(output)
    for number, task in enumerate(tasks):
        assert "annotations" not in task
        regions = task["predictions"][0]["result"]
        for value in (region["value"] for region in regions):
            assert task["data"]["text"][value["start"] : value["end"]] == value["text"]
        task |= {"id": number, "annotations": [{"id": number, "result": regions}]}
    return tasks[0]["data"], tasks


def accept_in_doccano(output):
    tasks = parse(output)
    units = tasks[0]["text"].encode("utf-16-le")
    assert "Kalomi" in [units[2 * a : 2 * b].decode("utf-16-le") for a, b, _ in tasks[0]["label"]]
    return tasks[0], [task | {"id": n, "Comments": []} for n, task in enumerate(tasks)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("accept", [accept_in_prodigy, accept_in_label_studio, accept_in_doccano])
def test_accepted_tasks_read_back_as_the_predictions(
    ner_nlp, ner_folder, file, monkeypatch, accept
):
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", 10)
    tool = accept.__name__.removeprefix("accept_in_").replace("_", "-")
    kept, exported = accept(succeeds(ner_folder, file, "--to", tool).stdout)
    assert KEPT.items() <= kept.items()
    file.write_text(json.dumps(exported))
    docs = spacy_taskoov.read_corpus(file, task="ner", lang="en")
    for doc, predicted in zip(docs, ner_nlp.pipe(TEXTS), strict=True):
        assert [(e.text, e.label_) for e in doc.ents] == [
            (e.text, e.label_) for e in predicted.ents
        ]


def test_plain_output_keeps_the_inputs_fields(ner_folder, file):
    row = parse(succeeds(ner_folder, file).stdout)[0]
    assert KEPT.items() <= row.items() and "answer" not in row


def test_the_selection_is_that_of_sorting_everything():
    rng, kept = random.Random(0), MostUncertain(10)
    rows = [
        Candidate(rng.random(), frozenset(rng.sample("abcdefghijkl", 4)), n) for n in range(900)
    ]
    for start in range(0, len(rows), 30):
        kept.add(rows[start : start + 30])
    expected = []
    for row in sorted(rows, reverse=True):
        if all(len(row.words & other.words) < 3 for other in expected):
            expected.append(row)
    assert kept.chosen() == expected[:10]
