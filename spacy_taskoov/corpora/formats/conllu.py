"""CoNLL-U and CoNLL-U Plus: syntactic words, their spacing, and a label from any column."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.conll import saved_with_quotes, unquote
from spacy_taskoov.corpora.formats.marks import Marks, is_document_comment
from spacy_taskoov.corpora.formats.row_layout import Row
from spacy_taskoov.corpora.formats.schemes import entity_evidence, is_entity_tag
from spacy_taskoov.corpora.formats.tagging import TagReader, check_sentence_length
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.text.morphology import NO_FEATURES, UNKNOWN_FEATURES, join_label

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_UPOS = "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SPACE SYM VERB X"
UPOS_TAGS = frozenset(_UPOS.split())
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_ID = re.compile(r"[0-9]{1,9}(?:[-.][0-9]{1,9})?")
_NUMBERED = re.compile(r"([0-9]+):([^\W\d][^;]*)")


def is_conllu(source: Source) -> bool:
    lines = [line for line in _unquoted_head(source) if line.strip() and not line.startswith("#")]
    return sum(map(_is_row, lines)) * 2 > len(lines) or "form" in (_declared_columns(source) or ())


def read_conllu(source: Source) -> Iterator[Record]:
    head = _unquoted_head(source)
    sample = [_split(line) for line in head if line.strip() and line[0] != "#"]
    names = _column_names(source, sample)
    sample = [row for row in sample if len(row) >= len(names)]
    column, get_tag = _label_column(source, names, sample)
    numbered = any(_NUMBERED.fullmatch(get_tag(row)) for row in sample) and column not in COLUMNS
    respell = _as_iob if numbered else list
    reader = TagReader(source, respell(map(get_tag, sample)))
    if column == "feats":
        reader.unknown_tags = ("",)  # There `_` says that the word has no features.
    if source.options.target and source.options.target.has_features:
        get_tag = _with_pos(source, names, get_tag)
    marks = Marks(source.is_one_of_many or any(map(is_document_comment, head)))
    spaced = any("SpaceAfter=" in line or line.startswith("# text") for line in head)
    form = names.index("form")
    by_name = not str(source.options.column).isdecimal()
    upos = column == "upos" and by_name
    for rows in _sentences(source, marks, names):
        words = [row for row in rows if "id" not in names or row[1][0].isdecimal()]
        if not words:
            continue
        record = Record(source.name, rows[0][0], [cells[form] for _, cells in words])
        if spaced and "id" in names and "misc" in names:
            record.spaces = _spaces(rows, form, names.index("misc"))
        record.lines = [line for line, _ in words]
        reader.label(record, respell(get_tag(cells) for _, cells in words), record.lines)
        record.upos = upos and record.tags is not None
        if record.words:
            yield marks.stamp(record)
    reader.finish()


def _as_iob(tags: Iterable[str]) -> list[str]:
    """CoNLL-U Plus may open a span with `1:PER`, and go on with `1`."""
    inside: dict[str, str] = {}
    respelt = []
    for tag in tags:
        if match := _NUMBERED.fullmatch(tag):
            inside[match[1]] = f"I-{match[2]}"
        respelt.append(f"B-{match[2]}" if match else inside.get(tag, tag))
    return respelt


def _with_pos(
    source: Source, names: list[str], get_features: Callable[[list[str]], str]
) -> Callable[[list[str]], str]:
    """A function that reads a row's features and UPOS as one label.

    `_` is an empty set of features, unless the file has no features or the word lacks its UPOS too.
    """

    def get_pos(cells: list[str]) -> str:
        return cells[names.index("upos")].strip("_ ") if "upos" in names else ""

    def any_row(holds: Callable[[list[str]], object]) -> bool:
        rows = (_split(line) for _, line in _unquoted_lines(source) if not line.startswith("#"))
        return any(holds(cells) for cells in rows if len(cells) == len(names))

    has_features = any_row(lambda cells: get_features(cells).strip("_ "))
    has_pos = any_row(get_pos)
    if not has_features:
        source.note("Files with no features, of which only UPOS is learned", None)

    def get_label(cells: list[str]) -> str:
        pos, features = get_pos(cells), get_features(cells).strip() or NO_FEATURES
        if features == NO_FEATURES and not (has_features and (pos or not has_pos)):
            return pos and join_label(pos, UNKNOWN_FEATURES)
        return join_label(pos, features)

    return get_label


def _is_row(line: str) -> bool:
    """A sentence of ten words can start with a number too, but has no blank cell or HEAD."""
    row = _split(line)
    if len(row) not in (10, 11) or not _ID.fullmatch(row[0]):
        return False
    return "\t" in line or "_" in row or row[COLUMNS.index("head")].isdecimal()


def _unquoted_head(source: Source) -> list[str]:
    return list(map(_unquoted, source.head)) if saved_with_quotes(source.head) else source.head


def _unquoted_lines(source: Source) -> Iterator[tuple[int, str]]:
    quoted = saved_with_quotes(source.head)
    return ((number, _unquoted(line) if quoted else line) for number, line in source.lines())


def _unquoted(line: str) -> str:
    """For a treebank that was edited in a spreadsheet."""
    return "\t".join(map(unquote, line.split("\t")))


def _split(line: str) -> list[str]:
    line = line.strip(" \t")
    if "\t" not in line:
        return [cell for cell in line.split(" ") if cell]
    cells = line.split("\t")
    return [cell.strip(" ") or cell for cell in cells] if " " in line else cells


def _declared_columns(source: Source) -> list[str] | None:
    matches = (_DECLARATION.match(line) for line in source.head[:10])
    return next((match[1].lower().split() for match in matches if match), None)


def _column_names(source: Source, sample: list[list[str]]) -> list[str]:
    names = _declared_columns(source)
    if names is None:
        extra = sum(len(row) == 11 for row in sample) * 2 > len(sample)
        return [*COLUMNS, "11"] if extra else list(COLUMNS)
    if "form" not in names or "id" in names[1:]:
        raise source.error(1, "global.columns must name FORM, and ID first if it names it.")
    return names


def _sentences(source: Source, marks: Marks, names: list[str]) -> Iterator[list[Row]]:
    numbered, form, width = names[0] == "id", names.index("form"), len(names)
    rows: list[Row] = []
    last = 0  # The number of the word above.
    for number, line in _unquoted_lines(source):
        cells = _split(line)
        is_row = len(cells) == width and (not numbered or _ID.fullmatch(cells[0]))
        if is_row and cells[form]:
            if numbered and cells[0].isdecimal():
                _check_order(source, number, int(cells[0]), last)
                last = int(cells[0])
            rows.append((number, cells))
            check_sentence_length(source, number, len(rows))
        elif not line.strip():
            if rows:
                yield rows
            rows, last = [], 0
        elif cells[0].startswith("#"):
            marks.read_comment(line.strip())
        elif number <= 5 and not rows and len(cells) != width and not _ID.fullmatch(cells[0]):
            source.skip_title(number, line)
        else:
            wanted = "a number and a word" if len(cells) == width else f"{width} columns"
            message = f"expected {wanted} as in CoNLL-U, but found {quote(line)}."
            source.reject(source.error(number, message))
            last = 0
    if rows:
        yield rows


def _check_order(source: Source, line: int, word: int, last: int) -> None:
    if not last and word > 1:
        source.note("Sentences whose first word is not number 1 (is a row lost?)", line)
    if last and word != last + 1:
        message = f"word {word} follows word {last}. A row or a blank line is missing above it."
        source.reject(source.error(line, message))


def _spaces(rows: list[Row], form: int, misc: int) -> list[bool]:
    """A multiword token's words touch if they spell it (`do` `n't`), and not otherwise."""
    words = [cells for _, cells in rows if cells[0].isdecimal()]
    spaces = ["SpaceAfter=No" not in cells[misc] for cells in words]
    offset = int(words[0][0])
    for _, cells in rows:
        if "-" in cells[0]:
            first, last = (int(number) - offset for number in cells[0].split("-"))
            if 0 <= first <= last < min(len(words), first + 20):
                apart = "".join(word[form] for word in words[first : last + 1]) != cells[form]
                spaces[first:last] = [apart] * (last - first)
                spaces[last] = spaces[last] and "SpaceAfter=No" not in cells[misc]
    return spaces


def _label_column(
    source: Source, names: list[str], sample: list[list[str]]
) -> tuple[str, Callable[[list[str]], str]]:
    """The label's column, or its key in MISC or FEATS, and a function that reads it from a row."""
    task, asked = source.options.target, source.options.column
    if task is None:
        return "", lambda cells: ""
    found = [task.treebank_column] if task.treebank_column else _entity_columns(names, sample)
    if found == ["upos"] and "xpos" in names and any(r[names.index("xpos")] != "_" for r in sample):
        found.append("xpos")
    name = str(asked or "").lower()
    if name.isdecimal() and 1 <= int(name[:9]) <= len(names):
        name = names[int(name) - 1]
    if not name or (name == "misc" and task.labels_spans):
        if not found:
            raise source.error(
                None,
                "holds no entity tags such as NER=B-PER in MISC. Name their column or key with "
                "--column, or use --task pos.",
            )
        name = found[0]
    source.report_choice(f"words in FORM, labels in {name.upper()}", map(str.upper, found[1:]))
    if name in names:
        index = names.index(name)
        return name, lambda cells: cells[index]
    for holder in (names.index(holder) for holder in ("misc", "feats") if holder in names):
        if values := {_value(row[holder], name) for row in sample} - {""}:
            # If no word has the key with an O, a word outside any entity goes without it.
            is_sparse = task.labels_spans and "O" not in values and not source.options.blanks
            absent = "O" if is_sparse else ""
            return name, lambda cells: _value(cells[holder], name) or absent  # noqa: B023
    raise source.error(
        None,
        f"has no column {quote(name.upper())}. Give --column one of "
        f"{', '.join(names).upper()}, or a key in MISC or FEATS.",
    )


def _entity_columns(names: list[str], sample: list[list[str]]) -> list[str]:
    """The columns, and keys of MISC, that hold entity tags. Those with most types come first."""
    found: dict[str, list[str]] = defaultdict(list)
    for row in sample:
        for name, cell in zip(names, row, strict=False):
            pairs = [(name, cell)] if name == "misc" or name not in COLUMNS else []
            if name == "misc" and "=" in cell:
                pairs = [pair.partition("=")[::2] for pair in cell.split("|")]
            for key, tag in pairs:
                if is_entity_tag(tag) or _NUMBERED.fullmatch(tag):
                    found[key.lower()].append(tag)
    return sorted(found, key=lambda key: entity_evidence(found[key]), reverse=True)


def _value(cell: str, key: str) -> str:
    for pair in cell.split("|"):
        name, _, value = pair.partition("=")
        if name.lower() == key:
            return value
    return ""
