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


def chosen(count, *rows):
    """Each row is a text, and the errors that are expected at its first word."""
    kept = MostUncertain(count)
    for text, errors in rows:
        words = text.split()
        kept.add([Candidate(dict.fromkeys(words, 0) | {words[0]: errors}, len(words), text)])
    return [each.record for each in kept.chosen()]


def test_records_rank_by_errors_for_their_length_and_by_what_is_new_in_them():
    long = "Oda " + " ".join(f"w{i}" for i in range(60))
    rows = [(long, 2.0), ("Kim left early", 1.0), ("Kim came home", 0.9), ("Eva sang well", 0.7)]
    assert chosen(4, *rows) == ["Kim left early", "Eva sang well", "Kim came home", long]
    assert chosen(4, ("a b c d e", 1.0), ("f b c d e", 0.9)) == ["a b c d e"]


def test_a_long_stream_of_records_that_start_alike_gives_its_best():
    start = "Pursuant_to_the aforementioned administrative"
    rows = [(f"a{i} b{i} c{i} {start}", i) for i in random.Random(0).sample(range(3000), 3000)]
    assert chosen(100, *rows) == [text for text, _ in sorted(rows, key=lambda r: -r[1])[:100]]
