"""The kernels that read words, and the pooled memory's, against their references."""

import random
from itertools import pairwise

import numpy as np
import pytest
from network_samples import INSTRUCTION_SETS, REFERENCE, using

from spacy_taskoov import kernels
from spacy_taskoov.kernels.distinct import distinct
from spacy_taskoov.kernels.hashes import find_hashes, key_hashes
from spacy_taskoov.kernels.pooling import CONTINUE, FRESH, MAX, MEAN, MIN, add_and_pool
from spacy_taskoov.text.identity import word_hash, word_hashes
from spacy_taskoov.text.ngrams import NgramIndex
from spacy_taskoov.text.relatives import Relatives


def random_words(count, longest, letters="ab\0é北🙂\ud800#"):
    rng = random.Random(0)
    return ["".join(rng.choices(letters, k=rng.randint(0, longest))) for _ in range(count)]


def assert_as_reference(compute, **tolerance):
    with using(REFERENCE):
        expected = compute()
    for instructions in INSTRUCTION_SETS:
        with using(instructions):
            for found, wanted in zip(compute(), expected, strict=True):
                np.testing.assert_allclose(found, wanted, **tolerance)
    assert all(np.any(part) for part in expected)


def test_hashes_are_blake2b():
    words = [*random_words(300, 150), *("a" * size for size in (127, 128, 129, 256))]
    assert word_hashes(words).tolist() == [word_hash(word) for word in words]


def test_the_hashes_of_keys_never_change_and_can_be_joined():
    words = random_words(50, 9)
    with using(REFERENCE):
        hashes, factors = key_hashes(words).T
    assert key_hashes(words).T.tolist() == [hashes.tolist(), factors.tolist()]
    joined = key_hashes([first + second for first, second in pairwise(words)])[:, 0]
    assert joined.tolist() == (hashes[:-1] * factors[1:] + hashes[1:]).tolist()
    assert key_hashes(["a "])[0, 0] == -2504009929597364345


@pytest.mark.parametrize("count", [0, 1, 2, 500])
def test_finding_hashes(count):
    extremes = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    wanted = np.append(extremes, word_hashes(map(str, range(600))))
    for listed in (wanted[:count], wanted[2:][:count], np.arange(count)):
        assert_as_reference(lambda listed=listed: [find_hashes(wanted, np.sort(listed))])


def test_distinct():
    values = np.random.default_rng(0).integers(-40, 40, 200) << 50
    assert_as_reference(lambda: distinct(values))


def test_ngrams():
    words = random_words(200, 50)
    listed = sorted(
        {
            f"\2{word}\3"[start:][:size]
            for word in words[:40]
            for start, size in ((0, 3), (1, 2), (2, 4))
        }
        - {""}
    )
    assert_as_reference(lambda: NgramIndex(listed).find(words))


@pytest.mark.parametrize("letters", ["ab", "aé🙂#", "\u01fd\u01fe\u01ff"])
def test_relatives(letters):
    words = [word for word in dict.fromkeys(random_words(500, 11, letters)) if word]
    words += [letters[0] * 20 + letters[1] * size for size in (19, 21, 22, 23, 24)]
    known = words[::2]
    rows = np.array([0 if place % 2 else 1 + place // 2 for place in range(len(words))])
    assert_as_reference(lambda: Relatives(known).find(words, rows), atol=1e-6)


@pytest.mark.parametrize("mode", [MEAN, MIN, MAX])
def test_pooling(mode):
    def pool():
        rng = np.random.default_rng(0)
        values, base_values, vectors = rng.normal(size=(3, 40, 19)).astype(np.float32)
        table, base = ((own, np.full(40, 2.0), np.arange(40), 50) for own in (values, base_values))
        rows, origins = rng.integers(5, size=40), rng.choice([CONTINUE, CONTINUE, FRESH, 7], 40)
        return add_and_pool(mode, 0.1, vectors, rows, origins, table, base), *table

    assert_as_reference(pool, atol=1e-5)


def test_an_argument_of_the_wrong_type_or_shape_is_refused():
    offsets, table = np.zeros(1, np.int64), np.ones((2, 4), np.float32)
    out = np.zeros((1, 4), np.float32)
    for arguments in [
        (offsets, offsets + 2, table, out),
        (offsets, offsets - 1, table, out),
        (offsets + 2, offsets, table, out),
        (offsets, offsets, table.astype(np.float64), out),
        (offsets, offsets, table.astype(">f4"), out),
        (offsets, offsets, np.ones((4, 2), np.float32).T, out),
        (offsets, offsets, table, out[:, :3]),
        (offsets, offsets, table, np.broadcast_to(out, out.shape)),
        (offsets, offsets, table),
        (offsets, offsets, table, None),
    ]:
        with pytest.raises(ValueError, match="sum_rows"):
            kernels.native.sum_rows(*arguments)
    assert not out.any()
