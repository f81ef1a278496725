"""Theorem 4.4 in practice: encoders into the unit square, trained on the toy process.

The paper runs no such experiment, so the ``paper`` profile is the same as ``laptop``.
"""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from blockid.config import Plugin
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.tables import Job, Table, from_each
from blockid.papers.content_style.theory.counterexamples import PERIODIC, SQUARING, TWOFOLD
from blockid.papers.content_style.toy.cube import Objective, fit_cube
from blockid.papers.content_style.toy.outcome import ToyConfig, toy_outcome
from blockid.results.record import Record
from blockid.training.loop import Context

__all__ = ["EXPERIMENT", "TABLES", "MaxEntConfig"]

_EXAMPLES = {"gaussian": TWOFOLD, "periodic": PERIODIC, "ring": SQUARING}


class MaxEntConfig(ToyConfig):
    """Settings of the maximum-entropy experiment; see :func:`.toy.cube.fit_cube`."""

    #: ``align_max_ent``, Theorem 4.4's alignment minus entropy; or ``info_nce``.
    objective: Objective = "align_max_ent"
    #: The law of content: ``gaussian`` for the twofold wrap, ``periodic`` for the periodic wrap, or
    #: ``ring`` for squaring.
    content: Literal["gaussian", "periodic", "ring"] = "gaussian"
    #: Supervised steps that first move the encoder to that law's non-injective solution.
    planting_steps: NonNegativeInt = 0
    #: Training steps on the objective, after any planting.
    steps: NonNegativeInt = 1000
    #: Pairs in a batch.
    batch_size: int = Field(default=256, ge=2)
    #: The peak of Adam's learning rate, which warms up and then falls along a cosine.
    learning_rate: PositiveFloat = 0.01
    #: The weight of alignment against entropy in ``align_max_ent``.
    alignment_weight: PositiveFloat = 1.0
    #: The standard deviation of the kernel with which ``align_max_ent`` estimates entropy.
    bandwidth: float = Field(default=0.07, ge=0.005, le=1)
    #: The $\tau$ by which ``info_nce`` divides squared distances between codes.
    temperature: PositiveFloat = 0.01
    #: Units in each of the encoder's two hidden layers.
    width: PositiveInt = 64

    #: ``encoder(4, 2)`` returns a module, whose output is then squashed into the unit square.
    encoder: Plugin = None
    #: ``loss(z, z_tilde)`` replaces the objective.
    loss: Plugin = None
    #: ``augmentation(x, generator)`` is applied to the observations of both views.
    augmentation: Plugin = None


def _compute(config: MaxEntConfig, context: Context) -> Outcome:
    settings = config.model_dump(exclude={"content", "fit_rows", "kept_rows"})
    fit = fit_cube(**settings, example=_EXAMPLES[config.content], context=context)
    return toy_outcome(fit, config)


EXPERIMENT = Experiment(
    name="maxent",
    revision=1,
    config=MaxEntConfig,
    profiles={"smoke": {"steps": 30, "fit_rows": 60}, "laptop": {}, "paper": {}},
    compute=_compute,
    fingerprint={"steps": 10},
)


def _job(profile: str, row: str, seed: int, **changes: Any) -> Job:
    config = EXPERIMENT.configure(profile, seed=seed, kept_rows=0 if seed else 2000, **changes)
    return Job(EXPERIMENT, config, row)


def _objectives(profile: str) -> list[Job]:
    rows: dict[str, dict[str, Any]] = {"AlignMaxEnt": {}}
    for temperature in (0.01, 0.1, 1):
        changes = {"objective": "info_nce", "temperature": temperature}
        rows[f"InfoNCE, temperature {temperature}"] = changes
    seeds = range(1 if profile == "smoke" else 3)
    return [_job(profile, row, seed, **changes) for seed in seeds for row, changes in rows.items()]


def _starts(profile: str) -> list[Job]:
    """Ten random starts for each law and objective, and three starts at a counterexample."""
    smoke = profile == "smoke"
    starts = [("random", law, 0) for law in _EXAMPLES]
    starts += [("planted", law, 30 if smoke else 1000) for law in ("gaussian", "ring")]
    objectives = {"AlignMaxEnt": "align_max_ent"} | ({} if smoke else {"InfoNCE": "info_nce"})
    return [
        _job(
            profile,
            f"{start} start, {law}, {label}",
            seed,
            objective=objective,
            content=law,
            planting_steps=planting_steps,
        )
        for seed in range(1 if smoke else 10)
        for start, law, planting_steps in starts
        for label, objective in objectives.items()
        if start == "random" or seed < 3
    ]


def _columns(*names: str) -> Callable[[Record], dict[str, float]]:
    return lambda record: {name: record.scores[name] for name in names}


def _caveat(profile: str) -> str:
    return "Our own experiment, with two content and two style variables."


TABLES = [
    Table(
        "content-style/maximum-entropy",
        "Toy process: kernel ridge R², alignment and entropy of a code in the unit square",
        _objectives,
        from_each(_columns("content", "style", "alignment", "entropy")),
        _caveat,
    ),
    Table(
        "content-style/non-injective",
        "Toy process: whether training ends at a code that merges different contents",
        _starts,
        from_each(_columns("collisions", "content", "style", "alignment", "entropy", "folded")),
        _caveat,
    ),
]
