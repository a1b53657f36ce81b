"""`adapt`: a trained pipeline reads new text, with no labels and no gradient."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.given import read_options
from spacy_taskoov.corpora.unlabelled import Text, read_sentences, text_paths
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself, check_output_pipeline, locked, replacing_folder
from spacy_taskoov.nn.adapting import memory_of
from spacy_taskoov.pipeline.adapting import adapt_labellers, adaptable
from spacy_taskoov.pipeline.loading import load_pipeline


def adapt(
    model: Language | str | Path,
    text: Text,
    *,
    output: str | Path | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **reading: Any,
) -> Language:
    """Read text into a pipeline's memory of rare words, and return the pipeline.

    A Language is changed in place, and a folder never is. `text` is a path, or any number of paths,
    strings or Docs. `output` names a folder to save the new pipeline in. The other keywords are
    the reading flags, such as `format`.
    """
    options, is_loaded = read_options(None, reading), isinstance(model, Language)
    with ExitStack() as stack:
        if output:
            own = [] if isinstance(model, Language) else [Path(best_or_itself(model))]
            if own and Path(output).resolve().is_relative_to(own[0].resolve()):
                raise TaskoovError(f"{output}: would change {model}. Choose another --output.")
            check_output_pipeline(output, overwrite=overwrite, inputs=[*own, *text_paths(text)])
            stack.enter_context(locked(output))
        nlp = model if isinstance(model, Language) else load_pipeline(model)
        labellers, findings = (
            adaptable(nlp, "The pipeline" if is_loaded else str(model)),
            Findings(),
        )
        sentences = read_sentences(text, nlp, options, findings, quiet=quiet)
        notes = adapt_labellers(labellers, sentences)
        if output:
            with replacing_folder(output) as folder:
                nlp.to_disk(folder)
    memory = memory_of(labellers[0].network)
    if memory and not quiet:
        read = f"Read {findings.totals['tokens']:,} tokens."
        print(*findings.lines(), f"{read} The memory holds {len(memory.table):,} words.", sep="\n")
    for note in notes:
        warnings.warn(note, stacklevel=2) if quiet else print(f"Warning: {note}")
    return nlp
