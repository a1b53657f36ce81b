import numpy as np
import pytest
import samples

from spacy_taskoov.memory import text_memory
from spacy_taskoov.memory.text_memory import TextMemory

TEXT = [[row.word for row in sentence] for sentence in samples.sentences(200)]


@pytest.fixture(scope="module")
def empty():
    return TextMemory.fitted_to(TEXT)


def contents(memory):
    meta, arrays = memory.state()
    return meta, {name: array.numpy().tobytes() for name, array in arrays.items()}


def test_order_blocks_and_copies_do_not_matter(empty, monkeypatch):
    expected = contents(empty.read(TEXT))
    monkeypatch.setattr(text_memory, "_BLOCK", 30)
    assert contents(empty.read(TEXT[::-1] + TEXT[:50])) == expected != contents(empty)


def test_a_word_gets_the_mean_of_its_mentions_in_any_case(empty):
    sentences = [["we", "met", "Oda", "in", "Porto"], ["ODA", "left", "."], ["the", "oda"]]
    each = [empty.read([sentence]).look_up(["oda"])[1][0] for sentence in sentences]
    counts, means = empty.read(sentences[:1]).read(sentences).look_up(["Oda", "nobody"])
    assert counts.tolist() == [3, 0] and not means[1].any()
    np.testing.assert_allclose(means[0], np.mean(each, axis=0), atol=1)
    np.testing.assert_allclose(means[0, -2:], [1 / 3, 1 / 3], atol=1e-3)


def test_the_least_mentioned_words_go_first_and_the_older_of_those(empty):
    old = empty.read([["a", "b", "c"], ["a", "b"], ["a"]])
    assert old.read([["d"]], max_words=3).look_up("abcd")[0].tolist() == [3, 2, 0, 1]


def test_a_flood_of_new_words_stays_within_the_cap(empty, monkeypatch):
    monkeypatch.setattr(text_memory, "_BLOCK", 20)
    monkeypatch.setattr(text_memory, "MAX_SENTENCES", 30)
    words = ["".join(chr(97 + int(digit)) for digit in str(number)) for number in range(500)]
    memory = empty.read(([word, "closed"] for word in words), max_words=10)
    assert (len(memory.words), len(memory.sentence_ids)) == (10, 30)
    assert memory.look_up(["closed"])[0][0] == 500
