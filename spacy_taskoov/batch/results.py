"""Labelled Docs as JSON Lines, CoNLL columns or a DocBin."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, DocBin

from spacy_taskoov.batch.annotation_tools import Fields, make_task, with_same_keys
from spacy_taskoov.batch.job import OUTPUT_FORMATS, with_fields
from spacy_taskoov.batch.passages import Document, Passage
from spacy_taskoov.corpora import Record
from spacy_taskoov.models.span_groups import scored_spans
from spacy_taskoov.pipeline.extensions import entity_score, is_extension, tag_score
from spacy_taskoov.pipeline.layers import Layers

_DIGITS = 4
# These tell of an earlier labelling, and would make a prediction look as if someone had checked it.
# They are kept under other names.
_ANSWERS = frozenset(
    ("answer", "_annotator_id", "_session_id", "_timestamp", "_view_id", "predicted_by")
    + ("label", "labels", "spans", "ents", "entities", "tokens", "annotator", "annotation_id")
    + ("predicted", "accept", "annotations", "predictions", "ner_tags", "tags")
)
_BREAKS = re.compile("[\t\n-\r\x1c-\x1e\x85\u2028\u2029]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def serialize(documents: Iterable[Document], layers: Layers, to: str) -> bytes:
    if to == "spacy":
        return _docbin(documents)
    lines: Iterable[str]
    if to == "conll":
        lines = (line for document in documents for line in _conll_lines(document, layers))
    else:
        rows = [row for document in documents for row in _rows(document, layers, to)]
        lines = map(_json, with_same_keys(rows) if to == "doccano" else rows)
    if OUTPUT_FORMATS[to] == "json":
        text = "[\n" + ",\n".join(lines) + "\n]\n"
    else:
        text = "".join(f"{line}\n" for line in lines)
    return _encoded(text)


def merge(parts: Iterable[bytes], to: str) -> bytes:
    """The results of several chunks as one DocBin, or as one file for doccano."""
    if to == "doccano":
        tasks = [json.loads(line) for part in parts for line in part.splitlines()]
        return _encoded("".join(f"{_json(task)}\n" for task in with_same_keys(tasks)))
    whole = DocBin(store_user_data=True)
    for part in parts:
        whole.merge(DocBin(store_user_data=True).from_bytes(part))
    return whole.to_bytes()


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")  # An id may hold half a surrogate pair.


def _rows(document: Document, layers: Layers, to: str) -> Iterator[Fields]:
    tokenized = to == "prodigy" or any(passage.record.words for passage in document.passages)
    results = _results(document, layers, with_tokens=tokenized or bool(layers.tags))
    for result, (record, _, _) in zip(results, document.passages, strict=True):
        if to != "jsonl":
            yield make_task(to, result, _kept(record, _ids(record)))
        else:
            yield _kept(record, result) if record.extra else result


def _json(value: object) -> str:
    line = _ENCODER.encode(value)
    # JSON allows these in a string, but `str.splitlines` and JavaScript end a line at them.
    return line if line.isascii() else _BREAKS.sub(lambda m: f"\\u{ord(m[0]):04x}", line)


def _conll_lines(document: Document, layers: Layers) -> Iterator[str]:
    first = document.passages[0].record
    yield "# newdoc" if first.document_id is None else f"# newdoc id = {_cell(first.document_id)}"
    results = _results(document, layers, with_tokens=True)
    for result, passage in zip(results, document.passages, strict=True):
        yield f"# source = {_cell(result['source'])}, line {result['line']}"
        if "id" in result:
            yield f"# sent_id = {_cell(result['id'])}"
        if (kept := _kept(passage.record, {})).keys() - {"id"}:
            yield f"# fields = {_json(kept)}"
        waiting = result.get("ents", [])[::-1]
        for token in result["tokens"]:
            cells = [token["text"], token["start"], token["end"]]
            if layers.tags:
                cells += [token["score"], *(token[name] for name in layers.tags)]
            if layers.ents:
                cells += _entity_cells(token, waiting)
            yield "\t".join(map(_cell, cells))
        yield ""


def _entity_cells(token: Fields, waiting: list[Fields]) -> tuple[float | None, str]:
    """The score and IOB2 tag. `waiting` holds the entities that have not ended, last first."""
    while waiting and waiting[-1]["end"] <= token["start"]:
        waiting.pop()
    if not waiting or token["start"] < waiting[-1]["start"]:
        return None, "O"
    entity = waiting[-1]
    prefix = "I" if entity.get("has_begun") else "B"
    entity["has_begun"] = True
    return entity["score"], f"{prefix}-{entity['label']}"


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return (text if text.isprintable() else _BREAKS.sub(" ", text)) or "_"


def _docbin(documents: Iterable[Document]) -> bytes:
    docbin = DocBin(store_user_data=True)
    for doc, passages in documents:
        # Components leave their vectors here too, which would dwarf the labels.
        doc.user_data = {key: value for key, value in doc.user_data.items() if is_extension(key)}
        records = [
            _origin(record)
            | {"start": start, "end": start + len(text)}
            | ({"fields": _json(kept)} if (kept := _kept(record, {})) else {})
            for record, start, text in passages
        ]
        doc.user_data["records"] = [{k: _encodable(v) for k, v in r.items()} for r in records]
        docbin.add(doc)
    return docbin.to_bytes()


def _encodable(value: object) -> object:
    return _encoded(value).decode() if isinstance(value, str) else value


def _results(document: Document, layers: Layers, *, with_tokens: bool) -> Iterator[Fields]:
    """One for each record, with offsets into that record's own text."""
    doc = document.doc
    ents = [(s.start_char, s.end_char, s.label_) for s in doc.ents] if layers.ents else []
    spans = [
        (span.start_char, span.end_char, span.label_, score, key)
        for key in layers.spans
        for span, score in scored_spans(doc, key)
    ]
    spans.sort(key=lambda row: (row[0], -row[1]))
    columns: list[int | str] = ["IDX", "LENGTH", *map(str.upper, layers.tags)]
    rows = doc.to_array(columns).tolist() if with_tokens else []
    for passage in document.passages:
        result = _origin(passage.record) | {"text": passage.text}
        if layers.ents:
            result["ents"] = [
                _span(passage, start, end, label, entity_score(doc, start, end))
                for start, end, label in _within(ents, passage)
            ]
        if layers.spans:
            found = _within(spans, passage)
            result["spans"] = [_span(passage, *row) | {"key": key} for *row, key in found]
        if with_tokens:
            result["tokens"] = list(_tokens(doc, passage, _within(rows, passage), layers.tags))
        yield result


