"""What the trainers of ICM and of its baselines share: their settings and their batches."""

import math
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from blockid import plugins
from blockid.config import Config, Plugin, Precision
from blockid.training.descent import Descent
from blockid.training.device import network_dtype
from blockid.training.loop import Loop
from blockid.training.optimisers import warm_up_and_decay

__all__ = ["EPOCHS", "Batches", "Recipe", "as_float"]

EPOCHS = 200


class Recipe(Config):
    """What ICM and its baselines share. The defaults are those of the paper's appendix B."""

    #: Channels of the encoder's first convolution. The other feature maps, the generator's too,
    #: have as many or twice as many.
    width: int = Field(default=64, ge=1)
    #: Units of the first dense layer of each network.
    hidden: int = Field(default=1024, ge=1)
    #: The first weights of the encoders and the critic: ``paper`` has a standard deviation of 0.02,
    #: and ``he`` scales them by their fan-in.
    initial_weights: Literal["paper", "he"] = "paper"
    #: Images in a batch. Ada-GVAE takes half as many pairs.
    batch_size: int = Field(default=64, ge=2)
    #: Training steps; by default as many as 200 epochs take.
    steps: int | None = Field(default=None, ge=0)
    #: Adam's learning rate, or under ``cosine`` its peak.
    learning_rate: float = Field(default=1e-3, gt=0)
    #: ``constant``; or ``cosine``, which rises for 5% of the run and then falls to zero.
    schedule: Literal["constant", "cosine"] = "constant"
    #: ``auto`` computes in bfloat16 where the hardware does so natively; ``float32`` never does.
    precision: Precision = "auto"
    #: ``encoder(channels, side, outputs)`` returns a module that maps images to ``outputs``
    #: numbers.
    encoder: Plugin = None
    #: In ``icm``, ``loss(encoded, drawn)`` replaces the three terms that recover the latent. In
    #: ``vae``, ``loss(logits, images, mean, log_variance)`` replaces the objective.
    loss: Plugin = None
    #: ``augmentation(images, generator)`` changes each batch of real images, in [0, 1].
    augmentation: Plugin = None

    def step_count(self, images: int) -> int:
        """The number of steps for a training set of this size."""
        return EPOCHS * math.ceil(images / self.batch_size) if self.steps is None else self.steps

    def rate(self, loop: Loop, factor: float = 1.0) -> float | Tensor:
        """A multiple of the learning rate, as the optimiser takes it."""
        peak = factor * self.learning_rate
        # A schedule would round a constant rate to single precision, and so alter results.
        return peak if self.schedule == "constant" else loop.schedule(warm_up_and_decay(peak))

    def descent(
        self, optimiser: torch.optim.Adam, network: nn.Module, device: torch.device
    ) -> Descent:
        """The optimiser's steps. A user's code may read the weights, so it meets no copies."""
        casts = device.type == "cpu" and network_dtype(device, self.precision) == torch.bfloat16
        return Descent(optimiser, network if casts and not self.plugin_names() else None)


def as_float(images: Tensor) -> Tensor:
    """Bytes as the networks read them: in ``[0, 1]``, channels last."""
    return (images / 255).contiguous(memory_format=torch.channels_last)


class Batches:
    """Draws from byte ``images`` with replacement, through the recipe's augmentation if any."""

    def __init__(self, images: Tensor, recipe: Recipe, generator: torch.Generator) -> None:
        self._images, self._generator = images, generator
        self._augment = plugins.load(recipe.augmentation) if recipe.augmentation else None

    def rows(self, count: int) -> Tensor:
        """``count`` random row numbers."""
        images = self._images
        return torch.randint(len(images), (count,), generator=self._generator, device=images.device)

    def take(self, rows: Tensor) -> Tensor:
        """The images in ``rows``, as the networks read them."""
        batch = as_float(self._images[rows])
        return batch if self._augment is None else self._augment(batch, self._generator)
