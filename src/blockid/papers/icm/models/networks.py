"""The generator, critic and encoder of Tables 2 and 3 of the ICM paper.

``width=64`` and ``hidden=1024`` give the paper's networks. Where the tables are silent (padding,
initial weights) these follow the authors' code, as does the generator's leaky ReLU, which the
tables list as a plain ReLU.
"""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from blockid.errors import UserError
from blockid.models import winograd
from blockid.models.plugged import build_encoder

__all__ = ["Critic", "Decoder", "Encoder", "ImageShape", "greyscale", "make_encoder", "scale_up"]

ImageShape = tuple[int, int, int]
SLOPE = 0.2
_SPREAD = 0.02


def greyscale(images: Tensor) -> Tensor:
    """The luma ``0.30 R + 0.59 G + 0.11 B`` of ``(n, 3, h, w)`` images, as one channel."""
    red, green, blue = images.split(1, dim=1)
    return 0.30 * red + 0.59 * green + 0.11 * blue


def _stage_widths(shape: ImageShape, width: int) -> list[int]:
    """The channels after each stride-2 convolution."""
    if shape[1:] == (28, 28):
        return [width, 2 * width]
    if shape[1:] == (64, 64):
        return [width, width, 2 * width]
    raise UserError(f"the ICM networks read 28×28 or 64×64 images, not {shape[1]}×{shape[2]}")


def _initialise(network: nn.Module, generator: torch.Generator | None) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=_SPREAD, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def _to_rows(maps: Tensor) -> Tensor:
    """Flatten feature maps in channels-last order, which costs no copy in that layout."""
    return maps.permute(0, 2, 3, 1).flatten(1)


def _to_maps(rows: Tensor, side: int) -> Tensor:
    """The inverse of :func:`_to_rows`."""
    return rows.unflatten(1, (side, side, -1)).permute(0, 3, 1, 2)


class Decoder(nn.Module):
    """The generator ``G``, and the decoder of the VAEs. It returns logits of the pixels.

    Layers that feed a batch norm have no bias, which the norm would subtract again.
    """

    def __init__(
        self,
        inputs: int,
        shape: ImageShape,
        width: int = 64,
        hidden: int = 1024,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        widths = _stage_widths(shape, width)[::-1]
        self.side = shape[1] // 2 ** len(widths)
        features = widths[0] * self.side**2
        self.dense = nn.Sequential()
        for before, after in pairwise([inputs, hidden, features]):
            self.dense.append(nn.Linear(before, after, bias=False))
            self.dense.extend([nn.BatchNorm1d(after), nn.LeakyReLU(SLOPE)])
        self.upsample = nn.Sequential()
        for before, after in pairwise(widths):
            self.upsample.append(winograd.ConvTranspose2d(before, after, 4, 2, 1, bias=False))
            self.upsample.extend([nn.BatchNorm2d(after), nn.LeakyReLU(SLOPE)])
        self.upsample.append(winograd.ConvTranspose2d(widths[-1], shape[0], 4, 2, 1))
        _initialise(self, generator)

    def forward(self, z: Tensor) -> Tensor:
        logits: Tensor = self.upsample(_to_maps(self.dense(z), self.side))
        return logits.float()


class Encoder(nn.Module):
    """Stride-2 convolutions and two dense layers, with leaky ReLUs and no normalisation."""

    def __init__(
        self,
        shape: ImageShape,
        outputs: int,
        width: int = 64,
        hidden: int = 1024,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        widths = _stage_widths(shape, width)
        self.padding, self.side = (0, 5) if shape[1] == 28 else (1, 8)
        self.convolutions = nn.ModuleList(
            winograd.Conv2d(before, after, 4, 2, self.padding)
            for before, after in pairwise([shape[0], *widths])
        )
        self.dense = nn.Linear(widths[-1] * self.side**2, hidden)
        self.head = nn.Linear(hidden, outputs)
        _initialise(self, generator)

    def activations(self, images: Tensor) -> list[Tensor]:
        """The input, followed by the output of every leaky ReLU."""
        layers = [images]
        for convolution in self.convolutions:
            layers.append(F.leaky_relu_(convolution(layers[-1]), SLOPE))
        return [*layers, F.leaky_relu(self.dense(_to_rows(layers[-1])), SLOPE)]

    def forward(self, images: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.activations(images)[-1])
        return outputs.float()


@torch.no_grad()
def scale_up(network: nn.Module) -> None:
    """Give each untrained :class:`Encoder` in ``network`` the weights of He et al. (2015).

    The authors' fixed spread suits their wide layers. In narrow ones, with no norm to restore it,
    the signal all but vanishes before the output.
    """
    for encoder in network.modules():
        if isinstance(encoder, Encoder):
            for weight in (p for p in encoder.parameters() if p.ndim > 1):
                weight.mul_(math.sqrt(2 / weight[0].numel()) / _SPREAD)


def make_encoder(
    shape: ImageShape,
    outputs: int,
    width: int,
    hidden: int,
    generator: torch.Generator | None,
    plugin: str | None,
) -> nn.Module:
    """An :class:`Encoder`, or what a plug-in ``f(channels, side, outputs)`` gives."""
    if plugin is None:
        return Encoder(shape, outputs, width, hidden, generator)
    network = build_encoder(plugin, shape[0], shape[1], outputs)
    wanted = f"The encoder {plugin!r} must map images {(2, *shape)} to codes {(2, outputs)}"
    try:
        with torch.no_grad():
            found = tuple(network.eval()(torch.zeros(2, *shape)).shape)
    except (RuntimeError, AttributeError) as error:
        raise UserError(f"{wanted}: {str(error).splitlines()[0]}") from error
    if found != (2, outputs):
        raise UserError(f"{wanted}, not {found}.")
    return network.train()


class Critic(Encoder):
    """The Wasserstein critic ``D``: one score per image, ``(n, 1)``."""

    def __init__(
        self,
        shape: ImageShape,
        width: int = 64,
        hidden: int = 1024,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__(shape, 1, width, hidden, generator)

    def input_gradient(self, images: Tensor) -> Tensor:
        """``∇ₓ D(x)``, differentiable in the weights.

        The critic is piecewise linear, so its gradient is the transposed network with every
        slope frozen. Writing that out spares the gradient penalty autograd's double backward
        pass, much of which propagates zeros.
        """
        with torch.no_grad():
            *maps, last = self.activations(images)
        gradient = _through_relu(self.head.weight.expand_as(last), last) @ self.dense.weight
        gradient = _to_maps(gradient, self.side)
        for index in reversed(range(len(self.convolutions))):
            before, after = maps[index], maps[index + 1]
            # A stride-2 convolution never reads the last row and column of an odd-sized map.
            gradient = winograd.conv_transpose2d(
                _through_relu(gradient, after),
                self.convolutions.get_parameter(f"{index}.weight"),
                bias=None,
                stride=2,
                padding=self.padding,
                spare=before.shape[-1] % 2,
            )
        return gradient.float()


def _through_relu(gradient: Tensor, activation: Tensor) -> Tensor:
    """Scale ``gradient`` by the slope that each unit of a leaky ReLU took."""
    scaled: Tensor = torch.ops.aten.leaky_relu_backward(
        gradient, activation.to(gradient.dtype), SLOPE, True
    )
    return scaled
