"""The invertible network that mixes latents into observations (appendix D)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

__all__ = ["Mixing"]

_SLOPE = 0.2
_BATCH = 1_000  # matrices in memory at once


class Mixing(nn.Module):
    """Square, bias-free layers with LeakyReLU(0.2) between them: the paper's :math:`f`.

    Each weight matrix has entries from U(-1, 1) and columns scaled to unit length. It is drawn
    again until its condition number is at most the ``rank``-th smallest among ``draws`` such
    matrices. The appendix takes the smallest of 24,975 and the released code the 26th of 25,000.
    """

    weights: Tensor

    def __init__(
        self,
        size: int,
        rng: np.random.Generator,
        layers: int = 3,
        draws: int = 24_975,
        rank: int = 1,
    ) -> None:
        super().__init__()
        counts = (min(_BATCH, draws - start) for start in range(0, draws, _BATCH))
        conditions = [np.linalg.cond(_candidates(size, count, rng)) for count in counts]
        self.threshold = float(np.sort(np.concatenate(conditions))[rank - 1])
        accepted: list[NDArray[np.float64]] = []
        while len(accepted) < layers:
            candidates = _candidates(size, min(draws, _BATCH), rng)
            accepted.extend(candidates[np.linalg.cond(candidates) <= self.threshold])
        self.register_buffer("weights", torch.from_numpy(np.stack(accepted[:layers])).float())

    def forward(self, z: Tensor) -> Tensor:
        """Map latents ``(n, size)`` to observations of the same shape."""
        for index, weight in enumerate(self.weights):
            z = (leaky_relu(z, _SLOPE) if index else z) @ weight.T
        return z

    def inverse(self, x: Tensor) -> Tensor:
        """Recover the latents exactly."""
        for index, weight in enumerate(self.weights.flip(0)):
            x = torch.linalg.solve(weight, (leaky_relu(x, 1 / _SLOPE) if index else x).T).T
        return x


def _candidates(size: int, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    matrices = rng.uniform(-1, 1, (count, size, size))
    matrices /= np.linalg.norm(matrices, axis=1, keepdims=True)
    return matrices
