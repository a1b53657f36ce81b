"""From the offsets that a tool wrote to Python's, which count characters from 0.

A browser counts an emoji as two, some files count tokens, and some include a span's end. The spans
of a whole file show which counting it uses: the right one puts them on whole words.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from spacy_taskoov.corpora.align.scripts import UNSPACED, join_words
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Entity, Record, Span, word_starts
from spacy_taskoov.errors import TaskoovError


class _Unit(NamedTuple):
    differs: regex.Pattern[str]  # Finds what makes it count differently from Python.
    widths: Callable[[str], Iterable[int]]  # What each character of a text counts for.


def _grapheme_widths(text: str) -> list[int]:
    return [i == 0 for cluster in regex.findall(r"\X", text) for i in range(len(cluster))]


_UNITS = {
    "utf-16": _Unit(regex.compile("[^\0-\uffff]"), lambda text: (1 + (c > "\uffff") for c in text)),
    "graphemes": _Unit(regex.compile(r"[\p{M}\p{RI}\p{EMod}\p{GCB=V}\u200d\r]"), _grapheme_widths),
    "lf": _Unit(regex.compile("\r"), lambda text: (c != "\r" for c in text)),
    "crlf": _Unit(regex.compile("\n"), lambda text: (1 + (c == "\n") for c in text)),
    "bytes": _Unit(regex.compile("[^\0-\x7f]"), lambda text: (len(c.encode()) for c in text)),
}
_COMMON_UNITS = ("characters", "utf-16", "graphemes")
# What is added to the file's starts and ends, and the cause.
_SHIFTS = {
    (0, 1): "every end is one short (inclusive)",
    (-1, -1): "they start from 1",
    (-1, 0): "they start from 1, and ends are inclusive",
    (0, -1): "every end is one too far",
    (1, 1): "every start and end is one short",
}
_SAMPLE_CHARACTERS = 30_000  # For each unit, of the texts in which it makes a difference.
_GOOD_FIT = 2.3  # A mean of `_fit` over a file's spans.
_SEARCHED = 1_000  # Characters on each side of a misplaced span, for the words that it quotes.


class Counting(NamedTuple):
    """How a file counts: one of `options.OFFSETS`, and what to add to its starts and ends."""

    unit: str = "characters"
    shift: tuple[int, int] = (0, 0)


class OffsetSample:
    """Collects the records of one file that can show how it counts."""

    def __init__(self) -> None:
        self._records: list[Record] = []
        self._spans: list[Span] = []  # Theirs.
        self._sizes: Counter[str] = Counter()  # For each unit, the characters that can show it.

    def add(self, record: Record) -> None:
        text = record.text or ""
        if not _spans(record):
            return
        units = ["characters"]
        if not text.isascii() or not text.isprintable():
            units += _UNITS
        wanted = [n for n in units if self._sizes[n] < _SAMPLE_CHARACTERS and _differs(n, text)]
        if wanted:
            self._sizes.update(dict.fromkeys(wanted, len(text)))
            self._records.append(record)
            self._spans += _spans(record)

    def best_counting(self, options: ReadOptions, findings: Findings) -> Counting:
        """The counting that fits best, and among equals the one that the file's tool uses."""
        if not self._records:
            return Counting()
        first = self._records[0]
        assert first.standoff is not None
        possible = ["characters", *filter(self._sizes.__contains__, _UNITS)]
        if all(record.words for record in self._records):
            possible.append("tokens")
        possible.sort(key=first.standoff.unit.__ne__)
        units = [options.offsets] if options.offsets else possible
        countings = [Counting(unit, self._best_shift(unit, options)) for unit in units]
        best, *others = countings
        scores = {counting: self._scores(counting) for counting in countings}
        for other in others:
            if self._is_better(other, scores[other], scores[best]):
                best = other
        doubts = [
            f"{other.unit} fit as well"
            for other in countings
            if other.unit in _COMMON_UNITS
            and sum(scores[other]) == sum(scores[best]) > 0
            and any(
                _in_characters(record, other) != _in_characters(record, best)
                for record in self._records
            )
        ]
        inclusive = Counting("tokens", (0, 1))
        if best == Counting("tokens") and not options.ends and all(self._scores(inclusive)):
            doubts.append("ends could as well be inclusive")
        cause = f"; {_SHIFTS[best.shift]}" if any(best.shift) else ""
        findings.detect("offsets", best.unit + cause)
        if cause and not (options.ends or first.standoff.inclusive):
            findings.note("Files whose spans were moved (see --ends)", first.source, cause[2:])
        if doubts:
            kind = "Files whose offsets are in doubt (see --offsets and --ends)"
            findings.note(kind, first.source, f"read as {best.unit}, but {doubts[0]}")
        return best

    def _is_better(self, counting: Counting, scores: list[int], so_far: list[int]) -> bool:
        """A rare counting has to mend a good share of the spans, so that a slip cannot pick it."""
        mended = so_far.count(0) - scores.count(0)
        if counting.unit in _COMMON_UNITS:
            return (mended, sum(scores)) > (0, sum(so_far))
        if counting.unit == "tokens":
            return mended > 0.3 * len(scores) and not self._has_too_few_spans
        return mended > 0.02 * len(scores)

    @property
    def _has_too_few_spans(self) -> bool:
        """One or two spans that quote no text can fit anything by chance."""
        return len(self._spans) < 3 and any(span.text is None for span in self._spans)

    def _best_shift(self, unit: str, options: ReadOptions) -> tuple[int, int]:
        if options.ends:
            return 0, int(options.ends == "inclusive")
        plain, count = self._scores(Counting(unit)), len(self._spans)
        if unit == "tokens":
            # Only an empty span, or one past the last token, tells the two kinds of end apart.
            gain = sum(self._scores(Counting(unit, (0, 1)))) - sum(plain)
            first = self._records[0].standoff
            is_usual = first is not None and first.inclusive
            return 0, int(gain > 0.15 * count or (gain == 0 and is_usual and count < 50))
        if self._has_too_few_spans or sum(plain) > _GOOD_FIT * count:
            return 0, 0
        shifted = {shift: self._scores(Counting(unit, shift)) for shift in _SHIFTS}
        shift, scores = max(shifted.items(), key=lambda item: sum(item[1]))
        is_clear = sum(scores) - sum(plain) > 0.8 * count and sum(scores) > _GOOD_FIT * count
        return shift if is_clear and scores.count(0) <= plain.count(0) else (0, 0)

    def _scores(self, counting: Counting) -> list[int]:
        return [
            _fit(r.text or "", s, counting)
            for r in self._records
            for s in _in_characters(r, counting)
        ]


