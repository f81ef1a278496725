"""The terms of the ICM objective: WGAN-GP for the images, and recovery of the latents."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from blockid.papers.icm.models.networks import Critic
from blockid.papers.icm.models.priors import Latent

__all__ = ["autograd_input_gradient", "critic_terms", "gradient_penalty", "latent_terms"]


def autograd_input_gradient(critic: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """``∇ₓ D(x)`` for any critic: the plain reference for :meth:`Critic.input_gradient`."""
    images = images.detach().requires_grad_()
    return torch.autograd.grad(critic(images).sum(), images, create_graph=True)[0]


def gradient_penalty(gradient: Tensor) -> Tensor:
    """``mean (‖∇ₓ D‖₂ − 1)²`` over a batch of input gradients (Gulrajani et al., 2017).

    >>> gradient_penalty(torch.tensor([[3.0, 4.0], [0.0, 1.0]])).item()
    8.0
    """
    norms: Tensor = torch.linalg.vector_norm(gradient, dim=tuple(range(1, gradient.ndim)))
    return (norms - 1).square().mean()


def critic_terms(critic: Critic, real: Tensor, fake: Tensor, mix: Tensor) -> dict[str, Tensor]:
    """The two terms of the critic's loss, which is ``10 · penalty − wasserstein``.

    ``wasserstein`` is ``mean D(real) − mean D(fake)``. ``penalty`` is the gradient penalty at
    ``mix · real + (1 − mix) · fake``, where ``mix`` holds one weight per image.
    """
    real_scores, fake_scores = critic(torch.cat([real, fake])).chunk(2)
    between = torch.lerp(fake, real, mix[:, None, None, None])
    return {
        "wasserstein": (real_scores - fake_scores).mean(),
        "penalty": gradient_penalty(critic.input_gradient(between)),
    }


def latent_terms(encoded: Latent, drawn: Latent) -> dict[str, Tensor]:
    """How far ``E(G(z))`` is from ``z``: the terms weighted by ``λ_C``, ``λ_G`` and ``λ_T``.

    The first is a cross-entropy. The others are squared errors, averaged over the batch and over
    all coordinates, the inactive blocks of ``z_G`` included.
    """
    return {
        "mechanism": F.cross_entropy(encoded.mechanism, drawn.mechanism),
        "generating": F.mse_loss(encoded.generating, drawn.generating),
        "transforming": F.mse_loss(encoded.transforming, drawn.transforming),
    }
