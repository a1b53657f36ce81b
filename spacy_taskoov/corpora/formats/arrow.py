"""Hugging Face datasets: Parquet and Arrow files, and `Dataset` objects."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from spacy_taskoov.corpora.files.folders import choose_split, split_of
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.formats.json_records import read_objects
from spacy_taskoov.corpora.records import Record

# Parquet, an Arrow file, and the Arrow stream that `save_to_disk` writes.
_STARTS = (b"PAR1\x15", b"ARROW1\0", b"\xff\xff\xff\xff")
_NOT_JSON = re.compile(r"(?:^|: )(?:\w*binary|timestamp|date\d|time\d|duration|decimal|extension)")
_BATCH_ROWS = 64


def is_arrow(source: Source) -> bool:
    return source.start.startswith(_STARTS)


def is_dataset(data: object) -> bool:
    return hasattr(data, "with_format")


def read_arrow(source: Source) -> Iterator[Record]:
    try:
        from pyarrow import ArrowException, ipc, parquet
    except ImportError:
        raise source.error(
            None, "reading Parquet and Arrow needs pyarrow: pip install 'spacy-taskoov[arrow]'"
        ) from None
    try:
        with source.open_bytes() as file:
            if source.start.startswith(b"PAR1"):
                table = parquet.ParquetFile(file)
                groups = map(table.metadata.row_group, range(table.num_row_groups))
                columns = [g.column(i) for g in groups for i in range(g.num_columns)]
                # A value that repeats is stored once, but takes room each time that it is read.
                source.check_unpacked(
                    sum(c.total_uncompressed_size + 8 * c.num_values for c in columns)
                )
                schema, batches = table.schema_arrow, table.iter_batches(_BATCH_ROWS)
            elif source.start.startswith(b"ARROW1"):
                table = ipc.open_file(file)
                schema = table.schema
                batches = map(table.get_batch, range(table.num_record_batches))
            else:
                batches = ipc.open_stream(file)
                schema = batches.schema
            info = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {})
            yield from _read(source, _rows(source, batches), info.get("features") or {})
    except (ArrowException, OSError, json.JSONDecodeError, UnicodeError) as error:
        raise source.error(None, f"is not Parquet or Arrow, or is damaged ({error}).") from None


def read_dataset(source: Source, dataset: Any) -> Iterator[Record]:
    if isinstance(dataset, dict):
        names = {split_of(str(name)): name for name in reversed(dataset)}
        if not (chosen := choose_split(names, source)):
            raise source.error(None, f"holds the splits {list(dataset)}. Give one of them.")
        dataset = dataset[names[chosen]]
        source.findings.detect("split", str(names[chosen]))
    source.findings.detect("format", "Dataset")
    batches = dataset.with_format("arrow").iter(_BATCH_ROWS)
    features = dataset.features.to_dict() if dataset.features else {}
    return _read(source, (row for batch in batches for row in _plain_rows(batch)), features)


def _rows(source: Source, batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    size = 0
    for batch in batches:
        source.check_unpacked(size := size + batch.nbytes)
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            yield from _plain_rows(batch.slice(start, _BATCH_ROWS))


def _plain_rows(batch: Any) -> Any:
    """Without the columns of images, dates and the like."""
    names = [field.name for field in batch.schema if not _NOT_JSON.search(str(field.type))]
    return batch.select(names).to_pylist()


def _read(
    source: Source, rows: Iterable[dict[str, Any]], features: dict[str, Any]
) -> Iterator[Record]:
    """Numbered labels get the dataset's own names, unless --labels gives others."""
    named = {name: own for name, own in features.items() if "'names'" in repr(own)}
    if source.options.labels is None and named:
        rows = (_with_names(row, named) for row in rows)
    return read_objects(source, enumerate(rows, 1))


def _with_names(value: Any, feature: Any) -> Any:
    """`feature` describes the value as a dataset's metadata does. A ClassLabel has `names`."""
    while isinstance(feature, list) or (feature and "_type" in feature and "feature" in feature):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    if isinstance(value, list):
        return [_with_names(item, feature) for item in value]
    if isinstance(value, dict) and feature:
        return {key: _with_names(item, feature.get(key)) for key, item in value.items()}
    if type(value) is int and feature and isinstance(names := feature.get("names"), list):
        return None if value < 0 else names[value] if value < len(names) else value
    return value
