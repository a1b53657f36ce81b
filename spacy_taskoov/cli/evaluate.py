"""`taskoov evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.cli.options import GpuId, reads_labels, use_gpu
from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing


@reads_labels
def evaluate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A pipeline's folder, or an installed one.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file or folder.")],
    reading: ReadOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.json", help="Save the scores.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page that shows where the pipeline fails."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="ner|pos", help="Score only this task's component.")
    ] = None,
    raw: Annotated[
        bool,
        typer.Option("--raw", help="Give the pipeline whole documents as text, not gold tokens."),
    ] = False,
    gpu_id: GpuId = -1,
) -> None:
    """Score a pipeline overall, by label, and on in-vocabulary, OOV and unseen words."""
    from spacy_taskoov.pipeline.loading import load_pipeline
    from spacy_taskoov.report.evaluation import prepare_trials, run_trial, score_table
    from spacy_taskoov.report.page import render_page

    _check_targets(file, [path for path in (output, report) if path])
    use_gpu(gpu_id)
    nlp = load_pipeline(model)
    trials, skipped = prepare_trials(nlp, file, reading, raw=raw)
    for reason in skipped:
        typer.echo(f"Not scored. {reason}", err=True)
    scores: dict[str, Any] = {}
    for trial in trials:
        scores |= run_trial(nlp, trial)
        typer.echo("\n".join([*trial.findings.lines(), *score_table(trial.labeller, scores), ""]))
    if output:
        _write(output, json.dumps(scores, indent=2))
    if report:
        _write(report, render_page(nlp, trials, skipped, model=model, file=file))


def _check_targets(file: Path, targets: list[Path]) -> None:
    for target in targets:
        if target.resolve() == file.resolve():
            raise TaskoovError(f"{target}: would replace the input. Write it somewhere else.")
        if target.is_dir():
            raise TaskoovError(f"{target}: is a folder; expected the name of a file to write.")
    if len({target.resolve() for target in targets}) < len(targets):
        raise TaskoovError(f"{targets[0]}: is named by both --output and --report. Give two files.")


def _write(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace") + b"\n")  # A file's name may not be Unicode.
    typer.echo(f"Wrote {path}.")
