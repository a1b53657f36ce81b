import itertools
import re

import numpy as np
import pytest

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.schemes import MAX_TAGS, BiluoScheme, Scheme

SCHEME = BiluoScheme(["a", "b"])
NAMES = ["O", *(role + label for label in "ab" for role in "BILU")]


@pytest.mark.parametrize("length", range(4))
def test_the_legal_paths_are_the_well_formed_ones_and_round_trip(length):
    pairs = set(zip(*SCHEME.inner_pairs().tolist(), strict=True))
    is_open, continues = map(set, zip(*pairs, strict=True))
    for path in itertools.product(range(SCHEME.size), repeat=length):
        text = "".join(NAMES[tag] for tag in path)
        well_formed = bool(re.fullmatch(r"(O|U.|B(.)(I\2)*L\2)*", text))
        steps = itertools.pairwise((-1, *path, -1))
        legal = [(a, b) in pairs or not (a in is_open or b in continues) for a, b in steps]
        assert all(legal) == well_formed
        if well_formed and path:
            labels, begins = np.full(length, -1), np.zeros(length, bool)
            for start, stop, label in zip(*SCHEME.spans(np.array(path))[:3], strict=True):
                labels[start:stop], begins[start] = label, True
            assert tuple(SCHEME.encode(labels, begins)) == path


def test_new_labels_go_last():
    assert SCHEME.extended(["b", "A"]).labels == ("a", "b", "A")


def test_labels_past_the_limit_share_the_transitions_of_the_last_one_within_it():
    assert Scheme("abcd", 3).extended("e").transition_groups().tolist() == [0, 1, 2, 2, 2]
    assert BiluoScheme("abc", 9).transition_groups().tolist() == [*range(9), 5, 6, 7, 8]


def test_too_many_labels_are_refused():
    assert Scheme(map(str, range(MAX_TAGS))).size == MAX_TAGS
    with pytest.raises(TaskoovError, match="right column"):
        Scheme(map(str, range(MAX_TAGS + 1)))
