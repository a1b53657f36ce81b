"""`taskoov train`."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_taskoov.cli import training_options as flags
from spacy_taskoov.cli.options import GpuId, Lang, Seed, Task, blank_pipeline, reads_labels, use_gpu
from spacy_taskoov.corpora import ReadOptions


@reads_labels
def train(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="TRAIN [DEV]",
            help="Labelled files or folders. With no DEV, a tenth of TRAIN is held out.",
        ),
    ],
    task: Task,
    output: flags.Output,
    reading: ReadOptions,
    lang: Lang = "xx",
    preset: flags.Preset = "default",
    encoder_model: flags.EncoderModel = None,
    seed: Seed = 0,
    overwrite: flags.Overwrite = False,
    gpu_id: GpuId = -1,
) -> None:
    """Train a tagger or an entity recognizer, and keep the best one in DIR/model-best.

    Any setting of DIR/config.cfg can be given as --section.key VALUE, as in
    --components.ner.patience 3.
    """
    from spacy_taskoov.training.run import Run, read_data

    paths, overrides = flags.split_overrides(files)
    if not 1 <= len(paths) <= 2:
        raise typer.BadParameter(f"expected TRAIN and at most one DEV, but got {len(paths)} files.")
    run = Run(
        task=task,
        lang=lang,
        output=output,
        preset=preset,
        encoder_model=encoder_model,
        seed=seed,
        overrides=overrides,
        gpu_id=gpu_id,
    )
    blank = blank_pipeline(lang)
    run.check(overwrite=overwrite, inputs=[Path(path) for path in paths])
    use_gpu(gpu_id)
    dev = Path(paths[1]) if len(paths) == 2 else None
    data = read_data(Path(paths[0]), dev, blank, reading, seed)
    typer.echo("\n".join(data.notes))
    flags.run_and_report(run, data)
