"""`--from`, several tasks, and the roles of the files."""

from pathlib import Path

import numpy as np
import pytest
import samples
import spacy
import torch
from spacy.tokens import Doc

import spacy_taskoov
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.learning.continuing import count_new_data


def test_corrected_labels_replace_the_old_counts():
    def data(nlp, label):
        rows = [("Oda", "left", label), ("Oda", "came", label), ("Kim", "left", "PER")]
        docs = (Doc(nlp.vocab, [a, b], ents=[f"B-{tag}", "O"]) for a, b, tag in rows)
        return list(map(make_example, docs))

    def counts(nlp):
        table = nlp.get_pipe("ner").network.vocabulary.label_counts
        return {cell: count for cell, count in zip(table.cells, table.counts, strict=True) if count}

    wrong, right = samples.untrained("ner"), samples.untrained("ner")
    for nlp, label in ((wrong, "LOC"), (right, "PER")):
        nlp.get_pipe("ner").initialize(lambda: data(nlp, label), labels=["LOC", "PER"])  # noqa: B023
    assert counts(wrong) != counts(right)
    count_new_data(wrong.get_pipe("ner"), data(wrong, "PER"))
    assert counts(wrong) == counts(right)


def test_two_tasks_join_someone_elses_pipeline(tmp_path, capsys):
    base = spacy.blank("en")
    base.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    base.vocab.set_vector("left", np.ones(3, "f"))
    base.add_pipe("ner").add_label("OLD")
    base.add_pipe("entity_ruler", name="rules", config={"overwrite_ents": True})
    base.initialize()
    base.get_pipe("rules").add_patterns([{"label": "LAW", "pattern": "GDPR"}])
    before = base.to_bytes()
    files = [samples.write_conllu(tmp_path / f"{n}.conllu", 80, n) for n in range(3)]
    overrides = samples.tiny_overrides("ner") | samples.tiny_overrides("tagger")
    nlp = spacy_taskoov.train(
        files[:2], files[2], task="ner,pos", start_from=base, overrides=overrides
    )
    printed = capsys.readouterr().out
    assert f"Training data: {files[0]}, {files[1]}" in printed and "too small to trust" in printed
    assert f"Dev data: {files[2]}" in printed and "whose F1 on the dev set is 0.00" in printed
    assert base.to_bytes() == before and nlp.pipe_names == ["ner", "rules", "tagger"]
    doc = nlp("Kalomi left . gimme GDPR")
    assert (doc[1].pos_, doc[1].vector.tolist(), doc[3].text) == ("VERB", [1, 1, 1], "gim")
    assert [doc.ents[0].label_, doc.ents[-1].label_] == ["PER", "LAW"]
    assert {"ents_f", "pos_acc"} <= nlp.meta["performance"].keys()
    assert nlp.meta["notes"].count("which had a say in training") == 2


def test_going_on_twice_with_one_seed_gives_the_same_weights(ner_folder, tmp_path):
    data = samples.write_conllu(tmp_path / "more.conllu", 20, seed=7)
    brief = {"task": "ner", "quiet": True, "overrides": {"training.max_steps": 2}}
    weights = []
    for state in (1, 2):
        torch.manual_seed(state)
        nlp = spacy_taskoov.train(data, start_from=ner_folder, **brief)
        weights.append(nlp.get_pipe("ner").network.state_dict())
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_tagger_writes_after_a_morphologizer(tmp_path):
    base = spacy.blank("en")
    base.add_pipe("morphologizer").add_label("POS=X")
    base.initialize()
    file, overrides = (
        samples.write_conllu(tmp_path / "a.conllu", 80),
        samples.tiny_overrides("tagger"),
    )
    nlp = spacy_taskoov.train(file, task="pos", start_from=base, overrides=overrides, quiet=True)
    assert [token.pos_ for token in nlp("we left .")] == ["PRON", "VERB", "PUNCT"]


@pytest.mark.filterwarnings(r"ignore:\[W095\]")
def test_a_pipeline_with_no_memory_goes_on_with_text(tmp_path):
    old = Path(__file__).parents[1] / "fixtures" / "0.1.1" / "ner"
    text = [*samples.texts(40, seed=3), "we met Quorvane ."]
    brief = {"quiet": True, "overrides": {"training.max_steps": 20, "training.eval_frequency": 5}}
    file = samples.write_conll(tmp_path / "a.conll", 60)
    nlp = spacy_taskoov.train(file, task="ner", start_from=old, text=text, **brief)
    doc = nlp("we met Quorvane .")
    assert [(row.token.text, row.mentions) for row in nlp.get_pipe("ner").explain(doc)] == [
        ("Quorvane", 1)
    ]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"lang": "de"}, "--lang is 'de', but"),
        ({"preset": "paper"}, "its own architecture"),
        ({"dev_share": 0.9}, "--dev-share is 0.9"),
        ({"task": "ner,pos", "column": 2}, "one task"),
        ({"task": "ner,poss"}, "task is 'poss'"),
    ],
)
def test_options_that_cannot_hold_are_refused(ner_folder, keywords, message):
    with pytest.raises(TaskoovError, match=message):
        spacy_taskoov.train("a.conll", **{"task": "ner", "start_from": ner_folder, **keywords})


def test_a_setting_that_does_nothing_says_so():
    with (
        pytest.warns(UserWarning, match="model.dropout"),
        pytest.raises(TaskoovError, match="a.conll"),
    ):
        spacy_taskoov.train("a.conll", task="ner", quiet=True, overrides={"training.dropout": 0.3})


def test_a_tagger_of_universal_tags_goes_on_with_plain_columns(tagger_folder, tmp_path):
    rows = ("".join(f"{r.word}\t{r.upos}\n" for r in s) for s in samples.sentences(40, seed=5))
    (tmp_path / "tags.tsv").write_text("\n".join(rows))
    brief = {"quiet": True, "overrides": {"training.max_steps": 10}}
    nlp = spacy_taskoov.train(tmp_path / "tags.tsv", task="pos", start_from=tagger_folder, **brief)
    assert [token.pos_ for token in nlp("we left .")] == ["PRON", "VERB", "PUNCT"]
