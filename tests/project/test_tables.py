from xml.etree import ElementTree

import pytest

from benchmarks.chart import chart
from benchmarks.figures import Figures
from benchmarks.jobs import PICTURED, Job
from benchmarks.pages import fill, generate
from benchmarks.results import HERE, open_results
from benchmarks.tables import TABLES, render


@pytest.fixture
def figures(tmp_path):
    scores = {
        Job("rit-pos", "default"): 70,
        Job("rit-pos", "default", seed=1): 72,
        Job("rit-pos", "crfsuite"): 60,
        Job("rit-pos", "paper"): 50,
        Job("wnut17", "default"): 20,
    }
    for job, oov in scores.items():
        row = {**job._asdict(), "scores": {"test": {"oov": oov, "all": oov + 10}}}
        row["training"] = {"cpu": "Any"}
        open_results(tmp_path)[0].put(row)
    return Figures(tmp_path)


def test_the_docs_show_the_stored_results():
    stale = [
        p.name for p, text in generate(HERE / "results").items() if p.read_text("utf-8") != text
    ]
    assert not stale, "In project/, run: python -m benchmarks docs"


def test_seeds_are_averaged_and_missing_cells_marked(figures):
    assert render("peers", figures).splitlines() == [
        "|  | CRFsuite | `default` |",
        "| :-- | --: | --: |",
        "| wnut17 | – | 20.00 (30.00) |",
        "| rit-pos | 60.00 (70.00) | 71.00 ±1.4 (81.00) |",
    ]


def test_every_table_copes_with_missing_rows(figures, tmp_path):
    assert all(render(name, Figures(tmp_path / "none")) == "Not measured." for name in TABLES)
    assert all(render(name, figures) for name in TABLES)


def test_the_published_figure_stands_beside_ours(figures):
    assert "| BiLSTM, Task-trained student | 50.00 (64.87) |" in render("paper-pos", figures)


def test_only_the_text_between_markers_is_replaced(figures):
    page = "Before\n<!-- table: speed -->\n{}<!-- end -->\nAfter\n"
    assert fill(page.format("old\n"), figures) == page.format("\nNot measured.\n\n")


def test_the_chart_has_only_the_lines_of_its_corpus(tmp_path):
    for job in (Job(PICTURED, "default", "small"), Job("wnut17", "crfsuite", "small")):
        open_results(tmp_path)[0].put({**job._asdict(), "scores": {"test": {"all": 60}}})
    texts = {element.text for element in ElementTree.fromstring(chart(Figures(tmp_path)))}
    assert "default" in texts and "CRFsuite" not in texts
