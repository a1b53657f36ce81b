"""One corpus gives the same tokens and labels however it is saved."""

import gzip
import random

import pytest
from corpus_formats import CORPUS, TOKENIZED, WRITERS, spans, text, words, write_brat

from spacy_taskoov.errors import TaskoovError

EXPECTED = [
    "[Oda Kim]PER left [Tromsø]LOC in 007 .",
    '" NA , null " said [Zoë]PER',
    "# 🙂 [Lena]PER [Ilse]PER joined [Nordvik Bank]ORG",
    "nothing ; here",
]
TEXT_FORMATS = [name for name in WRITERS if name not in ("gzip", "xlsx", "spacy")]
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
}
WORDS = [
    "Oda",
    "left",
    "the",
    "bank",
    "007",
    "1.50",
    "NA",
    "null",
    "None",
    "nan",
    "TRUE",
    "O",
    "I",
    "B-PER",
    "_",
    "-",
    "--",
    "#",
    "#tag",
    "##",
    "@x",
    ",",
    ";",
    "|",
    "/",
    "a/b",
    '"',
    "''",
    '""',
    '"x"',
    '5"',
    "\\",
    "[",
    "]",
    "{",
    "}",
    "=",
    "=)",
    "+1",
    "é",
    "Tromsø",
    "東京",
    "🙂",
    "word",
    "tag",
    "text",
    "id",
    "a,b",
    "http://a.b/c_d",
] + ["a\u00a0b"]


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_detected_and_gives_the_same_corpus(read, name):
    assert read(WRITERS[name](CORPUS)) == EXPECTED


def test_brat_gives_the_same_corpus(read, tmp_path):
    assert read(write_brat(CORPUS, tmp_path / "brat")) == EXPECTED


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_line_ends_encodings_and_compression_change_nothing(read, name):
    clean = WRITERS[name](CORPUS).decode().replace("\r\n", "\n")
    for saving, resave in SAVINGS.items():
        assert read(resave(clean)) == EXPECTED, saving
    german = "Herr Müller fährt über die Brücke nach Köln , grüßt die Gäste und hört schöne Musik ."
    sentence = [(word, "B-PER" if word == "Müller" else "O") for word in german.split()]
    latin = WRITERS[name]([sentence]).decode().encode("cp1252")
    assert read(latin) == [german.replace("Müller", "[Müller]PER")]


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_its_text_when_no_labels_are_wanted(records, name):
    found = records(WRITERS[name](CORPUS), None)
    assert [record.text or " ".join(record.words) for record in found] == list(map(text, CORPUS))
    assert not any(record.entities for record in found)


def random_corpus(rng):
    corpus = [CORPUS[0]]
    for _ in range(rng.randint(1, 8)):
        sentence, tag = [], "O"
        for _ in range(rng.randint(1, 9)):
            tag = rng.choice(["O", "O", "B-PER", "B-work-of-art", tag.replace("B-", "I-")])
            sentence.append((rng.choice(WORDS), tag))
        corpus.append(sentence)
    rng.shuffle(corpus)
    return corpus


def in_characters(record):
    if record.text is not None:
        return record.text, record.entities
    starts = [len(" ".join([*record.words[:i], ""])) for i in range(len(record.words) + 1)]
    found = [(starts[start], starts[end] - 1, label) for start, end, label in record.entities]
    return " ".join(record.words), found


@pytest.mark.parametrize("name", WRITERS)
def test_writing_and_reading_back_loses_nothing(records, name):
    for seed in range(8 if name in ("xlsx", "spacy") else 60):
        corpus = random_corpus(random.Random(seed))
        found = records(WRITERS[name](corpus))
        assert list(map(in_characters, found)) == [(text(s), spans(s)) for s in corpus], seed
        if name in TOKENIZED:
            assert [record.words for record in found] == list(map(words, corpus)), seed


def damage(rng, data):
    splinters = b'" \t \n , { } [ ] : # - 9 null [] {} "" 1e999 true \\ud83d \xff \0'.split(b" ")
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 5, 30, len(data)])
        data = data[:start] + rng.choice([b"", b" ", data[:start][-20:], *splinters]) + data[end:]
    return data


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_input_gives_a_corpus_or_an_error_that_names_the_file(read, name, tmp_path):
    clean, refused = WRITERS[name](CORPUS), 0
    for seed in range(60):
        rng = random.Random(seed)
        try:
            assert all(read(damage(rng, clean), rng.choice(["ner", "ner", "pos", None])))
        except TaskoovError as error:
            assert str(tmp_path / "data") in str(error), seed
            refused += 1
    assert refused
