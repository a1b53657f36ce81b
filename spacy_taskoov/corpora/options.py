"""What the user can say about how a file is read."""

import codecs
from dataclasses import dataclass
from os import PathLike

from spacy_taskoov.corpora.label_names import read_label_names
from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.tasks import TASKS, Task

FORMATS = (
    *("conll", "conllu", "slash", "csv", "xlsx", "json", "arrow"),
    *("brat", "webanno", "pubtator", "spacy", "text"),
)
OFFSETS = ("characters", "utf-16", "graphemes", "bytes", "tokens", "lf", "crlf")
_CHOICES = {
    "task": tuple(TASKS),
    "format": FORMATS,
    "offsets": OFFSETS,
    "ends": ("exclusive", "inclusive"),
    "misaligned": ("skip", "expand", "refuse"),
    "overlaps": ("longest", "skip", "refuse"),
    "blanks": ("missing", "outside"),
    "unit": ("line", "paragraph", "file"),
    "split": ("train", "dev", "test"),
}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is detected from the content.

    task: a task's name, or None to read tokens and text alone, with no labels required.
    format: one of FORMATS.
    column, word_column: a name, or a position counted from 1.
    labels: the names of integer tags in order, or a file that lists them.
    misaligned: what becomes of a span that cuts through a token.
    overlaps: what becomes of spans that share a token.
    blanks: what an empty entity tag, `_`, `-` or `?` means, and a record with no field of spans.
    outside: the tag or label that means "no entity", if it is not O.
    offsets, ends: what the offsets of spans count, and whether a span includes its end.
    unit: how much of a text file is one record.
    split: what the data is for. It chooses among a dataset's files, and dev and test are scored.
    """

    task: str | None
    format: str | None = None
    column: str | int | None = None
    word_column: str | int | None = None
    labels: tuple[str, ...] | None = None
    encoding: str | None = None
    misaligned: str = "skip"
    overlaps: str = "longest"
    blanks: str | None = None
    outside: str | None = None
    offsets: str | None = None
    ends: str | None = None
    unit: str | None = None
    split: str = "train"

    @property
    def target(self) -> Task | None:
        """The task that `task` names."""
        return TASKS.get(self.task or "")

    @property
    def is_scored(self) -> bool:
        return self.split != "train"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) != getattr(ReadOptions, name, None):
                check_choice(name, value, choices)
        if isinstance(self.labels, str | PathLike):
            usual = f"{self.target.column_names if self.target else ''} tags labels".split()
            fields = usual if self.column is None else [str(self.column)]
            object.__setattr__(self, "labels", read_label_names(self.labels, fields))
        if self.labels is not None:
            if not all(isinstance(x, str) for x in self.labels):
                raise TaskoovError(f"labels is {self.labels!r}; expected a list of names.")
            object.__setattr__(self, "labels", tuple(self.labels))
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise TaskoovError(
                    f"encoding is {self.encoding!r}; expected a name such as 'utf-8' or 'cp1250'."
                ) from None
