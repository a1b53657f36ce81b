"""The Python examples of each page run in order, beside sample files and a trained model."""

import re
import shutil
from dataclasses import asdict, fields
from pathlib import Path

import pytest
import samples
import spacy
from thinc.api import Config

from spacy_taskoov.nn.specs import BLOCKS
from spacy_taskoov.pipeline.settings import LabellerSettings

ROOT = Path(__file__).parents[1]
TESTED_ELSEWHERE = {"annotation-loop.md", "memory.md", "report.md", "your-data.md"}
COMPONENTS = ROOT / "docs" / "components.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.M)


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if page.name not in TESTED_ELSEWHERE and blocks(page, "python")
]


@pytest.fixture
def files(ner_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ner_folder, tmp_path / "model" / "model-best")
    for seed, split in enumerate(("train", "dev", "test")):
        samples.write_conll(tmp_path / f"{split}.conll", 60, seed)
    spacy.util.fix_random_seed(0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_examples_run(page, files):
    variables = {"__name__": "__main__"}
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), variables)


def test_the_config_for_a_sourced_component_loads(files):
    config = spacy.blank("en").config.merge(Config().from_str(*blocks(COMPONENTS, "ini")))
    config["nlp"]["pipeline"] = ["ner"]
    assert spacy.util.load_model_from_config(config).get_pipe("ner").labels
    assert callable(spacy.registry.resolve({"it": config["training"]["before_update"]})["it"])


def test_every_setting_is_documented():
    text = COMPONENTS.read_text("utf-8")
    for name, default in asdict(LabellerSettings()).items():
        assert f"| `{name}` | `{'null' if default is None else default}` |" in text
    for name, block in BLOCKS.items():
        for word in (name, *(field.name for field in fields(block))):
            assert re.search(rf"`{word}\b", text), word
