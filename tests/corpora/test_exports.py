"""Annotation projects as their tools export them: copies, imported fields and offsets."""

import gzip
import io
import json
import zipfile

import pytest
from corpus_formats import jsonl

from spacy_taskoov.corpora import ReadOptions, limits
from spacy_taskoov.corpora.reading import read_corpus
from spacy_taskoov.errors import TaskoovError

TEXT = "Ana Ruiz left Porto today"
ANA, PORTO, OLD = [0, 8, "PER"], [14, 19, "LOC"], [9, 13, "OLD"]
BOTH = "[Ana Ruiz]PER left [Porto]LOC today"


def objects(*spans):
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


def drawn(*spans):
    return [{"start": a, "end": b, "text": TEXT[a:b], "labels": [label]} for a, b, label in spans]


def prodigy(*spans, **fields):
    return {"text": TEXT, "_input_hash": 5, "answer": "accept", "spans": objects(*spans), **fields}


def doccano(*spans, **fields):
    return {"id": 1, "text": TEXT, **fields, "label": spans, "Comments": []}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_the_passes_over_a_text_are_merged_and_keep_its_fields(read, records):
    other = {"text": "no one", "answer": "accept"}
    content = jsonl(prodigy(ANA, meta={"page": 2}), other, prodigy(PORTO), prodigy(ANA))
    assert read(content) == [BOTH, "no one"]
    assert records(content)[0].extra.items() >= {"_input_hash": 5, "meta": {"page": 2}}.items()


@pytest.mark.parametrize("rival", [[0, 8, "ORG"], [4, 8, "PER"]])
def test_where_copies_conflict_the_tokens_are_unknown(read, findings, rival):
    assert read(jsonl(prodigy(ANA, PORTO), prodigy(rival))) == ["?Ana ?Ruiz left [Porto]LOC today"]
    assert (
        "PER 'Ana Ruiz'" in findings.examples["Spans on which copies conflict, left unlabelled"][0]
    )


def test_a_trailing_space_or_a_nested_span_is_no_conflict(read):
    assert read(jsonl(prodigy(ANA, [0, 3, "X"], PORTO), prodigy([0, 9, "PER"]))) == [BOTH]


def test_a_complete_copy_makes_the_rest_of_a_yes_or_no_answer_known(read):
    assert read(jsonl(prodigy(ANA, _view_id="ner"), prodigy(PORTO))) == [BOTH]


def test_doccano_members_in_a_folder_or_a_zip(read, save, findings):
    files = {
        "admin.jsonl": doccano(entities=[OLD]),
        "a.jsonl": doccano(ANA),
        "b.jsonl": doccano(PORTO),
    }
    paths = [save(jsonl(record), f"export/{name}") for name, record in files.items()]
    assert read(paths[0].parent) == [BOTH]
    archive = zipped({name: jsonl(record) for name, record in files.items()})
    assert read(archive) == read(zipped({"inner.zip": archive})) == [BOTH]
    assert any("data/a.jsonl, line 1" in line for line in findings.lines())


def test_the_files_of_an_archive_share_its_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    part = gzip.compress(b"Ana B-PER\nleft O\n\n" * 300)
    assert len(read(zipped({"a.gz": part}))) == 300
    with pytest.raises(TaskoovError, match="data: unpacks to more"):
        read(zipped({"a.gz": part, "b.gz": part}))
    with pytest.raises(TaskoovError, match="archives inside each other"):
        read(zipped({"a.zip": zipped({"b.zip": zipped({"c": "Ana B-PER"})})}))


def test_a_tools_own_field_wins_for_the_whole_file(read, findings):
    imported = {"spans": objects(OLD), "entities": [OLD]}
    assert read(
        jsonl(doccano(ANA, PORTO, **imported), doccano(text="a b c d e left", **imported))
    ) == [
        BOTH,
        "a b c d e left",
    ]
    assert "'spans', 'entities' (read:" in "".join(findings.lines())
    with_relations = {"id": 1, "text": TEXT, "label": [OLD], "entities": objects(ANA, PORTO)}
    assert read(jsonl(with_relations | {"relations": [], "Comments": []})) == [BOTH]
    assert read(jsonl(prodigy(ANA, PORTO, entities=[OLD]))) == [BOTH]


def test_label_studios_field_may_first_show_late_and_have_any_name(read):
    empty = [
        {"text": f"text {i} left", "entities": objects(OLD), "annotation_id": i} for i in range(150)
    ]
    found = read(jsonl(*empty, {"text": TEXT, "names": drawn(ANA, PORTO), "annotation_id": 150}))
    assert found[-2:] == ["text 149 left", BOTH]


def test_tasks_that_nobody_opened_are_counted_and_can_be_read_as_text(read, save, findings):
    tasks = [
        {"id": 1, "text": TEXT, "label": drawn(ANA, PORTO), "annotation_id": 1},
        {"id": 2, "text": "Kim came", "annotation_id": None},
        {"id": 3, "text": TEXT, "annotation_id": None},
    ]
    assert read(json.dumps(tasks)) == [BOTH]
    assert findings.totals["unlabelled texts"] == 1
    as_text = read_corpus(save(json.dumps(tasks)), ReadOptions(None))
    assert {record.text for record in as_text} == {TEXT, "Kim came"}


