"""spaCy's `.spacy` files. The format is one compressed block, so each file is read whole."""

import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.records import Entity, Record, cut
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.morphology import UNKNOWN_FEATURES, join_label

if TYPE_CHECKING:
    from spacy.tokens import Doc, DocBin

_OUTSIDE = 2  # spaCy's ENT_IOB for O.


def is_docbin(source: Source) -> bool:
    try:
        return b"version" in zlib.decompressobj().decompress(source.start, 100)
    except zlib.error:
        return False


def read_docbin(source: Source) -> Iterator[Record]:
    return _records(source, _load(source))


def read_given_docs(source: Source, items: Sequence[Any]) -> Iterator[Record]:
    """Docs or Examples from Python are read just as a file of them is."""
    from spacy.tokens import Doc, DocBin

    docs = list(map(gold_side, items))
    if not docs or not all(isinstance(doc, Doc) for doc in docs):
        found = f"starts with {quote(items[0])}" if items else "is empty"
        raise TaskoovError(f"The data {found}; expected a path, Docs or Examples.")
    source.findings.detect("format", "spacy")
    return _records(source, DocBin(docs=docs))


def gold_side(item: Any) -> Any:
    """An Example's gold Doc, or a Doc itself."""
    return getattr(item, "reference", item)


def _records(source: Source, docbin: "DocBin") -> Iterator[Record]:
    from spacy.vocab import Vocab

    task = source.options.target
    attribute = _tag_attribute(source, docbin) if task and "TAG" in task.attributes else None
    try:
        key = _span_key(source, docbin) if task and task.labels_spans else None
        for number, doc in enumerate(docbin.get_docs(Vocab()), 1):
            if len(doc):
                starts = (doc.to_array("SENT_START") == 1).nonzero()[0].tolist()
                yield from cut(_record(source, number, doc, attribute, key), starts)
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


def _column(docbin: "DocBin", attribute: str) -> np.ndarray:
    """[tokens]: the attribute's values in all the Docs, which are 0 if it was not stored."""
    from spacy.attrs import IDS

    if IDS[attribute] not in docbin.attrs or not docbin.tokens:
        return np.zeros(sum(map(len, docbin.tokens)), "uint64")
    return np.concatenate([rows[:, docbin.attrs.index(IDS[attribute])] for rows in docbin.tokens])


def _tag_attribute(source: Source, docbin: "DocBin") -> str:
    """UPOS where the file has it, as for CoNLL-U."""
    asked = source.options.column
    if asked is None:
        asked = "pos" if _column(docbin, "POS").any() else "tag"
    attribute = {"upos": "POS", "pos": "POS", "xpos": "TAG", "tag": "TAG"}.get(str(asked).lower())
    if attribute is None:
        raise source.error(None, f"has no column {quote(asked)}. Expected POS or TAG.")
    tags = _column(docbin, "TAG")
    has_other_tags = attribute == "POS" and ((tags != 0) & (tags != _column(docbin, "POS"))).any()
    source.report_choice(f"labels in {attribute}", ["TAG"] if has_other_tags else [])
    return attribute


def _span_key(source: Source, docbin: "DocBin") -> str | None:
    """The key of `doc.spans` to read, or None for `doc.ents`."""
    from spacy.vocab import Vocab

    from spacy_taskoov.models.span_groups import label_keys

    found = ["ents"] if _column(docbin, "ENT_TYPE").any() else []
    if any(len(groups) > 1 for groups in docbin.span_groups):
        keys = {
            key for doc in docbin.get_docs(Vocab()) for key in label_keys(doc) if doc.spans[key]
        }
        found += sorted(keys, key=lambda key: (key != "sc", key))
    if source.options.target and source.options.target.spans_key:
        found.sort(key="ents".__eq__)
    asked = source.options.column
    if asked is not None and asked != "ents" and asked not in found and len(found) > 1:
        raise source.error(None, f"has no spans {quote(asked)}. Expected one of {quote(found)}.")
    chosen = str(asked) if asked in (*found, "ents") else next(iter(found), "ents")
    source.report_choice(f"labels in {quote(chosen)}", map(quote, found[1:]))
    return None if chosen == "ents" else chosen


def _record(
    source: Source, number: int, doc: "Doc", attribute: str | None, key: str | None
) -> Record:
    from spacy_taskoov.models.span_groups import read_spans, unknown_stretches

    strings = doc.vocab.strings
    record = Record(source.name, number, [strings[i] for i in doc.to_array("ORTH").tolist()])
    if not doc.has_unknown_spaces:
        record.spaces = doc.to_array("SPACY").astype(bool).tolist()
    if source.options.target and source.options.target.has_features:
        rows = doc.to_array(["POS", "MORPH"]).tolist()
        record.tags = [
            join_label(strings[pos], strings[key] or UNKNOWN_FEATURES) if pos or key else None
            for pos, key in rows
        ]
    elif attribute is not None:
        record.tags = [strings[i] or None for i in doc.to_array(attribute).tolist()]
        record.upos = attribute == "POS"
    elif key is not None and key in doc.spans:
        record.entities = list(map(Entity._make, read_spans(doc, key)))
    elif key is not None and source.options.blanks != "outside":
        source.leave_unlabelled("a Doc without the key of spans", number)
        record.entities = [Entity(0, len(doc), None)]
    elif key is None and source.options.target and source.options.target.labels_spans:
        record.entities = [Entity(span.start, span.end, span.label_) for span in doc.ents]
        iob = doc.to_array("ENT_IOB")
        if source.options.blanks != "outside" and not iob.all():
            if not (iob == _OUTSIDE).any():
                source.leave_unlabelled("a Doc with no token marked as outside an entity", number)
            record.entities += map(Entity._make, unknown_stretches(iob == 0))
            record.entities.sort(key=lambda entity: entity.start)
    return record
