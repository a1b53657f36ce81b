"""A frozen transformer's states for each word. They are kept on disk, so it reads a text once."""

import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

import numpy as np
from tqdm import tqdm

from spacy_taskoov.models.devices import default_device
from spacy_taskoov.models.embedders.cache import Cache, digest
from spacy_taskoov.models.embedders.frozen import chunks, fingerprint_of
from spacy_taskoov.models.embedders.passages import embed
from spacy_taskoov.models.embedders.transformer import TransformerRecipe, require_transformers

_CACHE_MB = 16_384
_CHUNK_WORDS = 10_000  # The most that a kill loses.
_TRIAL_WORDS = 500

Sentence = Sequence[str]


class WordStates:
    def __init__(self, model: str, folder: Path | None) -> None:
        """Load the model, or say why it cannot be. With no `folder`, the states are temporary."""
        require_transformers("The distilled preset")
        self._folder, self._cache = folder, Cache(_CACHE_MB, folder)
        self._encoder = TransformerRecipe(model, None, "auto").build(
            (), self._cache, default_device()
        )
        self._fingerprint = fingerprint_of(*self._encoder.state())
        self.words_a_second = 0.0  # Known after `seconds_for`.

    def __call__(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """[words, width], in half precision."""
        keys, width = list(map(self._key, sentences)), self._encoder.width
        found = dict(zip(keys, self._cache.get(keys), strict=True))
        missing = {k: words for k, words in zip(keys, sentences, strict=True) if found[k] is None}
        computed = embed(self._encoder, list(missing.values()), None, width)
        new = {k: rows.astype("<f2").tobytes() for k, rows in zip(missing, computed, strict=True)}
        self._cache.put(new)
        data = b"".join(found[key] or new[key] for key in keys)
        return np.frombuffer(data, "<f2").reshape(-1, width)

    def seconds_for(self, sentences: Sequence[Sentence]) -> float:
        """How long `read` would take, going by a trial on a few sentences of the usual length."""
        usual = sorted(sentences, key=len)[len(sentences) // 2 :]
        trial, start = next(chunks(usual, _TRIAL_WORDS)), monotonic()
        embed(self._encoder, trial, None, self._encoder.width)
        self.words_a_second = sum(map(len, trial)) / max(monotonic() - start, 1e-3)
        return sum(len(words) for words in sentences if not self._has(words)) / self.words_a_second

    def read(
        self, sentences: Sequence[Sentence], deadline: float = math.inf, *, quiet: bool
    ) -> list[int]:
        """Read new sentences until the deadline, and give the places of all that have been read.

        However late it is, a few are.
        """
        new = [words for words in sentences if not self._has(words)]
        unread, total = set(map(self._key, new)), sum(map(len, new))
        has_some = len(new) < len(sentences)
        size = min(
            _CHUNK_WORDS, max(_TRIAL_WORDS, self.words_a_second * (deadline - monotonic()) / 4)
        )
        with tqdm(
            desc="Transformer", total=total, unit=" tokens", leave=False, disable=quiet or None
        ) as bar:
            for chunk in chunks(new, int(size)):
                if has_some and monotonic() > deadline:
                    break
                self(chunk)
                unread.difference_update(map(self._key, chunk))
                bar.update(sum(map(len, chunk)))
                has_some = True
        return [i for i, words in enumerate(sentences) if self._key(words) not in unread]

    def delete(self) -> None:
        self._cache.close()
        if self._folder:
            with suppress(FileNotFoundError):
                shutil.rmtree(self._folder)

    def _has(self, words: Sentence) -> bool:
        return self._cache.get([self._key(words)])[0] is not None

    def _key(self, words: Sentence) -> bytes:
        return digest(["word states", self._fingerprint, *words])
