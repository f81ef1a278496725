r"""The degenerate prior of Wang et al. (2022), and maps that its Theorem 4 should exclude.

There are two mechanisms and every block has two coordinates, so a latent is the row
:math:`(z_{G_1,1}, z_{G_1,2}, z_{G_2,1}, z_{G_2,2}, z_{T,1}, z_{T,2})`. Blocks of
one coordinate leave the second at zero. All maps but :func:`blend` preserve the prior, and all but
:func:`permute_halves` are diffeomorphisms of :math:`\mathbb R^6`.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from blockid.theory import normal
from blockid.theory.measures import jacobian

__all__ = [
    "SYMMETRIES",
    "active_blocks",
    "active_coordinates",
    "blend",
    "block_influence",
    "exchange",
    "kink",
    "permute_halves",
    "rotation",
    "sample_prior",
    "swap",
    "swirl",
    "twist",
]


def sample_prior(n: int, generator: torch.Generator, block_size: int = 2) -> tuple[Tensor, Tensor]:
    """Draw ``n`` latents and their mechanism labels, 0 or 1; the other block is exactly zero."""
    label = torch.randint(2, (n,), generator=generator)
    z = normal.sample(n, 6, generator)
    z[:, block_size:2] = z[:, 2 + block_size : 4] = 0
    z[label == 1, 0:2] = 0
    z[label == 0, 2:4] = 0
    return z, label


def active_blocks(z: Tensor) -> Tensor:
    """Whether each mechanism's block is non-zero, with shape ``(N, 2)``."""
    return (z[:, :4].reshape(-1, 2, 2) != 0).any(dim=2)


def active_coordinates(z: Tensor) -> Tensor:
    """The active block followed by :math:`z_T`: four standard normals under the prior."""
    return torch.cat([z[:, 0:2] + z[:, 2:4], z[:, 4:]], dim=1)


def _rotate(z: Tensor, first: int, second: int, angle: Tensor) -> Tensor:
    result = z.clone()
    result[:, first] = angle.cos() * z[:, first] - angle.sin() * z[:, second]
    result[:, second] = angle.sin() * z[:, first] + angle.cos() * z[:, second]
    return result


def swap(z: Tensor) -> Tensor:
    """Relabel the two mechanisms."""
    return z[:, [2, 3, 0, 1, 4, 5]]


def rotation(z: Tensor) -> Tensor:
    """Rotate :math:`z_{G_1}` by the angle :math:`z_{T,1}`."""
    return _rotate(z, 0, 1, z[:, 4])


def twist(z: Tensor) -> Tensor:
    """Rotate :math:`z_T` by the angle :math:`z_{G_1,1}`."""
    return _rotate(z, 4, 5, z[:, 0])


def exchange(z: Tensor) -> Tensor:
    """Rotate the pair :math:`(z_{G_1,1}, z_{T,1})` by the angle :math:`z_{G_1,2}`."""
    return _rotate(z, 0, 4, z[:, 1])


def swirl(z: Tensor, centre: float = 0.75) -> Tensor:
    r"""Mix :math:`z_{G_1,1}` with :math:`z_{T,1}`, using no other coordinate.

    :math:`\Phi` sends the pair to the unit square. There each circle within 0.2 of
    ``(centre, 0.5)`` turns by its own angle, which preserves area, and the result is mapped back.
    """
    offset = normal.cdf(z[:, [0, 4]]) - z.new_tensor([centre, 0.5])
    depth = 1 - offset.square().sum(dim=1) / 0.2**2
    inside = depth > 0
    turned = _rotate(offset[inside], 0, 1, math.pi * (1 - 1 / depth[inside]).exp())
    result = z.clone()
    result[inside, 0] = normal.quantile(turned[:, 0] + centre)
    result[inside, 4] = normal.quantile(turned[:, 1] + 0.5)
    return result


def permute_halves(z: Tensor, order: Sequence[int]) -> Tensor:
    """For blocks of one coordinate, send half-sheet ``i`` of the support to ``order[i]``.

    The halves are the positive and negative :math:`z_{G_1}`, then the same of :math:`z_{G_2}`.
    """
    lengths = torch.stack([z[:, 0], -z[:, 0], z[:, 2], -z[:, 2]], dim=1).clamp(min=0)
    moved = torch.zeros_like(lengths)
    moved[:, list(order)] = lengths
    result = z.clone()
    result[:, [0, 2]] = moved[:, ::2] - moved[:, 1::2]
    return result


def kink(h: Callable[[Tensor], Tensor], spine: Tensor, step: float = 1e-6) -> float:
    """The largest jump in the derivative of ``h`` as a sheet passes through points of the spine."""
    moves = step * torch.eye(6, dtype=spine.dtype)[[0, 2]]
    jumps = [h(spine + move) + h(spine - move) - 2 * h(spine) for move in moves]
    return float(torch.stack(jumps).abs().max()) / step


def blend(z: Tensor) -> Tensor:
    """Rotate :math:`(z_{G_1,1}, z_{G_2,1})` by 45°, which activates both mechanisms at once."""
    return _rotate(z, 0, 2, z.new_tensor(math.pi / 4))


#: The maps that preserve the prior, by name.
SYMMETRIES = {"swap": swap, "rotation": rotation, "twist": twist, "exchange": exchange}


def block_influence(h: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
    """Mean squared Frobenius norm of each block of the Jacobian of ``h`` over the rows of ``z``.

    Entry ``(i, j)`` of the 3 × 3 result is the influence of input block ``j`` on output block
    ``i``, in the order :math:`G_1, G_2, T`.
    """
    return jacobian(h, z).square().mean(dim=0).reshape(3, 2, 3, 2).sum(dim=(1, 3))
