import io
import textwrap
from pathlib import Path

import pytest
import spacy

from spacy_taskoov.corpora import Findings, ReadOptions, read_corpus
from spacy_taskoov.corpora.unlabelled import kept_text, read_sentences
from spacy_taskoov.errors import TaskoovError

PARAGRAPH = (
    "The letter was written last spring, in some haste, by Maria Velmore, who had by then left her "
    "post. She had gone to live in Port Quellby 🙂 with her family, and nobody there answered it."
)
WRAPPED = "\n\n".join(["A letter", textwrap.fill(PARAGRAPH, 60), textwrap.fill(PARAGRAPH, 60)])
NLP = spacy.blank("xx")


def records(file, text, **options):
    file.write_bytes(text.encode())
    found = list(read_corpus(file, ReadOptions(None, **options)))
    assert all(text[record.offset :].startswith(record.text) for record in found)
    return found


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("unit", "lines"), [(None, [1, 3, 8]), ("line", [1, 3, 4, 5, 6, 8, 9, 10, 11]), ("file", [1])]
)
def test_wrapped_text_is_read_by_paragraphs(tmp_path, line_break, unit, lines):
    found = records(tmp_path / "a.txt", WRAPPED.replace("\n", line_break), unit=unit)
    assert [record.line for record in found] == lines
    assert sum(record.starts_document for record in found) == (len(lines) if unit == "line" else 1)


@pytest.mark.parametrize(
    "lines",
    [
        [PARAGRAPH] * 3,
        [f"Maria Velm paid {amount} EUR" for amount in range(100, 106)],
        [f"order {number} was sent to the depot in quellby on the same day" for number in range(9)],
        ["Maria Velm", "Port Quellby", "Nordvik Bank"],
        ["The o\0ce is closed.", "Oda left."],
    ],
    ids=["long", "like columns", "of one length", "names", "NUL"],
)
def test_texts_one_to_a_line_are_read_by_lines(tmp_path, lines):
    assert [record.text for record in records(tmp_path / "a.txt", "\n".join(lines))] == lines


@pytest.mark.parametrize(
    ("name", "paragraphs"),
    [
        ("a.md", ["| name | text |\n|---|---|\n| Oda | O |", "[Oda](x) left"]),
        ("a.html", ["<style>\na {}\n\nb {}\n</style>", "<p>Oda\nVelm</p>"]),
    ],
)
def test_markdown_and_html_are_text(tmp_path, name, paragraphs):
    assert [r.text for r in records(tmp_path / name, "\n\n".join(paragraphs))] == paragraphs


def sentences(text):
    read = read_sentences(text, NLP, ReadOptions(None), Findings(), quiet=True)
    return [" ".join(words) for words in read]


def test_paths_are_paths_and_prose_is_prose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    Path("docs/raw.txt").write_text("Oda left")
    for text in (
        "docs",
        ["docs"],
        ["docs/raw.txt"],
        iter(["docs/raw.txt"]),
        Path("docs").iterdir(),
    ):
        assert sentences(kept_text(text)) == ["Oda left"]
    for text in (["docs/raw.txt", "typo.txt"], ["typo.txt"], iter(["dosc"]), "dosc"):
        with pytest.raises(TaskoovError, match="no such file"):
            sentences(text)
    assert sentences(["docs", "see raw.txt for more"]) == ["docs", "see raw.txt for more"]
    assert sentences(["word " * 300]) == sentences("word " * 300) == [" ".join(["word"] * 300)]


def test_standard_input_can_be_read_again(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Oda left\n")))
    text = kept_text(kept_text([Path("-")]))
    assert sentences(text) == sentences(text) == ["Oda left"]
