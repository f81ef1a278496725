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

    #: ``pair_likelihood`` is Theorem 4.2. ``alignment_only`` is Theorem 4.3, and ``alignment`` adds
    #: the likelihood of single views. The controls are ``single_view``, that likelihood alone, and
    #: ``non_invertible``, alignment with an ordinary network.
    objective: Objective = "pair_likelihood"
    #: Training steps; 0 scores the untrained encoder.
    steps: NonNegativeInt = 600
    #: Pairs in a batch.
    batch_size: PositiveInt = 128
    #: The peak of Adam's learning rate, which warms up and then falls along a cosine.
    learning_rate: PositiveFloat = 0.02
    #: Coupling layers of the flow.
    layers: PositiveInt = 4
    #: Hidden units of each coupling layer, or of the ordinary network.
    width: PositiveInt = 32

    #: ``encoder(4, 4)`` returns a module that gives ``(z, log_det)``, or ``z`` alone for
    #: ``non_invertible``.
    encoder: Plugin = None
    #: ``loss(z, z_tilde)`` replaces the alignment term, in the objectives that have one.
    loss: Plugin = None
    #: ``augmentation(x, generator)`` is applied to the observations of both views.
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
