"""Reading name lists: one name a line, a table of names and labels, or spaCy's patterns."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.formats.json_values import is_json, json_values
from spacy_taskoov.corpora.formats.name_tables import is_name_table, read_name_table
from spacy_taskoov.corpora.formats.workbook import is_workbook
from spacy_taskoov.corpora.inputs import find_sources
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.source import Source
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


class _Entry(NamedTuple):
    line: int
    name: str | TokenPattern
    label: str


def read_name_lists(paths: Iterable[str | Path], findings: Findings) -> dict[ListId, NameList]:
    """One list for each file name and label. A folder or zip archive stands for its files."""
    lists: dict[ListId, NameList] = {}
    total = 0
    for path in map(Path, paths):
        # Names that were given in Python pass through a temporary file, which the user never saw.
        is_ours = any(folder.match(f"{gettempdir()}/taskoov-*") for folder in path.parents)
        before = total
        for source in find_sources(path, ReadOptions(None), findings):
            source.name = path.stem if is_ours else source.name
            total += _read_file(source, lists, limits.NAMES - total)
        if total == before:
            raise TaskoovError(f"{path.stem if is_ours else path}: holds no name lists.")
    return lists


def _read_file(source: Source, lists: dict[ListId, NameList], room: int) -> int:
    """Add the file's entries to the lists, and return their number."""
    file, count, patterns = Path(source.name.removesuffix(".gz")).stem, 0, 0
    own: dict[str, NameList] = {}
    spellings: dict[str, str] = {}  # Labels that differ only in case or spacing are one.
    for line, name, label in _entries(source):
        key = name_key(name) if isinstance(name, str) else None
        if key is not None and not 0 < len(key) <= MAX_NAME_CHARACTERS:
            kind = f"Names left out for being blank or over {MAX_NAME_CHARACTERS} characters"
            source.note(kind, line, quote(name))
            continue
        if label not in own:
            spelled = spellings.setdefault(name_key(label).casefold(), label.strip())
            own[label] = lists.setdefault(ListId(file, spelled), NameList(source.place(line)))
        if key:
            own[label].keys.add(key)
        else:
            own[label].patterns.append(name)  # type: ignore[arg-type]
        count, patterns = count + 1, patterns + (not key)
        if count > room or patterns > limits.NAME_PATTERNS or len(lists) > MAX_LISTS:
            raise source.error(
                line,
                f"is past the limit of {limits.NAMES:,} names, {limits.NAME_PATTERNS:,} patterns "
                f"that are not fixed words, or {MAX_LISTS} lists. Each label of a file is a list.",
            )
    if not count:
        raise source.error(1, "the list has no names that can be used. Put one on each line.")
    return count


def _entries(source: Source) -> Iterator[tuple[int, str | TokenPattern, str]]:
    if not is_workbook(source) and _has_json(source):
        for line, value in json_values(source):
            for item in value if _is_list_of(value, str) else [value]:
                if entry := _pattern_entry(source, line, item):
                    yield entry
    elif is_name_table(source):
        yield from read_name_table(source)
    else:
        yield from ((line, text, "") for line, text in source.lines() if text.strip())


def _has_json(source: Source) -> bool:
    return bool({".json", ".jsonl", ".ndjson"} & set(source.path.suffixes)) or is_json(source)


def _pattern_entry(source: Source, line: int, value: Any) -> _Entry | None:
    fields = value if isinstance(value, dict) else {"pattern": value}
    pattern, label = fields.get("pattern"), fields.get("label") or ""
    if not (isinstance(pattern, str) or _is_list_of(pattern, dict)) or not isinstance(label, str):
        raise source.error(line, f"expected a pattern such as {_EXAMPLE}, not {quote(value)}.")
    if isinstance(pattern, str):
        return _Entry(line, pattern, label)
    tokens = [{key.upper(): wanted for key, wanted in token.items()} for token in pattern or ()]
    if all(len(token) == 1 and token.keys() <= _WORD_ATTRIBUTES for token in tokens):
        words = [word for token in tokens for word in token.values()]
        if _is_list_of(words, str):
            return _Entry(line, " ".join(words), label)
    _check_tokens(source, line, tokens)
    attributes = {key for token in tokens for key in token}
    if needed := sorted(key for key in attributes if not _is_lexical(key)):
        kind = "Patterns left out for needing more than the words, such as tags or lemmas"
        source.note(kind, line, ", ".join(needed))
        return None
    return _Entry(line, tokens, label)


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
