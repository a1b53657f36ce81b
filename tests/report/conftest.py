"""Pipelines to report on, and a reader for the pages."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import memory_samples
import pytest
import samples
import spacy
from typer.testing import CliRunner

from spacy_taskoov.cli import app


class _Parser(HTMLParser):
    """Builds an ElementTree, and fails on a tag that is closed out of turn."""

    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        if tag in ("meta", "input"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


@pytest.fixture(scope="session")
def parse():
    def parse(html):
        parser = _Parser()
        parser.feed(html)
        return parser.builder.close()

    return parse


@pytest.fixture(scope="session")
def evaluate():
    def evaluate(*arguments):
        result = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    return evaluate


@pytest.fixture(scope="session")
def both_folder(ner_nlp, tagger_nlp, tmp_path_factory):
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger", source=tagger_nlp)
    nlp.add_pipe("ner", source=ner_nlp)
    folder = tmp_path_factory.mktemp("both")
    nlp.to_disk(folder)
    return folder


@pytest.fixture(scope="session")
def memory_nlp():
    spacy.util.fix_random_seed(0)
    nlp = samples.untrained("ner", replace_below=1)
    nlp.add_pipe("pooled_memory", first=True, config={"model": memory_samples.SMALL_LM})
    data = samples.examples(nlp, 100)
    nlp.initialize(lambda: data)
    samples.update(nlp, data, 25)
    nlp.get_pipe("ner").start_student()
    samples.update(nlp, data, 60)
    return nlp


@pytest.fixture(scope="session")
def noisy_file(tmp_path_factory):
    """CoNLL-U in which LOC is always called ORG and "the" a pronoun, so that there are errors."""
    path = samples.write_conllu(tmp_path_factory.mktemp("data") / "test.conllu", 120, 1, per_doc=4)
    text = path.read_text("utf-8").replace("-LOC", "-ORG").replace("the\t_\tDET", "the\t_\tPRON")
    path.write_text(text.replace("PUNCT\t.\t_\t_\t_\t_\tNER=O", "X\t.\t_\t_\t_\t_\tNER=B-PER", 5))
    return path
