"""spaCy's own command line, run in this process."""

import json
from itertools import chain, repeat

import pytest
import samples
import spacy
import torch
from spacy.cli import app
from spacy.tokens import DocBin
from spacy.util import load_config
from typer.testing import CliRunner

from spacy_taskoov.errors import TaskoovError

STAGES = {"@callbacks": "spacy_taskoov.Stages.v1"}


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def write_docs(path, count, seed, **options):
    docs = samples.gold_docs(spacy.blank("en").vocab, count, seed, **options)
    DocBin(docs=docs).to_disk(path)
    return path


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return write_docs(folder / "train.spacy", 200, 0), write_docs(folder / "dev.spacy", 40, 1)


def spacy_train(config, corpus, folder, **training):
    config = config.copy()
    config["paths"].update(train=str(corpus[0]), dev=str(corpus[1]))
    config["training"].update({"eval_frequency": 8, "patience": 8, "max_steps": 400, **training})
    config["training"]["batcher"]["size"] = 100
    config.to_disk(folder / "config.cfg", interpolate=False)
    return command("train", folder / "config.cfg", "--output", folder)


def sourcing(folder, name):
    config = spacy.blank("en").config.copy()
    config["nlp"]["pipeline"] = [name]
    config["components"][name] = {"source": str(folder)}
    return config


def best(folder):
    return spacy.load(folder / "model-best")


@pytest.fixture
def logged():
    """Each dev evaluation's quality, and the network that a checkpoint would then have held."""
    seen = []

    def set_up(nlp, *streams):
        def log(info):
            if info and info["step"]:
                scores = info["other_scores"]
                quality = (scores["ents_f"] + scores["ents_oov_f"]) / 2
                seen.append((quality, nlp.get_pipe("ner").network))

        return log, lambda: None

    spacy.registry.loggers("logged", func=lambda: set_up)
    return seen


def test_init_config_then_train_runs_a_tagger_and_an_ner_through_both_stages(corpus, tmp_path):
    config = tmp_path / "config.cfg"
    command("init", "config", config, "--lang", "en", "--pipeline", "taskoov_tagger,taskoov_ner")
    flags = ["--paths.train", corpus[0], "--paths.dev", corpus[1]]
    assert "Config is valid" in command("debug", "config", config, *flags)
    flags += [*samples.tiny_flags("taskoov_tagger"), *samples.tiny_flags("taskoov_ner")]
    flags += ["--training.max_steps", 500, "--training.patience", 20]
    output = command("train", config, "--output", tmp_path, *flags)
    for column in ("TAG_STAGE", "TAG_OOV_ACC", "ENTS_STAGE", "ENTS_OOV_F"):
        assert column in output
    nlp = best(tmp_path)
    assert [pipe.stage for _, pipe in nlp.pipeline] == ["done", "done"]
    scores = nlp.evaluate(samples.examples(nlp, 50, seed=2))
    assert scores["tag_oov_acc"] > 0.9 and scores["ents_oov_f"] > 0.5


@pytest.mark.parametrize("per_doc", [1, 6])
def test_weights_that_training_makes_worse_are_never_kept(corpus, tmp_path, logged, per_doc):
    """From step 30 on, the rate is so high that it wrecks the teacher, and then the student."""
    spacy.registry.schedules("wreck", func=lambda: chain([0.001] * 30, repeat(0.5)))
    config = samples.untrained("ner", patience=2, average=0.0).config
    config["training"]["optimizer"]["learn_rate"] = {"@schedules": "wreck"}
    dev = write_docs(tmp_path / "dev.spacy", 60, 1, per_doc=per_doc)
    spacy_train(config, (corpus[0], dev), tmp_path, logger={"@loggers": "logged"})
    qualities = [quality for quality, _ in logged]
    assert len(qualities) > 4 and qualities == sorted(qualities) and qualities[-1] > 0.5

    nlp = best(tmp_path)
    scores = nlp.evaluate(list(spacy.training.Corpus(dev)(nlp)))
    assert (scores["ents_f"] + scores["ents_oov_f"]) / 2 == pytest.approx(qualities[-1])
    teachers = (one.teacher.state_dict() for one in (nlp.get_pipe("ner").network, logged[2][1]))
    torch.testing.assert_close(*teachers, rtol=0, atol=0)