def _origin(record: Record) -> Fields:
    offset = {} if record.offset is None else {"offset": record.offset}
    return {"source": record.source, "line": record.line, **offset, **_ids(record)}


def _ids(record: Record) -> Fields:
    ids = {"id": record.id, "document_id": record.document_id}
    return {name: value for name, value in ids.items() if value is not None}


def _kept(record: Record, ours: Fields) -> Fields:
    """Our fields, and the input's other ones, such as its hashes and `meta`."""
    fields = (record.extra or {}).items()  # pandas writes an empty cell as NaN, which is not JSON.
    given = {name: value for name, value in fields if value == value}
    for name in _ids(record).keys() & ours.keys():
        if str(given.get(name)) == ours[name]:  # An id that was a number with a fraction.
            del given[name]
    return with_fields(given, ours, _ANSWERS)


def _within(rows: list, passage: Passage) -> list:
    """The rows whose first value, an offset in the Doc, falls in the passage."""
    edges = passage.start, passage.start + len(passage.text)
    first, stop = (bisect_left(rows, edge, key=lambda row: row[0]) for edge in edges)
    return rows[first:stop]


def _span(passage: Passage, start: int, end: int, label: str, score: float | None) -> Fields:
    """A rule may match across two records. Its span is cut at the end of the first."""
    start, end = start - passage.start, min(end - passage.start, len(passage.text))
    text = passage.text[start:end]
    return {"text": text, "start": start, "end": end, "label": label, "score": _rounded(score)}


def _tokens(doc: Doc, passage: Passage, rows: list, names: tuple[str, ...]) -> Iterator[Fields]:
    strings = doc.vocab.strings
    for offset, length, *tags in rows:
        start = offset - passage.start
        text = passage.text[start : start + length]
        if not text.isspace():
            token = {"text": text, "start": start, "end": start + length}
            if names:
                for name, tag in zip(names, tags, strict=True):
                    token[name] = strings[tag]
                token["score"] = _rounded(tag_score(doc, offset))
            if "morph" in names:
                token["morph_score"] = _rounded(tag_score(doc, offset, "morph"))
                token["score"] = token["score"] if "tag" in names else token["morph_score"]
            yield token


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, _DIGITS)
