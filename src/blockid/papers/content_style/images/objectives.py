"""The built-in objectives of the image experiments, by name."""

import copy
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, mse_loss

from blockid.devices import full_precision
from blockid.losses import barlow_twins, nt_xent
from blockid.losses.variance import vicreg
from blockid.models.convnets import ImageEncoder
from blockid.training.objective import Batch, Objective, load_loss, load_objective

if TYPE_CHECKING:
    from blockid.papers.content_style.images.config import TrainingConfig

__all__ = [
    "OBJECTIVES",
    "PLUGGED_IN",
    "Guided",
    "Method",
    "Predictive",
    "Setup",
    "Siamese",
    "Supervised",
    "build_objective",
]

_PREDICTOR_WIDTH = 128


class Setup(NamedTuple):
    """What a built-in objective is made from."""

    config: "TrainingConfig"
    encoder: ImageEncoder
    #: :meth:`blockid.training.loop.Loop.schedule` of the run.
    schedule: Callable[[Callable[[float], float]], Tensor]
    #: The standardised continuous factors of the training set, and its categorical ones.
    labels: Callable[[], tuple[Tensor, Tensor | None]]


class Siamese(Objective):
    """One encoder for every view, and a loss on the codes.

    Args:
        loss: ``f(z, z_tilde)``, which is averaged over every pair of views. If it is a module, its
            parameters are trained.
        joint: The loss takes all the views at once instead.
        directional: See :class:`~blockid.training.objective.Objective`.
    """

    def __init__(
        self, loss: Callable[..., Tensor], joint: bool = False, directional: bool = False
    ) -> None:
        super().__init__()
        self.loss, self.joint, self.directional = loss, joint, directional

    def forward(self, encoder: ImageEncoder, views: Batch) -> dict[str, Tensor]:
        return {"loss": self.compare(encoder(views.joined).output, len(views))}

    def compare(self, codes: Tensor, count: int) -> Tensor:
        """The loss on the joined codes of ``count`` views."""
        parts = codes.float().chunk(count)
        groups = [parts] if self.joint else list(itertools.combinations(parts, 2))
        with full_precision(codes.device):
            return torch.stack([torch.as_tensor(self.loss(*group)) for group in groups]).mean(0)


class Guided(Objective):
    """Adds a second, wider head on the trunk, whose loss counts ``weight`` times. It is our aid."""

    def __init__(self, main: Siamese, guide: Siamese, head: nn.Linear, weight: Tensor) -> None:
        super().__init__()
        self.main, self.guide, self.head, self._weight = main, guide, head, weight
        self.directional = main.directional

    def forward(self, encoder: ImageEncoder, views: Batch) -> dict[str, Tensor]:
        layers = encoder(views.joined)
        loss = self.main.compare(layers.output, len(views))
        with full_precision(loss.device):
            guide = self.guide.compare(self.head(layers.features.float()), len(views))
        return {"loss": loss + self._weight * guide, "output_loss": loss}


class Predictive(Objective):
    """Predict the direction of another view's code, through which no gradient passes.

    That code is the encoder's own in SimSiam (Chen and He, 2021), and a slowly following teacher's
    in BYOL (Grill et al., 2020), which has a ``momentum``. Both papers normalise within their
    projectors. Here the encoder is the same for every objective, so the codes are standardised over
    the batch instead.
    """

    directional = True

    def __init__(self, encoder: ImageEncoder, momentum: float | None = None) -> None:
        super().__init__()
        size = encoder.output_size
        self.standardise = nn.BatchNorm1d(size, affine=False, track_running_stats=False)
        self.predictor = nn.Sequential(
            nn.Linear(size, _PREDICTOR_WIDTH, bias=False),
            nn.BatchNorm1d(_PREDICTOR_WIDTH),
            nn.ReLU(),
            nn.Linear(_PREDICTOR_WIDTH, size),
        )
        self.teacher = None if momentum is None else copy.deepcopy(encoder).requires_grad_(False)
        self._pace = 1 - (momentum or 0.0)

    def forward(self, encoder: ImageEncoder, views: Batch) -> dict[str, Tensor]:
        codes = encoder(views.joined).output
        targets = codes.detach() if self.teacher is None else self.teacher(views.joined).output
        with full_precision(codes.device):
            guesses = self.predictor(self.standardise(codes)).chunk(len(views))
            answers = self.standardise(targets).chunk(len(views))
            pairs = itertools.permutations(range(len(views)), 2)
            cosines = torch.stack([cosine_similarity(guesses[i], answers[j]) for i, j in pairs])
        return {"loss": 1 - cosines.mean()}

    def after_step(self, encoder: ImageEncoder) -> None:
        if self.teacher is not None:
            old, new = list(self.teacher.parameters()), list(encoder.parameters())
            torch._foreach_lerp_(old, new, self._pace)  # type: ignore[arg-type]


