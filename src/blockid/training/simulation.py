"""Training encoders on the views of any :class:`~blockid.data.process.Process`."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from blockid import plugins
from blockid.config import Config, Plugin, Precision
from blockid.data.mixing import Mixing
from blockid.data.process import Process, check_process
from blockid.errors import UserError
from blockid.losses import info_nce
from blockid.models.mlp import Whitening, mlp
from blockid.models.onednn import use_onednn
from blockid.models.plugged import build_encoder
from blockid.training.device import tensor_float
from blockid.training.loop import Context, History, Loop
from blockid.training.objective import OwnLoss, loss_terms
from blockid.training.optimisers import adam_and_muon, learning_rate_schedule
from blockid.training.seeding import derive_seed, make_generator

__all__ = ["ProcessLearner", "SimulationConfig", "model_rng", "mutual_info_nce"]

_WHITENING_ROWS, _CHECKED_ROWS = 20_000, 64


class SimulationConfig(Config):
    """How encoders learn from a process. The defaults are von Kügelgen et al.'s, appendix D."""

    #: Square layers of the invertible network that mixes latents into observations.
    mixing_layers: PositiveInt = 3
    #: Random matrices that are drawn to set a limit on a mixing layer's condition number.
    condition_draws: PositiveInt = 24_975
    #: The limit is the condition number of this rank among those draws; 1 is the smallest.
    condition_rank: PositiveInt = 1

    #: Size of the code; by default that of the content.
    output_size: PositiveInt | None = None
    #: Width of each hidden layer of an encoder.
    hidden: tuple[PositiveInt, ...] = (100, 500, 500, 500, 500, 100)
    #: Whether a fixed affine map gives an encoder's input zero mean and identity covariance.
    whiten: bool = False

    #: Training steps, each on a new batch; 0 scores the untrained encoder.
    steps: NonNegativeInt = 300_000
    #: Samples in a batch, each with all its views.
    batch_size: int = Field(default=6_144, ge=2)
    #: ``adam``; or ``muon``, which leaves only the biases and the last layer to Adam.
    optimiser: Literal["adam", "muon"] = "adam"
    #: The learning rate, or under ``cosine`` its peak.
    learning_rate: PositiveFloat = 1e-4
    #: ``constant``; or ``cosine``, which rises for 5% of the run and then falls to zero.
    schedule: Literal["constant", "cosine"] = "constant"
    #: The $\tau$ by which the contrastive loss divides squared distances between codes.
    temperature: PositiveFloat = 1.0
    #: ``auto`` lets a GPU train the encoders in TF32; ``float32`` never does.
    precision: Precision = "auto"

    #: Samples that a probe is fitted on.
    fit_rows: int = Field(default=20_480, ge=12)
    #: Further samples that it is scored on.
    test_rows: int = Field(default=40_960, ge=12)

    #: ``encoder(input_size, output_size)`` returns a module; a module is taken as it is.
    encoder: Plugin = None
    #: ``loss(z, z_tilde)``, with one code for each view, returns a scalar. A module is trained.
    loss: Plugin = None
    #: ``augmentation(x, generator)`` is applied to the observations of every view.
    augmentation: Plugin = None

    @model_validator(mode="after")
    def _check_rank(self) -> Self:
        if self.condition_rank > self.condition_draws:
            raise UserError("condition_rank must be at most condition_draws")
        return self

    def make_mixing(self, size: int, rng: np.random.Generator) -> Mixing:
        """An invertible network with these settings."""
        return Mixing(size, rng, self.mixing_layers, self.condition_draws, self.condition_rank)


def model_rng(seed: int) -> np.random.Generator:
    """The source of a process's fixed parts, such as its mixings."""
    return np.random.default_rng(derive_seed(seed, "generative model"))


def mutual_info_nce(codes: Sequence[Tensor], temperature: float = 1.0) -> Tensor:
    """InfoNCE averaged over all ordered pairs of views; for two, its symmetrised form."""
    pairs = itertools.permutations(codes, 2)
    return torch.stack([info_nce(*pair, temperature) for pair in pairs]).mean()