def place_spans(
    record: Record, counting: Counting, options: ReadOptions, findings: Findings
) -> None:
    """Turn the record's spans into entities. One that cannot be placed leaves its text unknown."""
    if record.words is not None and word_starts(record.words, record.text or "") is None:
        if counting.unit == "tokens":
            record.text = join_words(record.words)
        else:
            findings.note("Tokens that do not spell their text, ignored", record.place)
            record.words = None
    text = record.text or ""
    spans = _in_characters(record, counting)
    if not all(_is_sound(text, span) for span in spans):
        # Imported and newly drawn spans can count differently, as their quotations prove.
        for unit in ("characters", *_UNITS):
            for i, span in enumerate(_in_characters(record, Counting(unit))):
                if span.text and _is_sound(text, span) and not _is_sound(text, spans[i]):
                    spans[i] = span
    for given, span in zip(_spans(record), spans, strict=True):
        if _is_sound(text, span):
            record.entities.append(Entity(span.start, span.end, span.label))
            continue
        found = quote(text[max(0, span.start) : min(span.end, span.start + 100)])
        fault = f"should be {quote(span.text)} but is {found}"
        if span.text is None:
            fault = "ends after its text" if span.end > len(text) else "is impossible"
        detail = f"{span.label} {given.start}-{given.end} {fault}"
        if options.misaligned == "refuse":
            raise TaskoovError(f"{record.place}: the span {detail}. Mend its offsets.")
        findings.note("Spans that do not fit their text, left unlabelled", record.place, detail)
        record.entities += _unknown_stretches(text, span)


