"""A kernel gives the same bits whether it was compiled, loaded from the cache, or not cached."""

import errno
import importlib.util
import sys

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = """
from spacy_taskoov.kernels.jit import kernel

@kernel
def total(values):
    result = 0.0
    for value in values:
        result += value * value
    return result
"""
VALUES = np.random.default_rng(0).normal(size=1000) * np.logspace(0, 3, 1000)
IN_ORDER = np.cumsum(VALUES * VALUES)[-1]


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "sums.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("sums", tmp_path / "sums.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        monkeypatch.setitem(sys.modules, "sums", module)
        return module.total

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_sums_run_in_order_and_an_emptied_cache_file_is_made_again(load, tmp_path, suffix):
    assert load()(VALUES) == IN_ORDER
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    for hits in (0, 1):
        total = load()
        assert total(VALUES) == IN_ORDER and len(total.stats.cache_hits) == hits


def test_a_full_cache_folder_stops_nothing(load, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert load()(VALUES) == IN_ORDER and not list(tmp_path.rglob("*.nb?"))
