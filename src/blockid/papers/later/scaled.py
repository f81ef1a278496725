"""Training with AnInfoNCE, on any process."""

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import PositiveFloat
from torch import Tensor, nn

from blockid.data.process import Process
from blockid.papers.later.losses import AnInfoNCE, Learned
from blockid.training.simulation import ProcessLearner, SimulationConfig

__all__ = ["ScaledConfig", "ScaledLearner"]


class ScaledConfig(SimulationConfig):
    """The settings of AnInfoNCE. The defaults are those of the code of Rusak et al."""

    #: Learn a scale for ``each`` coordinate (AnInfoNCE), ``one`` for all, or ``none`` (InfoNCE).
    learned: Learned = "each"
    #: The learning rate of those scales, or under ``cosine`` its peak.
    scale_rate: PositiveFloat = 1e-3
    #: Whether codes are scaled to unit length, for the loss and for the probes.
    unit_length: bool = True
    #: Whether the encoder ends in a learned rotation: our aid to short runs. Its last layer could
    #: turn the code too, but is slow to line it up with the scales.
    rotate: bool = False


class _Encoder(nn.Module):
    """A network, then any learned rotation, then any scaling to unit length."""

    def __init__(self, network: nn.Module, size: int, config: ScaledConfig) -> None:
        super().__init__()
        self.network, self.unit_length = network, config.unit_length
        # Flat, so that Muon leaves it to Adam.
        self.angles = nn.Parameter(torch.zeros(size * size)) if config.rotate else None

    def forward(self, x: Tensor) -> Tensor:
        codes: Tensor = self.network(x)
        if self.angles is not None:
            angles = self.angles.view(codes.shape[1], -1).triu(1)
            step = torch.eye(len(angles), device=x.device) + (angles - angles.T) / 256
            # Nearly exp(4 A) for that skew matrix A. matrix_exp would wait for the device.
            codes = codes @ step.matrix_power(1024)
        return nn.functional.normalize(codes, dim=1) if self.unit_length else codes


class ScaledLearner(ProcessLearner):
    """Encoders with ``size`` outputs, and the scales of their loss."""

    config: ScaledConfig

    def __init__(
        self, config: ScaledConfig, process: Process, device: torch.device, size: int
    ) -> None:
        self.size = size
        pace = config.scale_rate / config.learning_rate
        with torch.random.fork_rng(devices=[]):  # so that every loss starts from the same encoder
            loss = AnInfoNCE(size, config.learned, pace, config.temperature)
        super().__init__(config, process, device, loss)

    def make_encoder(self, view: int, input_size: int, output_size: int) -> nn.Module:
        """The usual encoder, with what the settings add at its end."""
        return _Encoder(super().make_encoder(view, input_size, self.size), self.size, self.config)

    def scales(self) -> NDArray[np.float32] | None:
        """The loss's scale for each coordinate of the code; None if a plug-in replaced the loss."""
        loss = self.own_loss.function
        return loss.scales.detach().cpu().numpy() if isinstance(loss, AnInfoNCE) else None
