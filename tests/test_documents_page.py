"""The examples of docs/documents.md run, and do what the page says."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import samples
import spacy

from spacy_taskoov.corpora.findings import Findings
from spacy_taskoov.corpora.names.lists import read_name_lists

PAGE = (Path(__file__).parents[1] / "docs" / "documents.md").read_text("utf-8")
EXTRACTING, REDACTING = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _model(ner_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ner_folder, "model/model-best")


def test_the_table_goes_back_into_names():
    Path("documents").mkdir()
    Path("documents/a.txt").write_text("\n".join(samples.texts(20, seed=77)))
    assert samples.taskoov(*shlex.split(re.findall(r"^taskoov (.*)", PAGE, re.MULTILINE)[0])) == 0
    exec(EXTRACTING, variables := {})
    lists = read_name_lists(["names.csv"], Findings())
    listed = {(key.strip(), own.label) for own, names in lists.items() for key in names.keys}
    assert listed and listed == {(row["name"], row["label"]) for row in variables["rows"]}


def test_presidio_gets_our_scores_and_finds_its_context_words():
    pytest.importorskip("presidio_analyzer")
    exec(REDACTING, variables := {})
    results = {result.entity_type: result.score for result in variables["results"]}
    doc = spacy.load("model/model-best")(re.findall(r'analyze\("(.*?)"', REDACTING)[0])
    assert results["PERSON"] in {span._.ent_score for span in doc.ents}
    (alone,) = variables["analyzer"].analyze("It is 212-555-0147.", "en", ["PHONE_NUMBER"])
    assert results["PHONE_NUMBER"] > alone.score
