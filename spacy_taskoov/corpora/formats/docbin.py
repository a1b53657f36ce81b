"""spaCy's `.spacy` files. The format is one compressed block, so each file is read whole."""

import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.records import Entity, Record, add_unknown, cut
from spacy_taskoov.corpora.source import Source
from spacy_taskoov.errors import TaskoovError

if TYPE_CHECKING:
    from spacy.tokens import Doc, DocBin


def looks_like_docbin(start: bytes) -> bool:
    try:
        return b"version" in zlib.decompressobj().decompress(start, 100)
    except zlib.error:
        return False


def read_docbin(source: Source) -> Iterator[Record]:
    from spacy.vocab import Vocab

    docbin = _load(source)
    task = source.options.target
    attribute = _tag_attribute(source, docbin) if task and "TAG" in task.attributes else None
    try:
        for number, doc in enumerate(docbin.get_docs(Vocab()), 1):
            if len(doc):
                starts = (doc.to_array("SENT_START") == 1).nonzero()[0].tolist()
                yield from cut(_record(source, number, doc, attribute), starts)
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise source.error(None, f"is a damaged .spacy file ({error}).") from None


def _load(source: Source) -> "DocBin":
    from spacy.tokens import DocBin

    data = b"".join(source.chunks())
    try:
        unpacker, size = zlib.decompressobj(), 0
        for start in range(0, len(data), 2**14):
            size += len(unpacker.decompress(data[start : start + 2**14]))
            source.check_unpacked(size)
        return DocBin().from_bytes(data)
    except TaskoovError:
        raise
    except Exception as error:  # zlib, msgpack and numpy each have errors of their own.
        raise source.error(None, "is not a .spacy file, or is cut short or damaged.") from error


def _tag_attribute(source: Source, docbin: "DocBin") -> str:
    """UPOS where the file has it, as for CoNLL-U."""
    from spacy.attrs import POS

    asked = source.options.column
    if asked is None:
        column = docbin.attrs.index(POS) if POS in docbin.attrs else None
        has_pos = column is not None and any(tokens[:, column].any() for tokens in docbin.tokens)
        asked = "pos" if has_pos else "tag"
    attribute = {"upos": "POS", "pos": "POS", "xpos": "TAG", "tag": "TAG"}.get(str(asked).lower())
    if attribute is None:
        raise source.error(None, f"has no column {quote(asked)}. Expected POS or TAG.")
    source.findings.detect("columns", f"labels in {attribute}")
    return attribute


def _record(source: Source, number: int, doc: "Doc", attribute: str | None) -> Record:
    strings = doc.vocab.strings
    record = Record(source.name, number, [strings[key] for key in doc.to_array("ORTH").tolist()])
    if not doc.has_unknown_spaces:
        record.spaces = doc.to_array("SPACY").astype(bool).tolist()
    if attribute is not None:
        record.tags = [strings[key] or None for key in doc.to_array(attribute).tolist()]
        record.upos = attribute == "POS"
    elif source.options.target and source.options.target.labels_spans:
        record.entities = [Entity(span.start, span.end, span.label_) for span in doc.ents]
        if source.options.blanks == "missing":
            record.entities = sorted([*record.entities, *_unknown(doc)], key=lambda e: e.start)
    return record


def _unknown(doc: "Doc") -> list[Entity]:
    stretches: list[Entity] = []
    for i in (doc.to_array("ENT_IOB") == 0).nonzero()[0].tolist():
        add_unknown(stretches, i)
    return stretches
