"""The records of a text file: its lines, its paragraphs, or all of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.text.lines import SENTENCE_END, WIDE, wraps

_MARKUP_SUFFIXES = {".md", ".markdown", ".rst", ".html", ".htm", ".xhtml"}
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)
_UNSHOWN_EDGE = re.compile(r"(?P<opens><script|<style|<!--)|</script|</style|-->", re.IGNORECASE)
_PUNCTUATED = re.compile(r"[.!?]\W?(?:\s|$)|\u3002")
_LONG_PARAGRAPH = 20_000  # Characters. It ends with the next line that ends a sentence.
_LONGEST_PARAGRAPH = 400_000
_USUAL_WIDTH, _WIDEST = 80, 200  # Of wrapped text, in characters.
_MANY_LINES = 10


class _Line(NamedTuple):
    number: int
    offset: int
    text: str  # With its line break.


def is_markup(source: Source) -> bool:
    """Is it Markdown or HTML, and read for its text alone?"""
    if source.options.task is not None:
        return False
    suffix = Path(source.name.lower().removesuffix(".gz")).suffix
    return suffix in _MARKUP_SUFFIXES or bool(_HTML_START.match(source.start))


def read_text(source: Source) -> Iterator[Record]:
    """Each record's text is exactly the file's, from its `offset` on."""
    if source.options.task is not None:
        raise source.error(None, "plain text has no labels to read. Choose another --format.")
    blocks = [list(block) for filled, block in groupby(map(str.strip, source.head), bool) if filled]
    by_lines = len(blocks) < 2 or any(len(block) > 1 for block in blocks)
    by_paragraphs = is_markup(source) or _is_wrapped(blocks) or not by_lines
    unit = source.options.unit or ("paragraph" if by_paragraphs else "line")
    source.findings.detect("unit", unit)
    lines = _lines(source)
    groups: Iterable[list[_Line]]
    if unit == "line":
        groups = ([line] for line in lines)
    else:
        groups = _paragraphs(lines) if unit == "paragraph" else [list(lines)]
    # Lines are texts of their own, unless blank lines set them out as a document's paragraphs.
    is_set_out = len(blocks) > 3 and 3 * len(blocks) > sum(map(len, blocks))
    is_one_document = unit == "paragraph" or (is_set_out and source.options.unit is None)
    is_first = True
    for group in groups:
        text = "".join(line.text for line in group).rstrip("\r\n\x1a")
        if text.strip():
            record = Record(source.name, group[0].number, text=text, offset=group[0].offset)
            record.starts_document, is_first = is_first or not is_one_document, False
            yield record


def _lines(source: Source) -> Iterator[_Line]:
    offset = 0
    for number, text in source.lines(keep_line_ends=True):
        yield _Line(number, offset, text)
        offset += len(text)


def _paragraphs(lines: Iterable[_Line]) -> Iterator[list[_Line]]:
    """A script, a style or a comment stays in one piece, so that the model can pass over it."""
    group: list[_Line] = []
    is_unshown = False
    for line in lines:
        text = line.text.strip()
        if text or is_unshown:
            group.append(line)
        for edge in _UNSHOWN_EDGE.finditer(text):
            is_unshown = bool(edge["opens"])
        size = line.offset - group[0].offset if group else 0
        may_end = not text or (size > _LONG_PARAGRAPH and SENTENCE_END.search(text[-2:]))
        if group and ((may_end and not is_unshown) or size > _LONGEST_PARAGRAPH):
            yield group
            group, is_unshown = [], False
    yield group


def _is_wrapped(blocks: Sequence[Sequence[str]]) -> bool:
    """In wrapped prose many lines stop in mid-sentence, and nearly all of those are full."""
    pairs = [
        (line, following, is_wrap)
        for block in blocks
        for line, following, is_wrap in zip(block, block[1:], wraps(block), strict=False)
    ]
    unfinished = [
        (line, following, is_wrap)
        for line, following, is_wrap in pairs
        if (line.count(" ") >= 3 or len(line) >= 25) and not SENTENCE_END.search(line[-2:])
    ]
    if not unfinished or 5 * len(unfinished) < len(pairs):
        return False
    if not any(_PUNCTUATED.search(line) for block in blocks for line in block):
        return False
    width = sorted(len(line) for line, _, _ in unfinished)[(len(unfinished) - 1) * 9 // 10]
    going_on = [
        following
        for line, following, is_wrap in unfinished
        if is_wrap and len(line) + 1 + len(following.split()[0]) > 0.88 * width
    ]
    if width > _WIDEST or len(going_on) < 0.55 * len(unfinished):
        return False
    has_small_starts = any(line[0].isalpha() and not line[0].isupper() for line in going_on)
    if len(going_on) >= _MANY_LINES:
        return has_small_starts or width >= WIDE
    # A few lines can be full by chance, so they have to end as a paragraph does.
    is_finished = any(SENTENCE_END.search(block[-1][-2:]) for block in blocks if len(block) > 1)
    return is_finished and (has_small_starts or WIDE <= width <= _USUAL_WIDTH)
