"""What a pipeline writes, whether or not its components are ours."""

from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.tasks import TASKS, Task
from spacy_taskoov.tasks.morph import MORPH


class Layers(NamedTuple):
    ents: bool
    tags: tuple[str, ...]  # Those of "pos", "tag" and "morph" that it sets.
    spans: tuple[str, ...] = ()  # The keys of `doc.spans` that it sets.


def find_layers(nlp: Language, name: str) -> Layers:
    doc = _trial(nlp)
    tags = tuple(layer for layer in ("pos", "tag") if doc.has_annotation(layer.upper()))
    # Other pipelines keep their columns, though many of them set some features.
    if any(nlp.pipe_factories[component] == MORPH.factory for component in nlp.pipe_names):
        tags += ("morph",)
    layers = Layers(doc.has_annotation("ENT_IOB"), tags, tuple(doc.spans))
    if not any(layers):
        raise TaskoovError(
            f"{name}: sets neither entities nor tags nor spans. Its components are "
            f"{nlp.pipe_names}."
        )
    return layers


def tasks_set_by(nlp: Language) -> list[Task]:
    doc = _trial(nlp)
    return [
        task
        for task in TASKS.values()
        if task.spans_key in doc.spans or any(map(doc.has_annotation, task.attributes))
    ]


def _trial(nlp: Language) -> Doc:
    """Some components, such as the attribute ruler, do not declare what they set, so try them."""
    return nlp(Doc(nlp.vocab, words=["a", "."]))
