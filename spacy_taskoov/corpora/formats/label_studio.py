"""Label Studio. A task of its full JSON is turned into a record like those of its flat exports."""

from typing import Any

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.json_fields import Fields


def is_task(fields: Fields) -> bool:
    """A task with its annotations, or, as cloud storage gets it, an annotation with its task."""
    task = fields.get("task")
    return isinstance((task if isinstance(task, dict) else fields).get("data"), dict)


def flatten_task(source: Source, line: int, task: Fields) -> list[Fields]:
    """A record for each annotation, with the task's data and the annotator's spans."""
    if isinstance(task.get("task"), dict):
        task = task["task"] | {"annotations": [task]}
    if source.options.task is None:
        return [{"id": task.get("id")} | task["data"]]
    # Lists in the data were imported, and are not the annotator's work.
    data = {name: value for name, value in task["data"].items() if not isinstance(value, list)}
    fields = {"id": task.get("id")} | data | {"annotation_id": None}
    given = _objects(source, line, task.get("annotations") or task.get("completions"))
    return [
        fields
        | {name: annotation.get(name) for name in ("ground_truth", "created_at", "updated_at")}
        | {"annotation_id": annotation.get("id") or 0}
        | {str(source.options.column or "label"): _spans(source, line, annotation)}
        for annotation in given
        if not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ] or [fields]


def revision(fields: Fields) -> str:
    """Sorts a task's annotations by what counts most: ground truth, then the time."""
    time = fields.get("updatedat") or fields.get("createdat") or ""
    number = str(fields.get("annotationid")).removesuffix(".0")
    return f"{fields.get('groundtruth') is True:d} {time} {number:>20}"


def _spans(source: Source, line: int, annotation: Fields) -> list[Fields]:
    spans, targets = [], set()
    for result in _objects(source, line, annotation.get("result")):
        value = result.get("value")
        asked = source.options.column in (None, result.get("from_name"))
        kinds = [key for key in value if key.endswith("labels")] if isinstance(value, dict) else []
        if asked and kinds and isinstance(value, dict):
            spans.append(value | {"labels": value[kinds[0]]})
            source.findings.detect("control tags", quote(result.get("from_name")))
            targets.add(str(result.get("to_name")))
        else:
            source.note("Other annotations, left out", line, quote(result.get("from_name")))
    if len(targets) > 1:
        raise source.error(
            line,
            f"has spans in several texts: {quote(sorted(targets))}. Name one set of labels, by "
            "its from_name, with --column.",
        )
    return spans


def _objects(source: Source, line: int, value: Any) -> list[Fields]:
    if value is None or (isinstance(value, list) and all(isinstance(x, dict) for x in value)):
        return value or []
    raise source.error(line, f"expected a list of Label Studio's objects, not {quote(value)}.")
