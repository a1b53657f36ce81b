"""The options that several commands share, above all those that say how a file is read."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spacy_taskoov.corpora.options import FORMATS, ReadOptions
from spacy_taskoov.errors import TaskoovError

if TYPE_CHECKING:
    from spacy.language import Language

Task = Annotated[
    str, typer.Option(metavar="ner|pos", help="Named entities, or part-of-speech tags.")
]
Lang = Annotated[
    str, typer.Option(metavar="CODE", help="spaCy's code for the language, or xx for any.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]
GpuId = Annotated[
    int, typer.Option("--gpu-id", "-g", metavar="N", help="A GPU, or -1 for the CPU.")
]

# For each field of ReadOptions but the task: the value's placeholder, and the help.
_FLAGS = {
    "format": ("NAME", f"The input's format, if not to be detected: {', '.join(FORMATS)}."),
    "column": ("NAME|N", "The labels' column or field: a name such as XPOS, or a number from 1."),
    "word_column": ("NAME|N", "The column or field of the words or text."),
    "labels": ("A,B,...|FILE", "The names of numbered tags in order, or a file that lists them."),
    "encoding": ("NAME", "The input's encoding, unless it is Unicode or Windows-1252."),
    "misaligned": ("skip|expand|refuse", "What to do with a span that cuts through a token."),
    "overlaps": ("longest|skip|refuse", "What to do with spans that overlap."),
    "blanks": ("missing|outside", "What an empty entity tag, '_', '-' or '?' means."),
}
_LARGEST_NUMBER = 100_000
_ABOUT_TEXT = ("format", "word_column", "encoding")


def blank_pipeline(lang: str) -> "Language":
    """The pipeline whose tokenizer `--lang` asks for."""
    import spacy

    try:
        return spacy.blank(lang)
    except ImportError as error:
        raise TaskoovError(
            f"--lang is {lang!r}, which spaCy cannot load; xx serves any language. {error}"
        ) from None


def use_gpu(gpu_id: int) -> None:
    if gpu_id >= 0:
        from thinc.api import require_gpu

        try:
            require_gpu(gpu_id)
        except ValueError as error:
            raise TaskoovError(f"--gpu-id is {gpu_id}: {error}") from None


def reads_labels(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags in place of its `reading: ReadOptions` parameter.

    `reading.task` is the command's own `task` argument, or None if it has none.
    """
    return _with_flags(command, tuple(_FLAGS))


def reads_text(command: Callable[..., None]) -> Callable[..., None]:
    """Like `reads_labels`, without the flags that concern labels."""
    return _with_flags(command, _ABOUT_TEXT)


def _with_flags(command: Callable[..., None], names: tuple[str, ...]) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in names}
        if flags.get("labels") is not None:
            flags["labels"] = _label_names(flags["labels"])
        command(reading=ReadOptions(arguments.get("task"), **flags), **arguments)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name != "reading"]
    parameters += map(_flag, names)
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def _flag(name: str) -> inspect.Parameter:
    metavar, text = _FLAGS[name]
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=getattr(ReadOptions, name),
        annotation=Annotated[str | None, option],
    )


def _label_names(value: str) -> tuple[str, ...]:
    """Names between commas, or a file with one a line or in JSON."""
    if "," in value:
        return tuple(name.strip() for name in value.split(","))
    try:
        text = Path(value).read_text("utf-8-sig").strip()
        if text.startswith(("[", "{")):
            return _numbered_names(json.loads(text))
        return tuple(map(str.strip, text.splitlines()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise TaskoovError(
            f"--labels is {value!r}; expected names between commas, or a file with one a line, a "
            f"JSON list, or a JSON object of numbers and names ({error})."
        ) from None


def _numbered_names(given: Any) -> tuple[str, ...]:
    """From a list, doccano's label export, or Hugging Face's `id2label` or `label2id`."""
    if isinstance(given, dict):
        pairs = given.get("id2label", given).items()
        names = dict((b, a) if isinstance(b, int) else (int(a), b) for a, b in pairs)
    elif any(isinstance(label, dict) for label in given):
        names = {label["id"]: label["text"] for label in given}
    else:
        return tuple(given)
    return tuple(names.get(i, "") for i in range(min(max(names), _LARGEST_NUMBER) + 1))
