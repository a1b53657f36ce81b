import gzip
import io
import re
import sys
import tracemalloc
import zlib
from pathlib import Path

import pytest
from corpus_formats import CORPUS, WRITERS

from spacy_taskoov.corpora import ReadOptions, limits, read_corpus
from spacy_taskoov.corpora.files import source
from spacy_taskoov.errors import TaskoovError


def test_each_file_of_a_folder_is_a_document(records, save, findings, tmp_path):
    save("Oda B-PER\n\nleft O\n", "a.conll")
    save("Kim/B-PER left/O\n", "more/b.txt")
    save("About this data", "README.md")
    save(b"\0\1", ".DS_Store")
    found = [(record.words[0], record.starts_document) for record in records(tmp_path)]
    assert found == [("Oda", True), ("left", False), ("Kim", True)]
    assert findings.detected["format"] == ["conll", "slash"]


def test_standard_input(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Oda B-PER\n")))
    assert read(Path("-")) == ["[Oda]PER"]


@pytest.mark.parametrize(
    "content",
    [
        "Oda left.\n\n  Kim stayed, and Ana came.\n",
        "Oda left\nKim stayed\nAna came\n",
        "Oslo\nPorto\n",
        "3 people went to the market in Porto on Monday\n",
        "I met Oda\nI saw Ilse\nI like Porto\nI love Lisbon\n",
        "Yes, she said\nNo, he said\n",
        "Oslo, Norway\nPorto, Portugal\n",
        "[1] A note on and/or\n{name} wrote\n",
        '"Go," she said.\n',
        "https://example.org/a\nhttps://example.org/b\n",
        "# Title\nThe word and its tag\n",
        "Text of the first class\nText of the other class\n",
        "I said the word in that sentence\n",
        "THE END IS NEAR\nWE ALL LEFT EARLY\nNO ONE SAW US\nIT WAS SO DARK\n",
        "Part one\nText\nOda left us.\nKim stayed on.\n",
        "1\tOda left early.\n2\tKim stayed on.\n",
    ],
)
def test_plain_text_is_not_taken_for_a_table(records, content):
    lines = [(i, line) for i, line in enumerate(content.split("\n"), 1) if line]
    assert [(record.line, record.text) for record in records(content, None)] == lines


def test_unlabelled_tokens_are_read_as_tokens(records):
    found = records("Oda\nleft\n.\n\nKim\n.\n", None)
    assert [record.words for record in found] == [["Oda", "left", "."], ["Kim", "."]]


def test_the_format_can_be_named(records):
    assert [r.text for r in records("Oda B-PER\nleft O\n", None, format="text")][0] == "Oda B-PER"
    with pytest.raises(TaskoovError, match="no labels"):
        records("Oda B-PER\n", format="text")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Москва стоит на реке"),
        ("cp1250", "Včera přijel Jiří Dvořák do Plzně"),
        ("cp1254", "Şişli ilçesi ağır yağmur altında"),
        ("mac_roman", "Le garçon préfère la fenêtre à côté de l'école très tôt"),
        ("iso2022_jp", "明日 は 東京 で 雨 が 降る そう です"),
    ],
)
def test_the_encoding_is_detected_and_some_words_are_shown(records, findings, encoding, text):
    content = "".join(f"{word} O\n" for word in text.split())
    assert records(content.encode(encoding))[-1].words == text.split()
    assert re.search(f"which gives '.*{text.split()[2]}", "".join(findings.lines()))


def test_utf_8_is_found_however_late_it_shows(records):
    assert records(f"{'x' * 400} O\n" * 3_000 + "\nZoë O\n")[-1].words == ["Zoë"]


def test_a_stray_nul_is_a_character_and_lines_can_keep_their_ends(records, save, findings):
    text = "Oda\0 left.\r\n\rKim came.\nAna"
    assert records(text, None)[0].text.startswith("Oda\0 left.")
    lines = source.Source(save(text), ReadOptions(None), findings).lines(keep_line_ends=True)
    assert list(lines) == list(enumerate(text.splitlines(keepends=True), 1))


def test_an_encoding_that_is_named_wins(read):
    content = "to O\nTromsø B-LOC\n".encode("cp1252")
    assert read(content, encoding="cp1252") == ["to [Tromsø]LOC"]
    with pytest.raises(TaskoovError, match="line 2: is not valid utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no labelled text"),
        (b"\n \n", "holds no labelled text"),
        (b"Oda" + bytes(100), "not a text file"),
        (gzip.compress(b"Oda B-PER\n" * 100)[:-9], "cut short"),
        (b"\xd0\xcf\x11\xe0\0\0", "Save it as .xlsx or CSV"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, message):
    with pytest.raises(TaskoovError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("LINE_CHARACTERS", b"a" * 5_000 + b" O\n", "characters a line"),
        ("JSON_VALUE_CHARACTERS", b'{"text": "' + b"a" * 5_000 + b'"}', "one JSON value"),
        ("SENTENCE_TOKENS", b"a O\n" * 2_000, "sentence is longer"),
        ("UNPACKED_BYTES", gzip.compress(b"a O\n\n" * 2_000), "unpacks to more"),
        ("UNPACKED_BYTES", zlib.compress(b"\x81\xa7version" + bytes(9_000)), "unpacks to more"),
        ("UNPACKED_BYTES", WRITERS["xlsx"](CORPUS), "unpacks to more"),
    ],
    ids=range(6),
)
def test_limits(records, monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 1_000)
    monkeypatch.setattr(source, "_CHUNK", 2_000)
    with pytest.raises(TaskoovError, match=message):
        records(content)


@pytest.mark.parametrize("name", ["conll", "conllu", "csv", "slash", "doccano", "spacy-pairs"])
def test_memory_does_not_grow_with_the_file(save, monkeypatch, name):
    monkeypatch.setattr(source, "_CHUNK", 2_000)
    monkeypatch.setattr(limits, "SAMPLE_LINES", 50)
    monkeypatch.setattr("spacy_taskoov.corpora.findings._KEPT_EXAMPLES", 5)
    monkeypatch.setattr("spacy_taskoov.corpora.align.offsets._SAMPLE_CHARACTERS", 500)
    monkeypatch.setattr(source, "_DETECTED_BYTES", 500)
    peaks = []
    for copies in (50, 50, 400):
        path = save(
            WRITERS[name]([[*s, (f"w{i}", "O")] for i in range(copies) for s in CORPUS[:2]])
        )
        tracemalloc.start()
        assert sum(1 for _ in read_corpus(path, ReadOptions("ner"))) == 2 * copies
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
