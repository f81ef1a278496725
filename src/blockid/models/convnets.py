"""The image encoders: a convolutional trunk, an intermediate layer and a small output."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from torch import Tensor, nn

from blockid.devices import full_precision
from blockid.models import fused, pixels, winograd

__all__ = [
    "ImageEncoder",
    "Layers",
    "Stem",
    "StemPaths",
    "locatello_trunk",
    "resnet18_trunk",
    "small_trunk",
]

StemPaths = Literal["both", "outline", "plain"]


class Layers(NamedTuple):
    """What an encoder computes for a batch. ``intermediate`` is taken before its activation."""

    features: Tensor
    intermediate: Tensor
    output: Tensor


class ImageEncoder(nn.Module):
    """A trunk, then the paper's head: a hidden layer, LeakyReLU(0.01) and a linear output.

    Args:
        trunk: Maps images to ``feature_size`` numbers each.
        feature_size: The size of its output.
        intermediate_size: Width of the layer that Tables 8 and 9 score.
        output_size: Size of the code.
        slope: Negative slope of the activation.
    """

    def __init__(
        self,
        trunk: nn.Module,
        feature_size: int,
        intermediate_size: int = 100,
        output_size: int = 8,
        slope: float = 0.01,
    ) -> None:
        super().__init__()
        self.trunk = trunk
        self.hidden = nn.Linear(feature_size, intermediate_size)
        self.activation = nn.LeakyReLU(slope)
        self.output = nn.Linear(intermediate_size, output_size)

    @property
    def output_size(self) -> int:
        """The size of the code."""
        return self.output.out_features

    def forward(self, images: Tensor) -> Layers:
        """Encode standardised images. The output layer keeps full precision under autocast."""
        features = self.trunk(images).flatten(1)
        intermediate = self.hidden(features).float()
        with full_precision(images.device):
            return Layers(features, intermediate, self.output(self.activation(intermediate)))


def resnet18_trunk() -> nn.Module:
    """ResNet-18 (He et al., 2016) up to its 512 pooled features, randomly initialised."""
    from torchvision.models import resnet18

    network: nn.Module = resnet18()
    network.fc = nn.Identity()
    return network


def locatello_trunk() -> nn.Module:
    """The four convolutions of Locatello et al. (2019): 1,024 features from 64 pixels."""
    layers: list[nn.Module] = []
    for fan_in, fan_out, kernel in ((3, 32, 4), (32, 32, 4), (32, 64, 2), (64, 64, 2)):
        layers += [nn.Conv2d(fan_in, fan_out, kernel, 2, kernel // 2 - 1), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class Stem(nn.Module):
    """The first two layers of :func:`small_trunk`, which quarter the resolution.

    Small networks learn colour long before shape. To even the race, the *outline* path sees an
    image less its mean colour, and its first features are scaled to unit variance in each image.
    The *colour* path adds a linear map of every fourth pixel, so that colour is not lost.

    Args:
        first: Channels of the first layer.
        second: Channels of the result.
        paths: ``both``, ``outline`` alone, or ``plain`` layers that see the image as it is.
    """

    def __init__(self, first: int, second: int, paths: StemPaths = "both") -> None:
        super().__init__()
        self.centred = paths != "plain"
        self.layers = fused.Sequential(
            nn.Conv2d(3, first, 4, 2, 1, bias=False),
            nn.GroupNorm(1, first) if self.centred else nn.BatchNorm2d(first),
            nn.ReLU(inplace=True),
            winograd.Conv2d(first, second, 3, 2, 1, bias=False),
        )
        self.colour = nn.Linear(3, second, bias=False) if paths == "both" else None

    def forward(self, images: Tensor) -> Tensor:
        """Map ``(n, 3, s, s)`` to ``(n, second, s / 4, s / 4)``."""
        if self.centred and pixels.suits(images, self.layers.get_parameter("3.weight")):
            first = pixels.centred_conv2d(images, self.layers.get_parameter("0.weight"))
            outline = self.layers.resume(first, 1)
            if self.colour is None:
                return outline
            return outline + pixels.sampled_linear(images, self.colour.weight)
        features: Tensor = self.layers(_less_mean_colour(images) if self.centred else images)
        if self.colour is None:
            return features
        sampled = images[:, :, 1::4, 1::4].movedim(1, -1)
        colours: Tensor = self.colour(sampled).movedim(-1, 1)
        return features + colours


def _less_mean_colour(images: Tensor) -> Tensor:
    """``images - images.mean((2, 3))``, by whole rows of pixels: a CPU is slow on runs of three."""
    count, channels, height, width = images.shape
    rows = images.movedim(1, -1).reshape(count, height, width * channels)
    mean = rows.mean(1).view(count, width, channels).mean(1)
    centred = rows - mean.repeat(1, width)[:, None]
    return centred.view(count, height, width, channels).movedim(-1, 1)


class _Average(nn.Module):
    """``nn.AdaptiveAvgPool2d(1)``, whose gradient is divided before it is spread over the map."""

    def forward(self, maps: Tensor) -> Tensor:
        pooled: Tensor = maps.movedim(1, -1).flatten(1, 2).sum(1) / (maps.shape[2] * maps.shape[3])
        return pooled[..., None, None]


def small_trunk(widths: Sequence[int], paths: StemPaths = "both") -> nn.Module:
    """A :class:`Stem`, 3×3 convolutions, average pooling and one dense layer.

    ``widths`` lists the channels of each convolution, the stem's two first. The later ones halve
    the resolution wherever the width grows. From the second on, every layer has batch
    normalisation and a ReLU.
    """
    first, second, last = widths[0], widths[1], widths[-1]
    layers: list[nn.Module] = [Stem(first, second, paths), nn.BatchNorm2d(second), nn.ReLU(True)]
    for fan_in, fan_out in itertools.pairwise(widths[1:]):
        convolution = winograd.Conv2d(fan_in, fan_out, 3, 1 + (fan_out > fan_in), 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(fan_out), nn.ReLU(True)]
    dense = [nn.Linear(last, last, bias=False), nn.BatchNorm1d(last), nn.ReLU(True)]
    return fused.Sequential(*layers, _Average(), nn.Flatten(), *dense)
