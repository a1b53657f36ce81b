"""A sentence a line, as `word/TAG`, `word_TAG` or `word|TAG`, with one or more tags a word."""

import re
from collections.abc import Iterator

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import find_columns
from spacy_taskoov.corpora.formats.marks import Marks, is_docstart, is_document_comment
from spacy_taskoov.corpora.formats.tagging import TagReader, check_sentence_length
from spacy_taskoov.corpora.records import Record

_SEPARATORS = "/|_"
_TOKEN = re.compile(r"[^ \t]+")
_TAG = re.compile(r"[^\W\d][^,;]*|\W{1,3}|-[A-Za-z]+-")

_Token = tuple[int, str]


def is_slash(source: Source) -> bool:
    tokens = _sample(source.head)
    separator = _separator(tokens)
    if separator == "|" and _one_a_line(source.head):
        return False  # That is a table, which may have a header.
    tags = [token.rpartition(separator)[2] for token in tokens if _is_tagged(token, separator)]
    if source.options.task is None:
        tags = [tag for tag in tags if tag[:2] == tag[:2].upper()]
    return len(tags) > 0.7 * len(tokens)


def read_slash(source: Source) -> Iterator[Record]:
    tokens = _sample(source.head)
    if not tokens:
        return
    separator = _separator(tokens)
    counts = sorted(token.count(separator, 1) for token in tokens)
    fields = max(1, counts[len(counts) // 10])
    rows = [row for token in tokens if len(row := token.rsplit(separator, fields)) > fields]
    label = (find_columns(source, None, rows, word=0).label or 0) if rows else 1
    reader = TagReader(source, (row[label] for row in rows))
    marks = Marks(source.is_one_of_many or any(map(_marks_document, source.head)))
    for sentence in _sentences(source, marks, separator):
        rows = [token.rsplit(separator, fields) for _, token in sentence]
        for (line, token), row in zip(sentence, rows, strict=True):
            if len(row) <= fields or not row[0]:
                example = separator.join(["word", *["TAG"] * fields])
                source.reject(source.error(line, f"expected {example}, but found {quote(token)}."))
                marks.sentence_id = None
                break
        else:
            record = Record(source.name, sentence[0][0], [row[0] for row in rows])
            reader.label(record, [row[label] for row in rows], [line for line, _ in sentence])
            if record.words:
                yield marks.stamp(record)
    reader.finish()


def _sentences(source: Source, marks: Marks, separator: str) -> Iterator[list[_Token]]:
    vertical, begun = _one_a_line(source.head), False
    sentence: list[_Token] = []
    for number, line in source.lines():
        tokens = [] if _is_mark(line) or line.isspace() else _TOKEN.findall(line)
        if tokens and not begun and number <= 5 and separator not in line and len(tokens) > 1:
            source.skip_title(number, line)
            continue
        sentence += ((number, token) for token in tokens)
        check_sentence_length(source, number, len(sentence))
        if sentence and not (vertical and tokens):
            yield sentence
            sentence, begun = [], True
        if is_docstart(line):
            marks.start_document()
        elif _is_mark(line) and not marks.read_comment(line):
            source.note("Comment lines skipped", number, quote(line))
    if sentence:
        yield sentence


def _marks_document(line: str) -> bool:
    return is_docstart(line) or is_document_comment(line)


def _is_mark(line: str) -> bool:
    return line.startswith("# ") or is_docstart(line)


def _sample(head: list[str]) -> list[str]:
    return [token for line in head[:500] if not _is_mark(line) for token in _TOKEN.findall(line)]


def _is_tagged(token: str, separator: str) -> bool:
    word, _, tag = token.rpartition(separator)
    return bool(word and _TAG.fullmatch(tag))


def _separator(tokens: list[str]) -> str:
    return max(_SEPARATORS, key=lambda s: sum(_is_tagged(token, s) for token in tokens))


def _one_a_line(head: list[str]) -> bool:
    counts = [len(_TOKEN.findall(line)) for line in head if line.strip() and not _is_mark(line)]
    return counts.count(1) > 0.9 * len(counts)
