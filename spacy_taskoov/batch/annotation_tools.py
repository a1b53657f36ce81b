"""Labelled records as tasks that Prodigy, Label Studio and doccano can import.

Prodigy and Label Studio count offsets in Unicode code points, and doccano in UTF-16 units.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

from spacy_taskoov.batch.job import with_fields

Fields = dict[str, Any]

_MODEL = "taskoov"  # Marks a label as a prediction.


def make_task(tool: str, result: Fields, kept: Fields) -> Fields:
    """`result` is a record's JSON result, and `kept` holds the fields that the input gave it."""
    if not kept.keys() - {"uncertainty"}:
        origin = {key: result[key] for key in ("source", "line", "offset") if key in result}
        kept = {**kept, "meta": origin}
    return _WRITERS[tool](result, with_fields(kept, {"text": result["text"]}), _spans(result))


def _spans(result: Fields) -> list[Fields]:
    """The entities and spans. A pipeline that sets only tags gives a span for each token."""
    if "ents" in result or "spans" in result:
        every = (*result.get("ents", ()), *result.get("spans", ()))
        return list({(span["start"], span["end"], span["label"]): span for span in every}.values())
    labels = (
        token.get("morph") or token.get("tag") or token.get("pos") for token in result["tokens"]
    )
    pairs = zip(result["tokens"], labels, strict=True)
    return [{**token, "label": label} for token, label in pairs if label]


def _prodigy(result: Fields, kept: Fields, spans: list[Fields]) -> Fields:
    """For the interfaces ner_manual, spans_manual and pos_manual. A task has no `answer` yet."""
    text, tokens, done = result["text"], list[Fields](), 0
    for start, end in [*((t["start"], t["end"]) for t in result["tokens"]), (len(text),) * 2]:
        if tokens and done < start and text[done] == " ":
            done += 1  # The last token's own space.
        for first, last in ((done, start), (start, end)):  # Other whitespace is a token too.
            if first < last:
                place = {"start": first, "end": last, "id": len(tokens)}
                tokens.append({"text": text[first:last], **place, "ws": False})
        done = end
    for token, start in zip(tokens, [*(t["start"] for t in tokens[1:]), len(text)], strict=False):
        token["ws"] = token["end"] < start
    starts = [token["start"] for token in tokens]
    marked = [
        {
            **{key: span[key] for key in ("start", "end", "text", "label")},
            "token_start": bisect_left(starts, span["start"]),
            "token_end": bisect_left(starts, span["end"]) - 1,  # Inclusive.
            "source": _MODEL,
            **_score(span),
        }
        for span in spans
    ]
    return {**kept, "tokens": tokens, "spans": marked}


def _label_studio(result: Fields, kept: Fields, spans: list[Fields]) -> Fields:
    """For its template for named entities. It keeps only what is in `data`, and gives a new id."""
    regions = [
        {
            "id": f"r{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {**{k: span[k] for k in ("start", "end", "text")}, "labels": [span["label"]]},
            **_score(span),
        }
        for number, span in enumerate(spans)
    ]
    least = min((region["score"] for region in regions if "score" in region), default=None)
    prediction = {"model_version": _MODEL, **_score({"score": least}), "result": regions}
    return {"data": kept, "predictions": [prediction]}


def _doccano(result: Fields, kept: Fields, spans: list[Fields]) -> Fields:
    """Its labels cannot be marked, so fields say what was predicted. They become metadata."""
    text = result["text"]
    wide = [] if text.isascii() else [i for i, char in enumerate(text) if char > "\uffff"]
    labels = [
        [*(span[key] + bisect_left(wide, span[key]) for key in ("start", "end")), span["label"]]
        for span in spans
    ]
    predicted = " ".join(f"{start}-{end}:{label}" for start, end, label in labels)
    ours = {"label": labels, "predicted_by": _MODEL, "predicted": predicted}
    return with_fields(kept, ours, taken={"data"})  # doccano exports the text under that name.


def _score(span: Fields) -> Fields:
    return {} if span.get("score") is None else {"score": span["score"]}


_WRITERS: dict[str, Callable[[Fields, Fields, list[Fields]], Fields]] = {
    "prodigy": _prodigy,
    "label-studio": _label_studio,
    "doccano": _doccano,
}


def with_same_keys(tasks: list[Fields]) -> Iterator[Fields]:
    """doccano refuses a file in which some tasks lack a field, or have null for a number."""
    keys = dict.fromkeys(key for task in tasks for key in task)
    return ({key: "" if task.get(key) is None else task[key] for key in keys} for task in tasks)
