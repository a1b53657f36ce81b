"""brat standoff: a `.ann` file of annotations beside the `.txt` file that it points into."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.records import Record, Span, Standoff

_TEXT_BOUND = re.compile(
    r"T\S*\s+(\S+) +([0-9]{1,9} +[0-9]{1,9}(?:;[0-9]{1,9} [0-9]{1,9})*)(?:[\t ](.*))?"
)
_EVENT = re.compile(r"\s*E\S*\s+[^\s:]+:(T\S*)")
_OTHER = re.compile(r"(?:[REAMN][0-9]\S*|#\S*|\*)\s")


def is_brat(source: Source) -> bool:
    suffix = source.path.suffix.lower()
    return suffix == ".ann" or (suffix == ".txt" and _beside(source.path, ".ann").is_file())


def _beside(path: Path, suffix: str) -> Path:
    paths = (path.with_suffix(suffix), path.with_suffix(suffix.upper()))
    return next(filter(Path.is_file, paths), paths[0])


def read_brat(source: Source) -> Iterator[Record]:
    texts, notes = (_partner(source, suffix) for suffix in (".txt", ".ann"))
    text = ""
    for piece in texts.pieces(keep_line_ends=True):
        text += piece
        if len(text) > limits.LINE_CHARACTERS:
            raise texts.error(
                None, f"is longer than the limit of {limits.LINE_CHARACTERS:,} characters a text."
            )
    standoff = Standoff(list(_spans(notes, text))) if source.options.task else None
    yield Record(notes.name, 1, text=text, id=source.path.stem, standoff=standoff)


def _partner(source: Source, suffix: str) -> Source:
    path = _beside(source.path, suffix)
    if not path.is_file():
        raise source.error(None, f"brat needs the file {path.name} beside it.")
    name = str(Path(source.name).with_name(path.name))
    return replace(source, path=path, name=name, on_fault=None)


def _spans(source: Source, text: str) -> Iterator[Span]:
    """The entities, or with `--column events` the words that trigger events."""
    triggers = {match[1] for _, line in source.lines() if (match := _EVENT.match(line))}
    for number, line in source.lines():
        line = line.strip()
        match = _TEXT_BOUND.fullmatch(line)
        if match and (line.split()[0] in triggers) == (source.options.column == "events"):
            offsets = list(map(int, re.split("[ ;]+", match[2])))
            pieces = list(zip(offsets[::2], offsets[1::2], strict=True))
            gaps = ((end, start) for (_, end), (start, _) in pairwise(pieces))
            if any(text[end:start].strip() or start < end for end, start in gaps):
                source.note("Spans in separate pieces, left unlabelled", number, quote(line))
                yield from (Span(start, end, None) for start, end in pieces)
            else:  # brat also cuts a span into pieces where it crosses a line break.
                yield Span(offsets[0], offsets[-1], match[1], match[3] or None)
        elif match or _OTHER.match(line):
            source.note("Relations, events, attributes and notes, left out", number)
        elif line:
            raise source.error(
                number, f"expected an id, a label, offsets and text, but found {quote(line)}."
            )
