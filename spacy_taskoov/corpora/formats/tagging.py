"""The step that all token-by-token formats share: one raw tag a word becomes a record's labels."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.schemes import EntityDecoder
from spacy_taskoov.corpora.records import Entity, Record

_INDEX = re.compile(r"(-?[0-9]{1,9})(?:\.0+)?")
_IGNORED_INDEXES = (-1, -100)  # Hugging Face's marks for "no label".


class TagReader:
    """Labels the sentences of one file for the task. Call `finish` after the last one."""

    def __init__(self, source: Source, sample: Iterable[str]) -> None:
        self.source = source
        # For tasks that tag every token. Among feature sets, `_` is the empty set.
        task = source.options.target
        self.unknown_tags: tuple[str, ...] = ("",) if task and task.has_features else ("", "_")
        names = source.options.labels
        self._entities = EntityDecoder(source, sample if names is None else names)

    def label(self, record: Record, tags: Sequence[str], lines: Sequence[int]) -> None:
        """`lines` gives the line of each tag."""
        options = self.source.options
        if options.target is None:
            return
        if options.labels is not None:
            tags = [label_name(self.source, *pair) for pair in zip(tags, lines, strict=True)]
        if options.target.labels_spans:
            record.entities = self._entities.decode(tags, lines)
        else:
            record.tags = [None if tag in self.unknown_tags else tag for tag in tags]
        if not all(record.words or ()):
            self._drop_blank_words(record, tags, lines)

    def _drop_blank_words(self, record: Record, tags: Sequence[str], lines: Sequence[int]) -> None:
        """Some files give each space a row, whose word is empty. An entity goes on across it."""
        words = record.words or []
        kept = list(map(bool, words))
        for is_kept, tag, line in zip(kept, tags, lines, strict=True):
            if not is_kept:
                self.source.note("Empty or blank tokens skipped", line, f"tagged {quote(tag)}")
        if record.spaces is None and max(map(len, words)) == 1:
            record.spaces = [not is_kept for is_kept in [*kept[1:], True]]
        at = list(accumulate(kept, initial=0))
        moved = (Entity(at[start], at[end], label) for start, end, label in record.entities)
        record.entities = [entity for entity in moved if entity.start < entity.end]
        for name in ("words", "spaces", "tags", "lines"):
            if values := getattr(record, name):
                setattr(record, name, list(compress(values, kept)))

    def finish(self) -> None:
        self._entities.finish()


def label_name(source: Source, tag: str, line: int) -> str:
    """The name that --labels gives a numbered tag. Any other tag is its own name."""
    names = source.options.labels or ()
    if not (match := _INDEX.fullmatch(tag)):
        return tag
    index = int(match[1])
    if index in _IGNORED_INDEXES:
        return ""
    if not (0 <= index < len(names) and names[index]):
        raise source.error(
            line, f"--labels has no name for the tag {quote(tag)}; it counts its names from 0."
        )
    return names[index]


def check_sentence_length(source: Source, line: int, tokens: int) -> None:
    if tokens > limits.SENTENCE_TOKENS:
        raise source.error(
            line,
            f"the sentence is longer than the limit of {limits.SENTENCE_TOKENS:,} tokens. "
            "Mark where sentences end.",
        )
