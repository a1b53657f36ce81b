"""Preparing a loaded labeller to go on training, on data with new words, labels or corrections."""

from collections.abc import Sequence
from dataclasses import replace

from spacy.language import Language
from spacy.training import Example
from spacy.util import resolve_dot_names
from thinc.api import Config

from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.word_counts import UNCOUNTED, WordCounts
from spacy_taskoov.text.corrections import corrected


def resume(labeller: Labeller, nlp: Language, config: Config, length: float = 1.0) -> None:
    """Get ready to train on the interpolated config's corpus, for a share `length` of the plan."""
    (corpus,) = resolve_dot_names(config, [config["training"]["train_corpus"]])
    labeller.session.plan.shorten(length)
    labeller.join_loop(nlp)
    count_new_data(labeller, list(corpus(nlp)))


def count_new_data(labeller: Labeller, examples: Sequence[Example]) -> None:
    """Take in all of the data at once, and start again from the teacher's stage."""
    session, network = labeller.session, labeller.network
    counts = session.word_counts
    examples = [example for example in examples if UNCOUNTED not in example.predicted.user_data]
    gold, _ = labeller.read_tags(examples, network.scheme)
    scheme = labeller.fitted_scheme(network.scheme, gold)
    if seen := [example for example in examples if counts.has_counted(example.predicted)]:
        # These texts are in the counts already, but their labels may have been corrected.
        gold, tags = labeller.read_tags(seen, scheme)
        again = WordCounts()
        again.count(gold.tokens, tags, scheme)
        vocabulary = corrected(network.vocabulary, again.take())
        materials = replace(network.materials, vocabulary=vocabulary, scheme=scheme)
        get_shim(labeller.model).use(network.rebuilt(materials))
    gold, tags = labeller.read_tags(examples, scheme)
    counts.count(gold.tokens, tags, scheme)
    for label in gold.labels:
        labeller.vocab.strings.add(label)
    session.plan_again(len(tags))
    session.grow(scheme)
