"""Reading new text into the memories of trained labellers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.network import Network
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.training_text import check_language, folded, sentences_of
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.spool import spooled

_CHECKED = 2000  # Sentences from which the text's language is judged.


def adaptable(nlp: Language, name: str) -> list[Labeller]:
    """The components that have a trained memory. It is an error if there is none."""
    labellers = find_labellers(nlp)
    if found := [each for each in labellers if each.network.memory]:
        return found
    if not labellers:
        raise TaskoovError(f"{name}: has none of our components, so it cannot adapt to text.")
    raise TaskoovError(
        f"{name}: has no memory of text to adapt. To give it one, train it on with its labelled "
        "data: taskoov train FILE --from MODEL --text TEXT."
    )


def adapt_labellers(labellers: Sequence[Labeller], text: Iterable[Sequence[str]]) -> list[str]:
    """Read the sentences into each memory, and return warnings. An error changes nothing."""
    with spooled(folded(text)) as sentences:
        notes = [check_language(islice(sentences, _CHECKED), labellers[0].lexicon)[1]]
        networks = [adapted(labeller.network, sentences) for labeller in labellers]
    for labeller, network in zip(labellers, networks, strict=True):
        labeller.use_adapted(network)
        if not labeller.effective_replace_below:
            notes.append(
                f"The student of {labeller.name!r} is off, so the text changes no label. Dev found "
                "that adapting does not help, or replace_below is 0."
            )
    return list(filter(None, notes))


def adapted(network: Network, sentences: Iterable[Sequence[str]]) -> Network:
    """A copy that has read the sentences. Its student is on if dev found that this helps."""
    memory = network.memory
    assert memory is not None
    copy = network.with_memory(memory.read(sentences))
    below = max(network.decoding.adapted_below, network.decoding.replace_below)
    copy.decoding = replace(network.decoding, replace_below=below)
    return copy


@contextmanager
def adapted_to(labeller: Labeller, docs: Sequence[Doc]) -> Iterator[None]:
    """Predict as if the memory had read these Docs, and leave no trace of them."""
    network = adapted(labeller.network, sentences_of(DocTokens(docs).batch()))
    with get_shim(labeller.model).using(network):
        yield
