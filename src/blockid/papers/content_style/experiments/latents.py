"""SimCLR with perfect perception: the encoder reads a scene's true latents and its one-hot class.

Every factor is then equally easy to read, so what the code loses, the objective chose to lose. The
pairs are those of Table 6's latent transformations. This experiment is ours; the paper has none.
"""

from typing import Literal, Self

import torch
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from blockid.config import Config
from blockid.data.causal3dident import CLASSES, FACTORS, sample_latents
from blockid.data.neighbours import Neighbours
from blockid.data.transformations import Redraw
from blockid.data.views import changed_factors
from blockid.errors import UserError
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.health import code_status
from blockid.losses import nt_xent
from blockid.models.mlp import mlp
from blockid.papers.content_style.images.probes import probe_factors
from blockid.training.loop import Context, Loop
from blockid.training.optimisers import adam_and_muon, warm_up_and_decay
from blockid.training.seeding import derive_seed, make_generator

__all__ = ["EXPERIMENT", "LIVE", "LatentPairs", "LatentsConfig"]


class LatentsConfig(Config):
    """Settings of a run on true latents. The loss's defaults are those of the image runs."""

    #: An ``lt:`` row of Table 6, which names the latents that the second view redraws.
    views: str = "lt:hues"
    #: ``nearest`` takes the stored scene of the same class that is closest to the redrawn latents,
    #: as the paper does. ``exact`` takes the redrawn latents themselves.
    matching: Literal["nearest", "exact"] = "nearest"
    #: The standard deviation of normal noise on the latents that the second view should leave
    #: alone.
    jitter: float = Field(default=0.0, ge=0)
    #: Stored scenes to train on. The fewer there are, the farther is a nearest neighbour.
    scenes: int = Field(default=252_000, ge=14)
    #: Multiplies the one-hot class. Below one, the class is harder to read than the latents.
    class_scale: PositiveFloat = 1.0

    #: Width of each hidden layer of the encoder.
    hidden: tuple[PositiveInt, ...] = Field(default=(256, 256, 256), min_length=1)
    #: Size of the code.
    output_size: PositiveInt = 9
    #: The $\tau$ by which SimCLR's loss divides cosines between codes.
    temperature: PositiveFloat = 1.0
    #: Training steps; 0 scores the untrained encoder.
    steps: int = Field(default=10_000, ge=0)
    #: Pairs in a batch.
    batch_size: int = Field(default=512, ge=2)
    #: The peak rate of Muon and Adam, which warms up and then falls along a cosine.
    learning_rate: PositiveFloat = 1e-2

    #: New scenes that a probe is fitted on.
    fit_rows: int = Field(default=10_240, ge=12)
    #: Further scenes that it is scored on.
    test_rows: int = Field(default=14_960, ge=12)
    #: If given, the probes read the code at unit length, with normal noise of this standard
    #: deviation on each coordinate. That hides faint traces of a factor. Training has no noise.
    code_noise: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _changes_latents(self) -> Self:
        if not changed_factors(self.views):
            raise UserError(f"{self.views} augments images, and here are none: choose an lt: view")
        return self


class LatentPairs:
    """Draws the encoder's inputs for the two views of stored scenes."""

    def __init__(self, config: LatentsConfig, device: torch.device) -> None:
        classes, latents = sample_latents(config.scenes, derive_seed(config.seed, "scenes"))
        columns = [FACTORS.index(name) for name in changed_factors(config.views)]
        self._config = config
        self._classes, self._latents = (torch.tensor(a, device=device) for a in (classes, latents))
        self._fixed = torch.tensor([c not in columns for c in range(len(FACTORS))]).to(device)
        self._redraw = Redraw(latents, columns, device)
        nearest = config.matching == "nearest"
        self._neighbours = Neighbours(classes, latents, device) if nearest else None

    def inputs(self, classes: Tensor, latents: Tensor) -> Tensor:
        """The latents, followed by the scaled one-hot class."""
        return torch.cat([latents, self._config.class_scale * one_hot(classes, len(CLASSES))], 1)

    def sample(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The first and the second views of ``count`` scenes."""
        device = self._latents.device
        rows = torch.randint(len(self._latents), (count,), generator=generator, device=device)
        second = self._redraw(rows, generator)
        if self._neighbours is not None:
            second = self._latents[self._neighbours.nearest(rows, second)]
        noise = torch.randn(second.shape, generator=generator, device=device)
        second = (second + self._config.jitter * self._fixed * noise).clamp(-1, 1)
        classes = self._classes[rows]
        return self.inputs(classes, self._latents[rows]), self.inputs(classes, second)

    def drift(self, generator: torch.Generator) -> float:
        """The root mean square change of the latents that the second view should leave alone."""
        first, second = self.sample(4_096, generator)
        moved = (second - first)[:, : len(FACTORS)].square().mean(0)
        return float(((moved * self._fixed).sum() / self._fixed.sum().clamp(min=1)).sqrt())


def _compute(config: LatentsConfig, context: Context) -> Outcome:
    device = context.device
    pairs, loop = LatentPairs(config, device), Loop(config.steps, config.seed, context)
    encoder = mlp(len(FACTORS) + len(CLASSES), config.hidden, config.output_size).to(device)
    rate = loop.schedule(warm_up_and_decay(config.learning_rate))
    optimisers = adam_and_muon(encoder.parameters(), encoder[1:-1].parameters(), rate)

    def step() -> dict[str, Tensor]:
        encoder.zero_grad()
        z, z_tilde = encoder(torch.cat(pairs.sample(config.batch_size, loop.generator))).chunk(2)
        loss = nt_xent(z, z_tilde, config.temperature)
        torch.autograd.backward(loss)
        for optimiser in optimisers.values():
            optimiser.step()
        return {"loss": loss}

    history = loop.run(step, {"encoder": encoder, **optimisers})

    fit = config.fit_rows
    classes, latents = sample_latents(fit + config.test_rows, derive_seed(config.seed, "scoring"))
    with torch.no_grad():
        codes = encoder(pairs.inputs(*(torch.tensor(a, device=device) for a in (classes, latents))))
    status = code_status(normalize(codes), history)
    if status == "diverged":
        return Outcome({}, history.curves, status=status)
    if config.code_noise is not None:
        generator = make_generator(config.seed, "code noise", device)
        noise = torch.randn(codes.shape, generator=generator, device=device)
        codes = normalize(codes) + config.code_noise * noise
    scores = probe_factors(codes, latents, FACTORS, classes, fit, ["kernel"])["kernel"]
    details = {"drift": pairs.drift(make_generator(config.seed, "drift", device))}
    return Outcome({"output": scores}, history.curves, details, status=status)


_LAPTOP = {"hidden": (64, 64, 64), "steps": 1_500, "batch_size": 128}
#: What a chapter's live run changes from ``laptop``, so that it takes seconds.
LIVE = {"scenes": 28_000, "steps": 400, "batch_size": 64, "fit_rows": 400, "test_rows": 1_000}
_SMOKE = {"scenes": 140, "hidden": (8, 8), "steps": 4, "batch_size": 16}

EXPERIMENT = Experiment(
    name="latents",
    revision=1,
    config=LatentsConfig,
    profiles={
        "smoke": _SMOKE | {"fit_rows": 42, "test_rows": 42},
        "laptop": _LAPTOP | {"fit_rows": 2_048, "test_rows": 8_192},
        "paper": {},
    },
    compute=_compute,
)
