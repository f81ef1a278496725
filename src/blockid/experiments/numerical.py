"""Section 5.1: contrastive learning on a mixture of Gaussian content and style."""

import copy
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from blockid import plugins
from blockid.config import Config, Plugin, Precision
from blockid.data.mixing import Mixing
from blockid.data.numerical import BLOCKS, PROCESSES, Block, Dependence, LatentProcess
from blockid.errors import UserError
from blockid.evaluation import r2_scores
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.health import code_status
from blockid.losses import info_nce
from blockid.models.mlp import Whitening, mlp
from blockid.models.onednn import use_onednn
from blockid.models.plugged import build_encoder
from blockid.results.record import pack_arrays
from blockid.training.device import tensor_float
from blockid.training.loop import Context, History, Loop
from blockid.training.optimisers import adam_and_muon, warm_up_and_decay
from blockid.training.seeding import derive_seed, make_generator

__all__ = ["EXPERIMENT", "NumericalConfig", "Simulation"]


class NumericalConfig(Config):
    """Settings of the numerical experiment. The defaults are those of appendix D."""

    #: A row of the table in section 5.1. The next three settings override its switches.
    process: Literal["all-change", "some-change", "statistical", "causal"] = "some-change"
    change_probability: float | None = Field(default=None, ge=0, le=1)
    statistical: bool | None = None
    causal: bool | None = None
    #: The covariances that statistical dependence applies to.
    dependent_blocks: tuple[Block, ...] = BLOCKS
    #: A factor on the last content coordinate. A small one makes the content thin.
    last_content_scale: PositiveFloat = 1.0
    #: A factor on the style's own noise and on its change.
    style_scale: PositiveFloat = 1.0
    content_size: PositiveInt = 5
    style_size: PositiveInt = 5
    mixing_layers: PositiveInt = 3
    #: A mixing layer's condition number is at most the ``condition_rank``-th best of these draws.
    condition_draws: PositiveInt = 24_975
    condition_rank: PositiveInt = 1

    #: Size of the code; by default that of the content.
    output_size: PositiveInt | None = None
    hidden: tuple[PositiveInt, ...] = (100, 500, 500, 500, 500, 100)
    whiten: bool = False

    steps: NonNegativeInt = 300_000
    batch_size: int = Field(default=6_144, ge=2)
    #: ``muon`` updates the hidden layers with Muon, and the rest with Adam.
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 1e-4
    schedule: Literal["constant", "cosine"] = "constant"
    temperature: PositiveFloat = 1.0
    #: The other pairs' second views, as in the appendix, or a separate batch, as in the code.
    negatives: Literal["in-batch", "separate"] = "in-batch"
    precision: Precision = "auto"

    fit_rows: int = Field(default=20_480, ge=12)
    test_rows: int = Field(default=40_960, ge=12)
    #: Whether to score the untrained encoder and the reverse regression too.
    controls: bool = True
    #: How many test latents and their codes to attach to the record, for drawing.
    kept_rows: NonNegativeInt = 0

    #: ``encoder(input_size, output_size)`` returns a module; a module is taken as it is.
    encoder: Plugin = None
    #: ``loss(z, z_tilde)`` returns a scalar.
    loss: Plugin = None
    #: ``augmentation(x, generator)`` is applied to the observations of both views.
    augmentation: Plugin = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.condition_rank > self.condition_draws:
            raise UserError("condition_rank must be at most condition_draws")
        if self.loss is not None and self.negatives == "separate":
            raise UserError("a plug-in loss sees only the pairs, so negatives must be 'in-batch'")
        return self

    @property
    def dependence(self) -> Dependence:
        """The switches of ``process``, with any that were set by name."""
        chosen = {name: getattr(self, name) for name in Dependence._fields}
        return PROCESSES[self.process]._replace(
            **{k: v for k, v in chosen.items() if v is not None}
        )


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
        peak = config.learning_rate
        cosine = config.schedule == "cosine"
        rate = loop.schedule(warm_up_and_decay(peak) if cosine else lambda _: peak)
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


def _compute(config: NumericalConfig, context: Context) -> Outcome:
    simulation = Simulation(config, context.device)
    untrained = copy.deepcopy(simulation.encoder)
    history = simulation.train(context)

    rows = config.fit_rows
    generator = make_generator(config.seed, "scoring", context.device)
    z = simulation.process.sample(rows + config.test_rows, generator)
    code = simulation.encode(z, simulation.encoder)
    status = code_status(code, history)
    if status == "diverged":
        return Outcome({}, history.curves, status=status)

    content, style = z.split([config.content_size, config.style_size], dim=1)
    initial = simulation.encode(z, untrained)
    regressions = {
        "content": (code, content, "kernel"),
        "style": (code, style, "kernel"),
        "content_linear": (code, content, "linear"),
        "style_linear": (code, style, "linear"),
    }
    if config.controls:
        regressions |= {
            "code_from_content": (content, code, "kernel"),
            "untrained_content": (initial, content, "kernel"),
            "untrained_style": (initial, style, "kernel"),
            "untrained_code_from_content": (content, initial, "kernel"),
        }
    by_coordinate = {
        name: r2_scores(x[:rows], y[:rows], x[rows:], y[rows:], method, device=context.device)
        for name, (x, y, method) in regressions.items()
    }
    by_coordinate["style_from_content"] = simulation.process.style_ceiling().cpu().numpy()
    # Correlated coordinates can all score near 1 while their thinnest combination is lost.
    root = simulation.process.factor[: config.content_size].cpu().double()
    axes, spreads, _ = torch.linalg.svd(root, full_matrices=False)
    along = content.cpu().double() @ axes
    details = {
        "by_coordinate": by_coordinate,
        "content_axis_spreads": spreads,
        "content_axis_scores": r2_scores(
            code[:rows], along[:rows], code[rows:], along[rows:], device=context.device
        ),
        "latent_covariance": simulation.process.covariance(),
        "change_covariance": simulation.process.change_factor @ simulation.process.change_factor.T,
        "code_variances": torch.linalg.eigvalsh(code.cpu().T.cov().reshape(code.shape[1], -1)),
    }
    files = {}
    if config.kept_rows:
        kept = slice(rows, rows + config.kept_rows)
        samples = {"latents": z, "observations": simulation.mixing(z), "codes": code}
        samples["untrained_codes"] = initial
        files["arrays.npz"] = pack_arrays(**{k: v[kept].cpu() for k, v in samples.items()})
    scores = {name: values.mean() for name, values in by_coordinate.items()}
    return Outcome(scores, history.curves, details, files, status)


_LAPTOP = {
    "condition_draws": 25_000,
    "condition_rank": 26,
    "hidden": (64, 64, 64, 64),
    "whiten": True,
    "steps": 3_000,
    "batch_size": 2_048,
    "optimiser": "muon",
    "learning_rate": 3e-2,
    "schedule": "cosine",
    "fit_rows": 2_048,
    "test_rows": 8_192,
}
_SMOKE = _LAPTOP | {
    "condition_draws": 100,
    "condition_rank": 5,
    "hidden": (32, 32),
    "steps": 30,
    "batch_size": 64,
    "fit_rows": 96,
    "test_rows": 96,
}

EXPERIMENT = Experiment(
    name="numerical",
    revision=1,
    config=NumericalConfig,
    profiles={"smoke": _SMOKE, "laptop": _LAPTOP, "paper": {}},
    compute=_compute,
    fingerprint={"process": "causal"},
)
