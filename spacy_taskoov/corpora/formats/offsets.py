"""From the offsets that a tool wrote to Python's, which count code points.

Tools that run in a browser count an emoji as two, and a file's line ends may have been changed
since it was annotated. The spans themselves show which counting they use.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.records import Entity, Record
from spacy_taskoov.corpora.source import Source

# Each other way to count: the offset of the first character, and the width of a character.
_COUNTINGS: dict[str, tuple[int, Callable[[str], int]]] = {
    "in UTF-16 units": (0, lambda character: 1 + (character > "\uffff")),
    "a CRLF as one character": (0, lambda character: character != "\r"),
    "a line end as two characters": (0, lambda character: 1 + (character == "\n")),
    "a byte-order mark": (1, lambda character: 1),
}
_UNQUOTED_COUNTINGS = 2  # How many of them are tried on spans that do not give their text.
_SEARCHED = 1_000


class Span(NamedTuple):
    """As the file has it. `text` is what the span should cover, if the file says."""

    start: int
    end: int
    label: str | None
    text: str | None = None


def set_spans(source: Source, record: Record, spans: list[Span]) -> Record:
    """Give a record with text its entities, counted in code points."""
    text = record.text or ""
    for span in spans:
        if not 0 <= span.start <= span.end:
            raise source.error(record.line, f"the span {span.start}-{span.end} is impossible.")
    if _fit(text, spans) < (True, len(spans)):
        name, best = max(_recountings(text, spans), key=lambda pair: _fit(text, pair[1]))
        if _fit(text, best) > max(_fit(text, spans), (False, len(spans))):
            source.findings.note(f"Texts whose offsets count {name}, converted", record.place)
            spans = best
    for span in spans:
        if span.text is not None and not _fits(text, span):
            record.entities += _misplaced(source, record, span)
        elif span.end > len(text):
            raise source.error(
                record.line,
                f"the span {span.start}-{span.end} ends after its text, which has {len(text):,} "
                f"characters: {quote(text)}",
            )
        else:
            record.entities.append(Entity(span.start, span.end, span.label))
    return record


def _fit(text: str, spans: list[Span]) -> tuple[bool, int]:
    """Whether all the spans fit, and how many do so to the very character."""
    exact = sum(span.text is None or span.text == text[span.start : span.end] for span in spans)
    return all(_fits(text, span) for span in spans), exact


def _fits(text: str, span: Span) -> bool:
    """Whether it covers the text that it quotes, or failing a quotation, whole words."""
    start, end = span.start, span.end
    if end > len(text):
        return False
    if span.text is not None:
        covered = text[start:end]
        return covered == span.text or _visible(covered) == _visible(span.text)
    if start == end or text[start].isspace() or text[end - 1].isspace():
        return False
    return not any(0 < i < len(text) and text[i - 1 : i + 1].isalnum() for i in (start, end))


def _visible(text: str) -> str:
    """Label Studio quotes a line break as a backslash and an n, and brat as a space."""
    return "".join(text.replace("\\n", "").split())


def _recountings(text: str, spans: list[Span]) -> Iterator[tuple[str, list[Span]]]:
    quoted = all(span.text is not None for span in spans)
    for name, (first, width) in list(_COUNTINGS.items())[: None if quoted else _UNQUOTED_COUNTINGS]:
        offsets = list(accumulate(map(width, text), initial=first))
        starts = [max(0, bisect_right(offsets, span.start) - 1) for span in spans]
        ends = [bisect_left(offsets, span.end) for span in spans]
        moved = zip(spans, starts, ends, strict=True)
        yield name, [span._replace(start=start, end=max(start, end)) for span, start, end in moved]


def _misplaced(source: Source, record: Record, span: Span) -> Iterator[Entity]:
    """Neither what the offsets cover nor the quoted words nearby may be learned as O."""
    text, quoted = record.text or "", span.text or ""
    found = text[span.start : min(span.end, span.start + 100)]
    detail = f"{span.label} {span.start}-{span.end} should be {quote(quoted)} but is {quote(found)}"
    if source.options.misaligned == "refuse":
        raise source.error(record.line, f"the span {detail}. Mend its offsets.")
    kind = "Spans whose offsets do not match their text, left unlabelled"
    source.findings.note(kind, record.place, detail)
    start, end = min(span.start, len(text)), min(span.end, len(text))
    yield Entity(start, end, None)
    before = text.rfind(quoted, max(0, start - _SEARCHED), start + len(quoted))
    after = text.find(quoted, start, end + _SEARCHED)
    yield from (Entity(i, i + len(quoted), None) for i in (before, after) if i >= 0)
