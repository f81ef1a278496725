"""Section 5.1's processes with content that drifts, under InfoNCE or AnInfoNCE.

No paper has this experiment. A seed draws the same covariances and mixing as in ``numerical``.
"""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from blockid.data.numerical import PROCESSES
from blockid.experiments.base import Experiment, Outcome
from blockid.papers.later.losses import Learned
from blockid.papers.later.processes import Drifting
from blockid.papers.later.running import Sample, Scores, probe, profiles, train_and_score
from blockid.papers.later.scaled import ScaledConfig, ScaledLearner
from blockid.training.loop import Context
from blockid.training.simulation import model_rng

__all__ = ["EXPERIMENT", "DriftConfig"]


class DriftConfig(ScaledConfig):
    """Settings of the experiment on drifting content. By default the loss is plain InfoNCE."""

    #: A row of the table in section 5.1: ``all-change``, ``some-change``, ``statistical`` or
    #: ``causal``.
    process: Literal["all-change", "some-change", "statistical", "causal"] = "all-change"
    #: The size of the content, and of the style.
    block_size: int = Field(default=5, ge=1, le=64)
    #: The standard deviation of the content's change between views, as a share of the content's
    #: own.
    drift: NonNegativeFloat = 0.0
    learned: Learned = "none"
    unit_length: bool = False


def _compute(config: DriftConfig, context: Context) -> Outcome:
    size, rng = config.block_size, model_rng(config.seed)
    process = Drifting(size, PROCESSES[config.process], rng, config.make_mixing, config.drift)
    axes, spreads = process.content_axes()
    # A sphere has one dimension fewer than the space around it.
    outputs = config.output_size or size + config.unit_length
    learner = ScaledLearner(config, process, context.device, outputs)

    def score(sample: Sample) -> Scores:
        content, style = sample.latents.chunk(2, dim=1)
        by_axis = probe(learner, sample.codes, content.cpu().double() @ axes, per_target=True)
        scores = {
            "content": probe(learner, sample.codes, content).mean(),
            "style": probe(learner, sample.codes, style).mean(),
            "worst_content_axis": by_axis.min(),
            "style_from_content": process.style_ceiling().mean().item(),
        }
        details = {"content_axis_spreads": spreads, "content_axis_scores": by_axis}
        return scores, details | {"learned_scales": learner.scales()}

    return train_and_score(learner, context, score)


EXPERIMENT = Experiment(
    name="drift",
    revision=1,
    config=DriftConfig,
    profiles=profiles({}, {"steps": 1_000, "batch_size": 256, "scale_rate": 1.0}),
    compute=_compute,
    fingerprint={"process": "statistical", "drift": 0.5},
)
