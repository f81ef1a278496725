"""Views that each see some of the latents (Yao et al., 2024).

Their code draws negatives from a separate batch. We take them from the batch's other rows.
"""

import re
from typing import Literal, Self

import numpy as np
from pydantic import model_validator
from torch import nn

from blockid.errors import UserError
from blockid.experiments.base import Experiment, Outcome
from blockid.papers.later.losses import SubsetInfoNCE
from blockid.papers.later.processes import PartialViews, shared_blocks
from blockid.papers.later.running import Sample, Scores, probe, profiles, train_and_score
from blockid.training.loop import Context
from blockid.training.simulation import ProcessLearner, SimulationConfig, model_rng

__all__ = ["EXPERIMENT", "MultiviewConfig"]

_MOST_VIEWS = 6  # the loss has a term for every set of them


class MultiviewConfig(SimulationConfig):
    """Settings of the experiment on partially observed views."""

    #: For each view, the latents that it sees. A latent is a letter.
    seen: tuple[str, ...] = ("abcde", "abcef", "abcdf", "abdef")
    #: Whether the latents have a Wishart covariance, not the identity.
    dependent: bool = False
    #: The sets of views in the loss: ``every`` set that shares a latent, or as a control only the
    #: ``largest``.
    subsets: Literal["every", "largest"] = "every"

    @model_validator(mode="after")
    def _check_views(self) -> Self:
        if not 2 <= len(self.seen) <= _MOST_VIEWS:
            raise UserError(f"seen must list 2 to {_MOST_VIEWS} views, such as seen=abc,bcd")
        for view in self.seen:
            if not re.fullmatch("[a-z]+", view) or len(set(view)) < len(view):
                raise UserError(
                    f"the view {view!r} must name its latents by distinct letters from a to z, "
                    "as in seen=abc,bcd"
                )
        if not shared_blocks(self.seen):
            raise UserError("no two views share a latent, so put some letter in two of seen")
        if self.output_size is not None:
            raise UserError("a code has one coordinate for each latent seen, so drop output_size")
        return self


class _Learner(ProcessLearner):
    config: MultiviewConfig

    def make_encoder(self, view: int, input_size: int, output_size: int) -> nn.Module:
        return super().make_encoder(view, input_size, len(self.config.seen[view]))


def _compute(config: MultiviewConfig, context: Context) -> Outcome:
    process = PartialViews(
        config.seen, config.dependent, model_rng(config.seed), config.make_mixing
    )
    blocks = shared_blocks(config.seen)
    fewest = max(map(len, blocks)) if config.subsets == "largest" else 2
    trained = {subset: block for subset, block in blocks.items() if len(subset) >= fewest}
    loss = SubsetInfoNCE(config.seen, trained, config.temperature)
    learner = _Learner(config, process, context.device, loss)

    def score(*samples: Sample) -> Scores:
        """Every latent from each view's coordinates for each block."""
        z, found = samples[0].latents, []
        for subset, block in blocks.items():
            parts = (loss.select(samples[view].codes, view, block) for view in subset)
            measured = np.stack([probe(learner, part, z, per_target=True) for part in parts])
            ceiling, inside = process.ceiling(block).numpy(), process.columns(block)
            found.append(
                {
                    "views": [view + 1 for view in subset],
                    "block": block,
                    "by_view": measured,
                    "ceiling": ceiling,
                    "shared": measured[:, inside].mean(1).min(),
                    "excess": np.delete(measured - ceiling, inside, axis=1).max(initial=0),
                }
            )
        scores = {
            "worst_block": min(one["shared"] for one in found),
            "mean_block": np.mean([one["shared"] for one in found]),
            "worst_excess": max(one["excess"] for one in found),
        }
        return scores, {"latents": process.latents, "blocks": found}

    return train_and_score(learner, context, score)


EXPERIMENT = Experiment(
    name="multiview",
    revision=1,
    config=MultiviewConfig,
    profiles=profiles(
        {"hidden": (50, 250, 250, 250, 250, 50), "steps": 100_000, "batch_size": 4_096},
        {"steps": 1_500, "batch_size": 256, "fit_rows": 256, "test_rows": 2_048},
    ),
    compute=_compute,
    fingerprint={"dependent": True, "seen": ("abc", "bcd", "ac")},
)
