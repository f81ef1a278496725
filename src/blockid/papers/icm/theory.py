r"""The degenerate prior of Wang et al. (2022), and maps that its Theorem 4 should exclude.

There are two mechanisms and every block has two coordinates, so a latent is the row
:math:`(z_{G_1,1}, z_{G_1,2}, z_{G_2,1}, z_{G_2,2}, z_{T,1}, z_{T,2})`. Each map is a
diffeomorphism of :math:`\mathbb R^6`. All but :func:`blend` preserve the prior.
"""

import math
from collections.abc import Callable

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
    "rotation",
    "sample_prior",
    "swap",
    "twist",
]


def sample_prior(n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Draw ``n`` latents and their mechanism labels, 0 or 1; the other block is exactly zero."""
    label = torch.randint(2, (n,), generator=generator)
    z = normal.sample(n, 6, generator)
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
