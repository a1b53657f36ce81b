"""What a run says about its scores, before training and after it."""

from collections.abc import Iterator, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.report.evaluation import trial_on
from spacy_taskoov.report.outcome import Outcome, run_trial
from spacy_taskoov.report.plain_text import TITLES, interval, score_table

_WIDEST = 0.1  # An interval beyond this says little.
_FEWEST = 200  # Labels.


def score_docs(nlp: Language, task: str, docs: Sequence[Doc]) -> Outcome:
    """The pipeline's outcome on gold documents, a sentence at a time."""
    trial = trial_on(nlp, task, docs)
    return run_trial(nlp, trial, trial.labeller.lexicon if trial.labeller else None)


def starting_score(nlp: Language, name: str, task: str, dev: Sequence[Doc]) -> str:
    try:
        outcome = score_docs(nlp, task, dev)
    except TaskoovError:
        return f"Starting from {name}, which has no score for this data."
    row, title = outcome.subsets[""], TITLES[outcome.task.measures[-1]]
    score = 100 * (row.measure("f") or 0)
    return (
        f"Starting from {name}, whose {title} on the dev set is {score:.2f} "
        f"(95% interval {interval(row.score)}, {row.support:,} {outcome.task.items})."
    )


def closing_lines(outcome: Outcome) -> Iterator[str]:
    yield ""
    yield "On the dev set, which also chose the model, so expect less on new text:"
    yield from score_table(outcome)
    row = outcome.subsets[""]
    _, low, high = row.score or (0, None, None)
    if low is None or high is None or high - low > _WIDEST or row.support < _FEWEST:
        yield (
            f"The dev set is too small to trust, with {row.support:,} {outcome.task.items}. For a "
            "score from all of the data, run taskoov crossval."
        )
