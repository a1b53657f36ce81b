"""WebAnno TSV 3, as WebAnno and INCEpTION export it: a token a row, and a column a feature."""

import re
from collections.abc import Iterator
from itertools import chain, groupby

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.conll import saved_with_quotes, unquote
from spacy_taskoov.corpora.formats.tagging import check_sentence_length
from spacy_taskoov.corpora.label_names import header_key
from spacy_taskoov.corpora.records import Record, Span, Standoff
from spacy_taskoov.corpora.source import Source
from spacy_taskoov.tasks import TASKS

_TOKEN = re.compile(r"([0-9]+)-[0-9]+(\.[0-9]+)?\t([0-9]{1,9})-([0-9]{1,9})\t")
# One of the annotations between bars. Those on several tokens have a number.
_ANNOTATION = re.compile(r"((?:[^\\|\[]|\\.)+)(\[[0-9]+\])?")
_ESCAPED = re.compile(r"\\([\\\[\]|_;*-])")
_NOT_LABELS = re.compile(r"identifier$|ROLE_|.*\.")  # Links, to a knowledge base or to spans.

_Row = tuple[int, re.Match[str], list[str]]


def is_webanno(source: Source) -> bool:
    return any(
        line.lstrip(' "').lower().startswith("#format=webanno tsv 3") for line in source.head[:9]
    )


def read_webanno(source: Source) -> Iterator[Record]:
    column = _label_column(source) if source.options.task else None
    for i, (sentence, group) in enumerate(groupby(_rows(source, column or 2), lambda r: r[1][1])):
        text, words, lines, spans = "", [], [], dict[object, Span]()
        position = 0  # The file's offset of the end of `text`. It counts UTF-16 units.
        for line, token, cells in group:
            word, start = _ESCAPED.sub(r"\1", cells[2]), int(token[3])
            if not token[2]:  # Otherwise it is a part of the token above, or reaches past it.
                text += " " * (bool(text) and start > position) + word
                words.append(word)
                lines.append(line)
                position = int(token[4])
                check_sentence_length(source, line, len(words))
            first = max(0, len(text) - (position - start if token[2] else len(word)))
            end = min(len(text), first + len(word))
            for n, (value, number) in enumerate(
                _ANNOTATION.findall(cells[column] if column else "")
            ):
                if value.strip() not in ("_", ""):
                    label = None if value == "*" else _ESCAPED.sub(r"\1", value.strip())
                    span = spans.setdefault(number or (line, n), Span(first, end, label))
                    spans[number or (line, n)] = span._replace(end=max(end, span.end))
        record = Record(source.name, lines[0] if lines else line, words, text=text, id=sentence)
        if any(span.label is None for span in spans.values()):
            source.note("Sentences with a span that has no label, left unlabelled there", line)
        record.standoff, record.lines = Standoff(list(spans.values())), lines
        record.starts_document = i == 0
        yield record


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


def _label_column(source: Source) -> int | None:
    """The feature that --column names, or else the task's own layer, or else a custom one."""
    task, asked = source.options.target, source.options.column
    assert task is not None
    columns: dict[str, int] = {}
    position = 3
    for line in source.head:
        kind, _, declared = line.strip(' \t"').partition("=")
        if kind.upper() == "#T_SP":
            layer, *features = declared.split("|")
            for feature in features or [""]:
                if feature and not _NOT_LABELS.match(feature):
                    columns[f"{layer.rpartition('.')[2]}|{feature}"] = position
                position += 1

    columns = dict(
        sorted(columns.items(), key=lambda c: not c[0].endswith(("|value", "|PosValue")))
    )

    def matching(names: list[str]) -> list[str]:
        keys = {c: [*map(header_key, [c, *c.split("|")]), str(columns[c] + 1)] for c in columns}
        return [c for name in map(header_key, names) for c in columns if name in keys[c]]

    known = (other.column_names.split() for other in TASKS.values())
    others = matching(["lemma", "morphologicalfeatures", *chain(*known)])
    found = matching(task.column_names.split()) + [c for c in columns if c not in others]
    found = list(dict.fromkeys(found if asked is None else matching([str(asked)])))
    if not found and asked is None and source.is_one_of_many:
        return None  # A layer that a document does not use is not declared.
    if not found:
        raise source.error(
            None, f"has no layer for --task {task.name}. --column can name one of {list(columns)}."
        )
    source.report_choice(f"labels in {quote(found[0])}", map(quote, found[1:]))
    return columns[found[0]]
