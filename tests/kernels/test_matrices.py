"""Prediction's matrix products, which some instruction sets compute in 16-bit integers."""

import numpy as np
import pytest
from network_samples import INSTRUCTION_SETS, using

from spacy_taskoov.kernels.matrices import Linear


@pytest.mark.parametrize("depth", [1, 7, 64, 1001])
@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
def test_products_are_close_at_any_scale_and_where_sums_are_greatest(instructions, depth):
    rows = np.random.default_rng(0).normal(size=(26, depth)) * np.logspace(-6, 6, 26)[:, None]
    extremes = [np.zeros(depth), np.ones(depth), -np.ones(depth), np.eye(depth)[-1]]
    rows = np.vstack([rows, *extremes]).astype(np.float32)
    with using(instructions):
        found = Linear(rows.T)(rows)
    exact, norms = rows.astype(float) @ rows.T, np.linalg.norm(rows, axis=1)
    assert (abs(found - exact) <= 1e-3 * np.outer(norms, norms)).all()
    assert np.median(abs(found - exact)[:26, :26] / np.outer(norms, norms)[:26, :26]) < 2e-5
