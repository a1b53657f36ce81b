"""`train`: one run for each task, from labelled data to a trained pipeline."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language

from spacy_taskoov.corpora.given import Labelled, reusable
from spacy_taskoov.corpora.reading import paths_among
from spacy_taskoov.training.annotating import (
    check_no_labels,
)
from spacy_taskoov.training.data import read_data
from spacy_taskoov.training.name_lists import take_names
from spacy_taskoov.training.options import options_by_task
from spacy_taskoov.training.output import (
    SeveralTasks,
)
from spacy_taskoov.training.run import Run
from spacy_taskoov.training.start import Start


def train(
    data: "Labelled | None" = None,
    dev: "Labelled | None" = None,
    *,
    task: str | Sequence[str],
    **keywords: Any,
) -> Language:
    """Train a pipeline on labelled files, Docs or Examples, and return it.

    With no `dev`, it learns all of the data. `task` may name several, as in "ner,pos". The
    keywords are the flags of `taskoov train`: `lang`, `preset`, `refit`, `start_from` and the other
    fields of `RunOptions`, and the reading flags. Settings of the config go in
    `overrides={"training.max_steps": 50}`. `quiet=True` prints nothing, and `output` names a folder
    to keep the pipeline in. With no `data`, it learns entities from `text` and `names` alone.
    """
    data, dev = reusable(data), reusable(dev)
    runs = [Run(options) for options in options_by_task(task, keywords)]
    if data is None:
        check_no_labels([run.options for run in runs], has_dev=dev is not None)
    runs[0].options.warn_of_unused_flags(has_dev=dev is not None)
    with ExitStack() as stack:
        for run in reversed(runs):
            stack.enter_context(run.started(paths_among(data, dev), is_only_task=len(runs) == 1))
        if data is None:
            return runs[0].train(runs[0].data_from_lists())
        corpora = [read_data(data, dev, run.tokenizer, run.options, run.start) for run in runs]
        if len(runs) > 1 and (output := runs[-1].options.output):
            temporary = Path(stack.enter_context(TemporaryDirectory(prefix="taskoov-")))
            several = SeveralTasks(output, corpora, temporary)
            for run in runs:
                run.options, run.several = replace(run.options, output=output), several
        nlp = runs[0].train(corpora[0])
        for run, corpus in zip(runs[1:], corpora[1:], strict=True):
            run.start = Start(nlp, run.options, "the pipeline so far")
            if run.start.labeller:
                take_names(replace(run.options, quiet=True), run.start.labeller)
            nlp = run.train(corpus)
        return nlp
