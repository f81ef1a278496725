r"""The smallest process in which invariance can be studied: one content and two style variables.

The latent is :math:`z = (c, s_1, s_2)`, standard normal. In the second view each style variable
receives standard normal noise with its own probability; a probability of zero *freezes* it and
violates condition (iii).
"""

import itertools
import math

import torch
from torch import Tensor

from blockid.theory import normal

__all__ = [
    "MONOMIALS",
    "alignment_spectrum",
    "bumped_code",
    "half_style_code",
    "monomial_names",
    "monomials",
    "sample_pairs",
]

#: The 19 monomials of degree 1 to 3, each as the indices of the variables that it multiplies.
MONOMIALS = [
    factors
    for degree in (1, 2, 3)
    for factors in itertools.combinations_with_replacement(range(3), degree)
]


def sample_pairs(
    n: int, generator: torch.Generator, change: tuple[float, float] = (0.5, 0.5)
) -> tuple[Tensor, Tensor]:
    r"""Draw ``n`` pairs :math:`(z, \tilde z)`; ``change`` is each style's chance of changing."""
    z = normal.sample(n, 3, generator)
    changed = torch.rand(n, 3, generator=generator) < torch.tensor([0.0, *change])
    return z, z + changed * normal.sample(n, 3, generator)


def bumped_code(z: Tensor) -> Tensor:
    """Content plus a small bump, which reads :math:`s_2` where it and :math:`c` lie in (0, 1)."""
    t = z[:, [0, 2]].clamp(0, 1)
    return z[:, 0] + (t * (1 - t)).square().prod(dim=1)


def half_style_code(z: Tensor) -> Tensor:
    r"""The uniform code :math:`\Phi((c + s_2) / \sqrt 2)`, with shape ``(N, 1)``."""
    return normal.cdf((z[:, :1] + z[:, 2:]) / math.sqrt(2))


def monomials(z: Tensor) -> Tensor:
    """Evaluate :data:`MONOMIALS` at each row of ``z``."""
    return torch.stack([z[:, list(factors)].prod(dim=1) for factors in MONOMIALS], dim=1)


def monomial_names() -> list[str]:
    """The monomials in TeX."""
    symbols = ("c", "s_1", "s_2")
    return [
        "".join(
            symbols[i] + (f"^{factors.count(i)}" if factors.count(i) > 1 else "")
            for i in sorted(set(factors))
        )
        for factors in MONOMIALS
    ]


def alignment_spectrum(z: Tensor, z_tilde: Tensor) -> tuple[Tensor, Tensor]:
    r"""Diagonalise the alignment loss over cubic polynomials.

    For :math:`u = w^\top m(z)` the loss :math:`\mathbb E (u(z) - u(\tilde z))^2` is a quadratic
    form in :math:`w`, so its null space holds *every* invariant cubic.

    Returns:
        The form's eigenvalues in increasing order, and as columns a basis of its null space.
    """
    differences = (monomials(z) - monomials(z_tilde)) / len(z) ** 0.5
    _, singular_values, directions = torch.linalg.svd(differences, full_matrices=False)
    return singular_values.square().flip(0), directions[singular_values < 1e-9].T
