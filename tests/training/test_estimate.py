"""The score and the calibration of a run that has no dev set."""

import random
import re

import pytest
import samples
import spacy
from spacy.tokens import Doc

import spacy_taskoov as taskoov
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.estimate import make_folds

NER = get_task("ner")
pytestmark = pytest.mark.usefixtures("full_estimates")


def unguessable(count, seed):
    """Only a list, or having learned the name, tells its label."""
    rng, vocab = random.Random(seed), spacy.blank("en").vocab
    names = ("".join(rng.choices("abdeiklmnor", k=7)).title() for _ in range(count))
    tags = (["O", "O", rng.choice(["B-PER", "B-LOC"]), "O"] for _ in range(count))
    return [Doc(vocab, ["we", "saw", n, "."], ents=t) for n, t in zip(names, tags, strict=True)]


def test_the_estimate_and_the_confidence_come_from_sentences_that_were_not_learned():
    docs = unguessable(400, 0)
    settings = samples.tiny_overrides("ner") | {"training.max_steps": 120}
    settings |= {"components.ner.model.embed.word_dropout": 0.0, "components.ner.patience": None}
    with pytest.warns(UserWarning, match="patience has no effect"):
        nlp = taskoov.train(docs, task="ner", lang="en", overrides=settings, quiet=True)
    assert (
        nlp.evaluate([spacy.training.Example(nlp.make_doc(d.text), d) for d in docs])["ents_f"]
        > 0.9
    )
    assert 0.35 < nlp.meta["performance"]["ents_f"] < 0.65
    scores = [nlp(doc.text).ents[0]._.ent_score for doc in unguessable(50, 1)]
    assert sum(scores) / len(scores) < 0.75


def test_the_closing_lines_say_what_the_names_added(capsys):
    docs = unguessable(300, 0)
    names = {"people": [doc[2].text for doc in docs if doc[2].ent_type_ == "PER"]}
    taskoov.train(docs, task="ner", lang="en", names=names, overrides=samples.tiny_overrides("ner"))
    gain = re.search(r"name lists were used, and raised F1 by ([\d.]+)", capsys.readouterr().out)
    assert float(gain[1]) > 20


def test_folds_keep_copies_together_and_hold_out_nothing_that_was_learned():
    docs = unguessable(60, 0)
    learned = {doc.text for doc in docs[:20]}
    folds = make_folds(docs + docs[20:], NER, lambda doc: doc.text in learned)
    assert folds
    for train, held in folds:
        assert len(train) + len(held) == 100
        assert not {doc.text for doc in held} & (learned | {doc.text for doc in train})
    assert (
        make_folds(docs, NER, lambda doc: True)
        == make_folds(docs[:1], NER, lambda doc: False)
        == []
    )
