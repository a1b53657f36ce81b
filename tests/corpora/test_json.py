import json

import pytest
from corpus_formats import CORPUS, jsonl, label_studio_task

from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.corpora.files import source
from spacy_taskoov.errors import TaskoovError

ODA = {"start": 0, "end": 3, "label": "PER"}


def task(text, *values, **annotation):
    result = [{"value": v, "from_name": "label", "to_name": "text"} for v in values]
    return {"data": {"text": text}, "annotations": [{"result": result, **annotation}]}


@pytest.mark.parametrize("offsets", [(3, 7), (2, 6)])
@pytest.mark.parametrize("quoted", [{"text": "Lena"}, {}])
def test_offsets_may_count_an_emoji_as_one_or_two(read, offsets, quoted):
    value = {"start": offsets[0], "end": offsets[1], "labels": ["PER"], **quoted}
    assert read(jsonl(task("🙂 Lena", value))) == ["🙂 [Lena]PER"]
    assert read(jsonl(task("🙂 Lena left", value))) == ["🙂 [Lena]PER left"]


def test_a_span_that_misses_its_own_text_is_never_learned(read, findings):
    content = jsonl(task("we met Lena", {"start": 3, "end": 6, "text": "Lena", "labels": ["PER"]}))
    assert read(content) == ["we ?met ?Lena"]
    assert "should be 'Lena' but is 'met'" in "".join(findings.lines())
    with pytest.raises(TaskoovError, match="Mend its offsets"):
        read(content, misaligned="refuse")


def test_label_studio_gives_only_finished_work(read, findings):
    value = {"start": 0, "end": 3, "labels": ["PER"]}
    predicted = {"data": {"text": "Kim"}, "predictions": task("Kim", value)["annotations"]}
    twice = task("Oda left", value, ground_truth=True)
    twice["annotations"] += task("Oda left")["annotations"]
    tasks = [task("Ana", was_cancelled=True), predicted, twice, task("no one")]
    assert read(json.dumps(tasks)) == ["[Oda]PER left", "no one"]
    assert list(findings.counts.values()) == [2, 1]


def test_prodigy_answers(read, findings):
    content = jsonl(
        {"text": "Oda left", "spans": [ODA], "answer": "accept", "_view_id": "ner_manual"},
        {"text": "The end", "spans": [ODA], "answer": "reject"},
        {"text": "Ana left", "spans": [ODA], "answer": "ignore"},
        {"text": "Kim met Ana", "spans": [ODA], "answer": "accept", "_view_id": "ner"},
        {"text": "And so", "spans": [ODA | {"answer": "reject"}], "answer": "accept"},
        {"text": "no one", "answer": "accept"},
    )
    assert read(content) == ["[Oda]PER left", "[Kim]PER ?met ?Ana", "?And so", "no one"]
    assert findings.counts["Records answered 'reject', left out"] == 1
    assert findings.counts["Records answered 'ignore', left out"] == 1


def test_spans_can_be_part_of_speech_tags(read):
    content = jsonl({"text": "Oda left", "spans": [ODA | {"label": "PROPN"}]})
    assert read(content, "pos") == ["Oda/PROPN left/"]


def test_a_record_with_no_spans_field_is_not_taken_to_have_no_entities(read):
    content = jsonl({"text": "Oda left", "spans": [ODA]}, {"text": "Kim too"})
    assert read(content)[1] == "?Kim ?too"
    assert read(content, blanks="outside")[1] == "Kim too"


def test_numbered_tags_need_their_names(read):
    content = jsonl(
        {"tokens": ["Oda", "left", "."], "ner_tags": [1, 0, -100], "pos_tags": [0, 1, 1]}
    )
    assert read(content, labels=("O", "B-PER")) == ["[Oda]PER left ?."]
    assert read(content, "pos", labels=("N", "V")) == ["Oda/N left/V ./V"]
    for name in ("ner", "pos"):
        with pytest.raises(TaskoovError, match="line 1: .* with --labels"):
            read(content, name)
    with pytest.raises(TaskoovError, match="no name for the tag '1'"):
        read(content, labels=("O",))


