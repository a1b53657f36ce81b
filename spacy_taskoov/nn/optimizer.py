"""Adam, in time that does not grow with the size of the embedding tables."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """Adam (Kingma and Ba, 2015), with the gradients clipped to a joint norm.

    A table with a sparse gradient changes only in the rows that the batch used. Such a row takes at
    once the whole move that momentum would spread over the next steps: -rate * g / sqrt(v).
    """

    def __init__(self, parameters: Sequence[Tensor], *, max_norm: float) -> None:
        self._parameters, self._max_norm = parameters, max_norm
        self.steps = 0
        # For each parameter: m, v, and the step at which each row's v was last brought up to date.
        self.state = [
            (torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(p.shape[:1])) for p in parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> bool:
        """Use up the gradients. False if there were none."""
        dense, sparse = [], []
        for parameter, state in zip(self._parameters, self.state, strict=True):
            gradient, parameter.grad = parameter.grad, None
            if gradient is not None and gradient.is_sparse:
                rows, index = gradient._indices()[0].unique(return_inverse=True)
                totals = parameter.new_zeros(len(rows), parameter.shape[1])
                totals.index_add_(0, index, gradient._values())
                sparse.append((parameter, totals, rows, *state[1:]))
            elif gradient is not None:
                dense.append((parameter, gradient, *state[:2]))
        gradients = [entry[1] for entry in (*dense, *sparse)]
        if not gradients:
            return False
        norm = sum(float(g.ravel().dot(g.ravel())) for g in gradients) ** 0.5
        if norm > self._max_norm:
            torch._foreach_mul_(gradients, self._max_norm / norm)
        if dense:
            self._step_whole(*map(list, zip(*dense, strict=True)), rate=rate)
        self.steps += 1
        for entry in sparse:
            self._step_rows(*entry, rate=rate)
        return True

    def _step_whole(self, *lists: list[Tensor], rate: float) -> None:
        parameters, gradients, means, squares = lists
        steps = [torch.full((), float(self.steps), device=p.device) for p in parameters]
        # The moments of weights that are seldom used decay into denormals, which are very slow.
        torch.set_flush_denormal(True)
        # torch.optim's classes would take over a second to import torch's compiler.
        adamw(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=rate,
            beta1=_BETA_1,
            beta2=_BETA_2,
            eps=_EPSILON,
            weight_decay=0.0,
        )
        torch.set_flush_denormal(False)

    def _step_rows(
        self,
        table: Tensor,
        gradient: Tensor,
        rows: Tensor,
        squares: Tensor,
        updated: Tensor,
        *,
        rate: float,
    ) -> None:
        kept = _BETA_2 ** (self.steps - updated[rows])
        square = squares.index_select(0, rows).mul_(kept[:, None])
        square.addcmul_(gradient, gradient, value=1 - _BETA_2)
        squares.index_copy_(0, rows, square)
        updated[rows] = self.steps
        scale = square.div_(1 - _BETA_2**self.steps).add_(_EPSILON**2).rsqrt_()
        table.index_add_(0, rows, scale.mul_(gradient).mul_(-rate))
