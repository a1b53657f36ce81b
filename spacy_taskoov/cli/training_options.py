"""What `train` and `distill` have in common: their flags, and how a run is shown."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spacy_taskoov.files import BEST
from spacy_taskoov.presets import BASELINES, PRESETS

if TYPE_CHECKING:
    from spacy_taskoov.training.run import Data, Run

# Whatever else is on the command line is read as `--section.key VALUE`.
TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}

Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="For config.cfg and model-best.")
]
Preset = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help=f"{', '.join(PRESETS)}; or paper-BASELINE, for {', '.join(BASELINES)}.",
    ),
]
EncoderModel = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="The pretrained model for pieces or transformer."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model in the folder.")]


def split_overrides(arguments: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Tell a command's files from the `--section.key VALUE` pairs that Typer leaves among them."""
    from spacy.cli._util import parse_config_overrides

    files, dotted, rest = [], [], iter(arguments)
    for argument in rest:
        key = argument.partition("=")[0]
        if argument == "-" or not argument.startswith("-"):
            files.append(argument)
        elif not (key.startswith("--") and "." in key):
            raise typer.BadParameter(f"there is no option {key}.")
        elif "=" in argument:
            dotted.append(argument)
        elif (value := next(rest, None)) is None or value.startswith("--"):
            raise typer.BadParameter(f"{key} needs a value.")
        else:
            dotted += [argument, value]
    return files, parse_config_overrides(dotted)


def run_and_report(run: "Run", data: "Data") -> None:
    """Train, and end with the best model's dev scores and the commands that come next."""
    from spacy.cli._util import show_validation_error

    from spacy_taskoov.corpora import ReadOptions
    from spacy_taskoov.pipeline.loading import load_pipeline
    from spacy_taskoov.report.evaluation import prepare_trials, run_trial, score_table

    best = run.output / BEST
    earlier = best.is_dir() and best.stat().st_ino
    try:
        with show_validation_error(hint_fill=False):
            run.train(data)
    except KeyboardInterrupt:
        is_new = best.is_dir() and best.stat().st_ino != earlier
        kept = f"The best model so far is {best}." if is_new else "No model was saved yet."
        typer.echo(f"\nStopped. {kept}", err=True)
        raise typer.Exit(130) from None
    nlp, dev = load_pipeline(best), run.output / "corpus" / "dev.spacy"
    for trial in prepare_trials(nlp, dev, ReadOptions(run.task), raw=False)[0]:
        typer.echo("\nOn the dev set:")
        typer.echo("\n".join(score_table(trial.labeller, run_trial(nlp, trial))))
    model = shlex.quote(str(best))
    typer.echo(f"\nSaved {best}. Next:")
    typer.echo(f"  taskoov evaluate {model} TEST_FILE --report report.html")
    typer.echo(f"  taskoov tag {model} TEXT_FILE --output tagged")
