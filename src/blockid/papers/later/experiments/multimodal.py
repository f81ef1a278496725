"""Two modalities, each with its own mixing and encoder (Daunhawer et al., 2023).

Their code draws negatives from a separate batch and clips gradients. We take the negatives from the
batch's other pairs, and do not clip.
"""

from typing import Literal

from pydantic import Field
from torch import nn

from blockid.data.numerical import PROCESSES
from blockid.experiments.base import Experiment, Outcome
from blockid.papers.later.linear_start import start_linear
from blockid.papers.later.processes import TwoModalities
from blockid.papers.later.running import Sample, Scores, probe, profiles, train_and_score
from blockid.training.loop import Context
from blockid.training.simulation import ProcessLearner, SimulationConfig, model_rng

__all__ = ["EXPERIMENT", "MultimodalConfig"]


class MultimodalConfig(SimulationConfig):
    """Settings of the experiment on two modalities."""

    #: How content and style depend on each other, and how often style changes, as in section 5.1:
    #: ``all-change``, ``some-change``, ``statistical`` or ``causal``.
    process: Literal["all-change", "some-change", "statistical", "causal"] = "all-change"
    #: The size of the content, of the style, and of each modality's own latents.
    block_size: int = Field(default=5, ge=1, le=64)
    #: Whether both modalities have the same content. If not, the second draws its own: the control.
    shared_content: bool = True
    #: Whether the encoders start as linear maps: our aid to short runs. A plug-in starts as it is.
    linear_start: bool = False


class _Learner(ProcessLearner):
    config: MultimodalConfig

    def make_encoder(self, view: int, input_size: int, output_size: int) -> nn.Module:
        encoder = super().make_encoder(view, input_size, output_size)
        if self.config.linear_start and not self.config.encoder:
            start_linear(encoder)
        return encoder


def _compute(config: MultimodalConfig, context: Context) -> Outcome:
    process = TwoModalities(
        config.block_size,
        PROCESSES[config.process],
        model_rng(config.seed),
        config.make_mixing,
        config.shared_content,
    )
    learner = _Learner(config, process, context.device)
    axes, _ = process.common.content_axes()

    def score(*samples: Sample) -> Scores:
        scores: dict[str, float] = {}
        for prefix, (z, codes, untrained) in zip(("", "view2_"), samples, strict=True):
            blocks = dict(zip(process.blocks, z.chunk(3, dim=1), strict=True))
            regressions = {name: (codes, block) for name, block in blocks.items()}
            regressions["style_from_content"] = blocks["content"], blocks["style"]
            regressions["untrained_content"] = untrained, blocks["content"]
            scores |= {prefix + n: probe(learner, *pair).mean() for n, pair in regressions.items()}
            by_axis = probe(
                learner, codes, blocks["content"].cpu().double() @ axes, per_target=True
            )
            scores[prefix + "worst_content_axis"] = by_axis.min()
        return scores, {}

    return train_and_score(learner, context, score)


# Chosen on seeds from 1000 up. A shorter run can end while style still holds a coordinate.
_LAPTOP = {
    "hidden": (96, 96, 96, 96),
    "steps": 5_000,
    "learning_rate": 1.5e-2,
    "linear_start": True,
}

EXPERIMENT = Experiment(
    name="multimodal",
    revision=2,
    config=MultimodalConfig,
    profiles=profiles({"hidden": (150, 750, 750, 750, 750, 150)}, _LAPTOP),
    compute=_compute,
    fingerprint={"process": "causal", "linear_start": False, "learning_rate": 2e-2},
)
