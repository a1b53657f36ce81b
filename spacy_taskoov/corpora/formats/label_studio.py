"""Label Studio's tasks, reduced to a text and its spans."""

from typing import Any

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.json_fields import Fields
from spacy_taskoov.corpora.source import Source


def is_task(fields: Fields) -> bool:
    """A task with its annotations, or, as cloud storage gets it, an annotation with its task."""
    task = fields.get("task")
    return isinstance((task if isinstance(task, dict) else fields).get("data"), dict)


def flatten_task(source: Source, line: int, task: Fields) -> Fields | None:
    """The task's data with its id and "spans", or None if it has no annotation to learn from."""
    if isinstance(task.get("task"), dict):
        task = task["task"] | {"annotations": [task]}
    fields = {"id": task.get("id")} | task["data"]
    if source.options.task is None:
        return fields
    given = _objects(source, line, task.get("annotations") or task.get("completions"))
    done = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    if not done:
        source.note("Tasks that were skipped or never annotated, left out", line)
        return None
    if len(done) > 1:
        kind = "Tasks with several annotations, of which the ground truth or the latest was read"
        source.note(kind, line)
    chosen = max(done[::-1], key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at"))))
    spans = _spans(source, line, _objects(source, line, chosen.get("result")))
    targets = {str(span["to_name"]) for span in spans}
    if len(targets) > 1:
        raise source.error(line, f"has spans in several texts: {quote(sorted(targets))}.")
    if targets and "text" not in fields and isinstance(text := fields.get(targets.pop()), str):
        fields["text"] = text
    return fields | {str(source.options.column or "spans"): spans}


def _spans(source: Source, line: int, results: list[Fields]) -> list[Fields]:
    spans = []
    for result in results:
        value = result.get("value")
        asked = source.options.column in (None, result.get("from_name"))
        if asked and isinstance(value, dict) and any(key.endswith("labels") for key in value):
            spans.append(value | {"to_name": result.get("to_name")})
        else:
            source.note("Other annotations, left out", line, quote(result.get("from_name")))
    return spans


def _objects(source: Source, line: int, value: Any) -> list[Fields]:
    if value is None or (isinstance(value, list) and all(isinstance(x, dict) for x in value)):
        return value or []
    raise source.error(line, f"expected a list of Label Studio's objects, not {quote(value)}.")
