"""The standard normal law in double precision."""

import math

import torch
from torch import Tensor

__all__ = ["cdf", "log_pdf", "quantile", "sample"]


def cdf(t: Tensor) -> Tensor:
    r"""Return :math:`\Phi(t)`, through ``erfc`` so that the lower tail keeps its precision."""
    return torch.erfc(-t / math.sqrt(2)) / 2


def log_pdf(t: Tensor) -> Tensor:
    r"""Return :math:`\log\varphi(t)`."""
    return -(t.square() + math.log(2 * math.pi)) / 2


def quantile(u: Tensor) -> Tensor:
    r"""Return :math:`\Phi^{-1}(u)`."""
    return torch.as_tensor(torch.special.ndtri(u))


def sample(n: int, dim: int, generator: torch.Generator) -> Tensor:
    """Draw ``n`` standard normal points with ``dim`` coordinates."""
    return torch.randn(n, dim, generator=generator, dtype=torch.float64)