def test_gains_below_least_gain_are_kept_but_not_waited_for(corpus, tmp_path, logged):
    runs = []
    for least_gain in (1.0, 0.0):
        config = samples.untrained("ner", patience=2, least_gain=least_gain).config
        spacy_train(config, corpus, tmp_path, logger={"@loggers": "logged"})
        runs.append([quality for quality, _ in logged])
        logged.clear()
    brief, patient = runs
    assert len(brief) < len(patient)
    assert brief[:3] == patient[:3] and brief[2] > brief[0]


def test_a_callback_that_evaluates_or_predicts_does_not_change_training(corpus, tmp_path):
    def meddle(nlp, clock):
        nlp.evaluate(samples.examples(nlp, 3, seed=5))
        nlp("Kalomi left .")
        nlp.to_bytes()

    spacy.registry.callbacks("meddle", func=lambda: meddle)
    stored = []
    for callback in (None, {"@callbacks": "meddle"}):
        config = samples.untrained("ner", patience=1).config
        spacy_train(config, corpus, tmp_path, before_update=callback, max_steps=40)
        stored.append(best(tmp_path).get_pipe("ner").to_bytes())
    assert stored[0] == stored[1]
    assert {"ents_progress", "ents_stage"}.isdisjoint(best(tmp_path).meta["performance"])


def test_the_progress_table_keeps_the_scores_that_end_a_stage(corpus, tmp_path):
    config = samples.untrained("tagger", "ner", patience=1, least_gain=1.0).config
    output = spacy_train(config, corpus, tmp_path, logger={"@loggers": "spacy_taskoov.Progress.v1"})
    rows = [line.split() for line in output.splitlines() if line[:5].strip().isdigit()]
    assert {row[3] for row in rows} == {"teacher", "student"}
    assert all(float(score) > 0 for row in rows for score in row[5:9])


def test_debug_model(corpus, tmp_path):
    samples.untrained("ner").config.to_disk(tmp_path / "config.cfg")
    paths = ["--paths.train", corpus[0], "--paths.dev", corpus[1]]
    assert "Successfully ended" in command("debug", "model", tmp_path / "config.cfg", "ner", *paths)


def test_two_taggers_and_a_stock_component_share_a_run(corpus, tmp_path):
    nlp = samples.untrained("tagger", patience=2)
    config = {"model": samples.TINY_MODEL, "attribute": "pos", "patience": 1, "rate_scale": 20.0}
    nlp.add_pipe("taskoov_tagger", "upos", config=config)
    nlp.add_pipe("sentencizer")
    training = {"accumulate_gradient": 2, "annotating_components": ["tagger"]}
    assert "POS_OOV_ACC" in spacy_train(nlp.config, corpus, tmp_path, **training)
    nlp = best(tmp_path)
    assert nlp.get_pipe("tagger").stage == nlp.get_pipe("upos").stage == "done"
    assert samples.annotations(nlp("we sold the house ."))[1][2] == ("DT", "DET")


def test_a_pos_tagger_shows_only_its_own_scores_and_can_be_sourced(corpus, tmp_path):
    nlp = samples.untrained("tagger", patience=1, attribute="pos")
    output = spacy_train(nlp.config, corpus, tmp_path)
    assert "POS_ACC" in output and "TAG_ACC" not in output
    (again := tmp_path / "again").mkdir()
    spacy_train(sourcing(tmp_path / "model-best", "tagger"), corpus, again, max_steps=8)
    assert best(again).meta["performance"]["tag_progress"] > 0.9


def test_the_users_own_callback_still_runs(corpus, tmp_path):
    steps = []
    spacy.registry.callbacks("steps", func=lambda: lambda nlp, clock: steps.append(clock["step"]))
    own = {"@callbacks": "steps"}
    spacy_train(samples.untrained("ner").config, corpus, tmp_path, max_steps=3, before_update=own)
    assert steps == [0, 1, 2, 3]
    assert best(tmp_path).config["training"]["before_update"] == {**STAGES, "then": own}


