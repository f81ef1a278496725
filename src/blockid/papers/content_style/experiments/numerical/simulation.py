"""One seed's generative model, and the training of an encoder on its pairs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from blockid import plugins
from blockid.data.mixing import Mixing
from blockid.data.numerical import LatentProcess
from blockid.losses import info_nce
from blockid.models.mlp import Whitening, mlp
from blockid.models.onednn import use_onednn
from blockid.models.plugged import build_encoder
from blockid.papers.content_style.experiments.numerical.config import NumericalConfig
from blockid.training.device import tensor_float
from blockid.training.loop import Context, History, Loop
from blockid.training.optimisers import adam_and_muon, learning_rate_schedule
from blockid.training.seeding import derive_seed, make_generator

__all__ = ["Simulation"]


class Simulation:
    """The generative model of one seed, and an encoder to train on it."""

    def __init__(self, config: NumericalConfig, device: torch.device) -> None:
        self.config, self.device = config, device
        rng = np.random.default_rng(derive_seed(config.seed, "generative model"))
        size = config.content_size + config.style_size
        self.process = LatentProcess(
            config.content_size,
            config.style_size,
            config.dependence,
            rng,
            config.dependent_blocks,
            config.last_content_scale,
            config.style_scale,
        )
        self.mixing = Mixing(
            size, rng, config.mixing_layers, config.condition_draws, config.condition_rank
        )
        self.whitening: nn.Module = nn.Identity()
        if config.whiten:
            sample = self.process.sample(20_000, make_generator(config.seed, "whitening"))
            self.whitening = Whitening(self.mixing(sample))
        output_size = config.output_size or config.content_size
        self.encoder: nn.Module
        if config.encoder is None:
            self.encoder = use_onednn(mlp(size, config.hidden, output_size))
        else:
            self.encoder = build_encoder(config.encoder, size, output_size)
        self._loss = config.loss and plugins.load(config.loss)
        self._augment = config.augmentation and plugins.load(config.augmentation)
        for module in (self.process, self.mixing, self.whitening, self.encoder):
            module.to(device)

    def loss(self, generator: torch.Generator | None) -> Tensor:
        """The loss on one new batch of pairs."""
        config = self.config
        z = self.process.sample(config.batch_size, generator)
        latents = [z, self.process.change_style(z, generator)]
        if config.negatives == "separate":
            latents.append(self.process.sample(config.batch_size, generator))
        x = self.mixing(torch.cat(latents))
        x = self.whitening(self._augment(x, generator) if self._augment else x)
        with tensor_float(config.precision):
            first, second, *separate = self.encoder(x).split(config.batch_size)
        if self._loss:
            return torch.as_tensor(self._loss(first, second))
        negatives = separate[0] if separate else None
        return info_nce(first, second, config.temperature, negatives=negatives)

    def train(self, context: Context) -> History:
        """Train the encoder on new data at every step."""
        config = self.config
        loop = Loop(config.steps, config.seed, context)
        rate = loop.schedule(learning_rate_schedule(config.schedule, config.learning_rate))
        parameters = list(self.encoder.parameters())
        hidden = parameters[:-2] if config.optimiser == "muon" else []
        optimisers = adam_and_muon(parameters, hidden, rate)

        def step() -> dict[str, Tensor]:
            self.encoder.zero_grad()
            loss = self.loss(loop.generator)
            with tensor_float(config.precision):
                loss.backward()
            for optimiser in optimisers.values():
                optimiser.step()
            return {"loss": loss}

        self.encoder.train()
        state: dict[str, Any] = {"encoder": self.encoder, **optimisers}
        return loop.run(step, state, capturable=not config.plugin_names())

    @torch.no_grad()
    def encode(self, z: Tensor, encoder: nn.Module) -> Tensor:
        """The codes of the observations that latents ``z`` generate."""
        codes: Tensor = encoder.eval()(self.whitening(self.mixing(z)))
        return codes
