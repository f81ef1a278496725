"""The tables of the ICM paper, and those that this book adds to them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from blockid.experiments.tables import Job, Reader, Run, Table, from_each
from blockid.papers.icm import plans
from blockid.papers.icm.reading import pixel_accuracy, trials
from blockid.results.comparison import Observation
from blockid.results.record import Record

__all__ = ["DROPS", "TABLES"]

#: The relative drop in accuracy of each of the paper's tables.
DROPS = {"table-4": 0.1, "table-5": 0.2, "table-6": 0.4}

_KINDS = {"latent": "cut on ICM's latents", "pixel": "measured from pixels"}
_RETRAINING = (
    "Representations are retrained inside the training range for thickness only; in the other "
    "columns only the classifier is restricted."
)
_GLYPHS = "Glyphs stand in for the paper's data."
_FROZEN = "Only the classifier is restricted to the training range."
_REDUCED = "Reduced runs: narrower networks, fewer steps, and our own optimiser settings."
_FULL = "One seed, with the paper's networks. ICM trains for all its 200 epochs of MNIST."
_ABLATED = "Every row takes a third of the usual steps."


def _distances(runs: Sequence[Run], kind: str, drop: float) -> Iterator[Observation]:
    for trial in trials(runs, kind):
        yield Observation(trial.row, trial.column, trial.seed, *trial.distance(drop))


def _accuracies(runs: Sequence[Run], kind: str, quantity: str) -> Iterator[Observation]:
    for trial in trials(runs, kind):
        yield Observation(trial.row, trial.column, trial.seed, getattr(trial, quantity))


def _frozen_thickness(runs: Sequence[Run]) -> Iterator[Observation]:
    for shift in plans.RETRAINED:
        for trial in trials(runs, shift, retrained=False):
            for drop in DROPS.values():
                yield Observation(trial.row, f"{drop:.0%} drop", trial.seed, *trial.distance(drop))


def _colour(runs: Sequence[Run]) -> Iterator[Observation]:
    for trial in trials(runs, "colour"):
        for unseen, accuracy in enumerate(trial.curves[0].accuracy):
            yield Observation(trial.row, f"{unseen} unseen", trial.seed, accuracy)


def _ablation(runs: Sequence[Run]) -> Iterator[Observation]:
    for trial in trials(runs, "style"):
        yield Observation(trial.row, "accuracy", trial.seed, trial.shifted)
        yield Observation(trial.row, "in_range", trial.seed, trial.in_range)


def _search(record: Record) -> dict[str, float]:
    return {f"{record.config['dataset']}:{n}": v for n, v in pixel_accuracy(record).items()}


def _length(record: Record) -> dict[str, float]:
    return {f"{record.config['steps']:,} steps": pixel_accuracy(record)["shifted"]}


def _clusters(record: Record) -> dict[str, float]:
    return {name: record.scores[name] for name in ("purity", "matched_accuracy", "nmi")}


def _sorted_by(record: Record) -> dict[str, float]:
    return {"action": record.scores["nmi"], "outfit": record.scores["outfit_nmi"]}


def _stage(record: Record) -> dict[str, float]:
    cells = _clusters(record) if "purity" in record.scores else {}
    return cells | {f"accuracy_{name}": value for name, value in pixel_accuracy(record).items()}


def _separation(record: Record) -> dict[str, float]:
    cells = {"purity": record.scores["purity"]}
    for part, symbol in (("own_block", "G"), ("shared", "T")):
        cells[f"own from z{symbol}"] = record.scores[f"own_from_{part}"]
        shared = [record.scores[f"{name}_from_{part}"] for name in ("thickness", "slant")]
        cells[f"shared from z{symbol}"] = float(np.mean(shared))
    return cells


def _table(
    name: str,
    title: str,
    plan: Callable[[str], list[Job]],
    read: Reader,
    caveat: str = "",
) -> Table:
    def caveats(profile: str) -> str:
        if profile == "smoke":
            return _GLYPHS
        return f"{_REDUCED} {caveat}".strip() if profile == "laptop" else ""

    return Table(f"mechanisms/{name}", title, plan, read, caveats, lambda p: p == "smoke")


def _full(table: Table, caveat: str = "", at_laptop: str = "") -> Table:
    """A table of one seed with the paper's networks, which only ``smoke`` replaces."""

    def caveats(profile: str) -> str:
        notes = _FULL, at_laptop * (profile == "laptop"), caveat
        return _GLYPHS if profile == "smoke" else " ".join(filter(None, notes))

    return replace(table, caveat=caveats)


