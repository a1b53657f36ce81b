"""`taskoov_morphologizer`, from Python and from the commands."""

import json

import morph_samples
import numpy as np
import pytest
import samples
import spacy
import torch
from spacy.pipeline.morphologizer import morphologizer_score
from spacy.tokens import Doc
from spacy.training import Example

import spacy_taskoov as taskoov
from spacy_taskoov.annotators.pipelines import PipelineAnnotator
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.decoders import CrfDecoder
from spacy_taskoov.text.morphology import MorphScheme
from spacy_taskoov.text.schemes import FREE

TEXT = "Kalomiek degofiott sorebaban hol ."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("morph")
    train = morph_samples.write_conllu(folder / "train.conllu", 300)
    morph_samples.write_conllu(folder / "test.conllu", 40, seed=1)
    flags = ["--task", "morph", "--output", folder / "run", *morph_samples.tiny_flags()]
    assert not samples.taskoov("train", train, *flags)
    return folder


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder / "run" / "model-best")


def examples(nlp, count, seed=0):
    golds = morph_samples.gold_docs(nlp.vocab, count, seed)
    return [Example(Doc(nlp.vocab, [token.text for token in gold]), gold) for gold in golds]


def untrained(**settings):
    nlp = spacy.blank("xx")
    config = {"model": samples.TINY_MODEL, "rate_scale": 20.0, **settings}
    return nlp, nlp.add_pipe("taskoov_morphologizer", config=config)


def test_it_sets_features_and_pos_on_unseen_words(nlp):
    doc = nlp(TEXT.replace(" hol", "\nhol"))
    assert [(token.pos_, str(token.morph)) for token in doc] == [
        ("NOUN", "Case=Nom|Number=Plur"),
        ("VERB", "Tense=Past"),
        ("NOUN", "Case=Ine|Number=Sing"),
        ("SPACE", ""),
        ("ADV", "PronType=Int,Rel"),
        ("PUNCT", ""),
    ]
    assert doc[4].morph.get("PronType") == ["Int", "Rel"] and doc[5].has_morph()
    assert doc[0]._.is_rare and 0.5 < doc[0]._.morph_score <= 1 and doc[3]._.morph_score is None


def test_its_scores_are_spacys(nlp):
    data = examples(nlp, 30, seed=1)
    for example in data[::3]:
        example.reference[0].set_morph("Case=Abl|Gender=Fem")
        example.reference[1].set_morph("")
        example.reference[2].set_morph(None)
    data = [Example(nlp(example.predicted), example.reference) for example in data]
    ours, theirs = nlp.get_pipe("morphologizer").score(data), morphologizer_score(data)
    assert 0.6 < theirs["morph_acc"] < 0.9 and ours["morph_oov_acc"] < ours["morph_iv_acc"]
    assert ours["morph_per_feat"].keys() == theirs["morph_per_feat"].keys()
    for name, scores in theirs.pop("morph_per_feat").items():
        assert ours["morph_per_feat"][name] == pytest.approx(scores)
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs)


def test_without_overwrite_what_is_set_stays_and_decides_the_other_half(folder):
    config = {"components.morphologizer.overwrite": False}
    nlp = spacy.load(folder / "run" / "model-best", config=config)
    doc = nlp.make_doc(TEXT)
    doc[0].pos_ = "VERB"
    doc[1].set_morph("Case=Dat|Number=Sing")
    doc[2].set_morph("Foreign=Yes")
    doc = nlp(doc)
    assert doc[0].pos_ == "VERB" and doc[0].morph.get("Tense")
    assert doc[1].pos_ == "NOUN" and doc[1]._.morph_score is None
    assert (doc[2].pos_, str(doc[2].morph)) == ("NOUN", "Foreign=Yes")


def test_it_learns_from_words_that_have_only_their_pos_or_only_their_features():
    spacy.util.fix_random_seed(0)
    nlp, pipe = untrained()
    data = examples(nlp, 200)
    for number, example in enumerate(data[30:]):
        for token in example.reference:
            token.set_morph(None) if number % 2 else setattr(token, "pos_", "")
    nlp.initialize(lambda: data)
    assert len(pipe.labels) == 13 and all("POS=" in label for label in pipe.labels)
    samples.update(nlp, data[30:], 100)
    scores = nlp.evaluate(examples(nlp, 30, seed=1))
    assert scores["morph_acc"] > 0.85 and scores["pos_acc"] > 0.9


def test_data_with_no_pos_leaves_pos_alone():
    nlp, pipe = untrained()
    data = examples(nlp, 20)
    for token in (token for example in data for token in example.reference):
        token.pos_ = ""
    nlp.initialize(lambda: data)
    assert "_" in pipe.labels and samples.update(nlp, data, 2)["taskoov_morphologizer"] > 0
    (token,) = nlp(Doc(nlp.vocab, ["ma"], pos=["X"]))
    assert token.pos_ == "X" and token.has_morph()


