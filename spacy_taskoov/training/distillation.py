"""`distill`: train a fast pipeline on gold data and on raw text that a slow one has labelled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_taskoov.annotators.pipelines import PipelineAnnotator, SpanAnnotator
from spacy_taskoov.corpora.given import Labelled
from spacy_taskoov.corpora.reading import paths_among
from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.layers import Layers, find_layers
from spacy_taskoov.pipeline.loading import load_pipeline
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.data import read_data
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run


def distill(
    model: str,
    texts: Sequence[str | Path],
    train: Labelled,
    dev: "Labelled | None" = None,
    *,
    task: str | None = None,
    threshold: float = 0.0,
    **keywords: Any,
) -> Language:
    """Have `model` label the texts, and train on those and the gold data, as `train` does."""
    with using_gpu(keywords.get("gpu_id", -1)):
        nlp = load_pipeline(model)
        task = choose_task(find_layers(nlp, model), task, model)
    keywords["lang"] = keywords.get("lang") or nlp.lang or "xx"
    keywords["text"] = [*map(Path, texts), *(keywords.get("text") or ())]
    options = RunOptions.from_keywords(task=task, **keywords)
    if options.preset not in ("default", "pieces"):
        raise TaskoovError(f"--preset is {options.preset}; distill expects default or pieces.")
    run = Run(options)
    with run.started(paths_among(train, dev)):
        data = read_data(train, dev, run.tokenizer, options, run.start)
        kind = SpanAnnotator if get_task(task).spans_key else PipelineAnnotator
        say = None if options.quiet else options.say
        run.annotator = kind(nlp, task, data.train, threshold, options.max_minutes, say)
        del nlp
        return run.train(data)


def choose_task(layers: Layers, asked: str | None, model: str) -> str:
    tasks = ["ner"] if layers.ents else []
    if "morph" in layers.tags:
        tasks.append("morph")
    if layers.tags and (asked or "morph" not in tasks or "tag" in layers.tags):
        tasks.append("pos")
    if layers.spans and (asked or not tasks):  # A ruler's spans beside entities need no choice.
        tasks.append("spans")
    if asked is None and len(tasks) > 1:
        raise TaskoovError(
            f"{model}: sets both {tasks[0]} and {tasks[1]} labels. Choose with --task."
        )
    check_choice(f"For {model}, --task", asked or tasks[0], tasks)
    return asked or tasks[0]
