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
ENDS = ("exclusive", "inclusive")
MISALIGNED = ("skip", "expand", "refuse")
OVERLAPS = ("longest", "skip", "refuse")
BLANKS = ("missing", "outside")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is None is detected from the content.

    task: a task's name, or None to read tokens and text alone, with no labels required.
    format: one of FORMATS.
    column, word_column: a name, or a position counted from 1.
    labels: the names of integer tags in order, or a file that lists them.
    misaligned: what becomes of a span that cuts through a token.
    overlaps: what becomes of spans that share a token.
    blanks: what an empty entity tag, `_`, `-` or `?` means.
    outside: the tag or label that means "no entity", if it is not O.
    offsets, ends: what the offsets of spans count, and whether a span includes its end.
    """

    task: str | None
    format: str | None = None
    column: str | int | None = None
    word_column: str | int | None = None
    labels: tuple[str, ...] | None = None
    encoding: str | None = None
    misaligned: str = "skip"
    overlaps: str = "longest"
    blanks: str = "missing"
    outside: str | None = None
    offsets: str | None = None
    ends: str | None = None

    @property
    def target(self) -> Task | None:
        """The task that `task` names."""
        return TASKS.get(self.task or "")

    def __post_init__(self) -> None:
        detected = {"task": TASKS, "format": FORMATS, "offsets": OFFSETS, "ends": ENDS}
        for name, choices in detected.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        check_choice("misaligned", self.misaligned, MISALIGNED)
        check_choice("overlaps", self.overlaps, OVERLAPS)
        check_choice("blanks", self.blanks, BLANKS)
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
