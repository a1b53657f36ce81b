import pytest
import spacy
from spacy.tokens import Doc

from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.corpora.holdout import hold_out
from spacy_taskoov.errors import TaskoovError

ROW = "1\tOda\t_\tPROPN\tNNP\t_\t0\troot\t_\tNER=B-PER\n\n"


def corpus(path, **settings):
    config = {"@readers": "spacy_taskoov.Corpus.v1", "path": path and str(path), **settings}
    return spacy.registry.resolve({"corpus": config})["corpus"]


def test_the_registered_reader_gives_examples_that_hide_their_labels(save, nlp):
    reader = corpus(save("# newdoc\n" + ROW * 2), task="ner")
    for _ in range(2):
        found = [(len(e.reference.ents), len(e.predicted.ents)) for e in reader(nlp)]
        assert found == [(1, 0), (1, 0)]


def test_documents_keep_their_sentences(save, nlp):
    [example] = corpus(save("# newdoc\n" + ROW * 2), task="ner", by_sentence=False)(nlp)
    assert [sentence.text for sentence in example.reference.sents] == ["Oda", "Oda"]


@pytest.mark.parametrize(("column", "tags"), [(None, ("PROPN", "PROPN")), ("XPOS", ("NNP", ""))])
def test_upos_fills_both_attributes(save, nlp, column, tags):
    [example] = corpus(save(ROW), task="pos", column=column)(nlp)
    assert (example.reference[0].tag_, example.reference[0].pos_) == tags


def test_a_missing_path_is_explained(nlp):
    with pytest.raises(TaskoovError, match="--paths.train"):
        list(corpus(None, task="ner")(nlp))


def test_held_out_documents_stay_whole_and_copies_stay_together(nlp):
    docs = [Doc(nlp.vocab, [f"w{i % 50}", "x"], ents=["B-PER", "O"]) for i in range(100)]
    train, dev = hold_out(docs)
    assert (len(train), len(dev)) == (90, 10)
    assert {doc.text for doc in train}.isdisjoint(doc.text for doc in dev)
    assert hold_out(docs) == (train, dev)


def test_a_copy_that_is_tokenized_otherwise_stays_with_its_original(nlp):
    spellings = [words for i in range(50) for words in ([f"w{i}", "'s"], [f"w{i}'s"])]
    sides = hold_out(Doc(nlp.vocab, words) for words in spellings)
    train, dev = ({doc.text.replace(" ", "") for doc in side} for side in sides)
    assert dev and train.isdisjoint(dev)


def test_one_long_document_is_held_out_in_runs_of_sentences(save, nlp):
    path = save("-DOCSTART-\n" + "".join(f"w{i} B-PER\nx O\n\n" for i in range(100)))
    train, dev = hold_out(read_docs(path, nlp, ReadOptions("ner"), by_sentence=False))
    assert 10 <= sum(len(doc.ents) for doc in dev) <= 15
    assert sorted(e.text for doc in train + dev for e in doc.ents) == sorted(
        f"w{i}" for i in range(100)
    )


def test_one_sentence_cannot_be_split(nlp):
    with pytest.raises(TaskoovError, match="only one distinct sentence"):
        hold_out([Doc(nlp.vocab, ["Oda"])] * 3)
