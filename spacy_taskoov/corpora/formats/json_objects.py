"""From JSON values to records' fields, whatever wraps them and however a tool nests them."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats import label_studio
from spacy_taskoov.corpora.formats.json_fields import TEXT_FIELDS, TOKEN_FIELDS, Fields, KeyedFields
from spacy_taskoov.corpora.formats.json_spans import is_span
from spacy_taskoov.corpora.formats.schemes import is_entity_tag
from spacy_taskoov.errors import TaskoovError


def find_objects(
    source: Source, values: Iterable[tuple[int, Any]]
) -> Iterator[tuple[int, KeyedFields | TaskoovError]]:
    """A record's fault takes its place, so that faults are reported in the order of their lines."""
    empty = 0
    for line, value in values:
        for item in _items(value):
            empty = empty + 1 if not item or isinstance(item, int | float) else 0
            if empty > limits.EMPTY_RECORDS:
                raise source.error(
                    line,
                    f"has more than the limit of {limits.EMPTY_RECORDS:,} empty records in a row.",
                )
            try:
                yield from ((line, KeyedFields(given)) for given in _fields(source, line, item))
            except TaskoovError as error:
                yield line, error


def _items(value: Any) -> list[Any]:
    """The value itself, or the records of a wrapper such as `{"data": [...]}`."""
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return value
    if isinstance(value, dict) and not _has_text(value):
        lists = [v for v in value.values() if isinstance(v, list) and any(map(_is_record, v[:5]))]
        if len(lists) == 1 and "paragraphs" not in value and "pattern" not in value:
            return lists[0]
    return [value]


def _has_text(fields: Fields) -> bool:
    """A wrapper's `data` is a list, where a record's is its text or Label Studio's task."""
    if "annotation_id" in fields or label_studio.is_task(fields):
        return True
    keyed = KeyedFields(fields).items()
    return any(k in TOKEN_FIELDS or (k in TEXT_FIELDS and isinstance(v, str)) for k, v in keyed)


def _is_record(value: Any) -> bool:
    return _is_pair(value) or (isinstance(value, dict) and not is_span(value))


def _is_pair(value: Any) -> bool:
    if not isinstance(value, list) or len(value) != 2:
        return False
    return isinstance(value[0], str) and isinstance(value[1], dict | list)


def _fields(source: Source, line: int, value: Any) -> list[Fields]:
    if value is None or value == []:
        source.note("Empty records skipped", line)
        return []
    if isinstance(value, str):
        return [{"text": value}]
    if _is_pair(value):
        text, labels = value
        return [(labels if isinstance(labels, dict) else {"entities": labels}) | {"text": text}]
    if not isinstance(value, dict):
        raise source.error(line, f"expected a JSON object, but found {quote(value)}.")
    if label_studio.is_task(value):
        return label_studio.flatten_task(source, line, value)
    for name, field in list(value.items()) if source.options.task else ():
        if type(field) is dict and name != "meta":
            if isinstance(field.get("entities"), list):
                value[name] = field["entities"]
            elif field and all(type(column) is list for column in field.values()):
                # Hugging Face stores a list of objects as an object of lists.
                rows = zip(*field.values(), strict=False)
                value[name] = [dict(zip(field, row, strict=True)) for row in rows]
        elif type(field) is str and field[:2] in ("O ", "O,", "B-", "I-", "S-", "U-"):
            tags = field.replace(",", " ").split()
            if len(tags) > 1 and all(map(is_entity_tag, tags)) and not _has_text({name: field}):
                value[name] = tags
    return [value]