def _spans(record: Record) -> list[Span]:
    return record.standoff.spans if record.standoff else []


def _differs(unit: str, text: str) -> bool:
    return unit not in _UNITS or _UNITS[unit].differs.search(text) is not None


def _in_characters(record: Record, counting: Counting) -> list[Span]:
    """The record's spans in characters. An end past the text stays past it."""
    text, spans = record.text or "", _spans(record)
    if any(counting.shift):
        a, b = counting.shift
        spans = [span._replace(start=span.start + a, end=span.end + b) for span in spans]
    if counting.unit == "tokens":
        words = record.words or text.split()
        starts = word_starts(words, text) or []
        ends = [0, *(start + len(word) for start, word in zip(starts, words, strict=False))]

        def at(offsets: Sequence[int], i: int) -> int:
            return -1 if i < 0 else offsets[i] if i < len(offsets) else len(text) + 1

        return [s._replace(start=at(starts, s.start), end=at(ends, s.end)) for s in spans]
    if not (spans and counting.unit in _UNITS and _differs(counting.unit, text)):
        return spans
    offsets = list(accumulate(_UNITS[counting.unit].widths(text), initial=0))

    def end(offset: int) -> int:
        """A cluster's marks count for nothing, and belong to the span that it ends."""
        if counting.unit == "graphemes" and offset <= offsets[-1]:
            return bisect_right(offsets, offset) - 1
        i = bisect_left(offsets, offset)
        inside_character = counting.unit == "bytes" and offsets[i : i + 1] != [offset]
        return len(text) + 1 if inside_character else i

    return [s._replace(start=bisect_right(offsets, s.start) - 1, end=end(s.end)) for s in spans]


def _is_sound(text: str, span: Span) -> bool:
    """Whether it lies in the text, and covers what it quotes."""
    if not 0 <= span.start <= span.end <= len(text):
        return False
    if span.text is None:
        return True
    covered = text[span.start : min(span.end, span.start + 2 * len(span.text) + 100)]
    return covered == span.text or _visible(covered) == _visible(span.text)


def _visible(text: str) -> str:
    """Label Studio quotes a line break as a backslash and an n, and brat as a space."""
    return "".join(text.replace("\\n", "").split())


def _fit(text: str, span: Span, counting: Counting) -> int:
    """3 on whole words, 2 with punctuation at an edge, 1 with a space there, and 0 if wrong."""
    start, end = span.start, span.end
    if start == end or not _is_sound(text, span):
        return 0
    if span.text is not None:
        return 3 if end - start == len(span.text) or counting.unit == "tokens" else 2
    if counting.unit == "tokens":
        return 3
    for edge in (start, end):
        pair = text[edge - 1 : edge + 1] if 0 < edge < len(text) else " "
        if all(map(_is_letter, pair)) and not UNSPACED.search(pair):
            return 0
    edges = text[start] + text[end - 1]
    if all(map(_is_letter, edges)):
        return 3
    return 2 if edges.strip() == edges else 1


def _is_letter(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character)[0] == "M"


def _unknown_stretches(text: str, span: Span) -> Iterator[Entity]:
    """Neither what the offsets cover nor the quoted words nearby may be learned as O."""
    start, end = sorted(max(0, min(offset, len(text))) for offset in (span.start, span.end))
    nearby = []
    if quoted := span.text:
        before = text.rfind(quoted, max(0, start - _SEARCHED), start + len(quoted))
        nearby = [i for i in (before, text.find(quoted, start, end + _SEARCHED)) if i >= 0]
        yield from (Entity(i, i + len(quoted), None) for i in nearby)
    # A span that lies nowhere in the text could have been meant for any of it.
    yield Entity(start, end, None) if start < end or nearby else Entity(0, len(text), None)
