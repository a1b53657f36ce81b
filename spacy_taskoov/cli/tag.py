"""`taskoov tag`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.batch import tagging
from spacy_taskoov.batch.job import OUTPUT_FORMATS
from spacy_taskoov.cli import options
from spacy_taskoov.cli.options import flag, switch

ModelAndInputs = Annotated[
    list[str],
    typer.Argument(
        metavar="MODEL INPUT...",
        help="Any spaCy pipeline, then files, folders, or - for standard input.",
    ),
]
# The flags that `extract` has too.
TAGGING_FLAGS = (
    switch("--adapt", "Read all of the input into the memory first."),
    options.THRESHOLD,
    flag("--workers", int, "N", "Local processes, one core each.", 1, min=1, max=1024),
    options.GPU_ID,
    *options.READING_TEXT,
)


@options.takes(
    flag("--output -o", Path, "FILE|DIR", "A file such as out.jsonl, or a folder for shards."),
    flag("--to", str, "|".join(OUTPUT_FORMATS), "The results' format, if not jsonl or FILE's."),
    flag("--most-uncertain", int, "N", "Keep only the N records that are most worth labelling."),
    flag("--scheduler", str, "ADDRESS", "Run on this Dask cluster."),
    switch("--overwrite", "Replace FILE, or shards of another model or older input."),
    *TAGGING_FLAGS,
)
def tag(arguments: ModelAndInputs, **keywords: Any) -> None:
    """Label text with a pipeline. A job into a folder goes on if it is run again.

    With no --output, the results go to standard output.
    Any setting of MODEL's config can be given as --section.key VALUE, as in
    --components.ner.recall_bias 2.
    """
    model, inputs, overrides = split_arguments(arguments)
    output = keywords.pop("output")
    output = None if str(output) == "-" else output
    if keywords["most_uncertain"] or (output and tagging.is_file(output)):
        kept = "Nothing was written."
    elif output:
        kept = f"Finished shards are kept in {output}. Run the same command again to go on."
    else:
        kept = "Only a job with --output DIR can go on."
    with options.on_interrupt(lambda: kept):
        tagging.tag(model, inputs, output, overrides=overrides, **keywords)


def split_arguments(arguments: list[str]) -> tuple[str, list[Path], dict[str, Any]]:
    """The model, the inputs, and the settings of the model's config."""
    names, overrides = options.split_overrides(arguments, trains=False)
    if len(names) < 2:
        raise typer.BadParameter("expected MODEL and at least one INPUT.")
    return names[0], list(map(Path, names[1:])), overrides
