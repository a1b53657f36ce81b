"""Recognizing shards of format 1, whose records had no offset and none of the input's lists."""

import json
from hashlib import sha256

from spacy_taskoov.batch.chunks import unpack

_FIELDS = ("line", "words", "spaces", "text", "starts_document", "id", "document_id")


def chunk_digest(source: str, payload: bytes) -> str:
    """The CHUNK in the name that format 1 gave to the shard of these records."""
    records, faults = unpack(payload)
    rows = []
    for record in records:
        extra = record.extra and {k: v for k, v in record.extra.items() if type(v) is not list}
        rows.append([*(getattr(record, name) for name in _FIELDS), extra])
    return sha256(json.dumps([source, rows, faults]).encode()).hexdigest()[:12]
