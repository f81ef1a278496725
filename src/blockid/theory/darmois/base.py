"""The interface that every Darmois map shares, and the root finder that inverts them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.theory import normal

__all__ = ["ConditionalMixtureDarmois", "DarmoisMap", "as_double", "bisect"]

_SMALLEST = torch.finfo(torch.float64).tiny
_BELOW_ONE = 1 - 2**-53
_HALVINGS = 64  # enough to shrink any bracket to rounding error


def as_double(values: ArrayLike | Tensor, name: str) -> Tensor:
    """Return finite ``values`` as a double-precision CPU tensor, keeping any autograd graph."""
    if isinstance(values, Tensor):
        tensor = values.cpu().double()
    else:
        try:
            tensor = torch.from_numpy(np.array(values, dtype=np.float64))
        except (TypeError, ValueError) as error:
            raise UserError(f"{name} must be a rectangular array of numbers") from error
    if not tensor.isfinite().all():
        raise UserError(f"{name} must be finite, but NaN or infinity was found")
    return tensor


def bisect(
    increasing: Callable[[Tensor], Tensor], target: Tensor, low: Tensor, high: Tensor
) -> Tensor:
    """Solve ``increasing(t) == target`` for ``t`` between ``low`` and ``high``, elementwise."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = increasing(middle) < target
        low, high = torch.where(below, middle, low), torch.where(below, high, middle)
    return (low + high) / 2


class DarmoisMap(ABC):
    """A map :math:`d` that sends a density :math:`p` to the uniform law on the unit cube.

    Points are the rows of an array of shape ``(N, dim)``. Results are double-precision CPU tensors;
    :meth:`forward` and :meth:`log_det` are differentiable.

    Args:
        dim: Number of coordinates.
        order: The order in which coordinates are conditioned, by default ``0, 1, ...``.
            Output ``i`` is the conditional CDF of input ``i`` in every order.
    """

    def __init__(self, dim: int, order: Sequence[int] | None = None) -> None:
        self.dim = dim
        self.order = list(range(dim) if order is None else order)
        if sorted(self.order) != list(range(dim)):
            raise UserError(f"order must list each of 0 to {dim - 1} once, not {self.order}")
        self._restore = [self.order.index(i) for i in range(dim)]

    def forward(self, c: ArrayLike | Tensor) -> Tensor:
        """Return :math:`d(c)`. Far in the tails it rounds to exactly 0 or 1."""
        cdf, _ = self._conditionals(self._ordered(c, "points"))
        return cdf.clamp(0, 1)[:, self._restore]

    def __call__(self, c: ArrayLike | Tensor) -> Tensor:
        """Return :math:`d(c)`, as :meth:`forward` does."""
        return self.forward(c)

    def log_det(self, c: ArrayLike | Tensor) -> Tensor:
        r"""Return :math:`\log\det Dd(c)`, which equals :math:`\log p(c)`, with shape ``(N,)``."""
        _, log_density = self._conditionals(self._ordered(c, "points"))
        return log_density.sum(dim=1)

    @torch.no_grad()
    def inverse(self, u: ArrayLike | Tensor) -> Tensor:
        """Return :math:`d^{-1}(u)`. An exact 0 or 1 counts as the nearest number in between."""
        levels = self._ordered(u, "codes")
        if ((levels < 0) | (levels > 1)).any():
            raise UserError("codes must lie between 0 and 1, because they are probabilities")
        return self._quantiles(levels.clamp(_SMALLEST, _BELOW_ONE))[:, self._restore]

    @property
    def bounds(self) -> Tensor:
        """A ``(low, high)`` pair per coordinate, which together hold nearly all of the mass."""
        levels = torch.rand(2000, self.dim, generator=torch.Generator().manual_seed(0))
        return self.inverse(levels).quantile(torch.tensor([0.001, 0.999]).double(), dim=0).T

    def _ordered(self, values: ArrayLike | Tensor, name: str) -> Tensor:
        points = as_double(values, name)
        if points.ndim != 2 or points.shape[1] != self.dim:
            raise UserError(f"{name} must have shape (N, {self.dim}), not {tuple(points.shape)}")
        return points[:, self.order]

    @abstractmethod
    def _conditionals(self, c: Tensor) -> tuple[Tensor, Tensor]:
        """Each column's CDF and log-density given the columns before it."""

    @abstractmethod
    def _quantiles(self, u: Tensor) -> Tensor:
        """Invert the CDFs of :meth:`_conditionals`."""


class ConditionalMixtureDarmois(DarmoisMap):
    r"""A map whose conditionals are mixtures of normals.

    .. math:: d_i = \sum_m w_m \Phi((c_i - \mu_m) / \sigma_m),

    where :math:`w, \mu, \sigma` depend on the earlier coordinates.
    """

    @abstractmethod
    def _components(self, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log-weights, means and scales, each ``(N, dim, components)``."""

    def _conditionals(self, c: Tensor) -> tuple[Tensor, Tensor]:
        log_weight, mean, scale = self._components(c)
        residual = (c[..., None] - mean) / scale
        cdf = (log_weight.exp() * normal.cdf(residual)).sum(dim=-1)
        log_density = (log_weight + normal.log_pdf(residual) - scale.log()).logsumexp(dim=-1)
        return cdf, log_density

    def _quantiles(self, u: Tensor) -> Tensor:
        c = torch.zeros_like(u)
        for i in range(self.dim):
            log_weight, mean, scale = (part[:, i] for part in self._components(c))
            c[:, i] = _mixture_quantile(u[:, i], log_weight.exp(), mean, scale)
        return c


def _mixture_quantile(u: Tensor, weight: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    def cdf(t: Tensor) -> Tensor:
        return (weight * normal.cdf((t[:, None] - mean) / scale)).sum(dim=1)

    # A mixture's quantile lies between the least and the greatest of its components' quantiles.
    candidates = mean + scale * normal.quantile(u)[:, None]
    return bisect(cdf, u, candidates.amin(dim=1), candidates.amax(dim=1))
