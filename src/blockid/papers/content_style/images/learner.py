"""Training an image encoder, with or without labels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from blockid import plugins
from blockid.data.causal3dident import CLASSES
from blockid.data.images import ImageSet
from blockid.data.views import Views, make_views
from blockid.errors import UserError
from blockid.losses import barlow_twins, nt_xent
from blockid.models import convnets
from blockid.models.plugged import build_encoder
from blockid.papers.content_style.images.config import ImageConfig
from blockid.training.device import autocast, network_dtype, place
from blockid.training.graph import Step
from blockid.training.loop import Context, History, Loop
from blockid.training.optimisers import adam_and_muon, geometric_ramp, learning_rate_schedule

__all__ = ["Learner", "build_network"]

_SMALL_CROP_AREA = 0.08


def build_network(config: ImageConfig, output_size: int) -> convnets.ImageEncoder:
    """The encoder that a config describes, on the CPU."""
    if config.encoder is not None:
        trunk = build_encoder(config.encoder)
    elif config.network == "small":
        trunk = convnets.small_trunk(config.widths, config.stem)
    elif config.network == "resnet18":
        trunk = convnets.resnet18_trunk()
    else:
        trunk = convnets.locatello_trunk()
    side = config.view_size or config.image_size
    try:
        with torch.no_grad():
            feature_size = trunk.eval()(torch.zeros(1, 3, side, side)).numel()
    except (RuntimeError, AttributeError) as error:
        raise UserError(
            f"The encoder must map images (n, 3, {side}, {side}) to one tensor: {error}"
        ) from error
    slope = 0.0 if config.network == "locatello" else 0.01
    return convnets.ImageEncoder(
        trunk.train(), feature_size, config.intermediate_size, output_size, slope
    )


class Learner:
    """An encoder, its sampler of views, and the step that trains it."""

    def __init__(self, config: ImageConfig, images: ImageSet, device: torch.device) -> None:
        self.config, self.images, self.device = config, images, device
        self.dtype = network_dtype(device, config.precision)
        self.views = self.make_views(images)
        self._loss = plugins.load(config.loss) if config.loss else None
        output_size = config.output_size
        if config.objective == "supervised":
            classes = len(CLASSES) if config.scores_class else 0
            output_size = len(images.factor_names) + classes
        self.encoder = build_network(config, output_size)
        self.networks = nn.ModuleDict({"encoder": self.encoder})
        if config.guide_size and config.objective != "supervised":
            self.networks["guide"] = nn.Linear(self.encoder.hidden.in_features, config.guide_size)
        place(self.networks, device)

    def make_views(self, images: ImageSet) -> Views:
        """A sampler of this config's views of ``images``."""
        config = self.config
        return make_views(
            images,
            config.views,
            device=self.device,
            size=config.view_size,
            matching=config.matching,
            augmentation=plugins.load(config.augmentation) if config.augmentation else None,
            dtype=self.dtype,
        )

    def train(
        self, context: Context, probe: Callable[[], Mapping[str, float]] | None = None
    ) -> History:
        """Run all steps. ``probe`` is called ``config.probes`` times on the way."""
        config = self.config
        loop = Loop(config.steps, config.seed, context)
        step, state = self.prepare(loop)
        capturable = self.views.capturable and not config.plugin_names()
        return loop.run(step, state, probe=probe, probes=config.probes, capturable=capturable)

    def prepare(self, loop: Loop) -> tuple[Step, dict[str, Any]]:
        """The training step, and the state that it changes."""
        optimisers = self._optimisers(loop)
        supervised = self.config.objective == "supervised"
        losses = self._supervised(loop) if supervised else self._self_supervised(loop)

        def step() -> dict[str, Tensor]:
            self.networks.zero_grad()
            terms = losses()
            terms["loss"].backward()
            for optimiser in optimisers.values():
                optimiser.step()
            return terms

        return step, {"networks": self.networks, **optimisers}

    def _optimisers(self, loop: Loop) -> dict[str, torch.optim.Optimizer]:
        config = self.config
        rate = loop.schedule(learning_rate_schedule(config.schedule, config.learning_rate))
        hidden = self.encoder.trunk.parameters() if config.optimiser == "muon" else ()
        parameters = self.networks.parameters()
        return adam_and_muon(parameters, hidden, rate, config.weight_decay, self.dtype)

    def _self_supervised(self, loop: Loop) -> Step:
        config = self.config
        temperature: float | Tensor = config.temperature
        if config.initial_temperature is not None:
            temperature = loop.schedule(
                geometric_ramp(config.initial_temperature, config.temperature, config.ramp)
            )
        area = None
        if config.initial_crop_area is not None and "crop-small" in config.views:
            area = loop.schedule(
                geometric_ramp(config.initial_crop_area, _SMALL_CROP_AREA, config.ramp)
            )
        guide_weight = None
        if "guide" in self.networks:
            guide_weight = loop.schedule(lambda progress: max(1 - progress / config.guide_until, 0))

        def objective(codes: Tensor, temperature: float | Tensor) -> Tensor:
            first, second = codes.float().chunk(2)
            if self._loss is not None:
                return torch.as_tensor(self._loss(first, second))
            if config.objective == "barlow-twins":
                return barlow_twins(first, second, config.redundancy_weight)
            return nt_xent(first, second, temperature)

        def losses() -> dict[str, Tensor]:
            views, _ = self.views.sample(config.batch_size, loop.generator, area)
            with autocast(self.device, config.precision):
                layers = self.encoder(views)
            loss = objective(layers.output, temperature)
            if guide_weight is None:
                return {"loss": loss}
            guide = self.networks["guide"](layers.features.float())
            guide_loss = objective(guide, config.guide_temperature)
            return {"loss": loss + guide_weight * guide_loss, "output_loss": loss}

        return losses

    def _supervised(self, loop: Loop) -> Step:
        """Squared error on standardised factors, plus cross-entropy if there are classes."""
        config, images = self.config, self.images
        targets = self.standardised_factors(images)
        classes = torch.tensor(images.classes, device=self.device)

        def losses() -> dict[str, Tensor]:
            rows = self.views.rows(config.batch_size, loop.generator)
            with autocast(self.device, config.precision):
                output = self.encoder(self.views.single(rows, loop.generator)).output
            loss = mse_loss(output[:, : targets.shape[1]], targets[rows])
            if config.scores_class:
                loss = loss + cross_entropy(output[:, targets.shape[1] :], classes[rows])
            return {"loss": loss}

        return losses

    def standardised_factors(self, images: ImageSet) -> Tensor:
        """The factors of ``images`` on the device, scaled by the training set's statistics."""
        known = np.asarray(self.images.factors, dtype=np.float64)
        scaled = (images.factors - known.mean(0)) / np.maximum(known.std(0), 1e-12)
        return torch.tensor(scaled, dtype=torch.float32, device=self.device)
