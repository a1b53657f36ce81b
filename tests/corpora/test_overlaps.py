"""Reading overlapping spans for `--task spans`, and keeping them when Docs are cut or copied."""

import json

import corpus_formats
import pytest
from corpus_formats import WRITERS, jsonl
from spacy.tokens import DocBin
from span_samples import example, found, marked_doc

from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.corpora.gold import split_sentences
from spacy_taskoov.corpora.writing import write_docbin
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.span_groups import read_spans
from spacy_taskoov.text.nesting import MAX_LEVELS
from spacy_taskoov.training.augmenters import make_case_augmenter

TEXT = "the mayor of Porto left"
SPANS = [(0, 18, "PER"), (13, 18, "LOC"), (13, 18, "CITY"), (10, 23, "ODD")]
ROWS = [(0, 4, "PER"), (2, 5, "ODD"), (3, 4, "CITY"), (3, 4, "LOC")]
WITH_OFFSETS = ["prodigy", *(name for name in WRITERS if name not in corpus_formats.TOKENIZED)]
WEBANNO = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value

#Text=the mayor of Porto left
1-1\t0-3\tthe\tPER[1]
1-2\t4-9\tmayor\tPER[1]
1-3\t10-12\tof\tPER[1]|ODD[2]
1-4\t13-18\tPorto\tPER[1]|ODD[2]|LOC[3]|CITY[4]
1-5\t19-23\tleft\tODD[2]
"""
PUBTATOR = f"7|t|{TEXT}\n7|a|\n" + "".join(f"7\t{a}\t{b}\t{TEXT[a:b]}\t{x}\n" for a, b, x in SPANS)
GLINER = json.dumps([{"tokenized_text": TEXT.split(), "ner": [(a, b - 1, x) for a, b, x in ROWS]}])


@pytest.fixture
def rows(save, findings, nlp):
    def rows(content, **options):
        path = save(content) if isinstance(content, str | bytes) else content
        options = ReadOptions("spans", **options)
        docs = read_docs(path, nlp, options, by_sentence=True, findings=findings)
        return [sorted(read_spans(doc, "sc"), key=lambda r: (*r[:2], r[2] or "")) for doc in docs]

    return rows


@pytest.mark.parametrize("name", [*WITH_OFFSETS, "brat", "webanno", "pubtator", "gliner"])
def test_every_format_with_offsets_keeps_overlaps(name, rows, findings, monkeypatch, tmp_path):
    monkeypatch.setattr(corpus_formats, "spans", lambda sentence: SPANS)
    corpus = [[(word, "O") for word in TEXT.split()]]
    if name == "brat":
        content = corpus_formats.write_brat(corpus, tmp_path / "brat")
    else:
        fixed = {"webanno": WEBANNO, "pubtator": PUBTATOR, "gliner": GLINER}
        content = fixed.get(name) or WRITERS[name](corpus)
    assert rows(content) == [ROWS]
    assert findings.counts["Spans that cross another, learned like nested ones"] == 1


def test_a_docbins_spans_win_over_its_entities(rows, nlp):
    doc = marked_doc(nlp.vocab, "[ the mayor of [ Porto ]LOC ]PER left . we rest .")
    doc.ents = [doc.spans["sc"][0]]
    doc.spans["sc_unlabelled"] = [doc[:]]
    data = DocBin(docs=[doc]).to_bytes()
    assert rows(data) == [[(0, 4, "PER"), (0, 6, None), (3, 4, "LOC")], [(0, 3, None)]]
    assert rows(data, column="ents") == [[(3, 4, "LOC")], []]


def test_a_misaligned_inner_span_stays_unknown_through_convert(rows, nlp, save, tmp_path):
    path = save(jsonl({"text": TEXT, "label": [(0, 18, "PER"), (13, 16, "LOC")]}))
    write_docbin(read_docs(path, nlp, ReadOptions("spans"), by_sentence=False), tmp_path / "out")
    assert rows(tmp_path / "out") == rows(path) == [[(0, 4, "PER"), (3, 4, None)]]


def test_copies_conflict_only_within_a_label(rows):
    passes = [[(0, 18, "PER")], [(13, 18, "LOC")]]
    assert rows(jsonl(*({"text": TEXT, "label": p} for p in passes))) == [[ROWS[0], ROWS[3]]]
    passes.append([(4, 18, "PER")])
    assert rows(jsonl(*({"text": TEXT, "label": p} for p in passes))) == [[(0, 4, None), ROWS[3]]]


def test_no_spans_and_too_many_levels_are_refused_with_their_line(rows):
    plain = {"text": "no one", "label": []}
    with pytest.raises(TaskoovError, match="data, line 1: no text from here on has a labelled"):
        rows(jsonl(plain))
    deep = {"text": "a " * 99, "label": [(0, 2 * i + 1, "X") for i in range(MAX_LEVELS + 1)]}
    with pytest.raises(TaskoovError, match=f"data, line 2: too many .* {MAX_LEVELS} levels"):
        rows(jsonl(plain, deep))


def test_sentences_and_recased_copies_keep_their_spans(nlp):
    doc = marked_doc(nlp.vocab, "[ the mayor of [ Porto ]LOC ]PER left [ . Oda ]ODD [ Kim ]PER")
    first, second = split_sentences(doc)
    assert set(read_spans(first, "sc")) == {(0, 4, "PER"), (3, 4, "LOC"), (5, 6, None)}
    assert read_spans(second, "sc") == [(0, 1, None), (1, 2, "PER")]
    _, lower = make_case_augmenter(lower=1, upper=0)(nlp, example(doc))
    assert lower.reference.text.islower() and found(lower.reference) == found(doc)
