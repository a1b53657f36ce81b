import shlex

import pytest
import samples
import spacy
from samples import taskoov
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_taskoov.files import locked
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.training import loop


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return samples.write_conll(tmp_path_factory.mktemp("data") / "train.conll", 240, per_doc=3)


def train(corpus, output, *flags, task="ner"):
    tiny = samples.tiny_flags({"ner": "ner", "pos": "tagger"}[task])
    return taskoov("train", corpus, "--task", task, "--output", output, *tiny, *flags)


def briefly(corpus, output, *flags):
    return train(corpus, output, "--training.max_steps", 10, *flags)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def fail_at_update(monkeypatch, number, error):
    calls, update = iter(range(1, 10_000)), Labeller.update

    def failing(*arguments, **options):
        if next(calls) == number:
            raise error
        return update(*arguments, **options)

    monkeypatch.setattr(Labeller, "update", failing)


def test_one_file_gives_a_model_a_config_that_runs_again_and_the_next_command(
    corpus, tmp_path, capsys, full_estimates
):
    assert train(corpus, tmp_path, "--lang", "en") == 0
    output = capsys.readouterr().out
    for expected in ("all of the labels", "An estimate", "taskoov evaluate"):
        assert expected in output
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "config.cfg",
        "corpus",
        "model-best",
    ]
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.lang == "en"
    assert nlp.evaluate(samples.examples(nlp, 50, seed=1))["ents_unseen_f"] > 0.7
    assert nlp.meta["performance"]["ents_f"] > 0.5 and "an estimate" in nlp.meta["notes"]
    assert nlp.get_pipe("ner").lexicon.count(".") == 240

    with pytest.warns(UserWarning, match="dev data is training data"):
        spacy_train(tmp_path / "config.cfg", tmp_path / "again")
    assert spacy.load(tmp_path / "again" / "model-best").get_pipe("ner").stage == "done"


def test_dev_share_holds_out_a_dev_set(corpus, tmp_path, capsys):
    assert briefly(corpus, tmp_path, "--dev-share", 0.1) == 0
    assert "On the dev set" in capsys.readouterr().out
    splits = [
        DocBin().from_disk(tmp_path / "corpus" / f"{name}.spacy") for name in ("train", "dev")
    ]
    kept, held = ({doc.text for doc in split.get_docs(Vocab())} for split in splits)
    assert len(kept | held) == 80 and not kept & held and 5 <= len(held) <= 12


@pytest.mark.parametrize(
    "flags, expected", [([], ("DET", "DET")), (["--column", "XPOS"], ("DT", ""))]
)
def test_upos_fills_both_attributes_and_other_columns_the_tag(tmp_path, flags, expected):
    files = [samples.write_conllu(tmp_path / f"{seed}.conllu", 100, seed) for seed in (0, 1)]
    assert train(files[0], tmp_path / "out", files[1], *flags, task="pos") == 0
    token = spacy.load(tmp_path / "out" / "model-best")("we sold the house .")[2]
    assert (token.tag_, token.pos_) == expected


