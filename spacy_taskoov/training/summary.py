"""What a run says about its scores and its choices, before training and after it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.report.evaluation import trial_on
from spacy_taskoov.report.intervals import Bootstrap
from spacy_taskoov.report.outcome import Outcome, run_trial
from spacy_taskoov.report.plain_text import TITLES, interval, score_table

META_KEY = "taskoov_training"  # Holds one record under each trained component's name.
_WIDEST = 0.1  # An interval beyond this says little.
_FEWEST = 200  # Labels.


class Scores(NamedTuple):
    """Outcomes on the same sentences, which none of the models had learned."""

    outcome: Outcome
    without_text: Outcome | None = None
    without_text_or_names: Outcome | None = None


def score_docs(nlp: Language, task: str, docs: Sequence[Doc]) -> Outcome:
    """The pipeline's outcome on gold documents, a sentence at a time."""
    trial = trial_on(nlp, task, docs)
    return run_trial(nlp, trial, trial.labeller.lexicon if trial.labeller else None)


def starting_score(nlp: Language, name: str, task: str, dev: Sequence[Doc]) -> str:
    try:
        outcome = score_docs(nlp, task, dev) if dev else None
    except TaskoovError:
        outcome = None
    if outcome is None:
        return f"Starting from {name}."
    row, title = outcome.subsets[""], TITLES[outcome.task.measures[-1]]
    score = 100 * (row.measure("f") or 0)
    return (
        f"Starting from {name}, whose {title} on the dev set is {score:.2f} "
        f"(95% interval {interval(row.score)}, {row.support:,} {outcome.task.items})."
    )


def training_record(labeller: Labeller, kept_steps: dict[str, int], stopped: str) -> dict[str, Any]:
    """Why a run stopped, which steps it kept and how the model decodes, for its meta.json."""
    decoding = labeller.network.decoding.overruled(recall_bias=labeller.cfg.get("recall_bias"))
    chosen = {
        "replace_below": labeller.effective_replace_below,
        "recall_bias": decoding.recall_bias,
    }
    chosen = {key: value for key, value in chosen.items() if key in labeller.cfg}
    return {"stopped_because": stopped, "kept_steps": dict(kept_steps), **chosen}


def record_lines(record: dict[str, Any]) -> Iterator[str]:
    steps, below = record["kept_steps"], record["replace_below"]
    kept = " and ".join(f"the {stage} of step {step:,}" for stage, step in steps.items())
    if "both" in steps:
        kept = f"the teacher and student of step {steps['both']:,}"
    yield ""
    yield f"Training stopped because {record['stopped_because']}."
    yield f"Kept {kept or 'the best checkpoint'}."
    if below is not None:
        meaning = f"helps with words seen fewer than {below} times" if below else "is off"
        yield f"replace_below = {below}: the student {meaning}."
    if "recall_bias" in record:
        bias = record["recall_bias"]
        yield f"recall_bias = {bias:g}: the higher it is, the more rare words get a label."


def dev_lines(outcome: Outcome) -> Iterator[str]:
    yield from ("", "On the dev set, which had a say in training, so expect less on new text:")
    yield from score_table(outcome)
    row = outcome.subsets[""]
    _, low, high = row.score or (0, None, None)
    if low is None or high is None or high - low > _WIDEST or row.support < _FEWEST:
        yield (
            f"The dev set is too small to trust, with {row.support:,} {outcome.task.items}. Give "
            "it as training data instead: with no dev set, a run estimates its own score."
        )


def estimate_lines(outcome: Outcome) -> Iterator[str]:
    yield ""
    yield "An estimate for new text of the same kind, from sentences that the short runs left out."
    yield "They had fewer labels than the saved model, so it tends to be low."
    yield from score_table(outcome)


def text_line(
    scores: Scores | None, labeller: Labeller, kept_steps: dict[str, int], tokens: int
) -> str:
    """What this many tokens of unlabelled text added, or why they went unused."""
    start = f"The {tokens:,} tokens of text"
    if labeller.effective_replace_below is None:
        return f"{start} went unused, as the run ended before the student had trained."
    if not labeller.effective_replace_below and "both" not in kept_steps:
        is_set = labeller.cfg["replace_below"] == 0
        cause = "replace_below is 0" if is_set else "the dev score was clearly lower with them"
        return f"{start} went unused, as {cause}."
    if scores is None or scores.without_text is None:
        return f"{start} were used. There are too few labels to measure what they added."
    return f"{start} were used, and {_change(scores.outcome, scores.without_text)}."


def names_line(scores: Scores | None) -> str:
    if scores is None or scores.without_text_or_names is None:
        return "The name lists were used. Only a new model with no dev set measures what they add."
    change = _change(scores.without_text or scores.outcome, scores.without_text_or_names)
    return f"The name lists were used, and {change}."


def _change(after: Outcome, before: Outcome) -> str:
    title = TITLES[after.task.measures[-1]]
    resample = Bootstrap([len(gold) for gold in after.golds])
    change = resample(after.matches).minus(resample(before.matches))
    if change is None:
        return f"their effect on {title} could not be measured"
    verb = "raised" if change.value >= 0 else "lowered"
    doubt = "" if change.sign else ", which may be chance"
    return (
        f"{verb} {title} by {100 * abs(change.value):.1f} points{doubt} "
        f"(95% interval {interval(change, '+')})"
    )
