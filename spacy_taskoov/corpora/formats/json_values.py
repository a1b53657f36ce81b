"""The values of a JSON or JSON Lines file, one at a time and each with its line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.errors import TaskoovError

_START = re.compile(r"""\s*(?:\[\s*)?(?:\{\s*(?:["'].*?["']\s*:|\})|\[\s*".*?(?<!\\)"\s*[,\]])""")
_REMARKS = ("//", "#", "```")
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a]+|(?://|#|```).*\n|```\Z)*+")
_CONTAINERS = re.compile(r"\[\s*(?:[\[\]{]|null)")
# A value that a piece's end cuts off fails no further from that end than this.
_LOOKAHEAD = 1_000
_TOO_DEEP = f"is nested deeper than the limit of {limits.JSON_DEPTH} levels."


def is_json(source: Source) -> bool:
    lines = [line[:10_000].strip() for line in source.head[:50] if line.strip()]
    lines = list(dropwhile(lambda line: line.startswith(_REMARKS), lines))
    text = " ".join(lines)
    if _START.match(text) or text.startswith(("[[[", '[["', '[{"', '{"')) or text == "[]":
        return True
    return sum(line.startswith('{"') for line in lines) * 2 >= len(lines) > 0


def json_values(source: Source) -> Iterator[tuple[int, Any]]:
    """Each value in the file, where a list of objects or of lists counts as its items."""
    stream, in_list = _Stream(source), False
    while character := stream.peek():
        if not in_list and _CONTAINERS.match(stream.text, stream.position):
            in_list = True
            stream.advance(stream.position + 1)
        elif in_list and character == "]":
            in_list = False
            stream.advance(stream.position + 1)
        else:
            try:
                yield stream.line, stream.value()
            except TaskoovError as error:
                if not stream.has_one_a_line:
                    raise
                source.reject(error)
                stream.skip_line()
    if in_list:
        raise source.error(stream.line, "the JSON list is never closed, so the file is cut short.")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {quote(key)} is given twice")
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_unique_keys)


def _fullness(text: str) -> float:
    """The share of one value's limit that the text takes. Parsed, `[],` is 25 times as large."""
    containers = text.count("[") + text.count("{")
    return max(containers / limits.JSON_CONTAINERS, text.count(",") / limits.JSON_ITEMS)


class _Stream:
    def __init__(self, source: Source) -> None:
        self.source, self.pieces = source, source.pieces()
        self.text, self.position, self.line = "", 0, 1
        starts = [line[:2].rstrip() for line in source.head if line.strip()]
        whole = sum(len(start) == 2 and start[0] in "{[" for start in starts)
        self.has_one_a_line = whole * 2 >= len(starts)

    def advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def skip_line(self) -> None:
        while (end := self.text.find("\n", self.position)) < 0:
            self.advance(len(self.text))
            if not self._read_more():
                return
        self.advance(end)

    def peek(self) -> str:
        """The next character that is no separator, or "" at the end."""
        while True:
            between = _BETWEEN.match(self.text, self.position)
            self.advance(between.end() if between else self.position)
            if len(self.text) - self.position > _LOOKAHEAD or not self._read_more():
                return self.text[self.position : self.position + 1]

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 20
                if not (cut and self._read_more()):
                    raise self._invalid(error) from None
            except RecursionError:
                raise self.source.error(self.line, _TOO_DEEP) from None
            except ValueError as error:
                raise self.source.error(self.line, f"is not valid JSON: {error}.") from None
            else:
                self._check_depth(value, end)
                self.advance(end)
                return value

    def _read_more(self) -> bool:
        """Read several times what is left, so that a long value is parsed only a few times."""
        parts = [self.text[self.position :]]
        left = size = len(parts[0])
        if left > limits.JSON_VALUE_CHARACTERS:
            raise self.source.error(
                self.line,
                f"one JSON value is longer than the limit of {limits.JSON_VALUE_CHARACTERS:,} "
                "characters. Save the records as a plain list, or one a line.",
            )
        fullness = _fullness(parts[0])
        if fullness > 1:
            raise self.source.error(
                self.line,
                f"one JSON value has more than the limit of {limits.JSON_CONTAINERS:,} lists and "
                f"objects, or {limits.JSON_ITEMS:,} items. Save the records one a line.",
            )
        for piece in self.pieces:
            parts.append(piece)
            size += len(piece)
            fullness += _fullness(piece)
            if size > min(4 * left, limits.JSON_VALUE_CHARACTERS) or fullness > 1:
                break
        if size > left:
            self.text, self.position = "".join(parts), 0
        return size > left

    def _check_depth(self, value: Any, end: int) -> None:
        if sum(self.text.count(c, self.position, end) for c in "[{") <= limits.JSON_DEPTH:
            return
        level = [value] if isinstance(value, dict | list) else []
        for _ in range(limits.JSON_DEPTH):
            groups = (item.values() if isinstance(item, dict) else item for item in level)
            level = [child for group in groups for child in group if type(child) in (dict, list)]
            if not level:
                return
        raise self.source.error(self.line, _TOO_DEEP)

    def _invalid(self, error: json.JSONDecodeError) -> Exception:
        line = self.line + self.text.count("\n", self.position, error.pos)
        began = f", in the record that starts on line {self.line}" if line != self.line else ""
        near = self.text[max(self.position, error.pos - 30) : error.pos + 30]
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return self.source.error(line, f"is not valid JSON{began}. {cause} near {quote(near)}")
