"""A Hugging Face encoder and its tokenizer, read one vector a word."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

_WINDOW = 256
_MOST_PIECES = 16


class SubwordEncoder:
    """A word's vector is the mean of its subwords' states in the network's last layer."""

    batch_size = 1024
    step = 4

    def __init__(self, *, network: Any, tokenizer: str, unknown: int) -> None:
        """`tokenizer` is the JSON of a `tokenizers.Tokenizer`."""
        from tokenizers import Tokenizer

        if getattr(network, "pooler", None) is not None:
            network.pooler = None
        self.network = network.eval().requires_grad_(False)
        self.width: int = network.config.hidden_size
        self._source, self._unknown = tokenizer, unknown
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in the text is only text.
        probe = self._tokenizer.encode("a")
        inner = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        self.opening, self._closing = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        positions = getattr(network.config, "max_position_embeddings", None)
        if not positions or positions < 0:  # The model has no limit.
            positions = 2 * _WINDOW
        self._specials = len(self.opening) + len(self._closing)
        # RoBERTa's positions start at 2.
        self.window = min(_WINDOW, (positions - 2 - self._specials) // self.step * self.step)

    def to(self, device: torch.device) -> None:
        self.network.to(device)

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """Subword ids. The leading space makes byte-level tokenizers see the start of a word."""
        most = max(1, min(_MOST_PIECES, self.window // 4))
        encode = self._tokenizer.encode
        return [
            encode(f" {word}", add_special_tokens=False).ids[:most] or [self._unknown]
            for word in words
        ]

    def input_ids(self, passage: Sequence[list[int]]) -> list[int]:
        return [*self.opening, *(piece for word in passage for piece in word), *self._closing]

    def encode(self, passages: Sequence[Sequence[list[int]]]) -> Tensor:
        """The vectors [words, width] of all words, from passages of what `split` returns."""
        rows = list(map(self.input_ids, passages))
        lengths = np.array([len(row) for row in rows])[:, None]
        # In bfloat16, attention's rounding depends on the padding, so a passage always gets the
        # same amount of it, whatever else is in its batch.
        places = np.arange(lengths.max() + (self._specials - lengths.max()) % self.step)
        present = places < lengths
        inner = (places >= len(self.opening)) & (places < lengths - len(self._closing))
        ids = np.full(present.shape, getattr(self.network.config, "pad_token_id", None) or 0)
        ids[present] = np.concatenate(rows)
        device = self.network.device
        states = self.network(
            input_ids=torch.from_numpy(ids).to(device),
            attention_mask=torch.from_numpy(present).long().to(device),
        ).last_hidden_state
        sizes = torch.tensor([len(word) for passage in passages for word in passage], device=device)
        pieces = states[torch.from_numpy(inner).to(device)].float()
        return torch.segment_reduce(pieces, "mean", lengths=sizes)

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        config = json.loads(self.network.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        meta = {"config": config, "tokenizer": self._source, "unknown": self._unknown}
        return meta, dict(self.network.state_dict())
