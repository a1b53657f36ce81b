import random

import numpy as np

from spacy_taskoov.kernels.ngrams import find_ngrams, index_ngrams


def arrays(texts):
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    return codes, np.array([len(text) for text in texts], np.int64)


def test_the_lookup_finds_what_a_dictionary_does():
    rng = random.Random(0)
    texts = ["".join(rng.choices("ab\0é🙂", k=rng.randint(0, 6))) for _ in range(300)]
    listed = list(dict.fromkeys(text[:3] for text in texts[:60] if text))
    found, offsets = find_ngrams(*arrays(texts), 3, *index_ngrams(*arrays(listed)))
    for text, rows in zip(texts, np.split(found, offsets[1:]), strict=True):
        grams = [text[i : i + n] for n in (1, 2, 3) for i in range(len(text) - n + 1)]
        assert sorted(listed[row] for row in rows) == sorted(g for g in grams if g in listed)
