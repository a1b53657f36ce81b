"""PubTator: an article's title and abstract, then a line for each mention."""

import re
from collections.abc import Iterator
from itertools import groupby

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.records import Record, Span, Standoff

_PASSAGE = re.compile(r"([^|\s]+)\|([ta])\|(.*)")
_MENTION = re.compile(
    r"\S+\t *([0-9]{1,9}) *\t *([0-9]{1,9}) *\t([^\t]*)\t *([^\t]*[^\s])(?:\s.*)?"
)
_ARTICLE = re.compile(r"[^|\s]+")


def is_pubtator(source: Source) -> bool:
    passages = filter(None, map(_PASSAGE.fullmatch, source.head[:20]))
    return any(passage[2] == "t" and passage[1][-1].isdecimal() for passage in passages)


def read_pubtator(source: Source) -> Iterator[Record]:
    lines = ((number, line.lstrip()) for number, line in source.lines() if line.strip())
    begun = False
    for article, rows in groupby(lines, lambda row: _ARTICLE.findall(row[1][:100])[:1]):
        passages: dict[str, tuple[int, str]] = {}
        spans = []
        for number, line in rows:
            if match := _PASSAGE.fullmatch(line):
                passages.setdefault(match[2], (number, match[3].rstrip("\t")))
                begun = True
            elif passages and (match := _MENTION.fullmatch(line)):
                spans.append(Span(int(match[1]), int(match[2]), match[4], match[3] or None))
            elif passages and re.match(r"\S+\t[A-Za-z]", line):
                source.note("Relations, left out", number)
            elif not begun:
                source.skip_title(number, line)
            else:
                message = f"expected a title, an abstract or its mention, but found {quote(line)}."
                source.reject(source.error(number, message))
        if passages:
            numbers, texts = zip(*passages.values(), strict=True)
            text = " ".join(filter(None, texts))
            yield Record(
                source.name, numbers[0], text=text, id=article[0], standoff=Standoff(spans)
            )
