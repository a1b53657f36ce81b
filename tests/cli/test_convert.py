import json

import pytest
from corpus_formats import CORPUS, WRITERS, jsonl
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

from spacy_taskoov.cli import app
from spacy_taskoov.errors import TaskoovError


@pytest.fixture
def convert(tmp_path):
    def convert(content, *options, output="out.spacy"):
        (tmp_path / "data").write_bytes(content)
        arguments = ["convert", str(tmp_path / "data"), "-o", str(tmp_path / output), *options]
        result = CliRunner().invoke(app, [*arguments, "--task", "ner"], catch_exceptions=False)
        assert result.exit_code == 0
        return result.output, list(DocBin().from_disk(tmp_path / output).get_docs(Vocab()))

    return convert


def pairs(doc):
    return [(token.text, f"{token.ent_iob_}-{token.ent_type_}".strip("-")) for token in doc]


@pytest.mark.parametrize("name", ["conll", "xlsx", "label-studio", "spacy"])
def test_spacy_reads_back_the_tokens_and_labels(convert, name):
    output, docs = convert(WRITERS[name](CORPUS))
    assert list(map(pairs, docs)) == CORPUS
    assert "4 documents, 4 sentences, 24 tokens, 6 entities" in output


def test_documents_sentences_and_unknown_labels_are_stored(convert):
    content = b"-DOCSTART- O\nOda B-PER\nleft _\n\nyes O\n"
    _, [doc] = convert(content)
    assert [pairs(s) for s in doc.sents] == [[("Oda", "B-PER"), ("left", "")], [("yes", "O")]]
    assert len(convert(content, "--by-sentence")[1]) == 2


@pytest.mark.parametrize(
    "names",
    [
        "O\nB-PER\n",
        json.dumps(["O", "B-PER"]),
        json.dumps({"id2label": {"1": "B-PER", "0": "O"}}),
        json.dumps({"B-PER": 1, "O": 0}),
        json.dumps([{"id": 1, "text": "B-PER"}, {"id": 0, "text": "O"}]),
    ],
)
def test_label_names_come_from_a_file(convert, tmp_path, names):
    (tmp_path / "names").write_text(names)
    content = jsonl({"tokens": ["Oda", "left"], "tags": [1, 0]})
    _, [doc] = convert(content, "--labels", str(tmp_path / "names"))
    assert pairs(doc) == [("Oda", "B-PER"), ("left", "O")]


def test_only_its_own_output_is_replaced_unasked(convert, tmp_path):
    DocBin().to_disk(tmp_path / "out.spacy")
    with pytest.raises(TaskoovError, match="--overwrite"):
        convert(b"Oda B-PER\n")
    convert(b"Oda B-PER\n", "--overwrite")
    assert convert(b"Kim B-PER\n")[1][0].text == "Kim "


def test_a_failure_leaves_the_old_output_and_nothing_else(convert, tmp_path):
    convert(b"Oda B-PER\n")
    before = (tmp_path / "out.spacy").read_bytes()
    with pytest.raises(TaskoovError, match="line 4"):
        convert(b"Kim B-PER\n\nleft O\nus O O\n")
    assert (tmp_path / "out.spacy").read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out.spacy"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "xml"], "expected one of"),
        (["--lang", "zz"], "cannot load"),
        (["--encoding", "hex"], "expected a name"),
        (["--column", "9"], "has no column '9'"),
        (["--labels", "absent"], "expected names between commas"),
    ],
)
def test_bad_options_are_explained(convert, options, message):
    with pytest.raises(TaskoovError, match=message):
        convert(b"Oda B-PER\n", *options)
