"""The result of `crossval`: the folds' scores and suspect labels, put together."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.given import Place
from spacy_taskoov.corpora.gold import sentence_bounds, split_sentences
from spacy_taskoov.report.drawing import Painter
from spacy_taskoov.report.mistakes import Mistake, find_mistakes
from spacy_taskoov.report.outcome import Outcome
from spacy_taskoov.report.page import framed, render_page
from spacy_taskoov.report.plain_text import TITLES, score_table
from spacy_taskoov.report.section import filter_options, score_section
from spacy_taskoov.report.suspects import describe, phrases_in_two_ways, rank_suspects
from spacy_taskoov.scoring import Match
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.lexicon import Lexicon

_LISTED_SUSPECTS = 500
_LISTED_PHRASES = 200


class FoldResult(NamedTuple):
    """A model's labels for the fold that it did not see. Sentences are numbered within the fold."""

    prefix: str
    matches: list[Match]
    confidences: list[float | None]  # One for each match.
    probabilities: list[tuple[float, float]]  # From `held_out_probabilities`.

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> "FoldResult":
        prefix, matches, confidences, probabilities = stored
        return cls(prefix, [Match(*match) for match in matches], confidences, probabilities)


class CrossValidation:
    """`scores` and `suspects` are what the output folder's files hold.

    It prints as a table, and a notebook shows the report. With `refit`, `nlp` is the pipeline.
    """

    def __init__(
        self,
        task: Task,
        file: str,
        findings: Findings,
        docs: Sequence[Doc],
        places: Sequence[Sequence[Place]],
        members: Sequence[Sequence[int]],
        results: Sequence[FoldResult],
    ) -> None:
        """`places` has one for each token of each Doc, and `members` each fold's Doc numbers."""
        self.nlp: Language | None = None
        self._file, self._findings = file, findings
        golds: list[Doc] = []
        self._places: list[Sequence[Place]] = []
        numbers = []  # Of each Doc's sentences.
        for doc, own in zip(docs, places, strict=True):
            sentences = split_sentences(doc)
            numbers.append(range(len(golds), len(golds) + len(sentences)))
            golds += sentences
            self._places += (own[start:stop] for start, stop in pairwise(sentence_bounds(doc)))
        lexicon, prefix = Lexicon(), results[0].prefix
        lexicon.add(token.text for doc in docs for token in doc)

        def outcome(matches: list[Match], confidences: dict[Match, float]) -> Outcome:
            return Outcome(task, task.component, prefix, golds, matches, confidences, lexicon)

        self._outcome, folds = outcome([], {}), []
        doubted: dict[Mistake, tuple[float, float]] = {}
        for fold, result in zip(members, results, strict=True):
            in_file = [number for doc in fold for number in numbers[doc]]
            matches = [match._replace(example=in_file[match.example]) for match in result.matches]
            scored = zip(matches, result.confidences, strict=True)
            self._outcome.matches += matches
            self._outcome.confidences |= {m: score for m, score in scored if score is not None}
            doubted.update(zip(find_mistakes(matches, task), result.probabilities, strict=True))
            folds.append(outcome(matches, {}).subset_scores())
        self._suspects = rank_suspects(self._outcome, doubted)
        values = {key: [fold[key] for fold in folds if fold[key] is not None] for key in folds[0]}
        self.scores: dict[str, Any] = {
            "mean": {key: mean(found) if found else None for key, found in values.items()},
            "std": {key: stdev(found) if found[1:] else None for key, found in values.items()},
            "folds": folds,
            "pooled": self._outcome.scores(),
        }
        self.suspects = [
            {**self._place(*s.mistake[:2])._asdict(), **describe(s, golds[s.mistake.example])}
            for s in self._suspects
        ]

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        outcome, listed = self._outcome, self._suspects[:_LISTED_SUSPECTS]
        painter, phrases = Painter(outcome), phrases_in_two_ways(outcome)
        section = score_section(outcome, self._findings, [self._spread()])
        section["suspects"] = [
            (suspect, self._place(*suspect.mistake[:2]), painter.draw(suspect.mistake))
            for suspect in listed
        ]
        section["kind_options"] = filter_options(s.kind for s in listed)
        section["label_options"] = filter_options(x for s in listed for x in s.mistake.labels)
        section["phrase_count"] = len(phrases)
        section["phrases"] = [
            (text, ways, self._place(*ways[-1].mentions[0]))
            for text, ways in phrases[:_LISTED_PHRASES]
        ]
        title = f"Cross-validation on {Path(self._file).name}"
        inputs = self._file.split(", ")  # Docs from `read_corpus` know their own files.
        sources = {own[0].source for own in self._places if own}
        paths = [*inputs, *(source for source in sources if not source.startswith(tuple(inputs)))]
        return render_page("crossval", title, [("Data", self._file)], [section], paths)

    def __repr__(self) -> str:
        lines = ["All folds together:", *score_table(self._outcome), self._spread()]
        return "\n".join([*lines, f"Labels that the models disagree with: {len(self.suspects):,}."])

    def _repr_html_(self) -> str:
        return framed(self.to_html())

    def _place(self, sentence: int, token: int) -> Place:
        return self._places[sentence][token]

    def _spread(self) -> str:
        key, title = self._outcome.key(), TITLES[self._outcome.task.measures[-1]]
        each = ", ".join(f"{100 * fold[key]:.1f}" for fold in self.scores["folds"])
        middle, spread = (100 * self.scores[name][key] for name in ("mean", "std"))
        return f"{title} by fold: {each}. Mean {middle:.1f}, standard deviation {spread:.1f}."
