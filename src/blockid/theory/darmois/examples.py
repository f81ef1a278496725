"""The two-dimensional densities on which the book demonstrates the construction."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from blockid.theory.darmois.gaussian import GaussianDarmois, MixtureDarmois

__all__ = ["correlated_gaussian", "mixed_sources", "rotation_matrix"]


def correlated_gaussian(
    correlation: float = 0.8, order: Sequence[int] | None = None
) -> GaussianDarmois:
    """The map of a Gaussian with unit variances."""
    return GaussianDarmois([[1.0, correlation], [correlation, 1.0]], order=order)


def rotation_matrix(degrees: float) -> Tensor:
    """The matrix that turns column vectors anticlockwise."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return torch.tensor([[cos, -sin], [sin, cos]], dtype=torch.float64)


def mixed_sources(degrees: float = 45.0, order: Sequence[int] | None = None) -> MixtureDarmois:
    r"""The map of two independent sources, each :math:`\pm1 + N(0, 0.5^2)`, after a rotation.

    Samples ``x`` come from the sources ``x @ rotation_matrix(degrees)``.
    """
    corners = torch.tensor(list(itertools.product((-1.0, 1.0), repeat=2)), dtype=torch.float64)
    covariances = (0.25 * torch.eye(2)).expand(4, 2, 2)
    means = corners @ rotation_matrix(degrees).T
    return MixtureDarmois([1, 1, 1, 1], means, covariances, order=order)