def test_labels_are_checked_and_new_ones_change_no_score(folder):
    nlp = spacy.load(folder / "run" / "model-best")
    pipe, before = nlp.get_pipe("morphologizer"), nlp(TEXT).to_array(["POS", "MORPH"])
    assert pipe.add_label("POS=VERB|Tense=Past") == 0
    assert pipe.add_label("POS=ADJ|Degree=Sup") == 1 and pipe.labels[-1] == "Degree=Sup|POS=ADJ"
    assert (nlp(TEXT).to_array(["POS", "MORPH"]) == before).all()
    for label, message in (("NOUN", "Name=Value"), ("POS=NN", "Universal POS")):
        with pytest.raises(TaskoovError, match=message):
            pipe.add_label(label)


def test_training_data_with_no_features_is_refused():
    nlp, _ = untrained()
    with pytest.raises(TaskoovError, match="no features"):
        nlp.initialize(lambda: samples.examples(nlp, 5))


def test_a_tag_gains_from_the_tags_that_share_its_parts():
    labels = ["Case=Ine|Number=Sing", "Case=Acc|Number=Plur", "Case=Ine|Number=Plur", "Tense=Past"]
    decoder, states = CrfDecoder(input_width=2, scheme=MorphScheme(labels)), torch.ones(1, 2)
    before = decoder(states)
    before[0, :2].sum().backward()
    for weights in (*decoder.output.parameters(), *decoder.shared.parameters()):
        weights.data += weights.grad
    assert (decoder(states) - before)[0, 2:].tolist() == pytest.approx([6, 0], abs=1e-4)


def test_half_a_label_permits_the_tags_that_have_it():
    scheme = MorphScheme(["Case=Nom|POS=NOUN", "Case=Acc|POS=NOUN", "Case=Nom|POS=PRON"])
    halves = [("NOUN", ""), ("", "Case=Nom"), ("NOUN", "Case=Acc"), ("VERB", "")]
    tags = np.array([scheme.tag_of(*pair) for pair in halves])
    assert scheme.permitted(tags).tolist() == [[1, 1, 0], [1, 0, 1], [0, 1, 0], [1, 1, 1]]
    assert tags[-1] == scheme.tag_of("", "") == FREE


def test_evaluate_and_its_report(folder, tmp_path, capsys):
    outputs = ["--output", tmp_path / "scores.json", "--report", tmp_path / "report.html"]
    assert not samples.taskoov("evaluate", folder / "run", folder / "test.conllu", *outputs)
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["counts"]["morph_acc"] == 200 and scores["morph_unseen_acc"] > 0.9
    assert scores["pos_acc"] > 0.9 and scores["morph_per_feat"]["Case"]["f"] > 0.9
    assert "By feature" in capsys.readouterr().out
    assert "By feature" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("to", ["jsonl", "conll"])
def test_tag_writes_the_features(folder, tmp_path, to):
    (tmp_path / "a.txt").write_text(TEXT)
    flags = ["--output", tmp_path / "out", "--to", to]
    assert not samples.taskoov("tag", folder / "run", tmp_path / "a.txt", *flags)
    text = next((tmp_path / "out").glob(f"*.{to}")).read_text()
    if to == "jsonl":
        first, *_, last = json.loads(text)["tokens"]
        assert (first["pos"], first["morph"], last["morph"]) == (
            "NOUN",
            "Case=Nom|Number=Plur",
            "_",
        )
        assert 0.5 < first["morph_score"] <= 1
    else:
        assert text.splitlines()[2].endswith("\tCase=Nom|Number=Plur")


def test_train_from_a_model_learns_a_new_label(folder, tmp_path):
    rows = [[*sentence, ("nagy", "ADJ", "Degree=Pos")] for sentence in morph_samples.sentences(40)]
    (tmp_path / "new.conllu").write_text(morph_samples.conllu(rows))
    steps = {"training.max_steps": 30, "training.eval_frequency": 10}
    options = {"start_from": folder / "run", "overrides": steps, "quiet": True}
    nlp = taskoov.train(tmp_path / "new.conllu", task="morph", **options)
    token = nlp(f"{TEXT} nagy")[-1]
    assert (token.pos_, str(token.morph)) == ("ADJ", "Degree=Pos")


@pytest.mark.parametrize(("threshold", "kept"), [(0.0, True), (1.1, False)])
def test_distilling_keeps_the_pos_and_features_that_are_sure(nlp, threshold, kept):
    gold, labeller = morph_samples.gold_docs(nlp.vocab, 50), nlp.get_pipe("morphologizer")
    annotator = PipelineAnnotator(nlp, "morph", gold, threshold)
    tags = annotator.label(labeller, [TEXT.split()], gold, []).whole.tags
    assert tags[1] == (labeller.network.scheme.tag_of("VERB", "Tense=Past") if kept else FREE)
    assert (tags[4] != FREE) == kept
