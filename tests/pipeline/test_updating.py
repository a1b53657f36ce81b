"""Hand-written training loops."""

import math
import warnings

import pytest
import samples
import spacy
import torch
from samples import annotations
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_taskoov.errors import TaskoovError

# Nothing random is left in an update, so that its loss can be compared with another's.
STEADY = {
    "model": {"dropout": 0.0, "embed": {"word_dropout": 0.0, "ngram_width": 0, "usage_width": 0}},
    "join_sentences": 0.0,
    "recase": 0.0,
}


def network(nlp, name="ner"):
    return nlp.get_pipe(name).network


def assert_same_weights(one, other):
    torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=0)


def loss(nlp, example):
    return nlp.update([example], sgd=False)[nlp.pipe_names[0]]


def drug_examples(nlp):
    return samples.examples(nlp, 60, seed=2, templates=samples.DRUG_TEMPLATES)


@pytest.mark.parametrize("name, key", [("taskoov_ner", "ents_f"), ("taskoov_tagger", "tag_acc")])
def test_a_loop_needs_no_config(name, key):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe(name)
    data = samples.examples(nlp, 200)
    nlp.initialize(lambda: data)
    assert samples.update(nlp, data, 40, size=16)[name] > 0
    assert nlp.evaluate(samples.examples(nlp, 50, seed=1))[key] > 0.75


@pytest.mark.parametrize("shown", [None, 3])
def test_words_and_labels_that_initialize_did_not_see_are_counted_once(shown):
    nlp = samples.untrained("ner")
    data = list({eg.text: eg for eg in samples.examples(nlp, 60)}.values())
    nlp.initialize(shown and (lambda: data[:shown]))
    for _ in range(3):
        for batch in spacy.util.minibatch(data, 8):
            nlp.update(batch)
    ner = nlp.get_pipe("ner")
    assert sorted(ner.labels) == ["LOC", "ORG", "PER"]
    assert ner.lexicon.count(".") == len(data)


def test_the_same_seed_gives_the_same_model():
    def model(seed):
        return (
            samples.trained("ner", steps=6, seed=seed, teacher_steps=3).get_pipe("ner").to_bytes()
        )

    assert model(1) == model(1) != model(2)


def test_saving_does_not_change_training():
    def model(saves):
        spacy.util.fix_random_seed(0)
        nlp = samples.untrained("ner")
        nlp.initialize()
        for example in samples.examples(nlp, 16):
            nlp.update([example])
            if saves:
                nlp.to_bytes()
        return nlp.get_pipe("ner").to_bytes()

    assert model(True) == model(False)


@pytest.mark.parametrize("student", ["Student.v1", "WindowStudent.v1", "ContextTransform.v1"])
def test_the_teacher_is_bit_identical_after_the_student_stage(student):
    model = {**samples.TINY_MODEL, "oov": {"@architectures": f"spacy_taskoov.{student}"}}
    nlp = samples.trained("ner", steps=5, model=model, teacher_steps=5)
    assert nlp.get_pipe("ner").stage == "student"
    before = network(nlp).clone()
    samples.update(nlp, samples.examples(nlp, 40, seed=3), 5)
    assert_same_weights(network(nlp).teacher, before.teacher)
    with pytest.raises(AssertionError):
        assert_same_weights(network(nlp).oov, before.oov)


def test_a_student_batch_with_no_hidden_word_changes_nothing():
    model = {**samples.TINY_MODEL, "oov": {"hide_share": 0.0}}
    nlp = samples.trained("ner", steps=1, model=model, teacher_steps=1)
    before = network(nlp).clone()
    assert nlp.update(samples.examples(nlp, 1, templates=["we left ."])) == {"ner": 0}
    assert_same_weights(network(nlp), before)


def test_an_untrained_student_never_predicts():
    model = {**samples.TINY_MODEL, "oov": {"@architectures": "spacy_taskoov.Student.v1"}}
    nlp = samples.trained("ner", steps=10, model=model, replace_below=5)

    def scores():
        return [span._.ent_score for span in nlp(samples.texts(9, seed=1, per_doc=9)[0]).ents]

    before, data = scores(), samples.examples(nlp, 40)
    nlp.get_pipe("ner").start_student()
    samples.update(nlp, data, 2)
    assert scores() == before
    samples.update(nlp, data, 50, size=1)
    assert scores() != before


def test_a_model_with_no_student_says_so():
    nlp = samples.trained("ner", steps=2, model={"oov": None}, teacher_steps=1)
    assert nlp.get_pipe("ner").stage == "teacher"
    with pytest.raises(TaskoovError, match="has no student"):
        nlp.get_pipe("ner").start_student()


def test_partial_labels_sum_over_the_paths_that_fit():
    nlp = samples.trained("ner", steps=2, **STEADY)

    def probability(*tags):
        example = Example.from_dict(nlp.make_doc("Ana visited Porto"), {"entities": list(tags)})
        return torch.tensor(-loss(nlp, example)).exp().item()

    labels = nlp.get_pipe("ner").labels
    single = ["O", *(f"U-{label}" for label in labels)]
    rests = [(a, b) for a in single for b in single] + [(f"B-{x}", f"L-{x}") for x in labels]
    total = sum(probability("U-PER", *rest) for rest in rests)
    assert probability("U-PER", None, None) == pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize("name", ["ner", "tagger"])
