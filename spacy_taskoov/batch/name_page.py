"""The table of names and the marked documents, as one page that needs no other file."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from spacy_taskoov.batch.name_table import Key, Marked, Row
from spacy_taskoov.batch.run import counted
from spacy_taskoov.files import replacing

MOST_CHARACTERS = 10_000_000
TOO_LARGE = (
    f"The input has more than {MOST_CHARACTERS:,} characters, the limit for one page. Write a .csv "
    "or .xlsx file, or give fewer files."
)
_PACKAGE = "spacy_taskoov.batch"
_GENERATOR = '<meta name="generator" content="taskoov extract">'
_COLOURS = 8
_FIRST_ROWS = 200  # The others are shown on request, since a browser lays out a table slowly.


def is_own_page(path: Path) -> bool:
    """A page can always be made again. A table may hold someone's corrections by now."""
    with path.open("rb") as file:
        return _GENERATOR.encode() in file.read(500)


def write_page(path: Path, rows: Mapping[Key, Row], documents: Mapping[str, list[Marked]]) -> None:
    labels = Counter(label for _, label in rows)
    colours = {label: i % _COLOURS for i, (label, _) in enumerate(labels.most_common())}
    mark = Markup('<mark class="c{}" data-name="{}" data-label="{}">')
    tags = {key: mark.format(colours[key[1]], number, key[1]) for number, key in enumerate(rows)}
    environment = Environment(
        loader=PackageLoader(_PACKAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    script = (files(_PACKAGE) / "templates" / "names.js").read_text("utf-8")
    pieces = environment.get_template("names.html").generate(
        generator=Markup(_GENERATOR),
        rows=list(rows.values()),
        colours=colours,
        documents=_without_shared_folders(documents),
        first_rows=_FIRST_ROWS,
        counted=counted,
        marked=lambda text, marks: Markup("".join(_marked(text, marks, tags))),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    with replacing(path) as file:
        file.writelines(piece.replace("\0", "").encode(errors="replace") for piece in pieces)


def _without_shared_folders(documents: Mapping[str, list[Marked]]) -> dict[str, list[Marked]]:
    """A page gets handed on, so it does not say where the files are."""
    start = os.path.commonprefix(list(documents)).rfind(os.sep) + 1
    return {file[start:]: records for file, records in documents.items()}


def _marked(
    text: str, marks: list[tuple[int, int, Key]], tags: Mapping[Key, Markup]
) -> Iterator[str]:
    """Marks nest. One that crosses the end of another stops there."""
    done, open_ends = 0, [len(text)]
    for start, end, key in [*marks, (len(text), len(text), None)]:
        while len(open_ends) > 1 and open_ends[-1] <= start:
            yield escape(text[done : open_ends[-1]])
            yield "</mark>"
            done = open_ends.pop()
        yield escape(text[done:start])
        done = start
        if key is not None:
            yield tags[key]
            open_ends.append(min(end, open_ends[-1]))
