import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.report.evaluation import Trial, blank_example, prepare_trials
from spacy_taskoov.report.result import evaluate
from spacy_taskoov.report.runs import run_variations
from spacy_taskoov.scoring import tally
from spacy_taskoov.tasks import NER


def trial_of(nlp, path):
    return prepare_trials(nlp, path, ReadOptions("ner"), raw=False)[0][0]


def scores(nlp, trial):
    return {run.name: tally(run.matches).fscore for run in run_variations(nlp, trial, None)}


def test_each_variation_scores_as_that_pipeline_would(memory_nlp, noisy_file, tmp_path):
    memory_nlp.to_disk(tmp_path)

    def scored(settings, recase=str):
        nlp = spacy.load(tmp_path, config=settings)
        golds = [example.reference for example in trial_of(nlp, noisy_file).examples]
        docs = [Doc(nlp.vocab, [recase(token.text) for token in gold]) for gold in golds]
        return pytest.approx(nlp.evaluate(list(map(Example, docs, golds)))["ents_f"])

    assert scores(memory_nlp, trial_of(memory_nlp, noisy_file)) == {
        "Student off": scored({"components.ner.replace_below": 0}),
        "Pooling off": scored({"components.pooled_memory.use_memory": False}),
        "Lower-cased text": scored({}, str.lower),
        "Upper-cased text": scored({}, str.upper),
    }


@pytest.mark.parametrize(("on", "word"), [(True, "off"), (False, "on")])
def test_each_part_is_switched_alone(memory_nlp, noisy_file, monkeypatch, on, word):
    memory, labeller = memory_nlp.get_pipe("pooled_memory"), memory_nlp.get_pipe("ner")
    monkeypatch.setitem(labeller.cfg, "replace_below", int(on))
    monkeypatch.setattr(memory, "use_memory", on)
    states = []

    def record(docs):
        states.append((labeller.cfg["replace_below"], memory.use_memory))

    monkeypatch.setattr(labeller, "predict", record)
    names = list(scores(memory_nlp, trial_of(memory_nlp, noisy_file)))
    assert names[:2] == [f"Student {word}", f"Pooling {word}"]
    assert states == [(not on, on), (on, not on), (on, on), (on, on)]


@pytest.mark.parametrize("failing_run", [None, 2, 3])
def test_the_pipeline_is_left_as_it_was(memory_nlp, noisy_file, monkeypatch, failing_run):
    memory, labeller = memory_nlp.get_pipe("pooled_memory"), memory_nlp.get_pipe("ner")
    monkeypatch.setattr(memory, "save_seen", True)
    memory_nlp("Zuzu left .")
    runs, annotate = [], labeller.set_annotations

    def state():
        return memory.to_bytes(), memory.use_memory, labeller.to_bytes(), dict(labeller.cfg)

    def failing(docs, predicted):
        runs.append(docs)
        if len(runs) == failing_run:
            raise KeyboardInterrupt
        annotate(docs, predicted)

    before = state()
    monkeypatch.setattr(labeller, "set_annotations", failing)
    if failing_run:
        with pytest.raises(KeyboardInterrupt):
            evaluate(memory_nlp, noisy_file).to_html()
    else:
        assert "Pooling off" in evaluate(memory_nlp, noisy_file).to_html()
    assert state() == before and memory.recall("Zuzu")
    memory.reset()


@pytest.mark.parametrize("raw", [False, True])
def test_a_word_that_grows_in_upper_case_keeps_its_label(ner_nlp, raw):
    gold = Doc(ner_nlp.vocab, ["Straße", "İz", "left"], ents=["B-PER", "B-LOC", "O"])
    examples = [blank_example(ner_nlp, gold, raw=raw)]
    trial = Trial(NER, ner_nlp.get_pipe("ner"), "ents", set(), [], examples, Findings(), raw)
    for run in run_variations(ner_nlp, trial, None):
        assert sorted((m.start, m.gold) for m in run.matches if m.gold) == [(0, "PER"), (1, "LOC")]