def _full_shift_table(name: str, title: str, drop: float | None = None) -> Table:
    def read(runs: Sequence[Run]) -> Iterator[Observation]:
        for kind, label in (("latent", "paper's"), ("pixel", "neutral")):
            for trial in trials(runs, kind, retrained=False):
                column = f"{trial.shift.partition(':')[2].replace('+', ' and ')} ({label})"
                cell = (trial.shifted, False) if drop is None else trial.distance(drop)
                yield Observation(trial.row, column, trial.seed, *cell)

    cut = f"The baselines stop after {plans.BASELINE_EPOCHS}."
    return _full(_table(name, title, plans.full_shift_jobs, read), _FROZEN, cut)


def _shift_tables(kind: str) -> list[Table]:
    suffix, plan = "" if kind == "latent" else "-pixel", partial(plans.shift_jobs, kind=kind)
    caveat = _RETRAINING if kind == "latent" else _FROZEN
    readers: dict[str, tuple[str, Reader]] = {
        name: (
            f"Shift distance for a {drop:.0%} relative drop in accuracy",
            partial(_distances, kind=kind, drop=drop),
        )
        for name, drop in DROPS.items()
    }
    for name, title in (
        ("in_range", "Accuracy inside the training range"),
        ("shifted", "Mean accuracy of the bands outside the training range"),
    ):
        readers[name.replace("_", "-")] = title, partial(_accuracies, kind=kind, quantity=name)
    return [
        _table(name + suffix, f"{title}: shifts {_KINDS[kind]}", plan, read, caveat)
        for name, (title, read) in readers.items()
    ]


TABLES = [
    *_shift_tables("latent"),
    *_shift_tables("pixel"),
    _table(
        "frozen",
        "Shift distances under the paper's thickness shift, if only the classifier is restricted",
        plans.frozen_jobs,
        _frozen_thickness,
    ),
    _table(
        "colour",
        "Sprites: accuracy for the action, by the number of attributes in an unseen variant",
        plans.colour_jobs,
        _colour,
    ),
    _table(
        "greyscale",
        "Sprites: the mechanisms' NMI with the action, and its highest with a part of the outfit",
        plans.greyscale_jobs,
        from_each(_sorted_by),
    ),
    _table(
        "ablation",
        "4 against 9: mean accuracy of the bands outside the training range, and accuracy inside",
        plans.ablation_jobs,
        _ablation,
        f"{_ABLATED} The training range is narrower than the paper's. {_FROZEN}",
    ),
    _table(
        "variety",
        "The pixel variance of generated digits, as a share of that of real ones, by prior",
        lambda profile: [job for job in plans.ablation_jobs(profile) if "degenerate" in job.row],
        from_each(lambda record: {"variety": record.scores["variety"]}),
        _ABLATED,
    ),
    _table(
        "search",
        "The baselines' search: validation accuracy inside and outside the training range",
        plans.search_jobs,
        from_each(_search),
        f"These take a quarter of the usual steps. {_FROZEN}",
    ),
    _table(
        "sizes",
        "The baselines' validation accuracy, by the size of their code",
        plans.size_jobs,
        from_each(_search),
        f"These take a quarter of the usual steps. {_FROZEN}",
    ),
    _table(
        "length",
        "The baselines' validation accuracy under shift, by the length of their training",
        plans.length_jobs,
        from_each(_length),
        _FROZEN,
    ),
    _table(
        "clusters",
        "Mechanisms against classes",
        plans.cluster_jobs,
        from_each(_clusters),
    ),
    _full(_table("paper-run", "Mechanisms against classes", plans.full_jobs, from_each(_clusters))),
    _full_shift_table("paper-shifted", "Mean accuracy of the bands outside the training range"),
    _full_shift_table("paper-distance", "Shift distance for a 10% relative drop in accuracy", 0.1),
    _table(
        "count",
        "Clusters by the number of mechanisms",
        plans.count_jobs,
        from_each(_clusters),
    ),
    _table(
        "warm-start",
        "With and without a warm start: clusters, and accuracy averaged over the pixel shifts",
        plans.warm_start_jobs,
        from_each(_stage),
        f"The first row trains far longer than the others. {_FROZEN}",
    ),
    _table(
        "separation",
        "Glyphs: R² of a figure's own parameter and of the shared factors, from each block",
        plans.separation_jobs,
        from_each(_separation),
        "The row of both stages has a warm start.",
    ),
]