def test_a_sourced_component_runs_both_stages_on_new_labels(ner_folder, tmp_path):
    templates = samples.TEMPLATES + samples.DRUG_TEMPLATES
    corpus = [write_docs(tmp_path / f"{n}.spacy", n, n, templates=templates) for n in (400, 40)]
    source = spacy.load(ner_folder, config={"components.ner.patience": 1})
    source.to_disk(tmp_path / "source")
    spacy_train(sourcing(tmp_path / "source", "ner"), corpus, tmp_path, before_update=STAGES)
    ner = best(tmp_path).get_pipe("ner")
    assert ner.stage == "done" and ner.labels == ("LOC", "ORG", "PER", "DRUG")
    assert ner.lexicon.count("dose") > 5 and len(ner.lexicon) > len(source.get_pipe("ner").lexicon)


@pytest.mark.filterwarnings("error::UserWarning")
def test_without_the_callback_a_sourced_component_trains_its_teacher(ner_folder, corpus, tmp_path):
    spacy_train(sourcing(ner_folder, "ner"), corpus, tmp_path, max_steps=16, patience=0)
    nlp = best(tmp_path)
    assert nlp.get_pipe("ner").stage == "teacher"
    assert nlp.meta["performance"]["ents_progress"] == nlp.meta["performance"]["ents_f"] > 0.8


def test_a_frozen_labeller_stays_as_it_was_and_does_not_end_anothers_run(
    ner_folder, ner_nlp, corpus, tmp_path
):
    nlp = spacy.blank("en")
    nlp.add_pipe("taskoov_ner", "new", config={"model": samples.TINY_MODEL, "patience": 1})
    config = nlp.config.copy()
    config["nlp"]["pipeline"].append("ner")
    config["components"]["ner"] = {"source": str(ner_folder)}
    spacy_train(config, corpus, tmp_path, frozen_components=["ner"])
    assert best(tmp_path).get_pipe("ner").to_bytes() == ner_nlp.get_pipe("ner").to_bytes()
    assert best(tmp_path).get_pipe("new").stage == "done"


def test_a_run_ends_even_if_nothing_on_dev_is_ever_right(corpus, tmp_path):
    dev = write_docs(tmp_path / "dev.spacy", 5, 1, templates=samples.DRUG_TEMPLATES)
    config = samples.untrained("ner", patience=1).config
    spacy_train(config, (corpus[0], dev), tmp_path, eval_frequency=50, patience=50)
    assert best(tmp_path).get_pipe("ner").stage == "done"


def test_a_stream_and_an_unlabelled_dev_set_are_refused(corpus, tmp_path):
    config = samples.untrained("ner").config
    with pytest.raises(TaskoovError, match="max_epochs is -1"):
        spacy_train(config, corpus, tmp_path, max_epochs=-1)
    dev = write_docs(tmp_path / "dev.spacy", 5, 1, templates=["we left ."])
    with pytest.raises(TaskoovError, match="dev data has no labels"):
        spacy_train(config, (corpus[0], dev), tmp_path)


def test_evaluate_and_find_threshold(ner_folder, ner_nlp, corpus, tmp_path):
    assert "NER F" in command("evaluate", ner_folder, corpus[1], "--output", tmp_path / "s.json")
    scores = json.loads((tmp_path / "s.json").read_text())
    own = ner_nlp.evaluate(samples.examples(ner_nlp, 40, 1))
    assert scores["ents_oov_f"] == pytest.approx(own["ents_oov_f"])
    assert "ents_progress" not in scores
    _, _, recall = spacy.cli.find_threshold(
        str(ner_folder), corpus[1], "ner", "threshold", "ents_r", n_trials=3, silent=True
    )
    assert recall[0.0] == own["ents_r"] and recall[1.0] == 0


