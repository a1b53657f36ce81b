import random

import numpy as np
import torch

from spacy_taskoov.nn.features.names import NameFeature
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.name_lists import NameLists
from spacy_taskoov.text.names import ListId, NameList, name_key


def build(*lists, patterns=()):
    given = [NameList(keys=set(map(name_key, names)), patterns=[*patterns]) for names in lists]
    return NameLists.build({ListId(str(n)): names for n, names in enumerate(given)}, "en")


def batch_of(*sentences):
    tokens = " ".join(sentences).split()
    words = list(dict.fromkeys(tokens))
    lengths = np.array([len(sentence.split()) for sentence in sentences])
    return Batch(words, np.array([*map(words.index, tokens)]), lengths, np.full(len(tokens), -1))


def found(lists, *sentences):
    return sorted(zip(*(c.tolist() for c in lists.find(batch_of(*sentences))), strict=True))


def test_matches_are_those_of_a_plain_search():
    rng, words = random.Random(0), ["a", "A", "b", "ab", "é", "a.b", ".", "ß"]

    def draw(longest):
        return " ".join(rng.choices(words, k=rng.randint(1, longest)))

    names, sentences = (
        [[draw(4) for _ in range(25)] for _ in range(3)],
        [draw(9) for _ in range(60)],
    )

    def bits(text, change):
        keys = ([change(name_key(name)) for name in own] for own in names)
        return sum(1 << n for n, own in enumerate(keys) if change(name_key(text)) in own)

    expected, at = [], 0
    for tokens in map(str.split, sentences):
        for start in range(len(tokens)):
            for stop in range(start + 1, len(tokens) + 1):
                if lists := bits(text := " ".join(tokens[start:stop]), str.casefold):
                    expected.append((at + start, at + stop, lists, bits(text, str)))
        at += len(tokens)
    assert len(expected) > 100
    assert found(build(*names), *sentences) == expected


def test_a_name_matches_however_it_is_cut_into_tokens_but_never_part_of_one():
    lists = build(["Coca-Cola", "Don\u2019t Stop", "北京大学", "Ina", "nul\0l"])
    for text in (
        "Coca - Cola",
        "Coca-Cola",
        "Coca Cola",
        "Do n't Stop",
        "北京 大学",
        "北 京 大 学",
    ):
        assert found(lists, text) == [(0, len(text.split()), 1, 1)]
    assert not found(lists, "in a Inas Coca", "Cola Coca Cola.com nul")


def test_token_patterns_match_within_a_sequence():
    pattern = [{"LOWER": {"IN": ["route", "highway"]}}, {"LIKE_NUM": True, "OP": "+"}]
    lists = build(["on"], patterns=[pattern])
    assert found(lists, "on Route sixty six", "route", "9") == [(0, 1, 1, 1), (1, 4, 1, 1)]


def test_each_place_in_a_match_has_its_flag_and_training_hides_whole_matches():
    feature = NameFeature(lists=build(["a b c"], ["B"])).eval()
    with torch.no_grad():
        feature.table.normal_()
        rows = feature(batch_of("a b c d", "A b c", "b"))
        assert not rows[3].any()
        assert len(rows[[0, 1, 2, 4, 5, 6, 7]].unique(dim=0)) == 7
        shown = feature.train()(batch_of(*["a b c"] * 200)).any(dim=1).view(-1, 3)
    assert (shown[:, 0] == shown[:, 2]).all()
    assert 0.4 < shown[:, 0].float().mean() < 0.95
