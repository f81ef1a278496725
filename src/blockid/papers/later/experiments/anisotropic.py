"""Latents on a sphere that each change by their own amount, and AnInfoNCE (Rusak et al., 2024)."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator
from scipy.optimize import linear_sum_assignment

from blockid.errors import UserError
from blockid.experiments.base import Experiment, Outcome
from blockid.papers.later.processes import Sphere
from blockid.papers.later.running import Sample, Scores, probe, profiles, train_and_score
from blockid.papers.later.scaled import ScaledConfig, ScaledLearner
from blockid.training.loop import Context
from blockid.training.simulation import model_rng

__all__ = ["EXPERIMENT", "SCALES", "AnisotropicConfig", "match_coordinates", "share_in_order"]

#: The true scales of the authors' two logged runs.
SCALES = {
    "two levels": (5.0,) * 5 + (25.0,) * 5,
    "ten levels": tuple(np.linspace(5, 25, 10).round(3).tolist()),
}


class AnisotropicConfig(ScaledConfig):
    """Settings of the experiment on the sphere."""

    #: The diagonal of $\Lambda$, one entry for each latent. A latent with a large one changes
    #: little.
    scales: tuple[PositiveFloat, ...] = Field(default=SCALES["two levels"], min_length=2)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.output_size not in (None, len(self.scales)):
            raise UserError("the code has one coordinate for each of scales, so drop output_size")
        return self


def match_coordinates(
    z: NDArray[np.floating], codes: NDArray[np.floating]
) -> tuple[NDArray[np.int64], float]:
    """Give each latent its own coordinate of the code, for the highest mean absolute correlation.

    Returns:
        Each latent's coordinate, and that mean correlation coefficient (MCC).
    """
    with np.errstate(invalid="ignore"):  # a constant coordinate correlates with nothing
        correlations = np.nan_to_num(np.abs(np.corrcoef(z.T, codes.T)[: z.shape[1], z.shape[1] :]))
    latents, coordinates = linear_sum_assignment(correlations, maximize=True)
    return coordinates, float(correlations[latents, coordinates].mean())


def share_in_order(true: NDArray[np.floating], learned: NDArray[np.floating]) -> float:
    """Of the pairs of latents whose true scales differ, the share that ``learned`` ranks rightly.

    >>> share_in_order(np.array([5, 5, 25]), np.array([7, 30, 20]))
    0.5
    """
    pairs = true[:, None] < true
    return float((learned[:, None] < learned)[pairs].mean()) if pairs.any() else 1.0


def _compute(config: AnisotropicConfig, context: Context) -> Outcome:
    size = len(config.scales)
    process = Sphere(config.scales, config.make_mixing(size, model_rng(config.seed)))
    learner = ScaledLearner(config, process, context.device, size)

    def score(sample: Sample) -> Scores:
        z, codes, untrained = sample
        by_latent = probe(learner, codes, z, method="linear")
        coordinates, mcc = match_coordinates(z.cpu().numpy(), codes.cpu().numpy())
        scores = {
            "linear": by_latent.mean(),
            "worst_linear": by_latent.min(),
            "untrained_linear": probe(learner, untrained, z, method="linear").mean(),
            "mcc": mcc,
        }
        details: dict[str, Any] = {"by_latent": by_latent}
        if (scales := learner.scales()) is not None:
            details["learned_scales"] = scales[coordinates]
            scores["in_order"] = share_in_order(np.array(config.scales), scales[coordinates])
        return scores, details

    return train_and_score(learner, context, score)


EXPERIMENT = Experiment(
    name="anisotropic",
    revision=1,
    config=AnisotropicConfig,
    profiles=profiles(
        {"batch_size": 1_000, "condition_rank": 1},
        {
            "hidden": (64, 64, 64),
            "steps": 4_000,
            "batch_size": 256,
            "learning_rate": 1e-2,
            "scale_rate": 0.1,
            "rotate": True,
        },
    ),
    compute=_compute,
)