class Supervised(Objective):
    """Squared error on standardised factors, plus cross-entropy if there are classes."""

    def __init__(self, targets: Tensor, classes: Tensor | None) -> None:
        super().__init__()
        self._targets, self._classes = targets, classes

    def forward(self, encoder: ImageEncoder, views: Batch) -> dict[str, Tensor]:
        output, factors = encoder(views.joined).output, self._targets.shape[1]
        loss = mse_loss(output[:, :factors], self._targets[views.rows])
        if self._classes is not None:
            loss = loss + cross_entropy(output[:, factors:], self._classes[views.rows])
        return {"loss": loss}


def _ramped(setup: Setup, first: float | None, last: float) -> float | Tensor:
    return last if first is None else setup.schedule(setup.config.ramp_between(first, last))


def _simclr(setup: Setup) -> Siamese:
    temperature = _ramped(setup, setup.config.initial_temperature, setup.config.temperature)

    def loss(z: Tensor, z_tilde: Tensor, *further: Tensor) -> Tensor:
        return nt_xent(z, z_tilde, temperature, further=further)

    return Siamese(loss, joint=True, directional=True)


def _barlow_twins(setup: Setup) -> Siamese:
    weight = _ramped(setup, setup.config.initial_redundancy_weight, setup.config.redundancy_weight)
    return Siamese(lambda z, z_tilde: barlow_twins(z, z_tilde, weight))


class Method(NamedTuple):
    """How an objective is built, and what must be known of it before there is an encoder."""

    build: Callable[[Setup], nn.Module]
    #: It is a loss on the views' codes, which ``loss`` can replace and a guide head can repeat.
    compares_codes: bool = False
    #: It learns the factors from one view of each image, and is scored by its own outputs.
    labelled: bool = False


#: What ``objective=NAME`` stands for.
OBJECTIVES = {
    "simclr": Method(_simclr, compares_codes=True),
    "barlow-twins": Method(_barlow_twins, compares_codes=True),
    "vicreg": Method(lambda setup: Siamese(vicreg), compares_codes=True),
    "simsiam": Method(lambda setup: Predictive(setup.encoder)),
    "byol": Method(lambda setup: Predictive(setup.encoder, setup.config.teacher_momentum)),
    "supervised": Method(lambda setup: Supervised(*setup.labels()), labelled=True),
}

#: What ``objective=module:Class`` stands for.
PLUGGED_IN = Method(lambda setup: load_objective(setup.config.objective, setup.encoder))


def build_objective(setup: Setup) -> nn.Module:
    """The objective that a config describes. A plug-in loss never sees the guide's head."""
    config = setup.config
    build = config.method.build
    main = build(setup) if config.loss is None else Siamese(load_loss(config.loss))
    if not (config.guide_size and isinstance(main, Siamese)):
        return main
    sharper = config.model_copy(
        update={"temperature": config.guide_temperature, "initial_temperature": None}
    )
    guide = build(setup._replace(config=sharper))
    assert isinstance(guide, Siamese)
    head = nn.Linear(setup.encoder.hidden.in_features, config.guide_size)
    weight = setup.schedule(lambda progress: max(1 - progress / config.guide_until, 0))
    return Guided(main, guide, head, weight)