class ProcessLearner:
    """A process, an encoder for each of its mixings, and their training on new draws at every step.

    Args:
        config: Its ``loss``, if it has one, replaces ``loss``.
        process: On the CPU. It is moved to ``device``.
        device: Where to train.
        loss: Maps one code for each view to a scalar, or to named terms. A module is trained and
            checkpointed. By default :meth:`contrast`.
    """

    def __init__(
        self,
        config: SimulationConfig,
        process: Process,
        device: torch.device,
        loss: Callable[..., Any] | None = None,
    ) -> None:
        self.config, self.process, self.device = config, process.eval(), device
        rows = _WHITENING_ROWS if config.whiten else _CHECKED_ROWS
        samples = check_process(process, rows, make_generator(config.seed, "whitening"))
        self.view_count, samples = len(samples), samples[: len(process.mixings)]
        self.whitenings = nn.ModuleList(
            Whitening(x) if config.whiten else nn.Identity() for x in samples
        )
        size = config.output_size or len(next(iter(process.blocks.values())))
        self.encoders = nn.ModuleList(
            self.make_encoder(view, x.shape[1], size) for view, x in enumerate(samples)
        )
        self.own_loss = OwnLoss(config.loss, device, loss, self.view_count)
        self._augment = config.augmentation and plugins.load(config.augmentation)
        for module in (process, self.whitenings, self.encoders):
            module.to(device)

    def make_encoder(self, view: int, input_size: int, output_size: int) -> nn.Module:
        """The config's plug-in, or else the process's own encoder, or else an MLP."""
        if self.config.encoder:
            return build_encoder(self.config.encoder, input_size, output_size)
        own = self.process.encoder(view, input_size, output_size)
        if own is None:
            return use_onednn(mlp(input_size, self.config.hidden, output_size))
        if not isinstance(own, nn.Module) or not list(own.parameters()):
            raise UserError(
                f"{type(self.process).__name__}.encoder must give None, or a torch.nn.Module that "
                "has parameters."
            )
        return own

    def draw(self, generator: torch.Generator | None) -> list[Tensor]:
        """The latents of each view of one new batch."""
        z = self.process.sample(self.config.batch_size, generator)
        return list(self.process.views(z, generator))

    def contrast(self, *codes: Tensor) -> Tensor:
        """InfoNCE from the first view of a pair that shares an encoder; otherwise in every way."""
        if len(self.encoders) == 1 and len(codes) == 2:
            return info_nce(codes[0], codes[1], self.config.temperature)
        return mutual_info_nce(codes, self.config.temperature)

    def loss(self, generator: torch.Generator | None) -> Any:
        """The loss on one new batch: a scalar, or named terms."""
        with torch.no_grad():
            latents = self.draw(generator)
            if len(self.encoders) == 1:
                latents = [torch.cat(latents)]
            observed = [mix(z) for mix, z in zip(self.process.mixings, latents, strict=True)]
        codes: list[Tensor] = []
        for x, whiten, encoder in zip(observed, self.whitenings, self.encoders, strict=True):
            x = whiten(self._augment(x, generator) if self._augment else x)
            with tensor_float(self.config.precision):
                codes += encoder(x).split(self.config.batch_size)
        return (self.own_loss or self.contrast)(*codes)

    def train(self, context: Context) -> History:
        """Run all steps."""
        config = self.config
        loop = Loop(config.steps, config.seed, context)
        rate = loop.schedule(learning_rate_schedule(config.schedule, config.learning_rate))
        learned = nn.ModuleList([self.encoders, self.own_loss]).train()
        inner = (p for encoder in self.encoders for p in list(encoder.parameters())[:-2])
        hidden = dict.fromkeys(p for p in inner if p.requires_grad and config.optimiser == "muon")
        optimisers = adam_and_muon(learned.parameters(), hidden, rate)

        def step() -> dict[str, Tensor]:
            learned.zero_grad()
            terms = loss_terms(self.loss(loop.generator))
            with tensor_float(config.precision):
                torch.autograd.backward(terms["loss"])
            for optimiser in optimisers.values():
                optimiser.step()
            return terms

        encoders = {f"encoder{view or ''}": encoder for view, encoder in enumerate(self.encoders)}
        state: dict[str, Any] = {**encoders, **self.own_loss.state, **optimisers}
        return loop.run(step, state, capturable=not config.plugin_names())

    @torch.no_grad()
    def test_latents(self) -> list[Tensor]:
        """For each encoder, its view's latents: ``fit_rows`` for a probe, then ``test_rows``."""
        config = self.config
        generator = make_generator(config.seed, "scoring", self.device)
        z = self.process.sample(config.fit_rows + config.test_rows, generator)
        return list(self.process.views(z, generator))[: len(self.encoders)]

    @torch.no_grad()
    def encode(self, z: Tensor, encoder: nn.Module | None = None, view: int = 0) -> Tensor:
        """The codes of a view whose latents are ``z``, by its own encoder or by another."""
        encoder = self.encoders[view] if encoder is None else encoder
        codes: Tensor = encoder.eval()(self.whitenings[view](self.process.mixings[view](z)))
        return codes
