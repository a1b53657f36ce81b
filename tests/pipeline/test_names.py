"""Name lists and text as it is typed, from the command line to a loaded pipeline."""

import random
import unicodedata

import memory_samples
import pytest
import samples
import spacy
from spacy.tokens import Doc
from spacy.training import Example

import spacy_taskoov
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.name_lists import lists_of, matched_spans

_rng = random.Random(0)
WORDS = sorted({"".join(_rng.choices("aeioubdgklmnprst", k=7)) for _ in range(900)})
_rng.shuffle(WORDS)
LISTED, OTHERS, NEW = WORDS[:400], WORDS[400:800], WORDS[800:]


def write_corpus(path, listed, others):
    """After "saw" only the list tells a drug, after "dose" all are, and before "street" none."""
    lines = []
    for number, (drug, other) in enumerate(zip(listed, others, strict=True)):
        lines += [
            [f"we O\nsaw O\n{drug} B-DRUG\n. O\n", f"we O\nsaw O\n{other} O\n. O\n"],
            [f"a O\ndose O\nof O\n{drug} B-DRUG\n. O\n", f"we O\nsaw O\n{other} O\n. O\n"],
            [f"on O\n{drug} O\nstreet O\n. O\n", "Zoë B-PER\n's O\nco-op O\n. O\n"],
        ][number % 3]
    path.write_text("\n".join(lines), "utf-8")
    return path


def found(nlp, template, words):
    return sum(bool(doc.ents) for doc in nlp.pipe(map(template.format, words))) / len(words)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / "drugs.txt").write_text("\n".join(LISTED))  # It covers all of training.
    train = write_corpus(folder / "train.conll", LISTED[:300], OTHERS[:300])
    dev = write_corpus(folder / "dev.conll", LISTED[300:350], OTHERS[300:350])
    with dev.open("a") as file:
        file.writelines(f"\na O\ndose O\nof O\n{word} B-DRUG\n. O\n" for word in NEW[:20])
    flags = [
        *samples.tiny_flags("ner"),
        "--training.max_steps",
        160,
        "--components.ner.patience",
        9,
    ]
    flags += ["--task", "ner", "--lang", "en", "--names", folder / "drugs.txt"]
    assert not samples.taskoov("train", train, dev, *flags, "--output", folder / "model")
    (folder / "drugs.txt").rename(folder / "moved.txt")
    return folder


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder / "model" / "model-best")


def test_a_match_is_evidence_and_no_decision(nlp):
    assert found(nlp, "we saw {} .", LISTED[350:]) > 0.9
    assert found(nlp, "we saw {} .", [word.upper() for word in LISTED[350:]]) > 0.9
    assert found(nlp, "we saw {} .", OTHERS[350:]) < 0.1
    assert found(nlp, "on {} street .", LISTED[350:]) < 0.1
    assert found(nlp, "a dose of {} .", NEW[20:]) > 0.9


def test_adapt_adds_names_with_no_training(folder, tmp_path, capsys):
    (tmp_path / "more.csv").write_text("".join(f"{word},Drugs\n" for word in OTHERS[350:]))
    names = ["--names", tmp_path / "more.csv"]
    assert not samples.taskoov("adapt", folder / "model", *names, "--output", tmp_path / "new")
    assert "drugs has 450 names, 50 of them new" in capsys.readouterr().out
    new = spacy.load(tmp_path / "new")
    assert found(new, "we saw {} .", [*LISTED[350:], *OTHERS[350:]]) > 0.9
    assert found(new, "we saw {} .", NEW) < 0.1
    spacy_taskoov.adapt(new, ["we saw a dose ."], names=NEW, quiet=True)
    assert found(new, "we saw {} .", NEW) > 0.9


@pytest.mark.parametrize("is_added_later", [False, True])
def test_a_listed_name_matches_with_a_mark_that_the_labels_lacked(tmp_path, is_added_later):
    marked = ["Velmo!", "Panic! at Dawn", "Benzo [ a ] Fenol", "C#", "Advik®", "Al 'Red' Kim"]
    (tmp_path / "bands.txt").write_text("\n".join(["Oda", *([] if is_added_later else marked)]))
    nlp = spacy.blank("en")
    ner = nlp.add_pipe("taskoov_ner")
    examples = [Example.from_dict(nlp.make_doc("we saw Oda ."), {"entities": [(7, 10, "BAND")]})]
    ner.initialize(lambda: examples * 2, nlp=nlp, names=tmp_path / "bands.txt")
    if is_added_later:
        spacy_taskoov.adapt(nlp, names=marked, quiet=True)
    doc = nlp.make_doc(" and ".join(marked) + " and C, not Velmo.")
    (spans,) = matched_spans(lists_of(ner.network), DocTokens([doc], layout=ner.layout))
    matches = [doc[start:stop].text for start, stop in sorted(spans)]
    assert matches == [
        "Velmo",
        "Panic! at Dawn",
        "Benzo [ a ] Fenol",
        "Advik",
        "Al 'Red' Kim",
        "Velmo",
    ]