def test_old_doccano_numbers_its_labels(read):
    span = {"label": 2, "start_offset": 0, "end_offset": 3, "user": 1}
    content = jsonl({"text": "Oda left", "annotations": [span]})
    assert read(content, labels=("", "", "PER")) == ["[Oda]PER left"]
    assert read(content) == ["[Oda]2 left"]


@pytest.mark.parametrize("key", ["data", "annotations"])
def test_records_may_be_wrapped_in_an_object(read, key):
    content = {"classes": ["PER"], key: [["Oda left", {"entities": [[0, 3, "PER"]]}], None]}
    assert read(json.dumps(content)) == ["[Oda]PER left"]


def test_document_ids_group_texts_without_joining_their_words(save, nlp):
    path = save(jsonl(*({"text": "Oda left", "spans": [ODA], "doc_id": i} for i in (1, 1, 2))))
    docs = read_docs(path, nlp, ReadOptions("ner"), by_sentence=False)
    assert [doc.text.strip() for doc in docs] == ["Oda left Oda left", "Oda left"]


def test_unlabelled_records_keep_their_ids_and_exact_text(records):
    content = jsonl({"id": 0, "text": " Oda\r\n left "}, {"id": "b", "text": ""})
    assert [(r.id, r.text) for r in records(content, None)] == [(0, " Oda\r\n left "), ("b", "")]


def test_a_null_text_keeps_its_record(records):
    content = jsonl({"id": 1, "text": None}, {"id": 2, "tokens": []})
    assert [(r.id, r.text) for r in records(content, None)] == [(1, ""), (2, "")]


def test_tokens_are_not_taken_for_records(read):
    assert read(jsonl({"tokens": [{"text": "Oda"}], "spans": [ODA]})) == ["[Oda]PER"]


@pytest.mark.parametrize("around", ["// exported today\n%s", "```json\n%s\n```"])
def test_remarks_around_the_records_are_passed_over(read, around):
    content = json.dumps([{"text": "Oda left", "spans": [ODA]}], indent=1)
    assert read(around % content) == ["[Oda]PER left"]


def test_half_an_emoji_does_not_move_the_spans(read):
    assert read('{"text": "\\ud83d Oda", "label": [[2, 5, "PER"]]}') == ["\ufffd [Oda]PER"]


def test_values_are_whole_wherever_the_reading_pauses(records, monkeypatch):
    content = json.dumps([label_studio_task(sentence) for sentence in CORPUS * 5], indent=1)
    expected = records(content)
    for size in (64, 101, 997):
        monkeypatch.setattr(source, "_CHUNK", size)
        assert records(content, format="json") == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a", "label": [}', "is not valid JSON"),
        ('{"text": "a", "label": [], "label": []}', "'label' is given twice"),
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "2 tokens but 1 tags"),
        ('{"tokens": [null], "tags": ["O"]}', "expected a word"),
        ('{"title": "a"}', "has no text or tokens"),
        ('{"text": "a", "x": ' + "[" * 101 + "]" * 101 + "}", "nested deeper"),
        ('{"text": "a", "x": ' + "[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_record_is_refused_with_its_line(read, line, message):
    with pytest.raises(TaskoovError, match=f"data, line 2: .*{message}"):
        read(f'{{"tokens": ["a"], "tags": ["O"]}}\n{line}\n')


def test_a_list_that_is_cut_short_is_refused(read):
    with pytest.raises(TaskoovError, match="cut short"):
        read('[{"text": "a", "label": []},')


def test_the_categories_of_a_text_are_not_taken_for_tags(read):
    with pytest.raises(TaskoovError, match="no record has spans or tags"):
        read(jsonl({"text": "Oda left", "label": ["news", "sport"]}))
