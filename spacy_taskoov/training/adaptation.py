"""`adapt`: a trained pipeline takes in new text or names, with no labels and no gradient."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from threading import RLock
from typing import Any
from weakref import WeakKeyDictionary

from spacy.language import Language

from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.given import read_options
from spacy_taskoov.corpora.names.given import Names, given_names
from spacy_taskoov.corpora.unlabelled import Text, read_sentences, text_paths
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself, check_output_pipeline, locked, replacing_folder
from spacy_taskoov.pipeline.adapting import adapt_labellers, adaptable
from spacy_taskoov.pipeline.loading import find_labellers, load_pipeline
from spacy_taskoov.pipeline.saving import save_pipeline
from spacy_taskoov.training.name_lists import AddedNames

# Threads that adapt one pipeline take turns, or each would replace what the other has read.
_TURNS: "WeakKeyDictionary[Language, RLock]" = WeakKeyDictionary()


def adapt(
    model: Language | str | Path,
    text: Text | None = None,
    *,
    names: Names = None,
    name_column: str | int | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **reading: Any,
) -> Language:
    """Read text into a pipeline's memory of rare words, add names to its lists, and return it.

    A Language is changed in place, and a folder never is. `text` is a path, or any number of paths,
    strings or Docs. `names` and `name_column` are as for `train`. `output` names a folder to save
    the new pipeline in. The other keywords are the text's reading flags, such as `format`.
    """
    given, lines, notes = given_names(names, name_column), list[str](), list[str]()
    if text is None and not given:
        raise TaskoovError("There is nothing to adapt to. Give text, or name lists with --names.")
    options, is_loaded = read_options(None, reading), isinstance(model, Language)
    with ExitStack() as stack:
        if output:
            own = [] if isinstance(model, Language) else [Path(best_or_itself(model))]
            if own and Path(output).resolve().is_relative_to(own[0].resolve()):
                raise TaskoovError(f"{output}: would change {model}. Choose another --output.")
            inputs = [*own, *given.paths, *text_paths(text)]
            stack.enter_context(locked(output))
            check_output_pipeline(output, overwrite=overwrite, inputs=inputs)
        nlp = model if isinstance(model, Language) else load_pipeline(model)
        stack.enter_context(_TURNS.setdefault(nlp, RLock()))
        added = AddedNames(given, find_labellers(nlp)) if given else None
        if text is not None:
            labellers = adaptable(nlp, "The pipeline" if is_loaded else str(model))
            findings = Findings()
            sentences = read_sentences(text, nlp, options, findings, quiet=quiet)
            notes = adapt_labellers(labellers, sentences)
            read, memory = findings.totals["tokens"], labellers[0].network.memory
            held = f" The memory holds {len(memory.words):,} words." if memory else ""
            lines += [*findings.lines(), f"Read {read:,} tokens.{held}"]
        if added:
            lines += added.apply()
        if output:
            with replacing_folder(output) as folder:
                save_pipeline(nlp, folder)
    if quiet:
        for note in notes:
            warnings.warn(note, stacklevel=2)
    else:
        print(*lines, *(f"Warning: {note}" for note in notes), sep="\n")
    return nlp
