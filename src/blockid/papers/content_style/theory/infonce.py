r"""What InfoNCE converges to as the batch grows, for perfectly aligned codes on the unit interval.

For such codes :math:`\ell_K - \log K \to \tfrac12\log(\pi\tau) - H_\tau`, where :math:`H_\tau` is
the cross-entropy of the codes under their own law blurred by :math:`\mathcal N(0, \tau/2)`.
"""

import math

import torch
from scipy import integrate, special

__all__ = ["blurred_entropy", "endpoint_limit", "excess_loss", "uniform_limit"]


def blurred_entropy(temperature: float) -> float:
    r"""Return :math:`H_\tau` of the uniform law, by quadrature. Its true entropy is zero."""
    width = math.sqrt(temperature / 2)

    def surprise(y: float) -> float:
        return -math.log(special.ndtr((1 - y) / width) - special.ndtr(-y / width))

    # By symmetry half the interval suffices, and beyond ten widths the blur changes nothing.
    return 2 * float(integrate.quad(surprise, 0, min(0.5, 10 * width))[0])


def uniform_limit(temperature: float) -> float:
    r"""The limit of :math:`\ell_K - \log K` for uniform codes."""
    return math.log(math.pi * temperature) / 2 - blurred_entropy(temperature)


def endpoint_limit(temperature: float) -> float:
    r"""The limit of :math:`\ell_K - \log K` for codes that are 0 or 1 with equal probability."""
    return math.log((1 + math.exp(-1 / temperature)) / 2)


def excess_loss(codes: torch.Tensor, batch_size: int, temperature: float) -> float:
    r"""Mean of :math:`\ell_K - \log K` over whole batches of scalar codes, each its own partner.

    This is :func:`blockid.losses.info_nce` for thousands of small batches at once.
    """
    batches = codes.flatten().float().unfold(0, batch_size, batch_size)
    losses = []
    for group in torch.split(batches, max(1, 2**18 // batch_size**2)):
        exponent = -(group[:, :, None] - group[:, None, :]).square() / temperature
        losses.append(exponent.clamp(min=-50).exp().mean(dim=2).log())  # clamp: no slow underflow
    return float(torch.cat(losses).mean())
