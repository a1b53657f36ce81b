"""Writers of one corpus in every format.

A corpus is a list of sentences, and a sentence a list of (word, IOB2 tag) pairs.
"""

import csv
import gzip
import io
import json

CORPUS = [
    list(zip(words.split(), tags.split(), strict=True))
    for words, tags in [
        ("Oda Kim left Tromsø in 007 .", "B-PER I-PER O B-LOC O O O"),
        ('" NA , null " said Zoë', "O O O O O O B-PER"),
        ("# 🙂 Lena Ilse joined Nordvik Bank", "O O B-PER B-PER O B-ORG I-ORG"),
        ("nothing ; here", "O O O"),
    ]
]


def words(sentence):
    return [word for word, _ in sentence]


def text(sentence):
    return " ".join(words(sentence))


def spans(sentence):
    """(start, end, label) in characters of `text`."""
    found, position = [], 0
    for word, tag in sentence:
        if tag != "O":
            start = found.pop()[0] if tag[0] == "I" else position
            found.append((start, position + len(word), tag[2:]))
        position += len(word) + 1
    return found


def _blocks(row):
    def write(corpus):
        blocks = ("".join(row(i, *pair) + "\n" for i, pair in enumerate(s, 1)) for s in corpus)
        return "\n".join(blocks).encode()

    return write


def _table(corpus):
    yield ["Sentence", "Word", "Tag"]
    for number, sentence in enumerate(corpus, 1):
        yield from ([f"s{number}", word, tag] for word, tag in sentence)


def _delimited(separator):
    def write(corpus):
        file = io.StringIO()
        csv.writer(file, delimiter=separator).writerows(_table(corpus))
        return file.getvalue().encode()

    return write


def workbook(*sheets):
    from openpyxl import Workbook

    book, file = Workbook(), io.BytesIO()
    for i, rows in enumerate(sheets):
        sheet = book.create_sheet() if i else book.active
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def _lines(record):
    return lambda corpus: jsonl(*map(record, corpus))


def _list(record):
    return lambda corpus: json.dumps(list(map(record, corpus)), indent=1).encode()


def _objects(sentence, *keys):
    return [dict(zip(keys, span, strict=True)) for span in spans(sentence)]


def _prodigy(sentence):
    return {
        "text": text(sentence),
        "tokens": [{"text": word, "id": i} for i, word in enumerate(words(sentence))],
        "spans": _objects(sentence, "start", "end", "label"),
        "_view_id": "ner_manual",
        "answer": "accept",
    }


def label_studio_values(sentence):
    """With offsets in UTF-16 units, as a browser counts them."""
    whole = text(sentence)
    units = [len(whole[:i].encode("utf-16-le")) // 2 for i in range(len(whole) + 1)]
    return [
        {"start": units[start], "end": units[end], "text": whole[start:end], "labels": [label]}
        for start, end, label in spans(sentence)
    ]


def label_studio_task(sentence):
    result = [
        {"value": value, "from_name": "label", "to_name": "text", "type": "labels"}
        for value in label_studio_values(sentence)
    ]
    return {"id": 1, "data": {"text": text(sentence)}, "annotations": [{"result": result}]}


def _label_studio_csv(corpus):
    file = io.StringIO()
    rows = ([1, json.dumps(label_studio_values(s)) if spans(s) else "", text(s)] for s in corpus)
    csv.writer(file).writerows([["annotation_id", "label", "text"], *rows])
    return file.getvalue().encode()


def _docbin(corpus):
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    vocab = Vocab()
    return DocBin(docs=[Doc(vocab, words(s), ents=[t for _, t in s]) for s in corpus]).to_bytes()


_conll = _blocks(lambda i, word, tag: f"{word} {tag}")
_OFFSETS = ("start_offset", "end_offset", "label")

# Formats that hold the tokens themselves.
TOKENIZED = {
    "conll": _conll,
    "conll-tabs": _blocks(lambda i, word, tag: f"{i}\t{word}\tX\t{tag}"),
    "conll-tag-first": _blocks(lambda i, word, tag: f"{tag}\t{word}"),
    "conllu": _blocks(lambda i, word, tag: f"{i}\t{word}\t_\tX\t_\t_\t0\tdep\t_\tNER={tag}"),
    "gzip": lambda corpus: gzip.compress(_conll(corpus), mtime=0),
    "slash": lambda corpus: "\n".join(" ".join(map("/".join, s)) for s in corpus).encode(),
    "csv": _delimited(","),
    "csv-semicolons": _delimited(";"),
    "tsv": _delimited("\t"),
    "xlsx": lambda corpus: workbook(_table(corpus)),
    "hugging-face": _lines(lambda s: {"tokens": words(s), "ner_tags": [t for _, t in s]}),
    "prodigy": _lines(_prodigy),
    "spacy": _docbin,
}
WRITERS = TOKENIZED | {
    "doccano": _lines(lambda s: {"id": 1, "text": text(s), "label": spans(s), "Comments": []}),
    "doccano-data": _lines(lambda s: {"id": 1, "data": text(s), "label": spans(s)}),
    "doccano-old": _lines(lambda s: {"text": text(s), "annotations": _objects(s, *_OFFSETS)}),
    "doccano-relations": _lines(lambda s: {"text": text(s), "entities": _objects(s, *_OFFSETS)}),
    "label-studio": _list(label_studio_task),
    "label-studio-min": _list(lambda s: {"text": text(s), "label": label_studio_values(s)}),
    "label-studio-csv": _label_studio_csv,
    "spacy-pairs": _list(lambda s: [text(s), {"entities": spans(s)}]),
    "spacy-pair-lines": _lines(lambda s: [text(s), {"entities": spans(s)}]),
}


def write_brat(corpus, folder):
    folder.mkdir()
    for number, sentence in enumerate(corpus):
        whole = text(sentence)
        lines = (
            f"T{i}\t{label} {start} {end}\t{whole[start:end]}\n"
            for i, (start, end, label) in enumerate(spans(sentence), 1)
        )
        (folder / f"{number}.txt").write_text(whole, "utf-8")
        (folder / f"{number}.ann").write_text("".join(lines), "utf-8")
    return folder
