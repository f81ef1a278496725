"""Measurements that several checks share: uniformity, entropy, Jacobians and collisions."""

from collections.abc import Callable

import torch
from scipy import spatial, stats
from torch import Tensor

__all__ = [
    "SIGNIFICANCE",
    "collision_rate",
    "histogram_entropy",
    "is_uniform",
    "jacobian",
    "neighbour_r2",
    "uniformity_p_value",
]


#: A true statement fails a uniformity test for one seed in a million. The controls give p-values
#: many orders of magnitude below this.
SIGNIFICANCE = 1e-6


def _cell_counts(u: Tensor, bins: int) -> Tensor:
    cell = (u * bins).long().clamp(0, bins - 1)
    index = (cell * bins ** torch.arange(u.shape[1])).sum(dim=1)
    return index.bincount(minlength=bins ** u.shape[1]).double()


def uniformity_p_value(u: Tensor) -> float:
    r"""The p-value of a :math:`\chi^2` test that the rows of ``u`` are uniform on the unit cube.

    The cube is cut into about 100 equal boxes, at least two per axis. Points outside the
    cube give zero.
    """
    if not ((u >= 0) & (u <= 1)).all():
        return 0.0
    bins = max(2, round(100 ** (1 / u.shape[1])))
    return float(stats.chisquare(_cell_counts(u, bins).numpy()).pvalue)


def is_uniform(u: Tensor) -> bool:
    """Whether that test, at the book's one significance level, fails to reject uniformity."""
    return uniformity_p_value(u) >= SIGNIFICANCE


def histogram_entropy(u: Tensor, bins: int = 10) -> float:
    """Differential entropy, in nats, of a histogram of ``u`` on the unit cube; never positive."""
    counts = _cell_counts(u, bins)
    share = counts / counts.sum()
    return -float(torch.xlogy(share, share * len(share)).sum())


@torch.enable_grad()
def jacobian(function: Callable[[Tensor], Tensor], points: Tensor) -> Tensor:
    """Autograd Jacobians ``(N, outputs, inputs)`` of a function that acts on each row alone."""
    points = points.detach().requires_grad_()
    outputs = function(points).sum(dim=0)
    rows = [torch.autograd.grad(output, points, retain_graph=True)[0] for output in outputs]
    return torch.stack(rows, dim=1)


def collision_rate(codes: Tensor, content: Tensor) -> float:
    """Share of points whose nearest neighbour in code space is far away in content.

    Far means more than one standard deviation, with each content coordinate standardised. With
    thousands of points in two dimensions the rate is near 0 for an injective smooth code, and
    near :math:`1 - 1/m` for one that merges :math:`m` distant, equally likely sheets.
    """
    distance = ((content - content[_nearest(codes)]) / content.std(dim=0)).norm(dim=1)
    return float((distance > 1).double().mean())


def neighbour_r2(codes: Tensor, target: Tensor) -> float:
    """The R² of the best possible predictor of a scalar ``target`` from the code.

    Neighbours in code space are nearly independent draws given one code, so half of their mean
    squared difference estimates the variance that the code leaves unexplained.
    """
    return float(1 - (target - target[_nearest(codes)]).square().mean() / 2 / target.var())


def _nearest(codes: Tensor) -> Tensor:
    points = codes.detach().cpu().numpy()
    _, nearest = spatial.KDTree(points).query(points, k=2)
    first, second = torch.from_numpy(nearest).T
    return torch.where(first == torch.arange(len(points)), second, first)  # ties reorder them
