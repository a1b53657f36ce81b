"""Labelled records as tasks that Prodigy, Label Studio and doccano can import.

Prodigy and Label Studio count offsets in Unicode code points, and doccano in UTF-16 units.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

_MODEL = "taskoov"  # Marks a label as a prediction.


def make_task(tool: str, result: Fields, kept: Fields) -> Fields:
    """`result` is a record's JSON result, and `kept` holds the fields that the input gave it."""
    origin = {"source": result["source"], "line": result["line"]}
    return _WRITERS[tool](result, kept or {"meta": origin}, _spans(result))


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
        done += bool(tokens) and text[done : done + 1] == " " and done < start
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
    return {**kept, "text": text, "tokens": tokens, "spans": marked}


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
    return {"data": {**kept, "text": result["text"]}, "predictions": [prediction]}


def _doccano(result: Fields, kept: Fields, spans: list[Fields]) -> Fields:
    """Its labels cannot be marked, so a field says where they are from. It becomes metadata."""
    text = result["text"]
    wide = [] if text.isascii() else [i for i, char in enumerate(text) if char > "\uffff"]
    labels = [
        [*(span[key] + bisect_left(wide, span[key]) for key in ("start", "end")), span["label"]]
        for span in spans
    ]
    return {**kept, "text": text, "label": labels, "predicted_by": _MODEL}


def _score(span: Fields) -> Fields:
    return {} if span.get("score") is None else {"score": span["score"]}


_WRITERS: dict[str, Callable[[Fields, Fields, list[Fields]], Fields]] = {
    "prodigy": _prodigy,
    "label-studio": _label_studio,
    "doccano": _doccano,
}
