"""Steps of Adam that spare a CPU the casts between float32 and bfloat16.

Under autocast each use of a weight casts it down, and each gradient is cast back up. For a large
matrix and a small batch that is a seventh of a step. Here such a matrix keeps its bfloat16 copy,
and one pass over memory reads the copy's gradient, updates the weight and rounds it again.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from blockid.jit import cached_jit
from blockid.models import _bfloat

__all__ = ["Descent"]

_LEAST_WEIGHTS = 2**15


@dataclass
class _Copy:
    layer: nn.Linear
    exact: nn.Parameter
    rounded: nn.Parameter
    version: int = -1


class Descent:
    """Takes steps of ``optimiser``, which is :func:`.adam` without decoupled decay.

    Compute each loss under autocast and inside ``with descent:``, where the large dense layers of
    ``network`` hold their copies. Without a network these are the optimiser's own steps.
    """

    def __init__(self, optimiser: torch.optim.Adam, network: nn.Module | None = None) -> None:
        self._optimiser = optimiser
        self._copies = [
            _Copy(layer, layer.weight, nn.Parameter(layer.weight.detach().bfloat16()))
            for layer in (network.modules() if network is not None else ())
            if type(layer) is nn.Linear
            and isinstance(layer.weight, nn.Parameter)
            and layer.weight.requires_grad
            and layer.weight.numel() >= _LEAST_WEIGHTS
        ]

    def __enter__(self) -> None:
        for copy in self._copies:
            if copy.version != copy.exact._version:  # as when a checkpoint has been loaded
                copy.rounded.detach().copy_(copy.exact.detach())
                copy.version = copy.exact._version
            copy.layer.weight = copy.rounded

    def __exit__(self, *_: object) -> None:
        for copy in self._copies:
            copy.layer.weight = copy.exact

    def __call__(self, loss: Tensor) -> None:
        """One step down ``loss``, computing gradients for this optimiser's parameters alone."""
        self._optimiser.zero_grad()
        trained = [p for p in self._optimiser.param_groups[0]["params"] if p.requires_grad]
        torch.autograd.backward(loss, inputs=trained + [copy.rounded for copy in self._copies])
        self._optimiser.step()
        for copy in self._copies:
            if copy.rounded.grad is not None:
                self._update(copy.exact, copy.rounded, copy.rounded.grad)
                copy.rounded.grad = None

    def _update(self, exact: Tensor, rounded: Tensor, gradient: Tensor) -> None:
        group, state = self._optimiser.param_groups[0], self._optimiser.state[exact]
        if not state:
            state["step"] = torch.zeros(())
            state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(exact), torch.zeros_like(exact)
        step, (first, second) = state["step"].add_(1).item(), group["betas"]
        rate, scale = float(group["lr"]) / (1 - first**step), 1 / math.sqrt(1 - second**step)
        numbers = rate, scale, 1 - first, 1 - second, group["eps"], group["weight_decay"]
        weights, means, squares = (
            t.detach().view(-1).numpy() for t in (exact, state["exp_avg"], state["exp_avg_sq"])
        )
        given, out = (
            t.detach().reshape(-1).view(torch.uint16).numpy() for t in (gradient, rounded)
        )
        _adam(weights, means, squares, given, out, np.array(numbers, np.float32))


@cached_jit(error_model="numpy")
def _adam(
    weights: NDArray[np.float32],
    means: NDArray[np.float32],
    squares: NDArray[np.float32],
    gradients: NDArray[np.uint16],
    rounded: NDArray[np.uint16],
    numbers: NDArray[np.float32],
) -> None:
    rate, scale, first, second, epsilon, decay = numbers
    for i in range(len(weights)):
        gradient = _bfloat.widened(gradients[i]) + decay * weights[i]
        means[i] = mean = means[i] + first * (gradient - means[i])
        squares[i] = square = squares[i] + second * (gradient * gradient - squares[i])
        weights[i] = weight = weights[i] - rate * mean / (np.sqrt(square) * scale + epsilon)
        rounded[i] = _bfloat.rounded(weight)
