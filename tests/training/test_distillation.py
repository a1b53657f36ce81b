"""`distill`, and the annotator that it makes of another pipeline."""

import numpy as np
import pytest
import samples
import spacy
from spacy.tokens import Doc

from spacy_taskoov.annotators.base import tagged
from spacy_taskoov.annotators.pipelines import PipelineAnnotator, likely_entities
from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.layers import Layers
from spacy_taskoov.pipeline.learning.training_text import TrainingText
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.schemes import FREE
from spacy_taskoov.training.distillation import choose_task


def gold(nlp, tmp_path, task, column=None):
    file = samples.write_conllu(tmp_path / "gold.conllu", 60)
    return list(read_docs(file, nlp, ReadOptions(task, column=column), by_sentence=False))


def labels(annotator, labeller, lines, docs):
    """Each token's label, with "O" outside entities and "?" where it is unknown."""
    tags = annotator.label(labeller, [line.split() for line in lines], docs, []).whole.tags
    scheme = labeller.network.scheme
    names = ["O", *scheme.labels] if scheme.name == "biluo" else scheme.labels
    return ["?" if tag == FREE else names[scheme.kinds()[tag]] for tag in tags]


@pytest.mark.parametrize(("task", "name"), [("ner", "ner"), ("pos", "tagger")])
def test_labels_under_the_threshold_are_unknown(request, tmp_path, task, name):
    nlp, lines = request.getfixturevalue(f"{name}_nlp"), sorted(set(samples.texts(30, seed=3)))
    rows = []
    for doc in nlp.pipe(Doc(nlp.vocab, line.split()) for line in lines):
        scores = {token.i: span._.ent_score for span in doc.ents for token in span}
        rows += [(t.ent_type_ or t.pos_, scores.get(t.i, t._.tag_score)) for t in doc]
    threshold, docs = np.mean([s for _, s in rows if s]), gold(nlp, tmp_path, task)
    annotator = PipelineAnnotator(nlp, task, docs, threshold)
    found = labels(annotator, nlp.get_pipe(name), lines, docs)
    expected = [label if score >= threshold else "?" for label, score in rows if score]
    assert [own for own, (_, score) in zip(found, rows, strict=True) if score] == expected
    assert "?" in expected


def test_an_outside_that_looks_like_an_entity_is_unknown(ner_nlp):
    def batch(*rows):
        tags = {"B": "B-PER", "O": "O"}
        docs = [Doc(ner_nlp.vocab, w.split(), ents=[*map(tags.get, own)]) for w, own in rows]
        return tagged(ner_nlp.get_pipe("ner"), docs)

    known = batch(*((f"Then {n} met kim on Monday", "OBOBOO") for n in ("Ana", "Eva", "Oda")))
    text = batch(("Then Ilse met kim on Monday", "OOOOOO"), ("Soon zork met Ana", "OOOB"))
    assert likely_entities(text, known).nonzero()[0].tolist() == [1, 3]


def test_any_pipeline_serves_and_labels_that_the_gold_lacks_are_unknown(ner_nlp, tmp_path):
    nlp = spacy.blank("en")
    names = {"LOC": {"TEXT": "Oslo"}, "DAY": {"TEXT": "today"}, "ORG": {"TEXT": "Bank"}}
    patterns = [{"label": label, "pattern": [token]} for label, token in names.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    annotator = PipelineAnnotator(nlp, "ner", docs := gold(nlp, tmp_path, "ner"), 0.9)
    found = labels(annotator, ner_nlp.get_pipe("ner"), ["we left Oslo today"], docs)
    assert found == ["O", "O", "LOC", "?"]
    assert annotator.counts["Entities kept unchecked, as the pipeline gives them no score"] == 1


def test_tags_come_from_the_attribute_that_matches_the_gold(tagger_nlp, tmp_path):
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("attribute_ruler")
    for word, upos, xpos in {row[:3] for rows in samples.sentences(60) for row in rows}:
        ruler.add([[{"TEXT": word}]], {"POS": upos, "TAG": xpos})
    annotator = PipelineAnnotator(nlp, "pos", docs := gold(nlp, tmp_path, "pos", "UPOS"), 0.9)
    assert labels(annotator, tagger_nlp.get_pipe("tagger"), ["left today"], docs) == ["VERB", "?"]


def test_another_tag_set_is_refused_before_the_text_is_read(tagger_nlp, tmp_path):
    with pytest.raises(TaskoovError, match="are not those of TRAIN"):
        PipelineAnnotator(tagger_nlp, "pos", gold(tagger_nlp, tmp_path, "pos", "XPOS"), 0.9)


def test_a_dev_sentence_inside_a_longer_line_is_left_out():
    text, lines = TrainingText(), ["so Kim left Oslo early , they say", "Kim left Bergen early"]
    text.read(map(str.split, lines), [["Kim", "left", "Oslo", "early"]], Lexicon(), None)
    assert text.sample == [lines[1].split()]


def test_the_task_comes_from_the_pipeline():
    assert choose_task(Layers(False, ("tag",)), None, "m") == "pos"
    assert choose_task(Layers(True, ("tag",)), "ner", "m") == "ner"
    with pytest.raises(TaskoovError, match="sets both"):
        choose_task(Layers(True, ("tag",)), None, "m")
    with pytest.raises(TaskoovError, match="--task is 'pos'; expected one of 'ner'"):
        choose_task(Layers(True, ()), "pos", "m")


def test_the_command_learns_the_text_and_keeps_its_words_rare(ner_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.write_conllu(tmp_path / "train.conllu", 40, seed=1)
    lines = [f"Zorkle{' very' * i} VERB left ." for i in range(8)] + samples.texts(200, seed=3)
    (tmp_path / "raw.txt").write_text("\n".join(lines))
    gold = ["--train", "train.conllu", "-o", "fast", *samples.tiny_flags("ner")]
    assert "no such file" in samples.taskoov("distill", ner_folder, "missing.txt", *gold)
    assert "default or pieces" in samples.taskoov(
        "distill", ner_folder, "raw.txt", "--preset", "memory", *gold
    )
    assert not (tmp_path / "fast").exists()
    assert samples.taskoov("distill", ner_folder, "raw.txt", "--lang", "de", *gold) == 0
    nlp = spacy.load(tmp_path / "fast" / "model-best")
    vocabulary = nlp.get_pipe("ner").network.vocabulary
    assert nlp.lang == "de" and nlp("Zorkle")[0]._.is_rare
    assert vocabulary.word_ids(["zorkle"])[0] and "zorkle" not in vocabulary.lexicon.counts
    assert list(nlp.meta["taskoov_training"]["ner"]["kept_steps"]) == ["both"]
