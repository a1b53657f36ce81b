"""The network that a labeller's training starts from."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model
from thinc.api import Model

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself
from spacy_taskoov.models.devices import default_device
from spacy_taskoov.models.embedders.upstream import load_frozen_transformers
from spacy_taskoov.models.labeller import initialize_inputs
from spacy_taskoov.models.pieces import load_pieces
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.specs import EmbedSpec, describe_spec
from spacy_taskoov.pipeline.name_lists import lists_for_training
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.pipeline.requirements import list_requirement
from spacy_taskoov.runtime.materials import Materials, State
from spacy_taskoov.runtime.name_lists import NAMES
from spacy_taskoov.runtime.weights import Stage
from spacy_taskoov.text.layout import LAYOUT, Layout
from spacy_taskoov.text.schemes import Scheme
from spacy_taskoov.text.vocabulary import TaggedCounts, Vocabulary


def new_network(
    model: Model,
    name: str,
    nlp: Language | None,
    docs: Sequence[Doc],
    tagged: TaggedCounts,
    scheme: Scheme,
    layout: Layout,
    teacher: Path | None,
    names: Sequence[str | Path] = (),
) -> Network:
    """A fresh network, or a fresh OOV strategy on the teacher of the pipeline at `teacher`."""
    spec = model.attrs["spec"]
    load_frozen_transformers(nlp)
    list_requirement(nlp, model)
    memory = find_memory(nlp, name)
    vector_width = initialize_inputs(model, docs, memory.width if memory else 0)
    if teacher is None:
        vocabulary = extend(Vocabulary(), tagged, spec.embed)
        states = {LAYOUT: State(layout.to_meta(), {})}
        if spec.embed.pieces:
            states["pieces"] = load_pieces(spec.embed.pieces)
        if names:
            states[NAMES] = lists_for_training(names, docs, (nlp and nlp.lang) or "xx", layout)
        with warnings.catch_warnings():
            # A bare `nlp.initialize()` gives a tagger no labels yet.
            warnings.filterwarnings("ignore", "Initializing zero-element tensors")
            network = Network(spec, Materials(vocabulary, scheme, vector_width, states))
        return network.to(default_device())
    if names:
        raise TaskoovError(
            f"{teacher}: a given teacher keeps its name lists, so leave `names` out."
        )
    source = _trained_network(teacher, name)
    fits = describe_spec(replace(source.spec, oov=spec.oov)) == describe_spec(spec)
    fits &= source.materials.vector_width == vector_width
    if not fits or not set(scheme.labels) <= set(source.scheme.labels):
        raise TaskoovError(
            f"{teacher}: its {name!r} has other labels or sizes. Only model.oov may differ."
        )
    network = source.with_new_student(spec)
    network.stage = Stage.STUDENT
    return network


def extend(vocabulary: Vocabulary, tagged: TaggedCounts, spec: EmbedSpec) -> Vocabulary:
    return vocabulary.extended(
        tagged, ngram_length=spec.ngram_length, ngram_min_words=spec.ngram_min_words
    )


def find_memory(nlp: Language | None, name: str) -> PooledMemory | None:
    """The last `pooled_memory` ahead of this component."""
    memory = None
    for other, component in nlp.components if nlp else ():
        if other == name:
            break
        if isinstance(component, PooledMemory):
            memory = component
    return memory


def _trained_network(pipeline: Path, name: str) -> Network:
    try:
        component: Any = load_model(best_or_itself(pipeline)).get_pipe(name)
        return component.network
    except (OSError, KeyError, AttributeError) as error:
        raise TaskoovError(
            f"teacher is {pipeline}; expected a trained pipeline with a labeller named {name!r}."
        ) from error
