"""What one pipeline got right and wrong on some gold Docs, and the scores that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore, Scorer
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov import scoring
from spacy_taskoov.pipeline.labels import match_labels
from spacy_taskoov.pipeline.learning.progress_scores import real_scores
from spacy_taskoov.report import tables
from spacy_taskoov.report.confidence import find_confidences
from spacy_taskoov.report.evaluation import Trial
from spacy_taskoov.report.intervals import Bootstrap
from spacy_taskoov.report.mistakes import Mistake, find_mistakes
from spacy_taskoov.report.tables import SUBSET_NAMES
from spacy_taskoov.scoring import Match, tally
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.lexicon import Lexicon


@dataclass
class Outcome:
    """`lexicon` says which words are rare. With None, there are no scores on rare words."""

    task: Task
    name: str
    prefix: str
    golds: Sequence[Doc]
    matches: list[Match]
    confidences: dict[Match, float]
    lexicon: Lexicon | None
    labelled: Sequence[Example] = ()
    own_scores: dict[str, Any] = field(default_factory=dict)  # From the pipeline's scorers.

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap([len(gold) for gold in self.golds])

    @cached_property
    def subset_groups(self) -> dict[str, Sequence[Match]]:
        keys = [""] if self.lexicon is None else SUBSET_NAMES
        return {key: scoring.subset(self.matches, key) for key in keys}

    @cached_property
    def subsets(self) -> dict[str, tables.Row]:
        groups = self.subset_groups.items()
        return {key: tables.row(SUBSET_NAMES[key], group, self.bootstrap) for key, group in groups}

    @cached_property
    def labels(self) -> list[tables.Row]:
        """The commonest gold label first."""
        groups = scoring.by_label(self.matches).items()
        return [tables.row(label, group, self.bootstrap) for label, group in groups]

    @cached_property
    def features(self) -> list[tables.Row]:
        """For feature sets: the part of speech, and then each feature, such as Case."""
        if not self.task.has_features:
            return []
        pos = tally(scoring.match_tags(self.labelled, Lexicon(), "POS"))
        scores = {"POS": pos, **scoring.feature_scores(self.matches)}
        return [tables.Row(name, counts, None) for name, counts in scores.items() if len(counts)]

    @cached_property
    def inner(self) -> PRFScore:
        """How many of the gold spans that lie inside a longer one were found."""
        return tally(scoring.inner_matches(self.matches) if self.task.spans_key else ())

    @cached_property
    def mistakes(self) -> list[Mistake]:
        return find_mistakes(self.matches, self.task)

    def key(self, subset: str = "", measure: str | None = None) -> str:
        return self.task.score_key(self.prefix, subset, measure)

    def subset_scores(self) -> dict[str, Any]:
        """The scores overall and on rare words, without the cost of intervals."""
        rows = {k: tables.Row(k, tally(group), None) for k, group in self.subset_groups.items()}
        return {
            self.key(k, m): row.measure(m) for k, row in rows.items() for m in self.task.measures
        }

    def scores(self) -> dict[str, Any]:
        """spaCy's keys, and for the main ones their "counts" of gold labels and "intervals"."""
        scores = self.subset_scores()
        scores[self.key("", "per_type")] = {
            row.name: scoring.measures(row.counts) for row in self.labels
        }
        if len(self.inner):
            scores[self.key("inner", "r")] = self.inner.recall
        rows = {self.key(subset): row for subset, row in self.subsets.items()}
        counts = {key: row.support for key, row in rows.items()}
        intervals = {key: row.score and list(row.score[1:]) for key, row in rows.items()}
        return {**scores, **self.own_scores, "counts": counts, "intervals": intervals}


class _KeepingScorer(Scorer):
    """`nlp.evaluate` labels copies of its examples, and shows them only to the scorer."""

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        self.labelled = list(examples)
        return super().score(self.labelled, **settings)


def key_starts(task: Task, prefix: str) -> tuple[str, ...]:
    """How the score keys of one of our components begin."""
    return tuple(f"{start}_" for start in (prefix, *task.score_prefixes))


def run_trial(nlp: Language, trial: Trial, lexicon: Lexicon | None) -> Outcome:
    """Label copies of the trial's Docs. Rare words are those of `lexicon`."""
    task, prefix = trial.task, trial.prefix
    scorer = _KeepingScorer(nlp)
    scores, labelled = real_scores(nlp.evaluate(trial.examples, scorer=scorer)), scorer.labelled
    starts = ("speed", *key_starts(task, prefix)) if trial.labeller else ("speed",)
    own = {key: value for key, value in scores.items() if key.startswith(starts)}
    if trial.labeller and lexicon is not trial.labeller.lexicon:  # Its own rare words are others.
        own = {k: v for k, v in own.items() if not SUBSET_NAMES.keys() & set(k.split("_"))}
    matches = match_labels(labelled, task, prefix, lexicon)
    confidences = find_confidences(labelled, task, prefix, matches)
    golds = [example.reference for example in labelled]
    return Outcome(task, trial.name, prefix, golds, matches, confidences, lexicon, labelled, own)
