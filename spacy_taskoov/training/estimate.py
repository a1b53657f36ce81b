"""A score for a model that learned all of the labels, from short runs that each left some out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora.gold import sentence_runs
from spacy_taskoov.corpora.names.given import GivenNames
from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.pipeline.loading import labeller_of
from spacy_taskoov.report.card import put_scores
from spacy_taskoov.report.intervals import Bootstrap, Resampled
from spacy_taskoov.report.outcome import Outcome
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.scoring import Match
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.summary import (
    Scores,
    dev_lines,
    estimate_lines,
    names_line,
    score_docs,
    text_line,
)

FOLD_LENGTH = 0.8  # The share of the planned steps that a short run gets.
FOLDS_SHARE = 0.3  # Of --max-minutes.
_FOLDS = 3
_ENOUGH_LABELS = 800  # No further fold is trained once this many have been scored.
_MOST_HELD_TOKENS = 30_000  # In one fold.
_TEXT_TOKENS = 70_000  # The most unlabelled text that a short run reads.
_STRETCHES = 10  # The interval resamples this many stretches of the held-out text.
_MORE_LABELS = 0.07  # The share of its errors that a model avoids with 50% more labels.
_WIDENING = 1.22  # So few stretches understate the spread by this factor (Student's t).


class Fold(NamedTuple):
    train: list[Doc]
    held: list[Doc]


TrainFold = Callable[[Fold, Sequence[list[str]], RunOptions], Language]


def make_folds(docs: Sequence[Doc], task: Task, is_learned: Callable[[Doc], bool]) -> list[Fold]:
    """The folds to train, which are none if the data is too small to spare any of its labels.

    Neighbouring sentences share their names, so a fold is one stretch of the data. Copies of a text
    stay together, and a Doc that the starting model has learned is never held out.
    """
    tokens = sum(map(len, docs))
    count = max(_FOLDS, math.ceil(tokens / _MOST_HELD_TOKENS))
    pieces = [run for doc in docs for run in sentence_runs(doc, tokens / count / _STRETCHES)]
    new_tokens = max(1, sum(len(piece) for piece in pieces if not is_learned(piece)))
    places, fold_of_text, start = [], dict[int, int](), 0
    for piece in pieces:
        if is_learned(piece):
            places.append(-1)
            continue
        text = text_id((token.text for token in piece), any_tokens=True)
        places.append(fold_of_text.setdefault(text, start * count // new_tokens))
        start += len(piece)
    labels = np.array([len(read_labels(p, task)) for p in pieces])
    folds: list[Fold] = []
    scored = 0
    for fold in range(count):
        is_held = np.array(places) == fold
        if 0 < labels[is_held].sum() < labels.sum():
            folds.append(Fold(list(compress(pieces, ~is_held)), list(compress(pieces, is_held))))
            scored += labels[is_held].sum()
        if scored >= _ENOUGH_LABELS or len(folds) == _FOLDS:
            break
    return folds


def score_run(
    nlp: Language,
    options: RunOptions,
    dev: Sequence[Doc],
    folds: Sequence[Fold],
    train_fold: TrainFold,
) -> None:
    """Print the scores and what the text and names added, and put the scores on the card.

    With no `dev`, the folds give the scores and the pipeline's calibration.
    """
    labeller, scores = labeller_of(nlp, options.task), None
    text = labeller.session.memory.text
    if dev:
        scores = _score_parts(nlp, options, dev)
        options.say(*dev_lines(scores.outcome))
        source = "the dev set, which had a say in training"
        if options.refit:
            source += " and was learned afterwards"
        put_scores(nlp.meta, scores.outcome, source)
    elif folds:
        options.say("", "The model has learned all of the labels. Short runs now score it.")
        sizes = np.cumsum([len(words) for words in text.sample])
        sample = text.sample[: np.searchsorted(sizes, _TEXT_TOKENS)]
        by_fold = [_score_fold(fold, sample, options, len(folds), train_fold) for fold in folds]
        by_field = zip(*by_fold, strict=True)
        scores = Scores._make(_joined(each) if all(each) else None for each in by_field)
        _use_calibration(labeller, _fit_calibration(scores.outcome, labeller))
        options.say(*estimate_lines(scores.outcome))
        put_scores(nlp.meta, scores.outcome, "an estimate on sentences that short runs left out")
    else:
        options.say("There are too few new sentences with labels to estimate a score.")
    if labeller.session.memory.annotated:  # No teacher trained alone, to compare with.
        return
    if text.tokens:
        options.say(text_line(scores, labeller, labeller.session.kept_steps, text.tokens))
    if options.names:
        options.say(names_line(scores))


def _score_fold(
    fold: Fold, text: Sequence[list[str]], options: RunOptions, folds: int, train_fold: TrainFold
) -> Scores:
    """With name lists, a second run without them shows what they add."""
    compares_names = bool(options.names) and not options.quiet and options.start_from is None
    minutes = options.minutes(FOLDS_SHARE / folds / (2 if compares_names else 1))
    brief = replace(options, output=None, quiet=True, text=(), max_minutes=minutes)
    nlp = train_fold(fold, text, brief)
    labeller = labeller_of(nlp, options.task)
    _use_calibration(labeller, Calibration())
    scores = _score_parts(nlp, options, fold.held)
    if not compares_names or labeller.session.memory.annotated:
        return scores
    nlp = train_fold(fold, (), replace(brief, names=GivenNames()))
    return scores._replace(without_text_or_names=score_docs(nlp, options.task, fold.held))


def _score_parts(nlp: Language, options: RunOptions, held: Sequence[Doc]) -> Scores:
    """The outcome of a pipeline, and if it has read text, that of its teacher before then."""
    outcome, labeller = score_docs(nlp, options.task, held), labeller_of(nlp, options.task)
    teacher = labeller.session.teacher_alone
    if options.quiet or not (teacher and labeller.session.memory.text.tokens):
        return Scores(outcome)
    with get_shim(labeller.model).using(teacher):
        return Scores(outcome, without_text=score_docs(nlp, options.task, held))


def _use_calibration(labeller: Labeller, calibration: Calibration) -> None:
    labeller.network.decoding = replace(labeller.network.decoding, calibration=calibration)


def _fit_calibration(outcome: Outcome, labeller: Labeller) -> Calibration:
    """The mean of the labeller's calibration and one fitted to the folds' raw confidences.

    The fitted one is not trusted alone, since the folds' models differ from the finished one.
    """
    matches, own = list(outcome.confidences), labeller.network.decoding.calibration
    fitted = Calibration.fit(
        np.array(list(outcome.confidences.values()), float),
        np.array([match.frequency < OOV_BELOW for match in matches], bool),
        np.array([match.gold == match.predicted for match in matches], bool),
    )
    return Calibration(*np.mean([astuple(own), astuple(fitted)], axis=0).tolist())


def _joined(outcomes: Sequence[Outcome]) -> Outcome:
    whole = replace(outcomes[0], golds=[], labelled=[], matches=[], confidences={}, own_scores={})
    for outcome in outcomes:
        for match in outcome.matches:
            whole.matches.append(match._replace(example=match.example + len(whole.golds)))
            if match in outcome.confidences:
                whole.confidences[whole.matches[-1]] = outcome.confidences[match]
        whole.golds = [*whole.golds, *outcome.golds]
        whole.labelled = [*whole.labelled, *outcome.labelled]
    whole.bootstrap = _StretchBootstrap([len(gold) for gold in whole.golds])
    return whole


class _StretchBootstrap(Bootstrap):
    """Resamples long stretches. Scores differ between topics far more than sentences would show.

    The interval's upper end is raised by what the saved model may gain from having more labels.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        super().__init__([1] * _STRETCHES)
        starts = np.cumsum(lengths) - lengths
        self._stretches = (starts * _STRETCHES // max(sum(lengths), 1)).tolist()

    def __call__(self, matches: Sequence[Match]) -> Resampled:
        moved = [m._replace(example=self._stretches[m.example], start=0) for m in matches]
        scores, stretches = super().__call__(moved)
        own, change = scores[0], scores - scores[0]
        gain = _MORE_LABELS * (1 - own) * (change > 0)
        return Resampled(np.clip(own + _WIDENING * change + gain, 0, 1), stretches)
