"""The Darmois map of any density that can be evaluated on a grid."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from blockid.errors import UserError
from blockid.theory.darmois.base import DarmoisMap, as_double, bisect

__all__ = ["QuadratureDarmois"]

_MAX_NODES = 2**23
_FLOOR = 1e-250  # relative to the peak: defines the conditionals where the density is zero


class QuadratureDarmois(DarmoisMap):
    """The map of a density restricted to a box, by the trapezoid rule.

    The trapezoid rule integrates a multilinear function exactly, so this is the exact Darmois map
    of the grid's multilinear interpolant. Forward, inverse and log-determinant therefore agree
    with each other to rounding error, and with the true density to second order in the spacing.

    A point outside the box is mapped like the nearest point of the box. There, and where the
    density is zero, :meth:`log_det` returns a large negative number in place of minus infinity.

    Args:
        density: Takes a NumPy array of shape ``(N, dim)`` and returns ``N`` non-negative values.
            It need not be normalised.
        bounds: One ``(low, high)`` pair per coordinate.
        points: Grid points per axis. The grid has ``points ** dim`` nodes, at most ``2 ** 23``.
        order: See :class:`DarmoisMap`.

    >>> ramp = QuadratureDarmois(lambda c: c[:, 0], [(0, 1)])
    >>> round(ramp.forward([[0.5]]).item(), 12)
    0.25
    """

    def __init__(
        self,
        density: Callable[[NDArray[np.float64]], ArrayLike | Tensor],
        bounds: ArrayLike | Tensor,
        points: int = 201,
        *,
        order: Sequence[int] | None = None,
    ) -> None:
        box = as_double(bounds, "bounds")
        if box.ndim != 2 or box.shape[1] != 2 or not len(box) or (box[:, 0] >= box[:, 1]).any():
            raise UserError("bounds must hold one (low, high) pair per coordinate, with low < high")
        super().__init__(len(box), order)
        self._points = _checked_points(points, self.dim)
        self._low, self._high = box[self.order].T
        self._spacing = (self._high - self._low) / (points - 1)

        # Table i is the joint density of coordinates 0..i; its integral along the last axis is
        # the unnormalised CDF of coordinate i, and the end of that integral is table i - 1.
        table = _tabulate(density, box, points).permute(self.order)
        self._densities: list[Tensor] = []
        self._integrals: list[Tensor] = []
        for spacing in reversed(self._spacing.tolist()):
            integral = torch.nn.functional.pad(
                torch.cumulative_trapezoid(table, dx=spacing), (1, 0)
            )
            self._densities.insert(0, table)
            self._integrals.insert(0, integral)
            table = integral[..., -1]

    @property
    def bounds(self) -> Tensor:
        """The box that the density was given on."""
        return torch.stack([self._low, self._high], dim=1)[self._restore]

    def _conditionals(self, c: Tensor) -> tuple[Tensor, Tensor]:
        inside = c.clamp(self._low, self._high)
        parts = [self._conditional(inside[:, :i], inside[:, i]) for i in range(self.dim)]
        cdf, density = (torch.stack(columns, dim=1) for columns in zip(*parts, strict=True))
        return cdf, torch.where(c == inside, density, _FLOOR).log()

    def _quantiles(self, u: Tensor) -> Tensor:
        def cdf(earlier: Tensor, t: Tensor) -> Tensor:
            return self._conditional(earlier, t)[0]

        c = torch.zeros_like(u)
        for i in range(self.dim):
            low, high = self._low[i].expand(len(u)), self._high[i].expand(len(u))
            c[:, i] = bisect(partial(cdf, c[:, :i]), u[:, i], low, high)
        return c

    def _conditional(self, earlier: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """CDF and density at ``t`` of the coordinate that follows ``earlier``."""
        i = earlier.shape[1]
        position = (torch.column_stack([earlier, t]) - self._low[: i + 1]) / self._spacing[: i + 1]
        cell = position.detach().floor().long().clamp(0, self._points - 2)
        offset = (position - cell).clamp(0, 1)

        # Interpolate over the earlier coordinates: one term per corner of their cell.
        densities, integrals, last = self._densities[i], self._integrals[i], cell[:, i]
        left = right = before = total = torch.zeros_like(t)
        for corner in itertools.product((0, 1), repeat=i):
            node = tuple(cell[:, j] + side for j, side in enumerate(corner))
            weight = torch.ones_like(t)
            for j, side in enumerate(corner):
                weight = weight * (offset[:, j] if side else 1 - offset[:, j])
            left = left + weight * densities[(*node, last)]
            right = right + weight * densities[(*node, last + 1)]
            before = before + weight * integrals[(*node, last)]
            total = total + weight * integrals[(*node, -1)]

        # Within its own cell the density is linear in t, so one more trapezoid is exact.
        density = (1 - offset[:, i]) * left + offset[:, i] * right
        within = (left + density) / 2 * offset[:, i] * self._spacing[i]
        return (before + within) / total, density / total


def _checked_points(points: int, dim: int) -> int:
    if not isinstance(points, int | np.integer) or points < 2:
        raise UserError(f"points must be a whole number of at least 2, not {points!r}")
    if int(points) ** dim > _MAX_NODES:
        allowed = math.floor(_MAX_NODES ** (1 / dim))
        raise UserError(
            f"the grid is too large: {points}^{dim} nodes exceed the limit of {_MAX_NODES:,}; "
            f"use at most points={allowed}, or fit LearnedDarmois to samples"
        )
    return int(points)


def _tabulate(
    density: Callable[[NDArray[np.float64]], ArrayLike | Tensor], box: Tensor, points: int
) -> Tensor:
    """The density at every node, scaled to a peak of one."""
    axes = [np.linspace(low, high, points) for low, high in box.tolist()]
    grid = np.meshgrid(*axes, indexing="ij", copy=False)
    nodes = np.stack(grid, axis=-1).reshape(-1, len(box))
    values = as_double(density(nodes), "density").detach()
    if values.shape not in [(len(nodes),), (len(nodes), 1)]:
        raise UserError(
            f"density must return one value per point, shape ({len(nodes)},), "
            f"not {tuple(values.shape)}"
        )
    if values.min() < 0:
        where = nodes[int(values.argmin())].round(3).tolist()
        raise UserError(
            f"density is negative ({float(values.min()):.3g} at {where}); "
            "if it is a log-density, exponentiate it"
        )
    if values.max() == 0:
        raise UserError("density is zero on the whole grid; move the bounds or add points")
    return (values / values.max()).clamp(min=_FLOOR).reshape([points] * len(box))
