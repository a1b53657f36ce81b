"""Tensors for token sequences that lie end to end."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov import kernels


def neighbours(lengths: np.ndarray, tokens: np.ndarray, offsets: Sequence[int]) -> np.ndarray:
    """[len(tokens), len(offsets)]: the tokens at those offsets, or -1 past the sequence's edge."""
    stops = lengths.cumsum()
    sequence = np.searchsorted(stops, tokens, side="right")[:, None]
    found = tokens[:, None] + np.asarray(offsets)
    return np.where((found >= (stops - lengths)[sequence]) & (found < stops[sequence]), found, -1)


def rows(table: Tensor, index: np.ndarray) -> Tensor:
    """table[index] for a 1-d index, with a faster gradient than plain indexing has."""
    return table.index_select(0, torch.as_tensor(index, device=table.device))


def rows_or_zeros(table: Tensor, index: np.ndarray) -> Tensor:
    """Like `rows`, but -1 gives a row of zeros."""
    present = torch.as_tensor(index >= 0, device=table.device)
    return rows(table, np.maximum(index, 0)) * present[:, None]


def padding(lengths: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """Both [sequences, longest]: each slot's token (0 where there is none), and if it has one."""
    steps = np.arange(lengths.max(initial=0))
    present = steps < lengths[:, None]
    tokens = ((lengths.cumsum() - lengths)[:, None] + steps) * present
    return torch.as_tensor(tokens, device=device), torch.as_tensor(present, device=device)


def is_compiled(tensor: Tensor) -> bool:
    """Do the compiled kernels serve this tensor? Everything else takes the plain torch path."""
    return kernels.native is not None and tensor.is_cpu and tensor.dtype == torch.float32


def float_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).contiguous().numpy()
