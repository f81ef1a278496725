"""A small normalising flow: a diffeomorphism of the whole space with a cheap log-determinant."""

import torch
from torch import Tensor, nn

from blockid.errors import UserError

__all__ = ["CouplingFlow"]


class _Linear(nn.Module):
    """An invertible matrix held as its LU factors, so that its determinant needs no solver."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        # Below the diagonal: L. Above it: U. On it: the logarithm of U's diagonal.
        self.factors = nn.Parameter(torch.zeros(dim, dim))

    def matrix(self) -> Tensor:
        upper = self.factors.triu(1) + self.factors.diagonal().exp().diag()
        return torch.addmm(upper, self.factors.tril(-1), upper)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return x @ self.matrix().T, self.factors.diagonal().sum()

    def inverse(self, z: Tensor) -> Tensor:
        return torch.as_tensor(torch.linalg.solve(self.matrix(), z.T)).T


class _Coupling(nn.Module):
    """Scale and shift the leading coordinates by functions of the rest, then swap the parts."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.sizes = [dim // 2, dim - dim // 2]
        output = nn.Linear(width, 2 * self.sizes[0])
        nn.init.zeros_(output.weight)
        nn.init.zeros_(output.bias)
        self.network = nn.Sequential(nn.Linear(self.sizes[1], width), nn.SiLU(), output)

    def _affine(self, kept: Tensor) -> tuple[Tensor, Tensor]:
        log_scale, shift = self.network(kept).chunk(2, dim=1)
        return log_scale.tanh(), shift

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        moved, kept = torch.split(x, self.sizes, dim=1)
        log_scale, shift = self._affine(kept)
        return torch.cat([kept, moved * log_scale.exp() + shift], dim=1), log_scale.sum(dim=1)

    def inverse(self, z: Tensor) -> Tensor:
        kept, moved = torch.split(z, self.sizes[::-1], dim=1)
        log_scale, shift = self._affine(kept)
        return torch.cat([(moved - shift) / log_scale.exp(), kept], dim=1)


class CouplingFlow(nn.Module):
    r"""Affine coupling layers (Dinh et al., 2017) between two learned invertible matrices.

    Every layer is a smooth bijection of :math:`\mathbb R^n` for all values of its weights, so the
    flow is onto as well as injective, which Theorems 4.2 and 4.3 of von Kügelgen et al. need.

    Args:
        dim: Number of coordinates, at least 2.
        layers: Number of coupling layers.
        width: Hidden units in each.

    >>> flow, x = CouplingFlow(4), torch.randn(5, 4)
    >>> z, log_det = flow(x)
    >>> torch.allclose(flow.inverse(z), x)
    True
    """

    def __init__(self, dim: int, layers: int = 4, width: int = 32) -> None:
        super().__init__()
        if dim < 2 or layers < 1 or width < 1:
            raise UserError(
                "a coupling flow needs dim >= 2, layers >= 1 and width >= 1, "
                f"not {dim}, {layers} and {width}"
            )
        couplings = [_Coupling(dim, width) for _ in range(layers)]
        self._stages: list[_Linear | _Coupling] = [_Linear(dim), *couplings, _Linear(dim)]
        self.stages = nn.ModuleList(self._stages)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        r"""Return :math:`g(x)` and :math:`\log|\det Dg(x)|`, one row and one value per point."""
        total = x.new_zeros(len(x))
        for stage in self._stages:
            x, log_det = stage(x)
            total = total + log_det
        return x, total

    def inverse(self, z: Tensor) -> Tensor:
        """Return :math:`g^{-1}(z)`."""
        for stage in reversed(self._stages):
            z = stage.inverse(z)
        return z
