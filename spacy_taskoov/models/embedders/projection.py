"""Principal components, to make a wide embedder cheap to cache, pool and learn from."""

import numpy as np
import torch
from torch import Tensor, nn

_PRIOR_WORDS = 100


class Projection(nn.Module):
    mean: Tensor
    matrix: Tensor

    def __init__(self, *, mean: Tensor, matrix: Tensor) -> None:
        """`mean` is [wide] and `matrix` is [wide, narrow]."""
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("matrix", matrix)

    def forward(self, vectors: Tensor) -> Tensor:
        """[words, wide] to [words, narrow]."""
        return (vectors - self.mean) @ self.matrix

    @classmethod
    def fit(cls, sample: np.ndarray, width: int) -> "Projection":
        """The top components of `sample` [words, wide], scaled to a mean variance of about 1.

        Dimensions are standardized first, because a few of a transformer's dwarf all the others.
        A weak prior of equal, independent dimensions keeps a tiny sample harmless.
        """
        vectors = torch.from_numpy(sample).double()
        mean = vectors.mean(0)
        centred = vectors - mean
        prior = _PRIOR_WORDS * vectors.square().mean().clamp(min=1e-12) * torch.eye(len(mean))
        covariance = (centred.T @ centred + prior) / (len(vectors) + _PRIOR_WORDS)
        scale = covariance.diagonal().rsqrt()
        variances, axes = torch.linalg.eigh(covariance * scale * scale[:, None])
        matrix = scale[:, None] * axes[:, -width:].flip(1) / variances[-width:].mean().sqrt()
        return cls(mean=mean.float(), matrix=matrix.float().contiguous())
