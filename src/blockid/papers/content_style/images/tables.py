"""The tables of the image experiments: Tables 1 and 6 to 13, and their controls."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from blockid.experiments.base import Experiment
from blockid.experiments.tables import Job, Run, Table, from_each
from blockid.papers.content_style.experiments import causal3dident, mpi3d
from blockid.papers.content_style.images.recipes import TWINS, starts_grey, starts_heavy
from blockid.results import published
from blockid.results.comparison import Observation
from blockid.results.record import Record

__all__ = ["POOLED", "TABLES", "causal_table"]

_CAUSAL, _MPI3D = causal3dident.EXPERIMENT, mpi3d.EXPERIMENT

#: The columns of Tables 1, 10 and 11 that pool three axes.
POOLED = {
    "object_position": ("object_x", "object_y", "object_z"),
    "rotation": ("rotation_phi", "rotation_theta", "rotation_psi"),
}

Plan = Callable[[str], list[Job]]


def _rows(table: str) -> list[str]:
    return list(published.cells(f"content-style/{table}")["row"].unique())


def _job(experiment: Experiment[Any], profile: str, row: str, **changes: Any) -> Job:
    return Job(experiment, experiment.configure(profile, **changes), row)


def _views(
    experiment: Experiment[Any],
    table: str,
    repeated: Sequence[str] = (),
    short: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Plan:
    """The rows of a published table.

    At ``laptop`` the ``repeated`` ones get three seeds and the rest two, and
    the ``short`` settings apply.
    """

    def plan(profile: str) -> list[Job]:
        rows = _rows(table)
        seeds = {"smoke": 1, "laptop": 2, "paper": 3}[profile]
        settings = {**changes, **short} if short and profile == "laptop" else changes
        return [
            _job(experiment, profile, views, views=views, seed=seed, **settings)
            for seed in range(3)
            for views in rows
            if seed < seeds or (profile == "laptop" and views in repeated)
        ]

    return plan


def _pooled(record: Record) -> dict[str, Any]:
    """Tables 1, 10 and 11 pool the three axes, so their spread is partly between axes."""
    cells = dict(record.scores["output"])
    for column, axes in POOLED.items():
        cells[column] = [cells.pop(axis) for axis in axes]
    return cells


def _layer(name: str) -> Callable[[Sequence[Run]], Iterable[Observation]]:
    return from_each(lambda record: record.scores[name])


def _every_layer(runs: Sequence[Run]) -> Iterable[Observation]:
    """A row for each group of scores: ``untrained``, ``untrained:intermediate`` and so on."""
    for row, record in runs:
        for name in record.scores:
            yield from _layer(name)([Run(row if name == "output" else f"{row}:{name}", record)])


def _untrained(experiment: Experiment[Any], profile: str) -> Job:
    return _job(experiment, profile, "untrained", views="original", steps=0)


def _controls(profile: str) -> list[Job]:
    supervised = _job(_CAUSAL, profile, "supervised", views="original", objective="supervised")
    return [_untrained(_CAUSAL, profile), supervised]


def _reduced(profile: str) -> str:
    if profile == "paper":
        return ""
    return "Reduced runs: a small network on our own low-resolution renders, not the official set."


def _is_stand_in(profile: str) -> bool:
    return profile != "paper"


def _stand_in(profile: str) -> str:
    if not _is_stand_in(profile):
        return ""
    return "No reproduction: reduced runs on our rendered stand-in, not on MPI3D's photographs."


_AIDS = {
    "Under colour distortion, training begins with grey views, which the paper lacks.": starts_grey,
    "The weight λ starts high and falls to its stated value; the paper's is fixed.": starts_heavy,
}


def _with_aid(plan: Plan, caveat: Callable[[str], str]) -> Callable[[str], str]:
    """``caveat``, and each of our aids that a planned run has."""

    def caveats(profile: str) -> str:
        runs = [job.config.model_dump() for job in plan(profile)]
        return caveat(profile) + "".join(
            f" {aid}" for aid, has in _AIDS.items() if any(map(has, runs))
        )

    return caveats


def causal_table(
    name: str, title: str, plan: Plan, read: Any = None, profile: Callable[[str], str] = str
) -> Table:
    """A table of runs on Causal3DIdent, by default of the kernel scores at the output.

    ``profile`` gives the profile that really runs when one is asked for.
    """
    name, title = f"content-style/{name}", f"Causal3DIdent: {title}"
    caveat = _with_aid(plan, lambda asked: _reduced(profile(asked)))
    return Table(name, title, plan, read or _layer("output"), caveat)


def _mpi3d_table(name: str, title: str, plan: Plan) -> Table:
    read, caveat = _layer("output"), _with_aid(plan, _stand_in)
    return Table(f"content-style/{name}", f"MPI3D: {title}", plan, read, caveat, _is_stand_in)


def _barlow_twins(name: str, weight: float) -> Table:
    plan = _views(_CAUSAL, name, short=TWINS, objective="barlow-twins", redundancy_weight=weight)
    title = f"Barlow Twins with λ = {weight}, class accuracy and kernel R² at the output"
    return causal_table(name, title, plan, from_each(_pooled))


_SIMCLR = _views(_CAUSAL, "table-6", repeated=_rows("table-1"))

TABLES = [
    causal_table(
        "table-1",
        "SimCLR, class accuracy and kernel R² at the output, axes pooled",
        _views(_CAUSAL, "table-1", repeated=_rows("table-1")),
        from_each(_pooled),
    ),
    *(
        causal_table(name, f"SimCLR, class accuracy and {title}", _SIMCLR, _layer(layer))
        for name, layer, title in (
            ("table-6", "output", "kernel R² at the output"),
            ("table-7", "output_linear", "linear R² at the output"),
            ("table-8", "intermediate", "kernel R² at the intermediate layer"),
            ("table-9", "intermediate_linear", "linear R² at the intermediate layer"),
        )
    ),
    _barlow_twins("table-10", 0.0051),
    _barlow_twins("table-11", 0.051),
    causal_table(
        "image-controls", "an untrained and a supervised encoder", _controls, _every_layer
    ),
    _mpi3d_table("table-12", "SimCLR, kernel R² at the output", _views(_MPI3D, "table-12")),
    _mpi3d_table(
        "table-13",
        "R² of a supervised network's predictions",
        _views(_MPI3D, "table-13", objective="supervised"),
    ),
    _mpi3d_table("mpi3d-controls", "an untrained encoder", lambda p: [_untrained(_MPI3D, p)]),
]