def test_assemble_apply_and_benchmark(ner_folder, tagger_folder, corpus, tmp_path):
    config = sourcing(ner_folder, "ner")
    config["nlp"]["pipeline"].append("tagger")
    config["components"]["tagger"] = {"source": str(tagger_folder)}
    config.to_disk(tmp_path / "both.cfg")
    command("assemble", tmp_path / "both.cfg", tmp_path / "both")
    (tmp_path / "text.txt").write_text("Kalomi visited Tuvikba .")
    command("apply", tmp_path / "both", tmp_path / "text.txt", tmp_path / "out.spacy")
    stored = DocBin(store_user_data=True).from_disk(tmp_path / "out.spacy")
    (doc,) = stored.get_docs(spacy.blank("en").vocab)
    assert [(span.label_, span[0].pos_) for span in doc.ents] == [
        ("PER", "PROPN"),
        ("LOC", "PROPN"),
    ]
    assert doc.ents[0]._.ent_score > 0.5
    flags = ["--batches", 30, "--batch-size", 2, "--warmup", 1]
    assert "words/s" in command("benchmark", "speed", tmp_path / "both", corpus[1], *flags)


def test_init_labels(corpus, tmp_path):
    samples.untrained("ner").config.to_disk(tmp_path / "config.cfg")
    paths = ["--paths.train", corpus[0], "--paths.dev", corpus[1]]
    command("init", "labels", tmp_path / "config.cfg", tmp_path, *paths)
    config = load_config(tmp_path / "config.cfg")
    labels = {"@readers": "spacy.read_labels.v1", "path": str(tmp_path / "ner.json")}
    config["initialize"]["components"]["ner"] = {"labels": labels}
    nlp = spacy.util.load_model_from_config(config)
    nlp.initialize()
    assert nlp.get_pipe("ner").labels == ("LOC", "ORG", "PER")


def test_a_stock_config_takes_text_names_and_our_tokenizer_and_ends_with_the_plan(corpus, tmp_path):
    config, text, names = tmp_path / "config.cfg", tmp_path / "raw.txt", tmp_path / "towns.txt"
    text.write_text("we met Quorvane in Porto.\n" * 3 + "\n".join(samples.texts(50, seed=7)))
    names.write_text("\n".join(text.split()[-2] for text in samples.texts(30)))
    command("init", "config", config, "--lang", "en", "--pipeline", "taskoov_ner")
    flags = ["--paths.train", corpus[0], "--paths.dev", corpus[1], "--paths.text", text]
    flags += ["--paths.names", names, *samples.tiny_flags("taskoov_ner")]
    output = command("train", config, "--output", tmp_path, *flags, "--training.max_steps", 900)
    rows = [
        line.split()
        for line in output.splitlines()
        if line.split()[:1] == ["0"] or line[:3].strip().isdigit()
    ]
    assert all(float(row[2]) > 0 for row in rows) and float(rows[-1][3]) == 3
    best_so_far = max(float(row[4]) for row in rows[:-1])
    assert float(rows[-1][-1]) == pytest.approx(best_so_far / 100, abs=0.006)
    nlp = best(tmp_path)
    network = nlp.get_pipe("taskoov_ner").network
    assert network.oov.memory.look_up(["Quorvane"])[0][0] == 1
    assert "names" in network.teacher.token_features
    assert nlp.config["nlp"]["tokenizer"]["@tokenizers"].startswith("spacy_taskoov.")


def test_a_stock_ner_beside_ours_still_counts_towards_the_best_model():
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    nlp.add_pipe("taskoov_ner", config={"model": samples.TINY_MODEL})
    nlp = spacy.util.load_model_from_config(nlp.config)
    nlp.initialize(lambda: samples.examples(nlp, 5))
    weights = nlp.config["training"]["score_weights"]
    assert weights["ents_f"] == weights["ents_progress"] > 0


@pytest.mark.parametrize("dev_sentences, kept", [(6, "latest"), (400, "best")])
def test_only_a_large_dev_set_overrules_the_plan(corpus, tmp_path, logged, dev_sentences, kept):
    """From step 30 on, the rate is so high that it wrecks the teacher."""
    spacy.registry.schedules("wreck", func=lambda: chain([0.001] * 30, repeat(0.5)))
    config = samples.untrained("ner", average=0.0).config
    config["training"]["optimizer"]["learn_rate"] = {"@schedules": "wreck"}
    dev = write_docs(tmp_path / "dev.spacy", dev_sentences, 1)
    spacy_train(config, (corpus[0], dev), tmp_path, logger={"@loggers": "logged"}, max_steps=64)
    qualities = [quality for quality, _ in logged]
    assert (qualities[-1] > max(qualities) - 0.02) == (kept == "best")