def test_docs_without_labels_give_no_gradient(name):
    nlp = samples.trained(name, steps=0)
    for text in ("Ana visited Porto", "", " \n"):
        assert loss(nlp, Example(nlp.make_doc(text), nlp.make_doc(text))) == 0
    trained = nlp.get_pipe(name).session.trainer.network
    assert all(p.grad is None or not p.grad.any() for p in trained.parameters())
    assert nlp.get_pipe(name).update([]) == {name: 0}


def test_a_token_that_holds_part_of_an_entity_is_not_learned_as_outside():
    nlp = samples.trained("ner", steps=2, **STEADY)
    words = ["we", "met", "Ana/Bo", "."]
    gold = Doc(nlp.vocab, ["we", "met", "Ana", "/", "Bo", "."], [1, 1, 0, 0, 1, 1])
    gold.ents = [Span(gold, 2, 3, "PER")]
    unlabelled = Example.from_dict(Doc(nlp.vocab, words), {"entities": ["O", "O", None, "O"]})
    assert loss(nlp, Example(Doc(nlp.vocab, words), gold)) == pytest.approx(loss(nlp, unlabelled))


def test_a_misaligned_tag_is_not_learned():
    nlp = samples.trained("tagger", steps=2, **STEADY)
    words = ["we", "met", "AnaBo"]
    gold = Doc(nlp.vocab, ["we", "met", "Ana", "Bo"], [1, 1, 0, 1], tags=["PRP", "VBD", "DT", "NN"])
    unlabelled = Example(Doc(nlp.vocab, words), Doc(nlp.vocab, words, tags=["PRP", "VBD", ""]))
    assert loss(nlp, Example(Doc(nlp.vocab, words), gold)) == pytest.approx(loss(nlp, unlabelled))


def test_a_long_document_trains():
    nlp = samples.trained("ner", steps=0)
    (example,) = samples.examples(nlp, 1000, per_doc=1000)
    example.reference.from_array("SENT_START", 0 * example.reference.to_array("SENT_START"))
    assert 0 < loss(nlp, example) < 10 * len(example)


@pytest.mark.parametrize(
    "attribute, expected", [("tag", ("DT", "")), ("pos", ("", "DET")), ("both", ("DET", "DET"))]
)
def test_the_attribute_says_what_is_learned_and_written(attribute, expected):
    nlp = samples.trained("tagger", steps=15, attribute=attribute)
    assert annotations(nlp("we sold the house ."))[1][2] == expected
    prefix = "tag" if attribute == "tag" else "pos"
    assert nlp.evaluate(samples.examples(nlp, 20, seed=1))[f"{prefix}_oov_acc"] > 0.7


def test_labels_that_cannot_be_used_are_refused():
    nlp = samples.untrained("tagger", attribute="pos")
    with pytest.raises(TaskoovError, match="'NN' is not a Universal Dependencies tag"):
        nlp.get_pipe("tagger").add_label("NN")
    with pytest.raises(TaskoovError, match="non-empty string"):
        nlp.get_pipe("tagger").add_label("")
    blank = [Example(nlp.make_doc(text), nlp.make_doc(text)) for text in samples.texts(3)]
    with pytest.raises(TaskoovError, match="no `pos_` values"):
        nlp.initialize(lambda: blank)
    with pytest.raises(TaskoovError, match="no entities"):
        samples.untrained("ner").initialize(lambda: blank)


def test_a_new_label_keeps_every_old_weight(ner_folder):
    nlp = spacy.load(ner_folder)
    before = network(nlp).state_dict()
    assert [nlp.get_pipe("ner").add_label(label) for label in ("DRUG", "PER")] == [1, 0]
    for name, weights in network(nlp).state_dict().items():
        assert torch.equal(weights[tuple(map(slice, before[name].shape))], before[name])


@pytest.mark.parametrize("how", ["loaded", "sourced", "in one process"])
def test_training_goes_on_with_new_words_and_labels(ner_folder, how):
    nlp = samples.trained("ner", steps=20) if how == "in one process" else spacy.load(ner_folder)
    if how == "sourced":
        nlp, source = spacy.blank("en"), nlp
        nlp.add_pipe("ner", source=source)
    ner, data = nlp.get_pipe("ner"), drug_examples(nlp)
    known = ner.lexicon.count("visited")
    nlp.resume_training()
    with pytest.warns(UserWarning, match="knows LOC, ORG, PER.*forget"):
        samples.update(nlp, data, 25)
    assert ner.labels == ("LOC", "ORG", "PER", "DRUG") and ner.stage == "teacher"
    assert ner.lexicon.count("visited") == known and ner.lexicon.count("dose") >= 5
    assert annotations(nlp("they took Kalofi daily ."))[0] == [(2, 3, "DRUG")]


