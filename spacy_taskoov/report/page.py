"""The report as one HTML page that needs no other file and no network."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spacy_taskoov.report.confidence import BINS
from spacy_taskoov.report.drawing import clip
from spacy_taskoov.report.intervals import RESAMPLES, STRETCH
from spacy_taskoov.text.lexicon import OOV_BELOW

_PACKAGE = "spacy_taskoov.report"


def render_page(
    command: str,
    title: str,
    facts: Sequence[tuple[str, str]],
    sections: Sequence[dict[str, Any]],
    paths: Iterable[str | Path],
) -> str:
    """`facts` are the names and values at the top of the page.

    A page gets shared, so wherever it names one of the input `paths`, it leaves out the folders.
    """
    short = _short_names(paths)

    def without_folders(value: Any) -> Any:
        if type(value) is str:  # Markup is left alone.
            for path, name in short.items():
                value = value.replace(path, name)
        return value

    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=without_folders,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clip=clip, points=_points, change=_change, number="{:,}".format)
    environment.globals.update(BINS=BINS, OOV_BELOW=OOV_BELOW, RESAMPLES=RESAMPLES, STRETCH=STRETCH)
    script = (files(_PACKAGE) / "templates" / "filters.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        command=command,
        title=title,
        facts=facts,
        sections=sections,
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )


def framed(page: str) -> str:
    """The page for a notebook, in a frame that keeps its styles to itself."""
    return f'<iframe srcdoc="{escape(page)}" style="width:100%;height:80vh;border:0"></iframe>'


def _short_names(paths: Iterable[str | Path]) -> dict[str, str]:
    """For each path with folders, the longest first: the shortest end that no other has."""
    given = {str(path): Path(path).parts for path in paths}
    ends = Counter(parts[-n:] for parts in set(given.values()) for n in range(1, len(parts) + 1))
    short = {}
    for path, parts in sorted(given.items(), key=lambda item: -len(item[0])):
        if kept := next((n for n in range(1, len(parts)) if ends[parts[-n:]] == 1), None):
            short[path] = str(Path(*parts[-kept:]))
    return short


def _points(share: float) -> str:
    return f"{100 * share:.1f}"


def _change(share: float) -> str:
    points = round(100 * share, 1)
    return f"{points:+.1f}".replace("-", "−") if points else "0.0"