def test_the_seed_decides_the_model(corpus, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert briefly(corpus, tmp_path / name, "--seed", seed) == 0
    a, b, c = (contents(tmp_path / name / "model-best" / "ner") for name in "abc")
    assert a == b != c


def test_a_model_is_replaced_only_on_request_and_only_by_another_model(
    corpus, tmp_path, monkeypatch
):
    assert briefly(corpus, tmp_path) == 0
    before = contents(tmp_path)
    assert "--overwrite" in briefly(corpus, tmp_path)
    assert "would replace it" in briefly(tmp_path / "corpus/train.spacy", tmp_path, "--overwrite")
    fail_at_update(monkeypatch, 5, KeyboardInterrupt)
    assert briefly(corpus, tmp_path, "--overwrite", "--seed", 1) == 130
    assert contents(tmp_path) == before
    (tmp_path / "model-best" / "stale").touch()
    assert briefly(corpus, tmp_path, "--overwrite", "--seed", 1) == 0
    after = contents(tmp_path)
    assert after.keys() == before.keys() and after != before


def test_the_users_own_files_are_not_replaced(corpus, tmp_path):
    (tmp_path / "config.cfg").write_text("mine")
    assert "config.cfg already exists" in train(corpus, tmp_path)
    assert "is a file" in train(corpus, tmp_path / "config.cfg" / "model")
    assert (tmp_path / "config.cfg").read_text() == "mine"


def test_a_failed_run_is_not_in_the_next_ones_way(corpus, tmp_path, monkeypatch, capsys):
    too_fast = ["--training.optimizer.learn_rate", 1e30, "--components.ner.weight_decay", 0]
    assert "the loss is nan" in train(corpus, tmp_path, *too_fast)
    fail_at_update(monkeypatch, 3, KeyboardInterrupt)
    assert train(corpus, tmp_path) == 130
    assert "No model was saved" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
    assert briefly(corpus, tmp_path) == 0


def test_ctrl_c_leaves_the_best_model_so_far(corpus, tmp_path, monkeypatch, capsys):
    fail_at_update(monkeypatch, 15, KeyboardInterrupt)
    assert train(corpus, tmp_path) == 130
    assert f"best model so far is {tmp_path / 'model-best'}" in capsys.readouterr().err
    assert spacy.load(tmp_path / "model-best")("Kalomi visited Tuvikba .").ents


def test_ctrl_c_over_an_earlier_model_leaves_both(corpus, tmp_path, monkeypatch, capsys):
    assert briefly(corpus, tmp_path) == 0
    before = contents(tmp_path)
    fail_at_update(monkeypatch, 15, KeyboardInterrupt)
    assert train(corpus, tmp_path, "--overwrite", "--seed", 1) == 130
    message, unfinished = capsys.readouterr().err, tmp_path / "model-unfinished"
    assert f"so far is {unfinished}" in message and f"still {tmp_path / 'model-best'}" in message
    assert before.items() < contents(tmp_path).items()
    assert spacy.load(unfinished).config["system"]["seed"] == 1


def test_a_second_run_into_the_folder_is_refused(corpus, tmp_path):
    with locked(tmp_path):
        assert "another run is writing" in briefly(corpus, tmp_path, "--overwrite")


@pytest.mark.parametrize("name", ['it\'s "a" é', "$HOME ${paths.dev} 100%"])
def test_odd_characters_in_paths(tmp_path, name, capsys):
    data = samples.write_conll(tmp_path / f"{name}.conll", 60)
    assert briefly(data, tmp_path / name) == 0
    command = next(line for line in capsys.readouterr().out.splitlines() if "evaluate" in line)
    assert taskoov(*shlex.split(command)[1:3], data) == 0
    named = spacy.util.load_config(tmp_path / name / "config.cfg", interpolate=True)["paths"]
    assert named["train"] == (None if "$" in name else str(tmp_path / name / "corpus/train.spacy"))


@pytest.mark.parametrize("limit", [("max_steps", 20), ("max_epochs", 3)])
def test_a_run_of_a_set_length_still_has_both_stages(corpus, tmp_path, limit):
    flags = [f"--training.{limit[0]}", limit[1]]
    assert taskoov("train", corpus, "--task", "ner", "--output", tmp_path, *flags) == 0
    record = spacy.load(tmp_path / "model-best").meta["taskoov_training"]["ner"]
    assert limit[0] in record["stopped_because"] and record["replace_below"] == 5
    assert 0.7 < record["kept_steps"]["teacher"] / record["kept_steps"]["student"] < 0.9


def test_a_time_limit_leaves_time_for_the_student_and_the_choices_are_stored(
    corpus, tmp_path, monkeypatch, capsys
):
    steps, update = [], Labeller.update
    monkeypatch.setattr(Labeller, "update", lambda *a, **k: steps.append(1) or update(*a, **k))
    monkeypatch.setattr(loop, "monotonic", lambda: 3 * len(steps))  # 20 steps a minute.
    endless = "--training.max_steps", 0, "--training.eval_frequency", 500, "--dev-share", 0.1
    assert train(corpus, tmp_path, "--max-minutes", 1, *endless) == 0
    record = spacy.load(tmp_path / "model-best").meta["taskoov_training"]["ner"]
    assert record["kept_steps"] == {"teacher": 18, "student": 22} and len(steps) == 22
    output = capsys.readouterr().out
    assert "--max-minutes was up" in output and "the student of step 22" in output
    assert f"recall_bias = {record['recall_bias']:g}" in output


def test_settings_that_do_nothing_say_so(tmp_path, capsys):
    unused = {"--training.dropout": 0.2, "--training.patience": 900, "--paths.vectors": "none"}
    unused |= {"--dev-share": 0.2, "--text-format": "text"}
    flags = [part for pair in unused.items() for part in pair]
    assert "missing" in train(tmp_path / "missing", tmp_path / "out", "--dev", "dev", *flags)
    output = capsys.readouterr().out
    assert [flag for flag in unused if f"{flag} has no effect" not in output] == []


def test_a_run_with_no_evaluation_leaves_its_last_weights(corpus, tmp_path):
    assert train(corpus, tmp_path, "--training.eval_frequency", 500) == 0
    nlp = spacy.load(tmp_path / "model-best")
    assert nlp.evaluate(samples.examples(nlp, 50, seed=1))["ents_f"] > 0.7


def test_another_logger_can_be_used(corpus, tmp_path, capsys):
    assert briefly(corpus, tmp_path, "--training.logger.@loggers", "spacy.ConsoleLogger.v1") == 0
    assert "ENTS_OOV_F" in capsys.readouterr().out
    assert spacy.load(tmp_path / "model-best").pipe_names == ["ner"]


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--preset best", "preset is 'best'"),
        ("--lang qq", "--lang is 'qq'"),
        ("--encoder-model bert", "uses no pretrained model"),
        ("--preset pieces --encoder-model a$b", "cannot hold a `$`"),
        ("--foo.bar 1", "no such section"),
        ("--paths.trian x", "[paths] has only train, dev"),
        ("--training.max_step 3", "max_steps"),
        ("--training.max_steps ten", "training.max_steps is 'ten'"),
        ("--training.max_epochs -1", "training.max_epochs is -1"),
        ("--training.eval_frequency 0", "training.eval_frequency is 0"),
        ("--training.patience 3", "the component's own `patience`"),
        ("--training.patience 0 --training.max_steps 0", "training.patience is 0"),
        ("--training.batcher.size 0", "training.batcher.size is 0"),
        ("--training.batcher 3", "cannot be used"),
        ("--training.dropout high", "dropout"),
        ('--training.frozen_components ["x"]', "frozen_components is 'x'"),
        ("--nlp.batch_size 0", "nlp.batch_size is 0"),
        ("--nlp.pipeline []", "no taskoov_ner"),
        ("--components.ner.patiense 3", "patiense"),
        ("--components.ner.threshold 2", "threshold is 2"),
        ("--components.ner.model.encoder.@architectures GRU", "'GRU'"),
        ("--initialize.components.ner.teacher ${x}", "cannot be used"),
    ],
)
def test_bad_settings_are_refused_before_any_data_is_read(tmp_path, flags, message):
    assert message in train(tmp_path / "missing.conll", tmp_path / "out", *flags.split())
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flags, message",
    [("--training.seed", "needs a value"), ("--sed 1", "no option --sed"), ("a b", "3 files")],
)
def test_bad_usage_is_refused(corpus, tmp_path, capsys, flags, message):
    assert train(corpus, tmp_path, *flags.split()) == 2
    assert message in capsys.readouterr().err


def test_data_that_cannot_train_is_refused(tmp_path):
    (tmp_path / "plain.conll").write_text("we\tO\nleft\tO\n\nthey\tO\nstayed\tO\n")
    assert "no entities" in train(tmp_path / "plain.conll", tmp_path / "out")
    assert "missing.conll" in train(tmp_path / "missing.conll", tmp_path / "out")
    assert not (tmp_path / "out").exists()