def test_old_and_new_data_together_keep_both_and_raise_no_warning(ner_folder):
    nlp = spacy.load(ner_folder)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        samples.update(nlp, [*drug_examples(nlp), *samples.examples(nlp, 100, seed=4)], 40)
        nlp.to_bytes()
    found = nlp("Kalomi visited Tuvikba . they took Kalofi daily .").ents
    assert [span.label_ for span in found] == ["PER", "LOC", "DRUG"]


def test_resuming_starts_from_the_predictions_that_the_model_gave(ner_nlp, ner_folder):
    nlp = spacy.load(ner_folder, config={"components.ner.rate_scale": 0.0})
    nlp.update(samples.examples(nlp, 5, templates=["we left ."]))
    assert nlp.get_pipe("ner").stage == "teacher"
    scores = [[s._.ent_score for s in one("Quorvane visited Porto").ents] for one in (nlp, ner_nlp)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)


def test_other_trained_components_are_left_untouched():
    nlp = spacy.blank("en")
    own = nlp.add_pipe("tagger")
    data = samples.examples(nlp, 20)
    nlp.initialize(lambda: data)
    before = own.to_bytes(exclude=["vocab"])
    nlp.add_pipe("taskoov_ner")
    with nlp.select_pipes(enable="taskoov_ner"):
        nlp.initialize(lambda: data)
        assert samples.update(nlp, data, 2).keys() == {"taskoov_ner"}
    assert own.to_bytes(exclude=["vocab"]) == before
    assert nlp("Kalomi left .").has_annotation("TAG")


def shrinkage(nlp, data):
    """What one update does to the vector of a word that its example lacks."""
    lexicon = nlp.get_pipe("ner").lexicon
    row = 1 + list(lexicon.counts).index("visited")
    before = network(nlp).teacher.words[row].norm().item()
    nlp.update([next(example for example in data if "visited" not in example.text)])
    return network(nlp).teacher.words[row].norm().item() / before


@pytest.mark.parametrize("sentences", [100, 3000])
def test_weights_decay_by_the_epoch_and_only_in_a_new_teacher(sentences, tmp_path):
    nlp = samples.untrained("ner", weight_decay=2.0, rate_scale=10.0)
    data = samples.examples(nlp, sentences)
    nlp.initialize(lambda: data)
    nlp.to_disk(tmp_path)
    step = next(len(example) for example in data if "visited" not in example.text)
    share = min(8, 250 * step / nlp.get_pipe("ner").lexicon.counts.total())
    assert (share > 1) == (sentences == 100)
    assert shrinkage(nlp, data) == pytest.approx(math.exp(-0.02 * share))
    assert shrinkage(spacy.load(tmp_path), data) == 1


def test_a_tutorial_loop_trains_the_student_and_never_stops_learning():
    spacy.util.fix_random_seed(0)
    nlp = samples.untrained("ner")
    ner, data = nlp.get_pipe("ner"), samples.examples(nlp, 60)
    ner.initialize(lambda: data, nlp=nlp, text=samples.texts(100, seed=7))
    stages = []
    for _ in range(30):
        before = network(nlp).clone()
        for batch in spacy.util.minibatch(data, 20):
            nlp.update(batch)
        stages.append(ner.session.training_part)
        with pytest.raises(AssertionError):
            assert_same_weights(network(nlp), before)
    assert list(dict.fromkeys(stages)) == ["teacher", "student", "both"]
    assert ner.stage == "student" and ner.effective_replace_below == 5
    with pytest.raises(AssertionError):
        assert_same_weights(network(nlp).teacher, before.teacher)
    name = samples.texts(100, seed=7)[0].split()[0]
    assert network(nlp).oov.memory.look_up([name])[0][0] > 0


def test_start_student_keeps_the_teacher_frozen_however_long_the_loop():
    nlp = samples.trained("ner", steps=3)
    nlp.get_pipe("ner").start_student()
    before = network(nlp).clone()
    samples.update(nlp, samples.examples(nlp, 300, per_doc=2), 6, size=150)
    assert_same_weights(network(nlp).teacher, before.teacher)


def test_training_uses_one_thread_and_leaves_the_callers_setting(monkeypatch):
    nlp, seen = samples.trained("ner", steps=0), []
    plain = type(network(nlp)).loss
    monkeypatch.setattr(
        type(network(nlp)),
        "loss",
        lambda *a, **k: seen.append(torch.get_num_threads()) or plain(*a, **k),
    )
    torch.set_num_threads(2)
    try:
        nlp.update(samples.examples(nlp, 2))
        assert (seen, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(1)


def test_the_last_stage_trains_on_data_that_has_no_rare_word():
    nlp = samples.untrained("ner")
    data = samples.examples(nlp, 1) * 8
    nlp.initialize(lambda: data)
    samples.update(nlp, data, 22)
    assert nlp.get_pipe("ner").session.training_part == "both"
    assert samples.update(nlp, data, 2)["ner"] > 0
