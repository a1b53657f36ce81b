"""`evaluate`, and the result that it returns."""

import json
from html import escape
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing
from spacy_taskoov.models.gpu import use_gpu
from spacy_taskoov.pipeline.loading import load_pipeline
from spacy_taskoov.report.evaluation import Trial, prepare_trials, run_trial, score_table
from spacy_taskoov.report.given import Labelled, name_of, paths_among, read_options
from spacy_taskoov.report.page import render_page


def evaluate(
    model: Language | str | Path,
    data: Labelled,
    *,
    task: str | None = None,
    raw: bool = False,
    output: str | Path | None = None,
    report: str | Path | None = None,
    gpu_id: int = -1,
    **reading: Any,
) -> "Evaluation":
    """Score a pipeline on a labelled file, Docs or Examples. Keywords are the command's flags."""
    _check_targets(paths_among(data), paths_among(output, report))
    use_gpu(gpu_id)
    nlp = model if isinstance(model, Language) else load_pipeline(model)
    name = f"{nlp.lang}_{nlp.meta['name']}" if model is nlp else str(model)
    trials, skipped = prepare_trials(nlp, data, read_options(task, reading), raw=raw)
    result = Evaluation(nlp, trials, skipped, model=name, file=name_of(data))
    if output:
        _write(output, json.dumps(result.scores, indent=2))
    if report:
        _write(report, result.to_html())
    return result


class Evaluation:
    """`scores` has spaCy's score keys. It prints as a table, and a notebook shows the report."""

    def __init__(self, nlp: Language, trials: list[Trial], skipped: list[str], **names: str):
        self._nlp, self._trials, self.skipped, self._names = nlp, trials, skipped, names
        self.scores = {key: value for t in trials for key, value in run_trial(nlp, t).items()}

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        return render_page(self._nlp, self._trials, self.skipped, **self._names)

    def __repr__(self) -> str:
        tables = ([*t.findings.lines(), *score_table(t, self.scores), ""] for t in self._trials)
        return "\n".join(line for table in tables for line in table)

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles stay out of the notebook."""
        style = "width:100%;height:80vh;border:0"
        return f'<iframe srcdoc="{escape(self.to_html())}" style="{style}"></iframe>'


def _check_targets(inputs: list[Path], targets: list[Path]) -> None:
    for target in targets:
        if target.resolve() in map(Path.resolve, inputs):
            raise TaskoovError(f"{target}: would replace the input. Write it somewhere else.")
        if target.is_dir():
            raise TaskoovError(f"{target}: is a folder; expected the name of a file to write.")
    if len({target.resolve() for target in targets}) < len(targets):
        raise TaskoovError(f"{targets[0]}: is named by both --output and --report. Give two files.")


def _write(path: str | Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace") + b"\n")  # A file's name may not be Unicode.
