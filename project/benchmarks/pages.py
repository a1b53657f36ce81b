"""The docs as the stored results make them."""

import re
from pathlib import Path

from benchmarks.chart import chart
from benchmarks.figures import Figures
from benchmarks.results import HERE
from benchmarks.tables import render
from scripts.corpora import PROJECT

_ROOT = PROJECT.parent
_PAGES = (
    _ROOT / "README.md",
    _ROOT / "docs" / "benchmarks.md",
    _ROOT / "docs" / "training.md",
    HERE / "results" / "paper.md",
    HERE / "results" / "studies.md",
)
_MARKED = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def generate(results: Path) -> dict[Path, str]:
    """Each generated file's text."""
    figures = Figures(results)
    texts = {page: fill(page.read_text("utf-8"), figures) for page in _PAGES}
    return {**texts, _ROOT / "docs" / "curve.svg": chart(figures)}


def fill(page: str, figures: Figures) -> str:
    """Put each table between its `<!-- table: NAME -->` and the next `<!-- end -->`."""
    return _MARKED.sub(lambda m: f"{m[1]}\n{render(m[2], figures)}\n\n{m[3]}", page)
