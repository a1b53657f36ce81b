import pytest

from spacy_taskoov.batch import chunks


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    """About 20 sample sentences."""
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", 1000)
