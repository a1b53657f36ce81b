import json
import random
from collections import Counter
from importlib.metadata import entry_points

import pytest
import samples
import spacy
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_taskoov.cli import app
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.words import normalize
from spacy_taskoov.training.augmenters import make_case_augmenter, make_mention_augmenter


@pytest.fixture
def nlp():
    random.seed(0)
    return spacy.blank("en")


def augmented(nlp, augmenter, examples):
    return [new for example in examples for new in augmenter(nlp, example)]


def true_counts(count):
    return Counter(normalize(row.word) for rows in samples.sentences(count) for row in rows)


def test_case_copies_keep_every_label_and_unknown_stays_unknown(nlp):
    gold = Doc(
        nlp.vocab,
        ["Ilse", "Strauß", "left", "Oslo", "."],
        [True, True, True, False, False],
        tags=["NNP", "NNP", "VBD", "NNP", "."],
        ents=["B-PER", "I-PER", "O", None, "O"],
    )
    example = make_example(gold)
    first, *copies = augmented(nlp, make_case_augmenter(1, 1), [example])
    assert first is example
    assert [c.predicted.text for c in copies] == [
        "ilse strauß left oslo.",
        "ILSE STRAUSS LEFT OSLO.",
    ]
    for copy in copies:
        assert samples.annotations(copy.reference) == samples.annotations(gold)
        assert [token.ent_iob_ for token in copy.reference] == ["B", "I", "O", "", "O"]
        assert not copy.predicted.has_annotation("ENT_IOB")


def test_shares_are_followed_and_no_copy_equals_its_example(nlp):
    examples = samples.examples(nlp, 400, templates=["PER left ."])
    texts = [eg.text for eg in augmented(nlp, make_case_augmenter(0.5, 0.1), examples)]
    assert 160 < sum(map(str.islower, texts)) < 240
    assert 20 < sum(map(str.isupper, texts)) < 60
    plain = samples.examples(nlp, 5, templates=["we left ."])
    assert augmented(nlp, make_case_augmenter(1, 0), plain) == plain
    assert augmented(nlp, make_mention_augmenter(1), plain) == plain


def test_mentions_are_replaced_within_their_label(nlp):
    examples, augment = samples.examples(nlp, 200, per_doc=2), make_mention_augmenter(1)
    known = {(span.text, span.label_) for eg in examples for span in eg.reference.ents}

    def frame(doc):
        kept = [token for token in doc if token.ent_iob_ != "I"]
        return [(t.ent_type_ or t.text, t.tag_, t.is_sent_start) for t in kept]

    pairs = [made for eg in examples if len(made := list(augment(nlp, eg))) == 2]
    assert len(pairs) > 80
    assert any(len(old) != len(new) for old, new in pairs)
    for old, new in pairs:
        assert new.text != old.text
        assert frame(new.reference) == frame(old.reference)
        assert len(list(new.reference.sents)) == 2
        assert {(span.text, span.label_) for span in new.reference.ents} <= known


@pytest.mark.parametrize("make", [lambda: make_case_augmenter(1, 1), make_mention_augmenter])
@pytest.mark.parametrize("counted_by", ["initialize", "update"])
def test_copies_are_not_counted_as_training_words(make, counted_by):
    nlp = samples.untrained("ner")
    examples = augmented(nlp, make(), samples.examples(nlp, 40))
    assert len(examples) > 45
    if counted_by == "initialize":
        nlp.initialize(lambda: examples)
    else:
        nlp.initialize()
        nlp.update(examples)
    assert nlp.get_pipe("ner").lexicon.counts == true_counts(40)


def test_a_share_past_one_is_refused():
    with pytest.raises(TaskoovError, match="upper is 5; expected a number from 0 to 1"):
        make_case_augmenter(upper=5)
    with pytest.raises(TaskoovError, match="level is -1"):
        make_mention_augmenter(-1)


def test_both_have_entry_points():
    found = {point.name: point for point in entry_points(group="spacy_augmenters")}
    assert found["spacy_taskoov.Case.v1"].load() is make_case_augmenter
    assert found["spacy_taskoov.Mentions.v1"].load() is make_mention_augmenter


def test_train_takes_an_augmenter_from_the_command_line(tmp_path):
    files = [samples.write_conll(tmp_path / f"{seed}.conll", 80, seed) for seed in (0, 1)]
    augmenter = {"@augmenters": "spacy_taskoov.Mentions.v1", "level": 1.0}
    flags = ["--corpora.train.augmenter", json.dumps(augmenter), *samples.tiny_flags("ner")]
    result = CliRunner().invoke(
        app, ["train", *map(str, files), "--task", "ner", "-o", str(tmp_path / "m"), *flags]
    )
    assert result.exit_code == 0, result.output
    trained = spacy.load(tmp_path / "m" / "model-best")
    assert trained.config["corpora"]["train"]["augmenter"] == augmenter
    assert trained.get_pipe("ner").lexicon.counts == true_counts(80)
