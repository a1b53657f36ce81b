"""`taskoov convert`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.cli.options import READING_LABELS, LabelledFile, Lang, Task, takes
from spacy_taskoov.corpora import Findings, ReadOptions, read_docs
from spacy_taskoov.corpora.given import blank_pipeline
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import check_output_file


@takes(*READING_LABELS)
def convert(
    file: LabelledFile,
    task: Task,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.spacy", help="The file to write.")
    ],
    lang: Lang = "xx",
    by_sentence: Annotated[
        bool, typer.Option("--by-sentence", help="Write one Doc a sentence, not one a document.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file that this command did not write.")
    ] = False,
    **keywords: Any,
) -> None:
    """Convert a labelled file to spaCy's binary format, and list whatever had to be repaired."""
    from spacy_taskoov.corpora.writing import is_written_by_us, write_docbin

    reading = ReadOptions(task, **keywords)
    if output.suffix != ".spacy":
        raise TaskoovError(f"{output}: spaCy reads only files whose names end in .spacy.")
    if output.resolve().is_relative_to(file.resolve()):
        raise TaskoovError(f"{output}: would replace or join the input. Write it somewhere else.")
    check_output_file(output, is_ours=is_written_by_us, overwrite=overwrite)
    findings = Findings()
    docs = read_docs(
        file, blank_pipeline(lang), reading, by_sentence=by_sentence, findings=findings
    )
    write_docbin(docs, output)
    for line in (*findings.description(), *findings.lines(examples=10)):
        typer.echo(line)
    typer.echo(f"Wrote {output}: {findings.size(task)}.")
    if not findings.totals["labels"]:
        typer.echo("Warning: it holds no labels to learn. Check --task and --column.", err=True)
