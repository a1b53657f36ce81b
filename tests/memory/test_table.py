import itertools

import numpy as np
import pytest

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.table import Settings, Table


def column(*values):
    return np.array(values, np.float32)[:, None]


def stream(length, seed=0):
    rng = np.random.default_rng(seed)
    return [f"w{i}" for i in rng.integers(12, size=length)], rng.normal(size=(length, 3))


def contents(table, **options):
    meta, arrays = table.state(**options)
    return meta, {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize(("pooling", "expected"), [("mean", 3), ("min", 0), ("max", 9)])
def test_the_aggregate_is_the_same_in_any_order(pooling, expected):
    for values in itertools.permutations([0, 0, 9]):
        pooled = Table(1, Settings(pooling)).add(["Indra"] * 3, column(*values))
        assert pooled[-1, 0] == pytest.approx(expected)


@pytest.mark.parametrize("pooling", ["mean", "min", "max"])
def test_it_matches_pooling_a_list_of_all_mentions(pooling):
    words, vectors = stream(200)
    base = Table(3, Settings(pooling))
    pooled = np.concatenate(
        [
            base.add(words[:50], vectors[:50]),
            Table(3, Settings(pooling)).add(words[50:], vectors[50:], base),
        ]
    )
    for i, word in enumerate(words):
        mentions = vectors[[j for j in range(i + 1) if words[j] == word]]
        np.testing.assert_allclose(pooled[i], getattr(np, pooling)(mentions, axis=0), atol=1e-5)


@pytest.mark.parametrize("size", [1, 7])
def test_batches_do_not_matter_even_with_eviction_and_decay(size):
    words, vectors = stream(200)
    whole, parts = (Table(3, Settings(max_words=5, half_life=20)) for _ in range(2))
    pooled = [parts.add(words[i : i + size], vectors[i : i + size]) for i in range(0, 200, size)]
    np.testing.assert_array_equal(np.concatenate(pooled), whole.add(words, vectors))
    assert contents(whole) == contents(parts)


def test_the_word_mentioned_longest_ago_is_evicted():
    table = Table(1, Settings(max_words=2))
    table.add(["a", "b", "a", "c"], column(1, 2, 3, 4))
    assert table.get("b") is None
    assert table.get("a") == (2, [2]) and table.get("c") == (1, [4])


def test_rolling_back_restores_evicted_words_and_their_order():
    tried, untouched = (Table(3, Settings(max_words=8)) for _ in range(2))
    for table in (tried, untouched):
        table.add(*stream(6))
    tried.mark()
    for seed in (1, 2):
        tried.add(*stream(40, seed))
    tried.roll_back()
    assert contents(tried) == contents(untouched)
    np.testing.assert_array_equal(tried.add(*stream(40, 3)), untouched.add(*stream(40, 3)))


@pytest.mark.parametrize(("pooling", "expected"), [("mean", 3), ("max", 4.5), ("min", 0)])
def test_a_mention_loses_half_its_weight_each_half_life(pooling, expected):
    settings = Settings(pooling, half_life=2)
    base = Table(1, settings)
    base.add(["a", "b"], column(9, 1))
    assert Table(1, settings).add(["a"], column(0), base)[0, 0] == pytest.approx(expected)
    assert base.add(["a"], column(0))[0, 0] == pytest.approx(expected)


def test_peeking_keeps_nothing():
    table = Table(1, Settings())
    table.add(["a"], column(2))
    assert table.peek(["a", "a", "b"], column(4, 6, 7)).ravel().tolist() == [3, 4, 7]
    assert len(table) == 1 and table.get("a") == (1, [2])


def test_long_words_are_told_apart():
    table = Table(1, Settings())
    one, other = ("x" * 5000 + middle + "x" * 5000 for middle in "ab")
    assert table.add([one, other, one], column(1, 5, 3)).ravel().tolist() == [1, 5, 2]
    assert table.get(other) == (1, [5])


def test_the_order_of_the_words_can_be_left_out():
    forth, back = Table(1, Settings()), Table(1, Settings())
    forth.add(["Oda", "met", "Kim"], column(1, 2, 3))
    back.add(["Kim", "met", "Oda"], column(3, 2, 1))
    assert contents(forth) != contents(back)
    assert contents(forth, in_order=False) == contents(back, in_order=False)
    assert Table.from_state(*forth.state(in_order=False), Settings()).get("Kim") == (1, [3])


def test_overwriting_keeps_the_words_that_the_newer_table_lacks():
    old, new = Table(1, Settings()), Table(1, Settings())
    old.add(["a", "b"], column(1, 2))
    new.add(["b", "c"], column(3, 4))
    old.overwrite(new)
    assert [old.get(word) for word in "abc"] == [(1, [1]), (1, [3]), (1, [4])]


def test_an_unknown_pooling_is_refused():
    with pytest.raises(TaskoovError, match="'median'; expected one of 'mean', 'min', 'max'"):
        Settings("median")
