"""The examples of each page run in order, beside sample files and a trained model."""

import re
import shlex
import shutil
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path

import pytest
import samples
import spacy
from spacy.cli.init_config import fill_config
from spacy.cli.train import train
from spacy.tokens import DocBin

import spacy_taskoov
from spacy_taskoov.nn.specs import BLOCKS
from spacy_taskoov.pipeline.settings import LabellerSettings

ROOT = Path(__file__).parents[1]
TESTED_ELSEWHERE = {"documents.md", "annotation-loop.md", "memory.md", "report.md", "your-data.md"}
COMPONENTS = ROOT / "docs" / "components.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.M)


ALL_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [page for page in ALL_PAGES if page.name not in TESTED_ELSEWHERE and blocks(page, "python")]


@pytest.fixture
def files(ner_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ner_folder, tmp_path / "model" / "model-best")
    for seed, split in enumerate(("train", "dev", "test")):
        samples.write_conll(tmp_path / f"{split}.conll", 60, seed)
    shutil.copytree(ROOT / "project" / "sample", tmp_path / "project" / "sample")
    spacy.util.fix_random_seed(0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_examples_run(page, files, monkeypatch):
    tiny = partial(spacy_taskoov.train, overrides=samples.tiny_overrides("ner"))
    monkeypatch.setattr(spacy_taskoov, "train", tiny)
    variables = {"__name__": "__main__"}
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), variables)


@pytest.mark.parametrize("page", ["README.md", "docs/text-and-names.md"])
def test_the_commands_run(page, files):
    Path("new").mkdir()
    for seed, name in enumerate(("raw.txt", "news.txt"), 3):
        Path(name).write_text("\n".join(samples.texts(40, seed)))
    Path("drugs.txt").write_text("Zorvalex\n")
    Path("new/drugs.txt").write_text("Quorvanil\n")
    shutil.rmtree("model")
    for line in "".join(blocks(ROOT / page, "bash")).splitlines():
        _, command, *rest = shlex.split(line)
        assert (
            samples.taskoov(command, *rest, *samples.tiny_flags("ner") * (command == "train")) == 0
        )


def test_the_config_with_text_and_names_trains(files):
    Path("base.cfg").write_text(blocks(COMPONENTS, "ini")[0])
    Path("raw.txt").write_text("\n".join(samples.texts(40, 3)))
    Path("drugs.txt").write_text("\n".join(text.split()[0] for text in samples.texts(20)))
    fill_config(Path("config.cfg"), Path("base.cfg"), silent=True)
    brief = {"training.max_steps": 10, "training.eval_frequency": 5}
    paths = {"paths.train": "train.conll", "paths.dev": "dev.conll"}
    train("config.cfg", "trained", overrides=brief | paths)
    network = spacy.load("trained/model-best").get_pipe("ner").network
    assert "names" in network.teacher.token_features
    assert network.oov.memory.look_up(samples.texts(40, 3)[0].split())[0].all()


def test_the_config_for_a_sourced_component_trains(files):
    Path("base.cfg").write_text(blocks(COMPONENTS, "ini")[1])
    fill_config(Path("config.cfg"), Path("base.cfg"), silent=True)
    DocBin(docs=samples.gold_docs(spacy.blank("en").vocab, 30)).to_disk("data.spacy")
    brief = {"training.max_steps": 6, "training.eval_frequency": 2}
    paths = {"paths.train": "data.spacy", "paths.dev": "data.spacy"}
    train("config.cfg", "trained", overrides=brief | paths)
    assert spacy.load("trained/model-last").get_pipe("ner").stage != "teacher"


def test_links_lead_to_a_file_and_a_heading():
    for page in ALL_PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            assert (target := page.parent / (file or page.name)).is_file(), (page.name, file)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, (page.name, file, anchor)


def test_every_setting_is_documented():
    text = COMPONENTS.read_text("utf-8")
    for name, default in asdict(LabellerSettings()).items():
        assert f"| `{name}` | `{'null' if default is None else default}` |" in text
    for name, block in BLOCKS.items():
        for word in (name, *(field.name for field in fields(block))):
            assert re.search(rf"`(\w+\.)?{word}\b", text), word
