"""`taskoov distill`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from spacy_taskoov.cli import training_options as flags
from spacy_taskoov.cli.options import GpuId, Seed, reads_labels, use_gpu
from spacy_taskoov.corpora import Findings, ReadOptions


@reads_labels
def distill(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL TEXT...",
            help="Any spaCy pipeline that sets entities or tags, then files or folders of text.",
        ),
    ],
    train: Annotated[Path, typer.Option(metavar="FILE", help="The gold training data.")],
    output: flags.Output,
    reading: ReadOptions,
    dev: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Gold dev data; else a tenth of --train.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="ner|pos", help="Needed only if MODEL does both.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="The least score of a label to learn.")
    ] = 0.7,
    text_format: Annotated[
        str | None, typer.Option(metavar="NAME", help="Like --format, for TEXT.")
    ] = None,
    preset: flags.Preset = "default",
    encoder_model: flags.EncoderModel = None,
    seed: Seed = 0,
    overwrite: flags.Overwrite = False,
    gpu_id: GpuId = -1,
) -> None:
    """Have a slow pipeline label raw text, and train a fast one on that and the gold data.

    Settings are given as for train, with --section.key VALUE.
    """
    from spacy_taskoov.batch.layers import find_layers
    from spacy_taskoov.pipeline.loading import load_pipeline
    from spacy_taskoov.training.distillation import Annotator, choose_task, read_text
    from spacy_taskoov.training.run import Run, read_data

    names, overrides = flags.split_overrides(files)
    if len(names) < 2:
        raise typer.BadParameter("expected MODEL and at least one TEXT.")
    text_reading = ReadOptions(None, format=text_format, encoding=reading.encoding)
    use_gpu(gpu_id)
    nlp = load_pipeline(names[0])
    task = choose_task(find_layers(nlp, names[0]), task, names[0])
    run = Run(task=task, lang=nlp.lang or "xx", output=output, overrides=overrides, gpu_id=gpu_id)
    run = replace(run, preset=preset, encoder_model=encoder_model, seed=seed)
    texts = [Path(name) for name in names[1:]]
    run.check(overwrite=overwrite, inputs=[*texts, train, *filter(None, [dev])])
    data = read_data(train, dev, nlp, replace(reading, task=task), seed)
    typer.echo("\n".join(data.notes))
    annotator, findings = Annotator(nlp, task, data.train, threshold), Findings()
    text = read_text(texts, nlp, text_reading, data.train + data.dev, findings)
    labelled = annotator.label(text)
    typer.echo(f"Model-labelled text: {findings.totals['tokens']:,} tokens.")
    counts = [f"{kind}: {count:,}" for kind, count in sorted(annotator.counts.items())]
    typer.echo("\n".join([*counts, *findings.lines()]))
    del nlp, annotator, text  # The slow pipeline's memory is needed for training.
    flags.run_and_report(run, data._replace(train=data.train + labelled))
