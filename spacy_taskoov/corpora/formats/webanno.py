"""WebAnno TSV 3, as WebAnno and INCEpTION export it: a token a row, and a column a feature."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.formats.conll import saved_with_quotes, unquote
from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.corpora.formats.tagging import check_sentence_length
from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.corpora.records import Record, Span, Standoff
from spacy_taskoov.tasks import TASKS
from spacy_taskoov.text.morphology import NO_FEATURES, join_label

_TOKEN = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,9})-([0-9]{1,9})\t")
# One of the annotations between bars. Those on several tokens have a number.
_ANNOTATION = re.compile(r"((?:[^\\|\[]|\\.)+)(\[[0-9]+\])?")
_ESCAPED = re.compile(r"\\([\\\[\]|_;*-])")
_NOT_LABELS = re.compile(r"identifier$|ROLE_|.*\.")  # Links, to a knowledge base or to spans.
_MORPHOLOGY = "MorphologicalFeatures|value"
_UPOS = "POS|coarseValue"

_Row = tuple[int, re.Match[str], list[str]]


def is_webanno(source: Source) -> bool:
    return any(
        line.lstrip(' "').lower().startswith("#format=webanno tsv 3") for line in source.head[:9]
    )


def read_webanno(source: Source) -> Iterator[Record]:
    task, columns = source.options.target, _columns(source.head)
    # A document does not declare a layer that it does not use.
    column = columns.get(_label_feature(source)) if task else None
    for i, (sentence, group) in enumerate(groupby(_rows(source, column or 2), lambda r: r[1][1])):
        rows = list(group)
        check_sentence_length(source, rows[-1][0], len(rows))
        if column and task and task.has_features:
            _complete_features(rows, column, columns.get(_UPOS))
        record = _sentence(source, rows, column)
        record.id, record.starts_document = sentence, i == 0
        yield record


def _sentence(source: Source, rows: list[_Row], column: int | None) -> Record:
    text, words, lines, spans = "", [], [], dict[object, Span]()
    position = 0  # The file's offset of the end of `text`. It counts UTF-16 units.
    for line, token, cells in rows:
        word, start, stop = cells[2], int(token[3]), int(token[4])
        if "\\" in word and len(word.encode("utf-16-le")) > 2 * (stop - start):
            word = _ESCAPED.sub(r"\1", word)  # WebAnno escapes tokens, and INCEpTION does not.
        if not token[2]:  # Otherwise it is a part of the token above, or reaches past it.
            text += f" {word}" if text and start > position else word
            words.append(word)
            lines.append(line)
            position = stop
        first = max(0, len(text) - (position - start if token[2] else len(word)))
        end = min(len(text), first + len(word))
        for n, (value, number) in enumerate(_ANNOTATION.findall(cells[column] if column else "")):
            if value.strip() not in ("_", ""):
                label = None if value == "*" else _ESCAPED.sub(r"\1", value.strip())
                span = spans.setdefault(number or (line, n), Span(first, end, label))
                spans[number or (line, n)] = span._replace(end=max(end, span.end))
    if any(span.label is None for span in spans.values()):
        source.note("Sentences with a span that has no label, left unlabelled there", line)
    first_line, standoff = lines[0] if lines else line, Standoff(list(spans.values()))
    return Record(source.name, first_line, words, text=text, lines=lines, standoff=standoff)


def _complete_features(rows: list[_Row], column: int, upos: int | None) -> None:
    """In a sentence that has features, a word without them has none. Each label gets its UPOS."""
    if all(cells[column] in ("_", "*") for _, _, cells in rows):
        return
    for _, token, cells in rows:
        if not token[2] and cells[column] != "*":
            pos = "".join(tag for tag in cells[upos : upos + 1] if tag in UPOS_TAGS) if upos else ""
            label = join_label(pos, _ESCAPED.sub(r"\1", cells[column]) or NO_FEATURES)
            cells[column] = re.sub(r"[\[\]|_]", r"\\\g<0>", label)


def _rows(source: Source, last_column: int) -> Iterator[_Row]:
    begun, quoted = False, saved_with_quotes([line for line in source.head if '"' in line[1:]])
    for number, line in source.lines():
        cells = [unquote(cell) if quoted else cell for cell in line.strip(" ").split("\t")]
        token = _TOKEN.match("\t".join(cells))
        if token and len(cells) > last_column:
            yield number, token, cells
        elif cells[0].lstrip('"').startswith("#"):
            begun = True
        elif line.strip() and begun:
            message = f"expected a token's number, offsets, text and labels, not {quote(line)}."
            source.reject(source.error(number, message))


def _columns(head: Iterable[str]) -> dict[str, int]:
    """The position of each feature that could hold labels, by its name, as `Layer|feature`."""
    columns, position = {}, 3
    for line in head:
        kind, _, declared = line.strip(' \t"').partition("=")
        if kind.upper() == "#T_SP":
            layer, *features = declared.split("|")
            for feature in features or [""]:
                if feature and not _NOT_LABELS.match(feature):
                    columns[f"{layer.rpartition('.')[2]}|{feature}"] = position
                position += 1
    return columns


def _label_feature(source: Source) -> str:
    """What --column names, or else the task's own layer, or else a custom one.

    It is one choice for all the files that are read together.
    """
    task, asked = source.options.target, source.options.column
    assert task is not None
    if chosen := source.findings.detected.get(what := f"layer for {task.name}"):
        return chosen[0]
    columns, filled = dict[str, int](), set[str]()
    others = (Source(path, source.options, Findings()) for path in source.siblings)
    for each in chain([source], (other for other in others if b"WebAnno" in other.start)):
        rows = [line.split("\t") for line in each.head if _TOKEN.match(line)]
        for name, i in _columns(each.head).items():
            columns.setdefault(name, i)
            if any(cells[i].strip("_* ") for cells in rows if i < len(cells)):
                filled.add(name)
    ranked = sorted(
        columns, key=lambda c: (c not in filled, not c.endswith(("|value", "|PosValue")))
    )

    def matching(names: Iterable[str]) -> list[str]:
        keys = {c: [*map(header_key, [c, *c.split("|")]), str(columns[c] + 1)] for c in columns}
        return [c for c in ranked if any(header_key(name) in keys[c] for name in names)]

    known = [name for other in TASKS.values() for name in other.column_names.split()]
    custom = [c for c in ranked if c not in matching(["lemma", "morphologicalfeatures", *known])]
    own = task.column_names.split() + ([_MORPHOLOGY] if task.has_features else [])
    found = matching(own) + custom if asked is None else matching([str(asked)])
    if not found:
        raise source.error(
            None, f"has no layer for --task {task.name}. --column can name one of {list(columns)}."
        )
    source.report_choice(found[0], map(quote, found[1:]), what)
    return found[0]
