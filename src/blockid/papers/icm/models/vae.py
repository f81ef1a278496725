"""The variational autoencoder behind the ICM paper's baselines: VAE, β-VAE and Ada-GVAE."""

import torch
from torch import Tensor, nn

from blockid.papers.icm.models.networks import Decoder, ImageShape, make_encoder

__all__ = ["VAE"]


class VAE(nn.Module):
    """ICM's encoder and generator, with a diagonal Gaussian posterior over ``size`` dimensions."""

    def __init__(
        self,
        size: int,
        shape: ImageShape,
        width: int = 64,
        hidden: int = 1024,
        generator: torch.Generator | None = None,
        plugin: str | None = None,
    ) -> None:
        super().__init__()
        self.encoder = make_encoder(shape, 2 * size, width, hidden, generator, plugin)
        self.decoder = Decoder(size, shape, width, hidden, generator)

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log-variance, each ``(n, size)``."""
        mean, log_variance = self.encoder(images).float().chunk(2, dim=1)
        return mean, log_variance

    def codes(self, images: Tensor) -> Tensor:
        """What a downstream classifier sees: the posterior mean."""
        return self.encode(images)[0]
