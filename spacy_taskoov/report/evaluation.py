"""Scoring a pipeline's labellers on a labelled file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spacy.attrs import POS
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.report.given import Labelled, name_of, paths_among, read_gold
from spacy_taskoov.scoring import SUBSETS
from spacy_taskoov.tasks import Task, get_task

SUBSET_NAMES = {"": "All", "iv": "In-vocabulary", "oov": "OOV", "unseen": "Unseen"}
_STEERING = ("_progress", "_stage")
_READ_ONCE = "a pipe can be read for only one component. Choose it with --task, or give a file."


class Trial(NamedTuple):
    """A labeller, and unlabelled Docs paired with the gold ones for its task."""

    labeller: Labeller
    examples: list[Example]
    findings: Findings
    raw: bool

    @property
    def task(self) -> Task:
        return get_task(self.labeller.task)


def blank_example(nlp: Language, gold: Doc, *, raw: bool) -> Example:
    """Pair a gold Doc with its own tokens, or with `raw`, the pipeline's."""
    return Example(nlp.make_doc(gold.text), gold) if raw else make_example(gold)


def prepare_trials(
    nlp: Language, data: Labelled, reading: ReadOptions, *, raw: bool
) -> tuple[list[Trial], list[str]]:
    """A trial for each labeller whose labels the file holds, and why any other has none.

    With `raw`, the pipeline gets each document's text, and not the file's tokens and sentences.
    """
    labellers = [found for found in find_labellers(nlp) if reading.task in (None, found.task)]
    if not labellers:
        wanted = f" for --task {reading.task}" if reading.task else ""
        raise TaskoovError(f"The pipeline has no taskoov_ner or taskoov_tagger{wanted}.")
    trials, reasons = list[Trial](), list[str]()
    path, data = name_of(data), list(data) if isinstance(data, Iterator) else data
    if any(path == "-" or file.is_fifo() for file in paths_among(data)):
        labellers, others = labellers[:1], labellers[1:]
        reasons += (f"{other.name}: {_READ_ONCE}" for other in others)
    for labeller in labellers:
        findings, options = Findings(), replace(reading, task=labeller.task)
        try:
            golds = read_gold(data, nlp, options, findings, by_sentence=not raw)
            _check_lengths(nlp, golds, path)
            _check_labels(labeller, golds, path)
            if labeller.attributes == (POS,) and not findings.upos:
                _copy_tags_to_pos(golds, path)
            examples = [blank_example(nlp, gold, raw=raw) for gold in golds]
        except TaskoovError as error:
            reasons.append(f"{labeller.name}: {error}" if len(labellers) > 1 else str(error))
        else:
            trials.append(Trial(labeller, examples, findings, raw))
    if not trials:
        raise TaskoovError(" ".join(reasons))
    return trials, reasons


def run_trial(nlp: Language, trial: Trial) -> dict[str, Any]:
    """The labeller's scores, and the pipeline's speed in words a second."""
    own = ("speed", *(f"{prefix}_" for prefix in trial.task.score_prefixes))
    scores = real_scores(nlp.evaluate(trial.examples))
    return {key: value for key, value in scores.items() if key.startswith(own)}


def real_scores(scores: dict[str, Any]) -> dict[str, Any]:
    """Leave out the values that only steer spaCy's training loop."""
    return {key: value for key, value in scores.items() if not key.endswith(_STEERING)}


def score_table(trial: Trial, scores: dict[str, Any]) -> Iterator[str]:
    """The lines of a plain table: each subset of words, then each label."""
    labeller, measures = trial.labeller, trial.task.measures
    titles = {"p": "Precision", "r": "Recall", "f": "F1", "acc": "Accuracy"}
    by_label = scores.get(f"{labeller.prefix}_per_type") or {}
    width = max(map(len, [*SUBSET_NAMES.values(), *by_label, labeller.name]))

    def line(name: str, cells: Sequence[str | float | None]) -> str:
        texts = (c if isinstance(c, str) else "-" if c is None else f"{100 * c:.2f}" for c in cells)
        return name.ljust(width) + "".join(text.rjust(11) for text in texts)

    yield line(labeller.name, [titles[measure] for measure in measures])
    for subset in ("", *SUBSETS):
        stem = labeller.score_key(subset).rpartition("_")[0]
        yield line(SUBSET_NAMES[subset], [scores.get(f"{stem}_{m}") for m in measures])
    yield ""
    yield line("By label", [titles[measure] for measure in "prf"])
    for label, row in by_label.items():
        yield line(label, [row[measure] for measure in "prf"])


def _check_lengths(nlp: Language, golds: Sequence[Doc], path: str) -> None:
    """`nlp.evaluate` tokenizes each text to time it, even if it is given the tokens."""
    longest = max((gold[-1].idx + len(gold[-1].text_with_ws) for gold in golds), default=0)
    if longest > nlp.max_length:
        raise TaskoovError(
            f"{path}: one text has {longest:,} characters, more than the limit of "
            f"{nlp.max_length:,}. Mark where sentences and documents end."
        )


def _copy_tags_to_pos(golds: Sequence[Doc], path: str) -> None:
    """For a tagger that writes only `pos_`. The readers fill that only from a column named UPOS."""
    for gold in golds:
        for token in gold:
            if token.tag and token.tag_ not in UPOS_TAGS:
                raise TaskoovError(
                    f"{path}: {token.tag_!r} is not a Universal POS tag, and the tagger writes "
                    "only those. Mend it, or name another column with --column."
                )
        gold.from_array(["POS"], gold.to_array("TAG"))  # type: ignore[arg-type]


def _check_labels(labeller: Labeller, golds: Sequence[Doc], path: str) -> None:
    task, strings = get_task(labeller.task), labeller.vocab.strings
    column = task.label_attribute
    known = {strings[label] for label in labeller.labels}
    found = [label for gold in golds for label in gold.to_array(column).tolist() if label]
    if not found:
        raise TaskoovError(f"{path}: holds no labels to score. Check --task and --column.")
    if not task.labels_fit(found, known):
        stranger = strings[next(label for label in found if label not in known)]
        raise TaskoovError(
            f"{path}: its labels, such as {stranger!r}, are not the model's, such as "
            f"{labeller.labels[0]!r}. Name the right column with --column."
        )
