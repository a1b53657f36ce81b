"""Reading morphological features, and the limit on the number of labels."""

import morph_samples
import pytest
import spacy
from spacy.tokens import Doc, DocBin

import spacy_taskoov as taskoov
from spacy_taskoov.errors import TaskoovError

DOGS = ("dogs", "NOUN", "Number=Plur|Case=Nom")
STOP = (".", "PUNCT", "_")


def read(path, task="morph"):
    """Each token's POS and features, with None for features that are unknown."""
    tokens = (token for doc in taskoov.read_corpus(path, task=task) for token in doc)
    return [(token.pos_, str(token.morph) if token.has_morph() else None) for token in tokens]


def write(path, *sentences):
    path.write_text(morph_samples.conllu(sentences), "utf-8")
    return path


def test_an_underscore_is_no_features_unless_the_word_has_no_upos_either(tmp_path):
    rows = [DOGS, ("who", "_", "PronType=Rel,Int"), ("ran", "_", "_"), STOP]
    wanted = [("NOUN", "Case=Nom|Number=Plur"), ("", "PronType=Int,Rel"), ("", None), ("PUNCT", "")]
    assert read(write(tmp_path / "a.conllu", rows)) == wanted


def test_a_file_needs_no_upos_and_its_features_may_come_late(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_taskoov.corpora.limits.SAMPLE_LINES", 50)
    early = [[(f"w{i}", "_", "_")] for i in range(30)]
    found = read(write(tmp_path / "a.conllu", *early, [("dogs", "_", "Number=Plur")]))
    assert found == [("", "")] * 30 + [("", "Number=Plur")]


def test_a_file_with_no_features_gives_its_upos_alone_among_others(tmp_path):
    write(tmp_path / "a.conllu", [DOGS, STOP])
    write(tmp_path / "b.conllu", [("cats", "NOUN", "_")])
    with pytest.warns(UserWarning, match="only UPOS"):
        assert read(tmp_path)[1:] == [("PUNCT", ""), ("NOUN", None)]


def test_a_docbin_keeps_unset_features_apart_from_empty_ones(tmp_path):
    doc = Doc(spacy.blank("xx").vocab, ["a", "b", "c", "d"], pos=["X", "X", "X", ""])
    doc[0].set_morph("Foreign=Yes")
    doc[1].set_morph("")
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    assert read(tmp_path / "a.spacy") == [("X", "Foreign=Yes"), ("X", ""), ("X", None), ("", None)]


def test_a_table_with_a_column_of_features(tmp_path):
    (tmp_path / "a.tsv").write_text("word\tfeats\ndogs\tNumber=Plur|POS=NOUN\n.\t_\n")
    assert read(tmp_path / "a.tsv") == [("NOUN", "Number=Plur"), ("", "")]


@pytest.mark.parametrize(
    ("upos", "features", "message"),
    [
        ("NOUN", "Plur", "'Plur' is not of the form Name=Value"),
        ("NOUN", "Case=Nom|", "'' is not of the form"),
        ("NOUN", "Case=", "'Case=' is not of the form"),
        ("NOUN", "Case=Nom=Acc", "is not of the form"),
        ("NOUN", "Case=Nom;Number=Sing", "is not of the form"),
        ("NOUN", "Case=Nom|Case=Acc", "Case is given twice"),
        ("NN", "Case=Nom", "'NN' is not a Universal POS tag"),
    ],
)
def test_a_malformed_cell_is_refused_with_its_line(tmp_path, upos, features, message):
    path = write(tmp_path / "a.conllu", [DOGS, STOP], [DOGS, ("cats", upos, features)])
    with pytest.raises(TaskoovError, match=f"a.conllu, line 5: .*{message}"):
        read(path)


def test_data_with_no_features_is_refused(tmp_path):
    with pytest.raises(TaskoovError, match="a.conllu, line 1: no word .* --task pos"):
        read(write(tmp_path / "a.conllu", [("dogs", "NOUN", "_"), STOP]))


@pytest.mark.parametrize(
    ("task", "label", "limit"),
    [("pos", "T{}", 5000), ("ner", "B-T{}", 1249), ("morph", None, 5000)],
)
def test_one_label_past_the_limit_is_refused_with_its_line(tmp_path, task, label, limit):
    labels = (label.format(i) if label else f"A=V{i // 100}|B=V{i % 100}" for i in range(limit + 1))
    (tmp_path / "a.conll").write_text("".join(f"w{i}\t{label}\n" for i, label in enumerate(labels)))
    with pytest.raises(TaskoovError, match=f"a.conll, line {limit + 1}: .* limit of {limit:,}"):
        read(tmp_path / "a.conll", task)