def test_label_studios_csv_gives_the_latest_annotation(read):
    def row(number, day, spans):
        cell = json.dumps(spans).replace('"', '""') if spans else ""
        return (
            f'{number},{1 if number else 2},"{cell}","{TEXT if number else "Kim"}",2026-01-0{day}\n'
        )

    rows = [row(7, 1, drawn(OLD)), row(3, 2, drawn(ANA, PORTO)), row("", 3, None)]
    assert read("annotation_id,id,label,review,updated_at\n" + "".join(rows)) == [BOTH]


def test_the_text_is_the_field_that_the_spans_quote(read):
    result = [{"value": value, "to_name": "text"} for value in drawn(ANA, PORTO)]
    tasks = [
        {"data": {"text": "A title", "story": story}, "annotations": [{"result": result}]}
        for story, result in (("no one", []), (TEXT, result))
    ]
    assert read(json.dumps(tasks)) == ["no one", BOTH]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ({"🙂 Ana left": (3, 6), "🙂🙂🙂🙂 Kim met the cat": (9, 12)}, ["Ana", "Kim"]),
        ({"🙂 Ana left": (2, 5), "🙂🙂🙂🙂 Kim met the cat": (9, 12)}, ["Ana", "met"]),
        ({"🙂🙂 Ana Ruiz met Al": (5, 14), "🙂 Kim": (3, 6)}, ["Ana Ruiz ", "Kim"]),
        ({"👩‍👩‍👦 and Ana came": (6, 9), "🇵🇹 Kim": (2, 5), "हम दिल्ली": (3, 6)}, ["Ana", "Kim"]),
        ({"Zoë met Ana": (9, 12), "Éire, Kim": (7, 10)}, ["Ana", "Kim"]),
    ],
)
def test_the_unit_of_offsets_is_one_choice_for_the_file(records, texts, expected):
    found = records(
        jsonl(*({"text": text, "label": [[*span, "X"]]} for text, span in texts.items()))
    )
    assert [r.text[r.entities[0].start : r.entities[0].end] for r in found][:2] == expected


def test_offsets_that_fit_two_ways_follow_the_tool_and_are_pointed_out(read, findings):
    content = jsonl(doccano([9, 12, "PER"], text="🙂🙂🙂🙂 Kim met the cat"))
    assert "[Kim]PER" in read(content)[0]
    assert "characters fit as well" in "".join(findings.lines())
    assert "[met]PER" in read(content, offsets="characters")[0]


@pytest.mark.parametrize(
    ("start", "end", "cause"), [(0, -1, "one short"), (1, 1, "start from 1"), (1, 0, "inclusive")]
)
def test_spans_that_are_all_off_in_one_way_are_moved(read, findings, start, end, cause):
    spans = [[a + start, b + end, label] for a, b, label in (ANA, PORTO)]
    content = jsonl(*({"text": TEXT + more, "entities": spans} for more in ("", " too")))
    assert read(content)[0] == BOTH
    assert cause in "".join(findings.lines())


@pytest.mark.parametrize(
    ("bad", "expected"),
    [
        ([20, 30, "X"], "left [Porto]LOC ?today"),
        ([13, 9, "X"], "?left [Porto]LOC today"),
        ([40, 45, "X"], "?left [Porto]LOC ?today"),
        ([9], "?left [Porto]LOC ?today"),
    ],
)
def test_one_bad_span_is_listed_and_does_not_cost_the_file(read, findings, bad, expected):
    content = jsonl({"text": TEXT, "label": [bad, ANA, PORTO]})
    assert read(content) == [f"[Ana Ruiz]PER {expected}"]
    assert findings.counts["Spans that do not fit their text, left unlabelled"] == 1
    with pytest.raises(TaskoovError, match="line 1: the span"):
        read(content, misaligned="refuse")


WORDS = TEXT.split()
PAIRS = [{"name": TEXT[a:b], "span": [a, b], "type": label} for a, b, label in (ANA, PORTO)]


@pytest.mark.parametrize(
    "record",
    [
        {"tokenized_text": WORDS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]},
        {"tokens": WORDS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]},
        {"tokens": WORDS, "entities": objects([0, 2, "PER"], [3, 4, "LOC"])},
        {"tokens": WORDS, "entities": {"start": [0, 3], "end": [2, 4], "type": ["PER", "LOC"]}},
        {"tokens": WORDS, "entities": [ANA, PORTO]},
        {"text": TEXT, "entities": PAIRS},
        {"text": TEXT, "annotations": {"entities": [ANA, PORTO]}},
        [TEXT, {"words": WORDS, "entities": [ANA, PORTO], "tags": ["N", "N", "V", "N", "ADV"]}],
    ],
    ids=range(8),
)
def test_other_spellings_of_spans(read, record):
    assert read(jsonl(record)) == [BOTH]
