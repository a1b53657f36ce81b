import csv
import html
import re

import openpyxl
import pytest
import samples
import spacy
from typer.testing import CliRunner

import spacy_taskoov
from spacy_taskoov.batch import name_page
from spacy_taskoov.cli import app
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.known_names import are_known

COLUMNS = ["name", "label", "mentions", "files", "score", "new", "example"]


@pytest.fixture(scope="module")
def ruler():
    nlp = spacy.blank("xx")
    names = {"Oslo": "LOC", "San Telmo": "LOC", "=cmd": "ORG", "Tromsø": "LOC"}
    patterns = [{"label": label, "pattern": name} for name, label in names.items()]
    nlp.add_pipe("entity_ruler", config={"phrase_matcher_attr": "LOWER"}).add_patterns(patterns)
    return nlp


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_text("San Telmo or OSLO?\n=cmd <script>x</script> Oslo.")
    (tmp_path / "in" / "b.md").write_text("Oslo & Tromsø", encoding="utf-8")
    return tmp_path / "in"


def test_a_name_has_one_row_and_the_commonest_comes_first(ruler, folder):
    rows = spacy_taskoov.extract(ruler, folder, quiet=True)
    assert [list(row) for row in rows] == [COLUMNS] * 4
    assert [row["name"] for row in rows] == ["Oslo", "San Telmo", "=cmd", "Tromsø"]
    assert list(rows[0].values()) == ["Oslo", "LOC", 3, 2, None, None, "San Telmo or OSLO?"]


def test_no_cell_becomes_a_formula(ruler, folder, tmp_path):
    for name in ("names.csv", "names.xlsx"):
        spacy_taskoov.extract(ruler, folder, tmp_path / name, quiet=True)
    with (tmp_path / "names.csv").open(encoding="utf-8-sig", newline="") as file:
        names = [row["name"] for row in csv.DictReader(file)]
    assert names == ["Oslo", "San Telmo", "'=cmd", "Tromsø"]
    sheet = openpyxl.load_workbook(tmp_path / "names.xlsx").active
    assert (sheet["A4"].value, sheet["A4"].data_type, sheet["C2"].value) == ("=cmd", "s", 3)
    with pytest.raises(TaskoovError, match="--overwrite"):
        spacy_taskoov.extract(ruler, folder, tmp_path / "names.csv")


def test_the_page_holds_the_documents_as_text_up_to_its_limit(ruler, folder, tmp_path, monkeypatch):
    spacy_taskoov.extract(ruler, folder, tmp_path / "names.html", quiet=True)
    page = (tmp_path / "names.html").read_text("utf-8")
    assert page.count("<script>") == 1 and page.count("<mark ") == 6
    assert re.findall(r"<summary>(\S+)", page) == ["a.txt", "b.md"]
    shown = [html.unescape(re.sub("<.*?>", "", p)) for p in re.findall("<p dir=.*", page)]
    assert shown == ["San Telmo or OSLO?", "=cmd <script>x</script> Oslo.", "Oslo & Tromsø"]
    monkeypatch.setattr(name_page, "MOST_CHARACTERS", 50)
    with pytest.raises(TaskoovError, match="the limit for one page"):
        spacy_taskoov.extract("never-loaded", folder, tmp_path / "names.html")
    assert (tmp_path / "names.html").read_text("utf-8") == page


def test_nested_and_crossing_marks_are_well_formed():
    marks = [(0, 3, 0), (0, 1, 1), (2, 5, 2), (4, 5, 1)]
    marked = "".join(name_page._marked("a<cde", marks, dict(enumerate("ABC"))))
    assert marked.replace("</mark>", "/") == "ABa/&lt;Cc//dBe/"


def test_the_command_adds_up_chunks_and_says_which_names_are_new(ner_nlp, ner_folder, tmp_path):
    texts = [*samples.texts(30), *samples.texts(30, seed=77)]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    arguments = ["extract", ner_folder, tmp_path / "in.txt", "-o", tmp_path / "names.csv"]
    result = CliRunner().invoke(app, [*map(str, arguments), "--threshold", "0.1"])
    assert result.exit_code == 0, result.exception
    rows = list(csv.DictReader((tmp_path / "names.csv").read_text("utf-8-sig").splitlines()))
    spans = [span for doc in ner_nlp.pipe(texts) for span in doc.ents if span._.ent_score >= 0.1]
    assert sum(int(row["mentions"]) for row in rows) == len(spans)
    assert {(r["name"], r["label"]) for r in rows} == {(s.text, s.label_) for s in spans}
    assert all(row["name"] in row["example"] and 0 < float(row["score"]) <= 1 for row in rows)
    trained = {s.text for eg in samples.examples(ner_nlp, 300) for s in eg.reference.ents}
    assert {(row["name"] in trained, row["new"]) for row in rows} == {
        (True, "false"),
        (False, "true"),
    }


def test_a_name_is_known_from_the_training_data_or_a_list(tmp_path):
    (tmp_path / "people.txt").write_text("Oda Velm\nIlse Tarin\n")
    nlp = spacy.blank("en")
    ner = nlp.add_pipe("taskoov_ner")
    entities = {"entities": [(0, 8, "PER"), (13, 22, "PER")]}
    example = spacy.training.Example.from_dict(nlp.make_doc("Oda Velm met Kim Orsin"), entities)
    ner.initialize(lambda: [example], nlp=nlp, names=tmp_path / "people.txt")
    names = [name.split() for name in ("KIM ORSIN", "ilse tarin", "Kim Velm", "Ilse", "met")]
    assert are_known([ner], names) == [True, True, False, False, False]
    ner.word_counts.names, ner.word_counts.has_all_names = set(), False  # As older formats load.
    assert are_known([ner], names) == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("output", "message"), [("names.json", "ends in .csv"), ("in/names.csv", "join the input")]
)
def test_a_bad_output_is_refused_before_the_model_is_loaded(folder, output, message):
    with pytest.raises(TaskoovError, match=message):
        spacy_taskoov.extract("never-loaded", folder, folder.parent / output)
