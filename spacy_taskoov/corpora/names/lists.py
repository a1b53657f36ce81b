"""Reading name lists: one name a line, a table, JSON, or spaCy's patterns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.folders import ABOUT_DATA
from spacy_taskoov.corpora.files.inputs import find_sources
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.formats.json_values import is_json, json_values
from spacy_taskoov.corpora.formats.workbook import is_workbook
from spacy_taskoov.corpora.names.tables import (
    is_name_table,
    read_json_names,
    read_name_table,
)
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.names import (
    MAX_LISTS,
    MAX_NAME_CHARACTERS,
    ListId,
    NameList,
    TokenPattern,
    name_key,
)

_WORD_ATTRIBUTES = {"ORTH", "TEXT", "LOWER", "NORM", "LEMMA"}
# What a word has by itself, with no other component, besides the flags IS_* and LIKE_*.
_LEXICAL = {"ORTH", "TEXT", "LOWER", "NORM", "LENGTH", "SHAPE", "PREFIX", "SUFFIX", "OP"}
_EXAMPLE = '{"label": "DRUG", "pattern": "aspirin"}'
# What follows a name: GATE's features, as in `Oda:gender=female`, or numbers in padded columns.
_FEATURES = re.compile(r"[:&\t][A-Za-z_][\w.-]{0,40}=.*|(?<=\S)  [\d. ]{1,100}$")

Entry = tuple[int, str | TokenPattern, str]  # A line, its name or pattern, and its label or "".


class NameReader:
    """Collects one list for each file name and label. `column` is --name-column."""

    def __init__(self, findings: Findings, column: str | int | None = None) -> None:
        self.lists: dict[ListId, NameList] = {}
        self._findings, self._options = findings, ReadOptions(None, word_column=column)
        self._count = 0

    def add_path(self, path: Path, name: str | None = None) -> None:
        """A folder or zip archive stands for its files. `name` replaces their names."""
        before = self._count
        for source in find_sources(path, self._options, self._findings):
            file = Path(source.name.removesuffix(".gz"))
            if path.match("taskoov-*/names/*.jsonl"):
                source.name = path.stem  # A run's temporary copy, which the user never sees.
            if source.path != path and (file.suffix == ".def" or ABOUT_DATA.fullmatch(file.name)):
                source.note("Files skipped as not being name lists", None)
            else:
                self._add(source, name or file.stem, _entries(source))
        if self._count == before:
            raise TaskoovError(f"{path}: holds no name lists.")

    def add_values(self, name: str, values: Iterable[Any]) -> None:
        """Names or patterns that were given in Python."""
        source = Source(Path(), self._options, self._findings, name)
        self._add(source, name, _patterns(source, enumerate(values, 1)))

    def finish(self) -> dict[ListId, NameList]:
        asked = self._options.word_column
        if asked is not None and not self._findings.detected.pop("asked column", None):
            raise TaskoovError(
                f"--name-column is {asked!r}, but no table of names has that column."
            )
        return self.lists

    def _add(self, source: Source, file: str, entries: Iterable[Entry]) -> None:
        own: dict[str, NameList] = {}
        spellings: dict[str, str] = {}  # Labels that differ only in case or spacing are one.
        patterns = 0
        for line, name, label in entries:
            key = name_key(name) if isinstance(name, str) else ""
            if isinstance(name, str) and not 0 < len(key) <= MAX_NAME_CHARACTERS:
                kind = f"Names left out for being blank or over {MAX_NAME_CHARACTERS} characters"
                source.note(kind, line, quote(name))
                continue
            if label not in own:
                spelled = spellings.setdefault(name_key(label).casefold(), label.strip())
                new = NameList(source.place(line))
                own[label] = self.lists.setdefault(ListId(file, spelled), new)
            if isinstance(name, str):
                own[label].keys.add(key)
            else:
                own[label].patterns.append(name)
                patterns += 1
            self._count += 1
            is_full = self._count > limits.NAMES or len(self.lists) > MAX_LISTS
            if is_full or patterns > limits.NAME_PATTERNS:
                raise source.error(
                    line,
                    f"is past the limit of {limits.NAMES:,} names, {limits.NAME_PATTERNS:,} "
                    f"patterns that are not fixed words, or {MAX_LISTS} lists. Each label of a "
                    "file is a list.",
                )
        if not own:
            raise source.error(1, "the list has no names that can be used. Put one on each line.")


def read_name_lists(
    paths: Iterable[str | Path], findings: Findings, column: str | int | None = None
) -> dict[ListId, NameList]:
    reader = NameReader(findings, column)
    for path in paths:
        reader.add_path(Path(path))
    return reader.finish()


def describe_reading(findings: Findings) -> list[str]:
    """The columns that were read, with a few of their names, and what was left out."""
    return [*findings.detected.get("names", ()), *findings.lines()]


def _entries(source: Source) -> Iterable[Entry]:
    if is_workbook(source):
        return read_name_table(source)
    if {".json", ".jsonl", ".ndjson"} & set(source.path.suffixes) or is_json(source):
        return _json_entries(source)
    lines = [line for line in source.head if line.strip()]
    has_features = 2 * sum(bool(_FEATURES.search(line)) for line in lines) > len(lines)
    if not has_features and is_name_table(source):
        return read_name_table(source)
    return _line_entries(source)


def _line_entries(source: Source) -> Iterator[Entry]:
    for number, line in source.lines():
        if line.startswith("# "):
            source.note("Comment lines skipped", number, quote(line))
        elif line.strip():
            yield number, _FEATURES.sub("", line), ""


def _json_entries(source: Source) -> Iterable[Entry]:
    values = json_values(source)
    head = list(islice(values, 2))
    if len(head) == 1 and _is_list_of(head[0][1], str):
        return ((head[0][0], name, "") for name in head[0][1])
    if head and isinstance(first := head[0][1], dict | list) and "pattern" not in first:
        return read_json_names(source, chain(head, values))
    return _patterns(source, chain(head, values))


def _patterns(source: Source, values: Iterable[tuple[int, Any]]) -> Iterator[Entry]:
    return filter(None, (_pattern_entry(source, line, value) for line, value in values))


def _pattern_entry(source: Source, line: int, value: Any) -> Entry | None:
    fields = value if isinstance(value, dict) else {"pattern": value}
    pattern, label = fields.get("pattern"), fields.get("label") or ""
    if not (isinstance(pattern, str) or _is_list_of(pattern, dict)) or not isinstance(label, str):
        raise source.error(line, f"expected a pattern such as {_EXAMPLE}, not {quote(value)}.")
    if isinstance(pattern, str):
        return line, pattern, label
    tokens = [{key.upper(): wanted for key, wanted in token.items()} for token in pattern or ()]
    if all(len(token) == 1 and token.keys() <= _WORD_ATTRIBUTES for token in tokens):
        words = [word for token in tokens for word in token.values()]
        if _is_list_of(words, str):
            return line, " ".join(words), label
    _check_tokens(source, line, tokens)
    attributes = {key for token in tokens for key in token}
    if needed := sorted(key for key in attributes if not _is_lexical(key)):
        kind = "Patterns left out for needing more than the words, such as tags or lemmas"
        source.note(kind, line, ", ".join(needed))
        return None
    return line, tokens, label


def _check_tokens(source: Source, line: int, tokens: TokenPattern) -> None:
    from spacy.matcher import Matcher
    from spacy.vocab import Vocab

    try:
        plain = [{key: value for key, value in token.items() if key != "_"} for token in tokens]
        Matcher(Vocab(), validate=True).add("name", [plain])
    except Exception as error:  # A bad REGEX or OP raises whatever its parser does.
        cause = " ".join(str(error).split()).removeprefix("Invalid token patterns for ")
        raise source.error(line, f"{quote(tokens)} is no token pattern: {cause[:300]}") from None


def _is_lexical(attribute: str) -> bool:
    is_flag = attribute.startswith(("IS_", "LIKE_")) and not attribute.startswith("IS_SENT")
    return is_flag or attribute in _LEXICAL


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
