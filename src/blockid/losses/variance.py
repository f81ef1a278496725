"""VICReg: agreement between views, with codes kept spread out and uncorrelated."""

import torch
from torch import Tensor

from blockid.devices import full_precision
from blockid.losses._codes import check_pairs, promote

__all__ = ["vicreg"]


def vicreg(z: Tensor, z_tilde: Tensor) -> Tensor:
    r"""The loss of Bardes, Ponce and LeCun (2022), with their weights 25, 25 and 1.

    The terms are the mean squared difference of the views; the mean, over views and coordinates, of
    :math:`\max(0, 1 - \sigma)`; and the sum over views of the squared covariances between different
    coordinates, divided by :math:`d`.

    >>> z = torch.tensor([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
    >>> vicreg(z, z)
    tensor(0.)
    """
    check_pairs(z, z_tilde, at_least=2)
    with full_precision(z.device):
        views = torch.stack(promote(z, z_tilde))
        centred = views - views.mean(1, keepdim=True)
        covariance = centred.mT @ centred / (len(z) - 1)
        variance = covariance.diagonal(dim1=1, dim2=2)
        invariance = (views[0] - views[1]).square().mean()
        spread = (1 - (variance + 1e-4).sqrt()).relu().mean()
        redundancy = 2 * covariance.triu(1).square().sum() / z.shape[1]
        return 25 * invariance + 25 * spread + redundancy
