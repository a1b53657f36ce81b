"""The table of names and the marked documents, as one page that needs no other file."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from spacy_taskoov.batch.name_table import GENERATOR, Row
from spacy_taskoov.batch.run import counted
from spacy_taskoov.files import replacing

# A text, and its mentions in order: the start, the end and the name's number.
Marked = tuple[str, list[tuple[int, int, int]]]

MOST_CHARACTERS = 10_000_000
TOO_LARGE = (
    f"The input has more than {MOST_CHARACTERS:,} characters, the limit for one page. Write a .csv "
    "or .xlsx file, or give fewer files."
)
_PACKAGE = "spacy_taskoov.batch"
_COLOURS = 8
_FIRST_ROWS = 200  # The others are shown on request, since a browser lays out a table slowly.


def write_page(
    path: Path, rows: Sequence[Row], numbers: Sequence[int], documents: Mapping[str, list[Marked]]
) -> None:
    """`numbers` gives the number by which the documents know each row's name."""
    labels = Counter(row["label"] for row in rows)
    colours = {label: i % _COLOURS for i, (label, _) in enumerate(labels.most_common())}
    tags = {
        number: Markup('<mark class="c{}" data-name="{}" data-label="{}">').format(
            colours[row["label"]], number, row["label"]
        )
        for number, row in zip(numbers, rows, strict=True)
    }
    environment = Environment(
        loader=PackageLoader(_PACKAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    script = (files(_PACKAGE) / "templates" / "names.js").read_text("utf-8")
    pieces = environment.get_template("names.html").generate(
        generator=GENERATOR,
        rows=rows,
        numbers=numbers,
        colours=colours,
        documents=documents,
        first_rows=_FIRST_ROWS,
        counted=counted,
        marked=lambda text, marks: Markup("".join(_marked(text, marks, tags))),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    with replacing(path) as file:
        file.writelines(piece.replace("\0", "").encode(errors="replace") for piece in pieces)


def _marked(
    text: str, marks: list[tuple[int, int, int]], tags: Mapping[int, Markup]
) -> Iterator[str]:
    """Marks nest. One that crosses the end of another stops there."""
    done, open_ends = 0, [len(text)]
    for start, end, number in [*marks, (len(text), len(text), None)]:
        while len(open_ends) > 1 and open_ends[-1] <= start:
            yield escape(text[done : open_ends[-1]])
            yield "</mark>"
            done = open_ends.pop()
        yield escape(text[done:start])
        done = start
        if number is not None:
            yield tags[number]
            open_ends.append(min(end, open_ends[-1]))
