import random

import pytest
import spacy
from seqeval.metrics import classification_report
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.scoring import score_entities, score_tags
from spacy_taskoov.text.lexicon import Lexicon

VOCAB = spacy.blank("en").vocab
LEXICON = Lexicon({"known": 5, "rare": 4})
WORDS = ["known", "Known", "rare", "unseen"]


def random_iob(rng, length):
    tags = []
    for _ in range(length):
        going_on = [f"I{tags[-1][1:]}"] if tags and tags[-1] != "O" else []
        tags.append(rng.choice(["O", "O", "B-PER", "B-LOC", *going_on]))
    return tags


def random_example(rng, retokenized=False):
    """With `retokenized`, the predicted Doc joins and splits some of the reference's tokens."""
    words = rng.choices(WORDS, k=rng.randint(1, 5))
    spaces = [not retokenized or rng.random() < 0.7 for _ in words]
    gold = Doc(VOCAB, words, spaces, ents=random_iob(rng, len(words)))
    words = (gold.text.replace("unseen", "un seen") if retokenized else gold.text).split()
    predicted = Doc(VOCAB, words, ents=random_iob(rng, len(words)))
    for token in (*gold, *predicted):
        token.tag_ = rng.choice("AB")
    return Example(predicted, gold)


def random_examples(**options):
    rng = random.Random(0)
    return [random_example(rng, **options) for _ in range(300)]


def iob(doc, keep):
    tags = ["O"] * len(doc)
    for span in doc.ents:
        if keep(min(LEXICON.count(token.text) for token in span)):
            tags[span.start : span.end] = [f"I-{span.label_}"] * len(span)
            tags[span.start] = f"B-{span.label_}"
    return tags


@pytest.mark.parametrize(
    "prefix, keep",
    [
        ("ents", lambda count: True),
        ("ents_iv", lambda count: count >= 5),
        ("ents_oov", lambda count: count < 5),
        ("ents_unseen", lambda count: count == 0),
    ],
)
def test_entity_scores_match_seqeval(prefix, keep):
    examples = random_examples()
    golds, found = ([iob(getattr(eg, side), keep) for eg in examples] for side in "yx")
    report = classification_report(golds, found, output_dict=True)
    scores = score_entities(examples, LEXICON)
    for ours, theirs in (("p", "precision"), ("r", "recall"), ("f", "f1-score")):
        assert scores[f"{prefix}_{ours}"] == pytest.approx(report["micro avg"][theirs])
        if prefix == "ents":
            assert scores["ents_per_type"]["PER"][ours] == pytest.approx(report["PER"][theirs])


@pytest.mark.parametrize("retokenized", [False, True])
def test_entity_scores_match_spacys(retokenized):
    examples = random_examples(retokenized=retokenized)
    for example in examples[::3]:
        example.reference.set_ents([], missing=[example.reference[:1]], default="unmodified")
    ours, theirs = score_entities(examples, LEXICON), get_ner_prf(examples)
    for key in ("ents_p", "ents_r", "ents_f"):
        assert ours[key] == pytest.approx(theirs[key])
    for label in ("PER", "LOC"):
        assert ours["ents_per_type"][label] == pytest.approx(theirs["ents_per_type"][label])


@pytest.mark.parametrize("retokenized", [False, True])
def test_tag_accuracy_matches_spacys(retokenized):
    examples = random_examples(retokenized=retokenized)
    for example in examples[::3]:
        example.reference[0].tag_ = ""
    theirs = Scorer.score_token_attr(examples, "tag")["tag_acc"]
    assert score_tags(examples, LEXICON, "tag")["tag_acc"] == pytest.approx(theirs)


def test_tags_are_scored_by_how_often_training_saw_the_word():
    words = ["Known", "known", "\n", "rare", "rare", "unseen"]
    gold = Doc(VOCAB, words, tags=["A", "A", "A", "A", "A", "B"])
    predicted = Doc(VOCAB, words, tags=["A", "B", "_SP", "A", "A", "A"])
    scores = score_tags([Example(predicted, gold)], LEXICON, "tag")
    found = [scores[f"tag_{subset}acc"] for subset in ("", "iv_", "oov_", "unseen_")]
    assert found == pytest.approx([3 / 5, 1 / 2, 2 / 3, 0])
    assert scores["tag_per_type"]["A"] == pytest.approx({"p": 0.75, "r": 0.75, "f": 0.75})


def test_nothing_to_score_gives_none():
    unlabelled = [Example(Doc(VOCAB, WORDS, ents=["B-PER"] * 4), Doc(VOCAB, WORDS))]
    for examples in ([], unlabelled):
        assert set(score_entities(examples, LEXICON).values()) == {None}
        assert set(score_tags(examples, LEXICON, "pos").values()) == {None}


def test_a_predicted_tag_need_not_be_in_the_gold_vocab():
    predicted = Doc(spacy.blank("en").vocab, ["known", "rare"], tags=["A", "ONLY-PREDICTED"])
    gold = Doc(VOCAB, ["known", "rare"], tags=["A", "B"])
    assert score_tags([Example(predicted, gold)], LEXICON, "tag")["tag_acc"] == 0.5
