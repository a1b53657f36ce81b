import json
from pathlib import Path

import pytest
import spacy
from filelock import FileLock
from spacy.tokens import Doc

from benchmarks import probes
from benchmarks.__main__ import main
from benchmarks.data import words_of
from benchmarks.jobs import STUDIES, VARIANTS, Job, plan
from benchmarks.results import open_results
from benchmarks.runner import Runner
from benchmarks.views import calibration_error, swap_names
from spacy_taskoov.presets import build_config
from spacy_taskoov.text.lexicon import Lexicon

CRF = Job("sample", "crfsuite", "2000")


@pytest.fixture
def runner(tmp_path):
    briefly = {"training.max_steps": 4, "training.eval_frequency": 2}
    return Runner(open_results(tmp_path)[0], tmp_path / "models", "", briefly)


def test_a_finished_job_is_skipped_and_its_model_reused(runner, capsys):
    assert runner.run({CRF: ["test"]}) == []
    first = runner.results.get(CRF)
    assert first["scores"]["test"]["all"] > 50
    runner.run({CRF: ["test", "lower", "swapped", "articles", "test/student-off"]})
    runner.run({CRF: ["lower"]})
    [row] = runner.results.rows()
    assert capsys.readouterr().out.count("training") == 1
    assert list(row["scores"]) == ["test", "lower", "swapped", "articles"]
    assert row["scores"]["lower"]["all"] < first["scores"]["test"]["all"]
    assert len({scores["all_gold"] for scores in row["scores"].values()}) == 1


def test_a_job_in_other_hands_is_left_and_a_failure_stops_no_other(runner):
    busy, broken = CRF._replace(seed=1), CRF._replace(system="no-such-preset")
    (runner.models / "sample").mkdir(parents=True)
    with FileLock(runner.models / f"{busy}.lock"):
        assert runner.run(dict.fromkeys([busy, broken, CRF], ["dev"])) == [broken]
    assert [row["seed"] for row in runner.results.rows()] == [0]


def test_an_interrupted_training_is_not_taken_for_a_model(runner, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("spacy_taskoov.training.run.Run.train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        runner.run({CRF._replace(system="default"): ["dev"]})
    assert not list(runner.models.rglob("trained.json"))


def test_methods_share_a_teacher_and_all_systems_a_scorer(runner):
    jobs = [Job("sample", s) for s in ("paper-lazaridou", "paper-random-unk", "spacy")]
    assert runner.run(dict.fromkeys(jobs, ["dev", "dev/student-off"])) == []
    mean, teacher, peer = map(runner.results.get, jobs)
    assert mean["scores"]["dev/student-off"] == teacher["scores"]["dev/student-off"]
    assert peer["scores"]["dev"]["oov_gold"] == teacher["scores"]["dev"]["oov_gold"] > 0
    assert peer["training"]["curve"] and teacher["training"]["curve"]


def test_forget_removes_only_what_is_named(runner, tmp_path):
    runner.run(dict.fromkeys([CRF, CRF._replace(seed=1)], ["dev"]))
    main("forget", "--seeds", "1", f"--results={tmp_path}", f"--models={runner.models}")
    assert [row["seed"] for row in runner.results.rows()] == [0]
    assert [path.parent.name for path in runner.models.rglob("trained.json")] == ["crfsuite.2000.0"]


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
def test_a_probe_reports_its_figures(runner, tmp_path, capsys):
    model, text = runner.model(CRF), tmp_path / "text.json"
    text.write_text(
        json.dumps([[*map(words_of, runner.data("sample").sentences("test"))], [["a"]]])
    )
    capsys.readouterr()
    probes.main("throughput", str(model), str(text), "1")
    figures = json.loads(capsys.readouterr().out)
    assert set(figures) == {"load_s", "words_per_s", "peak_mb"}
    assert min(figures.values()) > 0


def test_every_study_changes_only_settings_that_exist():
    for system, variant in {job[1:3] for job in plan([*STUDIES])}:
        for key in VARIANTS[variant].overrides:
            config = build_config(system, task="ner", lang="en", tokens=1000)
            spacy.util.dot_to_object(config, key.replace("*", "components.ner"))
    assert {job.seed for job in plan(["paper"], corpora=["conll02-es"])} == {0}
    assert {job.seed for job in plan(["paper"], corpora=["rit-pos"])} == {0, 1, 2}


def test_calibration_error_weighs_bins_by_their_size():
    confidences, correct = [0.9, 0.9, 1.0, 0.2], [True, False, True, True]
    assert calibration_error(confidences, correct) == pytest.approx((0.8 + 0.8) / 4)


def test_names_are_swapped_for_unseen_ones_of_their_label():
    vocab, lexicon = spacy.blank("en").vocab, Lexicon({"eva": 3, "oslo": 9})
    known = Doc(vocab, ["Eva", "left", "Oslo"], ents=["B-PER", "O", "B-LOC"])
    new = Doc(vocab, ["Ilse", "Brandvold"], ents=["B-PER", "I-PER"])
    swapped = swap_names([known, new], lexicon)[0]
    assert [(e.text, e.label_) for e in swapped.ents] == [
        ("Ilse Brandvold", "PER"),
        ("Oslo", "LOC"),
    ]
