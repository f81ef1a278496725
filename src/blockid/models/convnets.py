"""The image encoders: a convolutional trunk, an intermediate layer and a small output."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

__all__ = ["ImageEncoder", "Layers", "locatello_trunk", "resnet18_trunk", "small_trunk"]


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

    def forward(self, images: Tensor) -> Layers:
        """Encode standardised images. The output layer keeps full precision under autocast."""
        features = self.trunk(images).flatten(1)
        intermediate = self.hidden(features).float()
        if images.is_meta:
            return Layers(features, intermediate, self.output(self.activation(intermediate)))
        with torch.autocast(images.device.type, enabled=False):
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


def small_trunk(widths: Sequence[int], patch: int = 4) -> nn.Module:
    """A plain network that spends little on the full resolution.

    The first layer reads separate ``patch``-pixel squares. The others are 3×3 convolutions, which
    halve the resolution wherever the width grows. Each has batch normalisation and a ReLU.
    """
    convolutions = [nn.Conv2d(3, widths[0], patch, patch, bias=False)]
    for fan_in, fan_out in itertools.pairwise(widths):
        convolutions.append(nn.Conv2d(fan_in, fan_out, 3, 1 + (fan_out > fan_in), 1, bias=False))
    layers: list[nn.Module] = []
    for convolution in convolutions:
        layers += [convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1))
