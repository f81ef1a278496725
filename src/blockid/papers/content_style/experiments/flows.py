"""Theorems 4.2 and 4.3 in practice: flows trained on the toy process, beside their controls.

The paper runs no such experiment, so the ``paper`` profile is the same as ``laptop``.
"""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from blockid.config import Plugin
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.tables import Job, Table, from_each
from blockid.papers.content_style.toy.invertible import Objective, fit_flow
from blockid.papers.content_style.toy.outcome import ToyConfig, toy_outcome
from blockid.training.loop import Context

__all__ = ["EXPERIMENT", "ROWS", "TABLES", "FlowsConfig"]

#: The table's row for each objective.
ROWS = {
    "pair_likelihood": "flow, likelihood of pairs",
    "alignment": "flow, alignment and likelihood",
    "alignment_only": "flow, alignment alone",
    "single_view": "control: flow, single views",
    "non_invertible": "control: not invertible",
}


class FlowsConfig(ToyConfig):
    """Settings of the flow experiment; :mod:`.toy.invertible` explains the objectives."""

    objective: Objective = "pair_likelihood"
    steps: NonNegativeInt = 600
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 0.02
    layers: PositiveInt = 4
    width: PositiveInt = 32

    #: Your own parts, each as ``module:callable``; see :func:`.toy.invertible.fit_flow`.
    encoder: Plugin = None
    loss: Plugin = None
    augmentation: Plugin = None


def _compute(config: FlowsConfig, context: Context) -> Outcome:
    settings = config.model_dump(exclude={"fit_rows", "kept_rows"})
    return toy_outcome(fit_flow(**settings, context=context), config)


EXPERIMENT = Experiment(
    name="flows",
    revision=1,
    config=FlowsConfig,
    profiles={"smoke": {"steps": 30, "fit_rows": 60}, "laptop": {}, "paper": {}},
    compute=_compute,
    fingerprint={"steps": 10},
)


def _plan(profile: str) -> list[Job]:
    return [
        Job(
            EXPERIMENT,
            EXPERIMENT.configure(profile, objective=name, seed=seed, kept_rows=0 if seed else 1000),
            row,
        )
        for seed in range(1 if profile == "smoke" else 10)
        for name, row in ROWS.items()
    ]


TABLES = [
    Table(
        "content-style/flows",
        "Toy process: kernel ridge R² from the content code of a flow, and the code's spread",
        _plan,
        from_each(lambda record: record.scores),
        lambda profile: "Our own experiment, with two content and two style variables.",
    )
]
