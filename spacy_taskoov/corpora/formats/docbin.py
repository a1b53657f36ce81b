"""spaCy's `.spacy` files. The format is one compressed block, so each file is read whole."""

import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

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
    from spacy.vocab import Vocab

    docbin = _load(source)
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


def _tag_attribute(source: Source, docbin: "DocBin") -> str:
    """UPOS where the file has it, as for CoNLL-U."""
    from spacy.attrs import POS, TAG

    asked = source.options.column
    if asked is None:
        column = docbin.attrs.index(POS) if POS in docbin.attrs else None
        has_pos = column is not None and any(tokens[:, column].any() for tokens in docbin.tokens)
        asked = "pos" if has_pos else "tag"
    attribute = {"upos": "POS", "pos": "POS", "xpos": "TAG", "tag": "TAG"}.get(str(asked).lower())
    if attribute is None:
        raise source.error(None, f"has no column {quote(asked)}. Expected POS or TAG.")
    rivals = POS in docbin.attrs and TAG in docbin.attrs and attribute == "POS"
    if rivals:
        tags, parts = docbin.attrs.index(TAG), docbin.attrs.index(POS)
        rivals = any(t[:, tags].any() and (t[:, tags] != t[:, parts]).any() for t in docbin.tokens)
    source.report_choice(f"labels in {attribute}", ["TAG"] if rivals else [])
    return attribute


def _span_key(source: Source, docbin: "DocBin") -> str | None:
    """The key of `doc.spans` to read, or None for `doc.ents`."""
    from spacy.attrs import ENT_TYPE
    from spacy.vocab import Vocab

    from spacy_taskoov.models.span_groups import label_keys

    column = docbin.attrs.index(ENT_TYPE) if ENT_TYPE in docbin.attrs else None
    has_entities = column is not None and any(t[:, column].any() for t in docbin.tokens)
    found = ["ents"] if has_entities else []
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
