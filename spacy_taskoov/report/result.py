"""`evaluate`, and the result that it returns."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.corpora.checks.overlap import find_overlap
from spacy_taskoov.corpora.given import Labelled, read_options, reusable
from spacy_taskoov.corpora.reading import name_of, paths_among
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself, check_output_file, write_text
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.adapting import adaptable, adapted_to
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.prediction_settings import with_settings, without_effect
from spacy_taskoov.report.card import put_scores
from spacy_taskoov.report.comparison import Comparison
from spacy_taskoov.report.evaluation import TrainingData, Trial, prepare_trials, same_trial
from spacy_taskoov.report.outcome import Outcome, run_trial
from spacy_taskoov.report.page import framed, render_page
from spacy_taskoov.report.plain_text import difference_table, score_table
from spacy_taskoov.report.section import error_section, score_section
from spacy_taskoov.text.lexicon import Lexicon

Pipeline = Language | str | Path
Owners = Sequence[tuple[str, Labeller]]  # Our components, each after its pipeline's name.

_MOST_TRAINED = 0.1  # Of the data behind a card. Public test sets share a few percent by chance.
_OUR_OUTPUT = (b'\n  "intervals": {\n', b"Written by <code>taskoov evaluate</code>")


def evaluate(
    model: Pipeline,
    data: Labelled,
    *,
    against: Pipeline | None = None,
    train: "Labelled | None" = None,
    task: str | None = None,
    raw: bool = False,
    adapt: bool = False,
    threshold: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    update_card: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    gpu_id: int = -1,
    **reading: Any,
) -> "Evaluation":
    """Score any spaCy pipeline on a labelled file, Docs or Examples.

    `against` is a second pipeline to compare it with. `train` is the training data, which says
    which words are rare. With `adapt`, the model first reads the data's words, and forgets them
    afterwards. `threshold` and `overrides` change the settings of a copy of the model. The other
    keywords are the flags of `taskoov evaluate`. With `quiet`, warnings are only in the result.
    """
    data, train = reusable(data), reusable(train)
    options, targets = read_options(task, reading), paths_among(output, report)
    for target in targets:
        check_output_file(target, paths_among(data, train), is_ours=_is_ours, overwrite=overwrite)
    if len({target.resolve() for target in targets}) < len(targets):
        raise TaskoovError(f"{output}: is named by both --output and --report. Give two files.")
    if update_card and (adapt or overrides or threshold is not None):
        raise TaskoovError(
            "A card holds the scores of the model as it is saved. Leave out --adapt, --threshold "
            "and any other settings."
        )
    card = _card_file(model) if update_card and not isinstance(model, Language) else None
    with using_gpu(gpu_id):
        ours = _open(model, "the pipeline", overrides or {}, threshold)
        other = None if against is None else _open(against, "the other pipeline", {}, None)
        result = Evaluation(ours, data, options, other=other, train=train, raw=raw, adapt=adapt)
    result.warnings += without_effect(ours.nlp, overrides or ())
    if not quiet:
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=2)
    if update_card:
        meta = json.loads(card.read_bytes()) if card else ours.nlp.meta
        _update_card(meta, result)
        if card:
            write_text(card, json.dumps(meta, indent=2))
    if output:
        write_text(output, json.dumps(result.scores, indent=2))
    if report:
        write_text(report, result.to_html())
    return result


class Named(NamedTuple):
    nlp: Language
    name: str


class _Part(NamedTuple):
    trial: Trial
    outcome: Outcome
    comparison: Comparison | None
    notes: list[str]


class Evaluation:
    """`scores` is what `--output` saves. It prints as a table, and a notebook shows the report."""

    def __init__(
        self,
        ours: Named,
        data: Labelled,
        options: ReadOptions,
        *,
        other: Named | None = None,
        train: "Labelled | None" = None,
        raw: bool = False,
        adapt: bool = False,
    ) -> None:
        self._ours, self._other, self.file = ours, other, name_of(data)
        self._paths = paths_among(data, train, ours.name, other and other.name)
        self.warnings: list[str] = []
        self.trained_share = 0.0  # Of the data's tokens.
        self._adapting = adaptable(ours.nlp, ours.name) if adapt else []
        trials, self.skipped = prepare_trials(ours.nlp, data, options, raw=raw)
        given = None if train is None else TrainingData(train, ours.nlp, options, trials[0].task)
        self._parts: list[_Part] = []
        failures = []
        for trial in trials:
            try:
                rival = other and same_trial(*other, trial, self.file)
            except TaskoovError as error:
                failures.append(str(error))
            else:
                self._parts.append(self._run(trial, rival, given))
        if not self._parts:
            raise TaskoovError(" ".join(failures))
        self.skipped += failures
        self.outcomes = [part.outcome for part in self._parts]
        self.scores = merge_scores([outcome.scores() for outcome in self.outcomes])
        if compared := [part.comparison for part in self._parts if part.comparison]:
            self.scores["against"] = merge_scores([each.theirs.scores() for each in compared])
            self.scores["difference"] = merge_scores([each.scores() for each in compared])

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        nlp, facts = self._ours.nlp, [("Pipeline", self._ours.name), ("Data", self.file)]
        facts += [("Against", self._other.name)] if self._other else []
        facts += [("Warning", warning) for warning in self.warnings]
        facts += [("Not scored", reason) for reason in self.skipped]
        sections = []
        for trial, outcome, comparison, notes in self._parts:
            with self._adapted(trial):
                errors = error_section(nlp, trial, outcome, comparison)
            sections.append(score_section(outcome, trial.findings, notes) | errors)
        title = f"Evaluation on {Path(self.file).name}"
        return render_page("evaluate", title, facts, sections, self._paths)

    def __repr__(self) -> str:
        return "\n".join(line for part in self._parts for line in self._lines(part))

    def _repr_html_(self) -> str:
        return framed(self.to_html())

    def _run(self, trial: Trial, rival: Trial | None, given: TrainingData | None) -> _Part:
        ours, other = self._ours, self._other
        owners = [(ours.name, trial.labeller)] if trial.labeller else []
        if other and rival and rival.labeller:
            owners.append((other.name, rival.labeller))
        lexicon, notes = _rare_words(given, owners, is_compared=rival is not None)
        self._check_overlap(trial, given, owners)
        with self._adapted(trial):
            outcome, comparison = run_trial(ours.nlp, trial, lexicon), None
        if trial.labeller in self._adapting:
            notes.append(f"{ours.name} read the words of this data first, without their labels.")
        if other and rival:
            theirs = run_trial(other.nlp, rival, lexicon)
            names, known = (ours.name, other.name), (trial.known, rival.known)
            comparison = Comparison(outcome, theirs, names, known)
        return _Part(trial, outcome, comparison, notes)

    def _check_overlap(self, trial: Trial, given: TrainingData | None, owners: Owners) -> None:
        """Warn of test sentences that were trained on. Only ours count in `trained_share`."""
        for name, labeller in owners:
            overlap = find_overlap(trial.documents, labeller.word_counts.has_counted)
            if not given:
                self.warnings += overlap.warnings(f"the training data of {name}", "test")
            if labeller is trial.labeller:
                self.trained_share = max(self.trained_share, overlap.share)
        if given:
            overlap = find_overlap(trial.documents, given.has)
            self.warnings += overlap.warnings(given.name, "test")
            self.trained_share = max(self.trained_share, overlap.share)

    def _adapted(self, trial: Trial) -> AbstractContextManager:
        if trial.labeller is None or trial.labeller not in self._adapting:
            return nullcontext()
        return adapted_to(trial.labeller, [example.predicted for example in trial.examples])

    def _lines(self, part: _Part) -> Iterator[str]:
        yield from part.trial.findings.lines()
        if comparison := part.comparison:
            name, other = comparison.names
            yield from (f"Scores of {name}:", *score_table(comparison.ours))
            yield from (f"Scores of {other}:", *score_table(comparison.theirs))
            yield from (f"{name} minus {other}:", *difference_table(comparison))
            yield from comparison.summary()
        else:
            yield from score_table(part.outcome)
        yield from part.notes


def _rare_words(
    given: TrainingData | None, owners: Owners, *, is_compared: bool
) -> tuple[Lexicon | None, list[str]]:
    """The counts that say which words are rare, and a note on whose they are."""
    if given:
        return given.lexicon, [f"Rare words are those of {given.name}."]
    if not owners:
        return None, ["For scores on rare words, name the training data in --train."]
    name, labeller = owners[0]
    note = f"Rare words are those of {name}, for both. To choose others, give --train."
    return labeller.lexicon, [note] if is_compared else []


def merge_scores(each: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The scores of several components in one dict."""
    merged = {key: value for scores in each for key, value in scores.items()}
    for shared in merged.keys() & {"counts", "intervals"}:
        merged[shared] = merge_scores([scores[shared] for scores in each])
    return merged


def _open(
    model: Pipeline, name: str, overrides: Mapping[str, Any], threshold: float | None
) -> Named:
    nlp = with_settings(model, overrides, threshold)
    return Named(nlp, name if isinstance(model, Language) else str(model))


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(2**26)
    return any(mark in start for mark in _OUR_OUTPUT)


def _update_card(meta: dict[str, Any], result: Evaluation) -> None:
    if result.trained_share > _MOST_TRAINED:
        raise TaskoovError(
            f"{result.file}: {result.trained_share:.0%} of it is in the training data, so its "
            "scores do not belong on a card. Give --update-card text that the model has not seen."
        )
    for outcome in result.outcomes:
        put_scores(meta, outcome, Path(result.file).name)


def _card_file(model: str | Path) -> Path:
    file = Path(best_or_itself(model)) / "meta.json"
    if not file.is_file():
        raise TaskoovError(f"{model}: --update-card needs a pipeline's folder.")
    check_output_file(file)
    return file
