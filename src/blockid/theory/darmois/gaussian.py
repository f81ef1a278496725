"""Darmois maps in closed form, for a Gaussian and for a mixture of Gaussians."""

from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.theory import normal
from blockid.theory.darmois.base import ConditionalMixtureDarmois, DarmoisMap, as_double

__all__ = ["GaussianDarmois", "MixtureDarmois"]


def _cholesky(covariance: Tensor, order: list[int], name: str) -> Tensor:
    """Lower Cholesky factor of a covariance whose coordinates are taken in ``order``."""
    if (covariance - covariance.T).abs().max() > 1e-6 * covariance.abs().max():
        raise UserError(f"{name} must be symmetric")
    factor, failed = torch.linalg.cholesky_ex(covariance[order][:, order])
    if failed:
        least = float(torch.linalg.eigvalsh(covariance)[0])
        raise UserError(
            f"{name} is not positive definite (least eigenvalue {least:.3g}); "
            "drop redundant coordinates or add a multiple of the identity"
        )
    return torch.as_tensor(factor)


class GaussianDarmois(DarmoisMap):
    r"""The map of :math:`\mathcal N(\mu, LL^\top)`, which is :math:`\Phi(L^{-1}(c - \mu))`.

    Args:
        covariance: Positive definite matrix of shape ``(dim, dim)``.
        mean: Vector of shape ``(dim,)``, by default zero.
        order: See :class:`DarmoisMap`.
    """

    def __init__(
        self,
        covariance: ArrayLike | Tensor,
        mean: ArrayLike | Tensor | None = None,
        *,
        order: Sequence[int] | None = None,
    ) -> None:
        matrix = as_double(covariance, "covariance")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.numel():
            raise UserError(f"covariance must be a square matrix, not {tuple(matrix.shape)}")
        super().__init__(len(matrix), order)
        centre = matrix.new_zeros(self.dim) if mean is None else as_double(mean, "mean")
        if centre.shape != (self.dim,):
            raise UserError(f"mean must have shape ({self.dim},), not {tuple(centre.shape)}")
        self._mean = centre[self.order]
        self._factor = _cholesky(matrix, self.order, "covariance")

    def sample(self, n: int, generator: torch.Generator) -> Tensor:
        """Draw ``n`` points from the Gaussian."""
        points = self._mean + normal.sample(n, self.dim, generator) @ self._factor.T
        return points[:, self._restore]

    def _conditionals(self, c: Tensor) -> tuple[Tensor, Tensor]:
        residual = torch.linalg.solve_triangular(self._factor, (c - self._mean).T, upper=False).T
        return normal.cdf(residual), normal.log_pdf(residual) - self._factor.diagonal().log()

    def _quantiles(self, u: Tensor) -> Tensor:
        return self._mean + normal.quantile(u) @ self._factor.T


class MixtureDarmois(ConditionalMixtureDarmois):
    r"""The map of :math:`\sum_k \pi_k \mathcal N(\mu_k, L_k L_k^\top)`.

    With :math:`e_k = L_k^{-1}(c - \mu_k)`, it is :math:`d_i = \sum_k w_{ki} \Phi(e_{ki})`, where
    :math:`w_{ki} \propto \pi_k \prod_{j<i} \varphi(e_{kj}) / (L_k)_{jj}` is the probability of
    component :math:`k` given the earlier coordinates.

    Args:
        weights: Non-negative weights of shape ``(components,)``; they are normalised.
        means: Shape ``(components, dim)``.
        covariances: Positive definite matrices of shape ``(components, dim, dim)``.
        order: See :class:`DarmoisMap`.
    """

    def __init__(
        self,
        weights: ArrayLike | Tensor,
        means: ArrayLike | Tensor,
        covariances: ArrayLike | Tensor,
        *,
        order: Sequence[int] | None = None,
    ) -> None:
        mass = as_double(weights, "weights")
        centres = as_double(means, "means")
        matrices = as_double(covariances, "covariances")
        if centres.ndim != 2 or not centres.numel():
            raise UserError(f"means must have shape (components, dim), not {tuple(centres.shape)}")
        count, dim = centres.shape
        if mass.shape != (count,) or matrices.shape != (count, dim, dim):
            raise UserError(
                f"these means need weights of shape ({count},) and covariances of shape "
                f"{(count, dim, dim)}, not {tuple(mass.shape)} and {tuple(matrices.shape)}"
            )
        if (mass < 0).any() or mass.sum() == 0:
            raise UserError("weights must not be negative, and at least one must be positive")
        super().__init__(dim, order)
        self._weights = mass / mass.sum()
        self._means = centres[:, self.order]
        self._factors = torch.stack(
            [_cholesky(matrix, self.order, f"covariance {k}") for k, matrix in enumerate(matrices)]
        )

    def sample(self, n: int, generator: torch.Generator) -> Tensor:
        """Draw ``n`` points from the mixture."""
        k = torch.multinomial(self._weights, n, replacement=True, generator=generator)
        noise = normal.sample(n, self.dim, generator)
        points = self._means[k] + torch.einsum("nij,nj->ni", self._factors[k], noise)
        return points[:, self._restore]

    def _components(self, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        centred = (c[:, None] - self._means).permute(1, 2, 0)  # (components, dim, N)
        residual = torch.linalg.solve_triangular(self._factors, centred, upper=False)
        mean = self._means[..., None] + self._factors.tril(-1) @ residual
        scale = self._factors.diagonal(dim1=1, dim2=2)[..., None]
        log_likelihood = normal.log_pdf(residual) - scale.log()
        log_prior = self._weights.log()[:, None, None].expand(-1, 1, len(c))
        log_joint = torch.cat([log_prior, log_likelihood[:, :-1]], dim=1).cumsum(dim=1)
        return (
            log_joint.log_softmax(dim=0).permute(2, 1, 0),
            mean.permute(2, 1, 0),
            scale.expand_as(mean).permute(2, 1, 0),
        )