def test_adapt_refuses_a_list_that_the_model_never_had(folder, ner_nlp, tmp_path):
    names = ["--names", folder / "moved.txt", "--output", tmp_path / "new"]
    message = samples.taskoov("adapt", folder / "model", *names)
    assert "moved.txt, line 1: the model has no list 'moved'. It has drugs." in message
    assert not (tmp_path / "new").exists()
    with pytest.raises(TaskoovError, match="trained with no name lists"):
        spacy_taskoov.adapt(ner_nlp, names=["Oda"])
    with pytest.raises(TaskoovError, match="nothing to adapt to"):
        spacy_taskoov.adapt(ner_nlp)


def test_the_report_shows_the_score_without_the_lists_and_then_has_them_again(nlp, folder):
    page = spacy_taskoov.evaluate(nlp, folder / "dev.conll").to_html()
    assert "Name lists emptied" in page and "Using the name lists" not in page
    assert found(nlp, "we saw {} .", LISTED[350:]) > 0.9


def test_inspect_counts_matches_and_rare_entities(folder, capsys):
    (folder / "far.txt").write_text("\nOslo\n")
    names = ["--names", folder / "moved.txt", "--names", folder / "far.txt"]
    assert not samples.taskoov("inspect", folder / "train.conll", "--task", "ner", *names)
    shown = capsys.readouterr().out
    assert "moved: 400 names" in shown
    assert "300 matches, of which 200 (67%) are entities" in shown
    assert "covers 200 (100%) of the 200 rare entities" in shown
    assert "far.txt, line 2: the list 'far', which starts here, never matches" in shown


def test_names_given_in_python_are_kept_for_the_saved_config(tmp_path, capsys):
    data = samples.write_conll(tmp_path / "train.conll", 40)
    names = {"firms": ["Bank", [{"LIKE_NUM": True}]], "far": ["Oslo"]}
    settings = {**samples.tiny_overrides("tagger"), "training.max_steps": 2}
    nlp = spacy_taskoov.train(
        data, task="pos", column=2, names=names, keep_case=True, overrides=settings, output=tmp_path
    )
    assert "Warning: " in (shown := capsys.readouterr().out) and "'far', which starts" in shown
    assert "'firms', which starts" not in shown
    assert nlp.get_pipe("tagger").settings.recase == 0
    with pytest.warns(UserWarning, match="far.jsonl, line 1"):
        spacy.training.initialize.init_nlp(spacy.util.load_config(tmp_path / "config.cfg"))


def test_the_paper_preset_and_an_unknown_list_are_refused_before_training(folder):
    with pytest.raises(TaskoovError, match="paper preset"):
        spacy_taskoov.train(folder / "train.conll", task="ner", preset="paper", names=["a"])
    with pytest.raises(TaskoovError, match="no list 'firms'. It has drugs"):
        spacy_taskoov.train(
            folder / "dev.conll", task="ner", start_from=folder / "model", names={"firms": ["a"]}
        )


def test_typing_changes_no_score_and_no_count(nlp):
    plain = f"Zoë's co-op saw {LISTED[-1]}."
    typed = unicodedata.normalize("NFD", plain).replace("'", "\u2019").replace("-", "\u2011")
    typed = typed.replace(" saw ", " \u200b ｓａｗ\u00a0").replace(".", "\u00ad.")
    first, second = (nlp(text) for text in (plain, typed))
    assert second.text == typed
    assert first.ents
    assert [(e.label_, e._.ent_score) for e in first.ents] == [
        (e.label_, pytest.approx(e._.ent_score, abs=1e-5)) for e in second.ents
    ]
    assert nlp.get_pipe("ner").lexicon.count("Zoe\u0308") == 100


def test_a_released_pipeline_takes_words_as_they_are_typed(request):
    old = spacy.load(request.config.rootpath / "tests" / "fixtures" / "0.1.1" / "cnn")
    lexicon = old.pipeline[-1][1].lexicon
    assert lexicon.count("the") > lexicon.count("t\u00adhe") == 0
    assert old(Doc(old.vocab, ["\u200b"]))[0]._.is_rare


def test_recasing_is_on_in_a_hand_written_loop_and_counts_no_word_twice(ner_nlp):
    golds = samples.gold_docs(ner_nlp.vocab, 60, seed=5)
    lowered = ner_nlp.pipe(Doc(ner_nlp.vocab, [t.lower_ for t in gold]) for gold in golds)
    right = [
        samples.annotations(a)[0] == samples.annotations(b)[0]
        for a, b in zip(lowered, golds, strict=True)
    ]
    assert sum(right) > 45
    assert ner_nlp.get_pipe("ner").lexicon.count(".") <= 300


def test_typing_changes_no_pooled_vector():
    nlp, _ = memory_samples.memory_pipeline([["Zoë", "left", "."]] * 3, scope="document")
    plain, typed = (nlp(text)._.pooled_vectors for text in ("Zoë left", "Zoe\u0308 \u200b left"))
    assert not typed[1].any()
    assert (typed[[0, 2]] == plain).all()
