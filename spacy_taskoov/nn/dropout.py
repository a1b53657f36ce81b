"""Dropout that draws one random byte a value, which on a CPU is ten times as fast as torch's."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.below = round(256 * rate)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.below:
            return values
        draws = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
        bytes_ = draws.random_(-(2**63), None).view(torch.uint8)[: values.numel()]
        mask = bytes_.to(values.dtype).ge_(self.below).mul_(256 / (256 - self.below))
        return values * mask.view(values.shape)
