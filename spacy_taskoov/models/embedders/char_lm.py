"""The character language model as an embedder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from spacy.language import Language
from spacy.util import logger, registry
from torch import Tensor

from spacy_taskoov.errors import check_integer
from spacy_taskoov.models.embedders.cache import Cache, digest
from spacy_taskoov.models.embedders.frozen import Embedder, Words, frozen_embedder, words_of
from spacy_taskoov.models.embedders.passages import shorten
from spacy_taskoov.models.tokenizing import tokenize
from spacy_taskoov.nn.char_lm.model import CharLM
from spacy_taskoov.nn.char_lm.pretraining import MAX_HIDDEN_WIDTH, Tokenize, load_pretrained
from spacy_taskoov.nn.char_lm.training import train_on_texts
from spacy_taskoov.nn.storage import pack, unpack

_FEW_WORDS = 5_000


@registry.architectures("spacy_taskoov.CharLM.v1")
def build_char_lm(
    path: str | None = None,
    hidden_width: int = 128,
    epochs: int = 3,
    width: int | None = None,
    cache_mb: int = 4096,
) -> Embedder:
    """Contextual string embeddings, from `taskoov pretrain`'s output folder at `path`.

    Without a `path`, `initialize` trains a model of `hidden_width` on its Docs for `epochs`.
    """
    check_integer("hidden_width", hidden_width, 1, MAX_HIDDEN_WIDTH)
    check_integer("epochs", epochs, 1)
    return frozen_embedder(
        _CharLMRecipe(path, hidden_width, epochs), width=width, cache_mb=cache_mb
    )


def line_tokenizer(nlp: Language) -> Tokenize:
    """Splits raw lines into the words that the embedder would see, in flat memory."""

    def split(lines: list[str]) -> list[Words]:
        with nlp.memory_zone():
            return [list(map(shorten, words_of(tokenize(nlp, line))[0])) for line in lines]

    return split


@dataclass
class _CharLMRecipe:
    path: str | None
    hidden_width: int
    epochs: int
    kind: str = "character LM embedder"

    def build(self, texts: Sequence[Words], cache: Cache, device: torch.device) -> CharLM:
        if self.path is not None:
            return load_pretrained(Path(self.path)).eval().to(device)
        if (count := sum(map(len, texts))) < _FEW_WORDS:
            logger.warning(
                "The character LM has only %d words to learn from. Initialize with the whole "
                "training set, or set its `path` to the output of `taskoov pretrain`.",
                count,
            )
        key = digest([self.kind, str(self.hidden_width), str(self.epochs), *map(" ".join, texts)])
        [stored] = cache.get([key])
        if stored is None:
            model = train_on_texts(
                [list(map(shorten, words)) for words in texts],
                hidden_width=self.hidden_width,
                epochs=self.epochs,
                device=device,
            )
            stored = pack(self.kind, 1, *model.state())
            cache.put({key: stored})
        return self.restore(*unpack(self.kind, 1, stored), device)

    def restore(
        self, meta: Mapping[str, Any], arrays: Mapping[str, Tensor], device: torch.device
    ) -> CharLM:
        return CharLM.from_state(meta, arrays).eval().to(device)
