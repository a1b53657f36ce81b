"""A labeller's name lists: reading them for training, replacing them, and doing without them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import Model

from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.models.shim import Weights
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.network import Network
from spacy_taskoov.runtime.name_lists import NAMES, NameLists
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.names import ListId, NameList


def lists_for_training(
    paths: Sequence[str | Path], docs: Sequence[Doc], lang: str, layout: Layout
) -> NameLists:
    """Warns of names that are left out, and of each list that never matches the training Docs."""
    # Every spaCy pipeline imports this module, and only training needs the readers.
    from spacy_taskoov.corpora.findings import Findings
    from spacy_taskoov.corpora.names.lists import read_name_lists

    findings = Findings()
    given = read_name_lists(paths, findings)
    if findings.counts:
        warnings.warn("\n".join(findings.lines()), stacklevel=2)
    lists = NameLists.build({key: layout.names_as_read(own) for key, own in given.items()}, lang)
    for (key, names), spans in zip(
        given.items(), matched_spans(lists, DocTokens(docs, layout=layout)), strict=True
    ):
        if not spans:
            warnings.warn(never_matches(key, names), stacklevel=2)
    return lists


def matched_spans(lists: NameLists, tokens: DocTokens) -> list[set[tuple[int, int]]]:
    """Each list's matches, by their starts and stops among all the tokens."""
    found = lists.find(tokens.batch())
    spans = np.column_stack([tokens.kept[found.starts], tokens.kept[found.stops - 1] + 1])
    own = (spans[found.lists >> number & 1 == 1] for number in range(len(lists.ids)))
    return [{(start, stop) for start, stop in rows.tolist()} for rows in own]


def never_matches(key: ListId, names: NameList) -> str:
    return (
        f"{names.place}: the list {str(key)!r}, which starts here, never matches the training "
        "data, so the model cannot learn to use it. Check its language and its column of names."
    )


def lists_of(network: Weights) -> NameLists | None:
    materials = network.materials
    return materials.state(NAMES, NameLists) if NAMES in materials.states else None


def with_lists(network: Network, lists: NameLists) -> Network:
    """The same weights with other names in their lists."""
    states = {**network.materials.states, NAMES: lists}
    with torch.random.fork_rng(devices=[]):
        return network.rebuilt(replace(network.materials, states=states))


@contextmanager
def without_names(model: Model) -> Iterator[None]:
    """Predict as if nothing matched."""
    shim = get_shim(model)
    lists = lists_of(shim.weights)
    with shim.using(with_lists(shim.network, lists.emptied())) if lists else nullcontext():
        yield
