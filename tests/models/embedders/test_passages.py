import numpy as np
import pytest

from spacy_taskoov.models.embedders.passages import cut, embed
from spacy_taskoov.models.embedders.projection import Projection
from spacy_taskoov.nn.char_lm.model import CharLM


@pytest.mark.parametrize("length", [0, 1, 2, 9, 500])
def test_windows_fit_and_their_used_parts_tile_the_text(length):
    units = ["x" * size for size in np.random.default_rng(length).integers(1, 17, length)]
    passages = list(cut(0, units, 64))
    assert [i for p in passages for i in range(p.first, p.last)] == list(range(length))
    for p in passages:
        assert p.start <= p.first < p.last <= p.end
        assert p.size == len("".join(units[p.start : p.end])) <= 64


def test_a_long_text_gets_the_vectors_of_one_unbroken_reading():
    model = CharLM.seeded("\n abc", 4, 0)
    words = list(np.random.default_rng(0).choice(["ab", "c", "bca"], 2000))
    short, windowed = embed(model, [["ab"], words], None, 8)
    np.testing.assert_allclose(windowed, model.encode([model.split(words)]).detach(), atol=1e-4)
    np.testing.assert_allclose(short, model.encode([["ab "]]).detach(), atol=1e-6)


def test_the_projection_keeps_the_shared_signal():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(5000, 1))
    sample = np.hstack([signal + 0.1 * rng.normal(size=(5000, 4)), 5 * rng.normal(size=(5000, 1))])
    projection = Projection.fit(sample.astype("f"), 1)
    top = (sample - projection.mean.numpy()) @ projection.matrix.numpy()
    assert abs(np.corrcoef(top.T, signal.T)[0, 1]) > 0.99
    assert top.std() == pytest.approx(1, abs=0.1)
