import pytest
import samples
import spacy
from spacy.tokens import Doc

from spacy_taskoov.batch.layers import Layers
from spacy_taskoov.corpora import Findings, ReadOptions, read_docs
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.training import distillation
from spacy_taskoov.training.annotators import Annotator, open_likely_entities
from spacy_taskoov.training.distillation import choose_task


def gold(nlp, tmp_path, task, column=None):
    file = samples.write_conllu(tmp_path / "gold.conllu", 60)
    return list(read_docs(file, nlp, ReadOptions(task, column=column), by_sentence=False))


def text(nlp, tmp_path, lines, known=()):
    (tmp_path / "raw.txt").write_text("\n".join(lines))
    return distillation.read_text([tmp_path / "raw.txt"], nlp, ReadOptions(None), known, Findings())


def iob(doc):
    return "".join(token.ent_iob_ or "?" for token in doc)


def test_entities_under_the_threshold_are_unknown_and_never_outside(ner_nlp, tmp_path):
    lines = samples.texts(40, seed=3)
    plain = list(ner_nlp.pipe(lines))
    scores = sorted(span._.ent_score for doc in plain for span in doc.ents)
    threshold = sum(scores[20:22]) / 2
    annotator = Annotator(ner_nlp, "ner", gold(ner_nlp, tmp_path, "ner"), threshold)
    for doc, old in zip(annotator.label(text(ner_nlp, tmp_path, lines)), plain, strict=True):
        for span in old.ents:
            expected = iob(span) if span._.ent_score >= threshold else "?" * len(span)
            assert iob(doc[span.start : span.end]) == expected
        assert not doc.user_data
    assert annotator.counts["Entities left unlabelled, for a low score"] == 21


def test_tags_under_the_threshold_are_unknown(tagger_nlp, tmp_path):
    lines = samples.texts(20, seed=3)
    tokens = [token for doc in tagger_nlp.pipe(lines) for token in doc]
    scores = sorted(token._.tag_score for token in tokens)
    threshold = (scores[0] + scores[-1]) / 2
    annotator = Annotator(tagger_nlp, "pos", gold(tagger_nlp, tmp_path, "pos"), threshold)
    found = [
        (t.tag_, t.pos_) for d in annotator.label(text(tagger_nlp, tmp_path, lines)) for t in d
    ]
    assert found == [(t.pos_ * (t._.tag_score >= threshold),) * 2 for t in tokens]


def test_an_outside_that_looks_like_an_entity_is_unknown():
    vocab = spacy.blank("en").vocab

    def doc(words, tags):
        ents = [{"B": "B-PER", "O": "O"}[tag] for tag in tags]
        return Doc(vocab, words.split(), ents=ents)

    known = [doc(f"Then {name} met kim on Monday", "OBOBOO") for name in ("Ana", "Eva", "Oda")]
    docs = [doc("Then Ilse met kim on Monday", "OOOOOO"), doc("Soon zork met Ana", "OOOB")]
    assert open_likely_entities(docs, known) == 2
    assert [iob(doc) for doc in docs] == ["O?O?OO", "OOOB"]


def test_any_pipeline_serves_and_labels_that_the_gold_lacks_are_unknown(tmp_path):
    nlp = spacy.blank("en")
    names = {"LOC": {"TEXT": "Oslo"}, "DAY": {"TEXT": "today"}, "ORG": {"TEXT": "Bank"}}
    patterns = [{"label": label, "pattern": [token]} for label, token in names.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    annotator = Annotator(nlp, "ner", gold(nlp, tmp_path, "ner"), 0.9)
    (doc,) = annotator.label(text(nlp, tmp_path, ["we left Oslo today"]))
    assert iob(doc) == "OOB?"
    assert annotator.counts["Entities kept unchecked, as the pipeline gives them no score"] == 1


@pytest.mark.parametrize(
    ("column", "expected"), [("UPOS", ("VERB", "VERB")), ("XPOS", ("VBD", ""))]
)
def test_tags_come_from_the_attribute_that_matches_the_gold(tmp_path, column, expected):
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("attribute_ruler")
    for word, upos, xpos in {row[:3] for rows in samples.sentences(60) for row in rows}:
        ruler.add([[{"TEXT": word}]], {"POS": upos, "TAG": xpos})
    annotator = Annotator(nlp, "pos", gold(nlp, tmp_path, "pos", column), 0.9)
    (doc,) = annotator.label(text(nlp, tmp_path, ["we left today"]))
    assert [(token.tag_, token.pos_) for token in doc[1:]] == [expected, ("", "")]


def test_another_tag_set_is_refused_before_the_text_is_read(tagger_nlp, tmp_path):
    with pytest.raises(TaskoovError, match="are not those of TRAIN"):
        Annotator(tagger_nlp, "pos", gold(tagger_nlp, tmp_path, "pos", "XPOS"), 0.9)


def test_gold_sentences_are_left_out_of_the_text(ner_nlp, tmp_path):
    known, lines = gold(ner_nlp, tmp_path, "ner"), [t.replace(" .", ".") for t in samples.texts(60)]
    ((sentence,),) = text(ner_nlp, tmp_path, [*lines, "something new"], known)
    assert sentence.words == ["something", "new"]
    with pytest.raises(TaskoovError, match="holds no text beyond TRAIN and DEV"):
        text(ner_nlp, tmp_path, lines, known)


def test_too_much_text_is_refused_with_its_place(ner_nlp, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "MAX_TOKENS", 5)
    with pytest.raises(TaskoovError, match="raw.txt, line 2: the text passes the limit of 5"):
        text(ner_nlp, tmp_path, ["we left today"] * 3)


def test_the_task_comes_from_the_pipeline():
    assert choose_task(Layers(False, ("tag",)), None, "m") == "pos"
    assert choose_task(Layers(True, ("tag",)), "ner", "m") == "ner"
    with pytest.raises(TaskoovError, match="sets both"):
        choose_task(Layers(True, ("tag",)), None, "m")
    with pytest.raises(TaskoovError, match="--task is 'pos'; expected one of 'ner'"):
        choose_task(Layers(True, ()), "pos", "m")
