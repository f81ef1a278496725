"""What the ICM chapters read from records, for their prose, tables and figures."""

import math
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from blockid.experiments.base import Experiment
from blockid.experiments.tables import Run, TableResult
from blockid.papers.icm.evaluation.shifts import BAND_WIDTH, Curve
from blockid.papers.icm.experiments.environments import MINIMUM_BAND
from blockid.papers.icm.experiments.pictures import STEPS, stored_traversals
from blockid.papers.icm.names import shift_column, shift_order
from blockid.papers.icm.reading import ShiftRun, trials
from blockid.report.profiles import profile_changes
from blockid.results.record import Record

__all__ = [
    "STAGES",
    "action_purities",
    "best_measure",
    "by_shift",
    "chosen_coordinates",
    "coordinate_names",
    "correlation_frame",
    "dataset_changes",
    "doubling_gains",
    "findings",
    "full_run",
    "most_mixed",
    "pooled_curves",
    "reach",
    "record_of",
    "references",
    "scores",
    "seed_leads",
    "shared_effects",
    "size_gains",
]

#: The rows of the table ``mechanisms/warm-start``, by the names that the prose gives their cells.
STAGES = {
    "cold": "ICM objective only",
    "both": "both stages",
    "warm": "warm start only",
    "guided": "VAE with the guesses",
    "unguided": "VAE without them",
    "guesses": "the guesses alone",
}


def record_of(result: TableResult, row: str) -> Record | None:
    """The first seed of a row. Pictures never choose among seeds."""
    found = (run.record for run in result.runs if run.row == row and run.record.files)
    return next(found, None)


def coordinate_names(record: Record) -> list[str]:
    """The continuous coordinates of a run's code: its own block's, then the shared ones."""
    own, shared = record.config["block_size"], record.config["shared_size"]
    blocks = [f"z_G {j + 1}" for j in range(own)] if own > 1 else ["z_G"]
    return blocks + [f"z_T {j + 1}" for j in range(shared)]


def best_measure(record: Record, coordinate: int) -> tuple[str, float] | None:
    """The measure that a coordinate follows best, and their correlation; None if it is weak."""
    r = np.array(record.details["correlations"][coordinate])
    best = int(np.abs(r).argmax())
    return (record.details["measures"][best], float(r[best])) if abs(r[best]) >= 0.3 else None


def correlation_frame(record: Record | None) -> pd.DataFrame:
    """The correlation of each measure with each coordinate of the code."""
    if record is None or "correlations" not in record.details:
        return pd.DataFrame()
    values, measures = record.details["correlations"], record.details["measures"]
    return pd.DataFrame(values, coordinate_names(record), measures).T


def scores(records: Mapping[str, Record], *names: str) -> pd.DataFrame:
    """Some scores of a few runs, beside each run's status."""
    rows = {
        title: {"status": record.status, **{name: record.scores.get(name) for name in names}}
        for title, record in records.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def findings(
    clusters: TableResult, stages: TableResult, separation: TableResult
) -> dict[str, float]:
    """The numbers that the prose quotes."""
    found = {
        f"{short}_{method.replace('-', '')}": clusters.mean(f"{dataset}: {method}", "purity")
        for short, dataset in (
            ("mnist", "mnist"),
            ("fashion", "fashion-mnist"),
            ("sprites", "sprites"),
        )
        for method in ("icm", "k-means")
    }
    # Notebooks exported from 0.1.0 call the glyphs' run from random weights ``long``.
    for short, row in (STAGES | {"long": STAGES["cold"]}).items():
        found[f"{short}_purity"] = stages.mean(row, "purity")
        found[f"{short}_shifted"] = stages.mean(row, "accuracy_shifted")
        found[f"{short}_glyphs"] = separation.mean(row, "purity")
        for column in ("own from zG", "own from zT", "shared from zG", "shared from zT"):
            found[f"{short}_{column.replace(' from z', '_')}"] = separation.mean(row, column)
    return found


def full_run(record: Record | None) -> dict[str, float]:
    """What the prose quotes of one run. Its first, peak and last purity are those of its curve.

    ``largest`` is the share of test images in the mechanism that claims most.
    """
    names = "full_purity", "full_steps", "largest", "first_purity", "peak_purity", "last_purity"
    if record is None:
        return dict.fromkeys(names, math.nan)
    curve = np.array(record.curves["purity"], dtype=float)
    sizes = np.sum(record.details["counts"], axis=1)
    ends = record.scores["purity"], record.curves["probe_step"][-1], sizes.max() / sizes.sum()
    values = np.array([*ends, curve[0], curve.max(), curve[-1]], dtype=float)
    return dict(zip(names, values.tolist(), strict=True))


def most_mixed(record: Record | None) -> tuple[int, int] | None:
    """The two classes that overlap most, in images that a common mechanism claims."""
    if record is None:
        return None
    counts = np.array(record.details["counts"])
    overlap = np.triu(np.minimum(counts[:, :, None], counts[:, None, :]).sum(axis=0), 1)
    first, second = np.unravel_index(overlap.argmax(), overlap.shape)
    return int(first), int(second)


def action_purities(record: Record | None) -> dict[str, float]:
    """The purity of a run on Sprites for each half of an action: its motion, and its direction."""
    if record is None:
        return dict.fromkeys(("motion", "direction"), math.nan)
    counts = np.reshape(record.details["counts"], (-1, 3, 3))
    halves = {"motion": counts.sum(axis=2), "direction": counts.sum(axis=1)}
    return {name: float(n.max(axis=1).sum() / n.sum()) for name, n in halves.items()}


def shared_effects(result: TableResult, row: str) -> list[float]:
    """How much the strongest shared coordinate changes the generated images, for each seed.

    The change is the mean absolute difference between the two ends of a traversal, as a share of
    that of the strongest coordinate of the own block.
    """
    effects = []
    for record in (run.record for run in result.runs if run.row == row and run.record.files):
        frames = np.split(np.array(stored_traversals(record), dtype=float), STEPS, axis=2)
        change = [np.abs(difference).mean() for difference in frames[-1] - frames[0]]
        own = record.config["block_size"]
        effects.append(float(max(change[own:]) / max(*change[:own], 1e-9)))
    return effects


def seed_leads(result: TableResult, column: str, first: str, second: str) -> list[float]:
    """One row's cell less another's, for each seed that has both."""
    ours, theirs = (
        {o.seed: o.value for o in result.observations if (o.row, o.column) == (row, column)}
        for row in (first, second)
    )
    return [ours[seed] - theirs[seed] for seed in sorted(ours.keys() & theirs.keys())]


def size_gains(sizes: TableResult) -> dict[tuple[str, str], float]:
    """By data set and baseline, the most that another size gains over 20 in its worse seed."""
    gains: dict[tuple[str, str], float] = {}
    for row, column in dict.fromkeys((o.row, o.column) for o in sizes.observations):
        baseline, _, size = row.rpartition(" ")
        leads = seed_leads(sizes, column, row, f"{baseline} 20")
        if column.endswith(":shifted") and size != "20" and leads:
            gains[column, baseline] = max(min(leads), gains.get((column, baseline), -math.inf))
    return gains


def doubling_gains(length: TableResult) -> list[float]:
    """Each baseline's cell in its longest run, less that in the next longest."""
    rows = length.frame.groupby("row", sort=False)["mean"]
    return [float(means.iloc[-1] - means.iloc[-2]) for _, means in rows if len(means) > 1]


def dataset_changes(experiment: Experiment[Any]) -> pd.DataFrame:
    """What ``laptop`` changes, with a column for each of the paper's data sets."""
    frames = {
        name: profile_changes(experiment, configure=partial(experiment.configure, dataset=name))
        for name in ("mnist", "fashion-mnist", "sprites")
    }
    paper = pd.concat(frames.values())["paper"].groupby(level=0, sort=False).first()
    paper.update({"steps": "200 epochs", "train_size": "all", "tree_images": "all"})
    laptop = {f"laptop, {name}": frame["laptop"] for name, frame in frames.items()}
    table = pd.DataFrame({"paper": paper, **laptop}).loc[paper.index]
    return table.fillna("as paper").drop(["reference", "warm_images"], errors="ignore")


def by_shift(runs: Sequence[Run], kind: str, retrained: bool = True) -> dict[str, list[ShiftRun]]:
    """The trials of one kind of shift by column, in the paper's order."""
    grouped: dict[str, list[ShiftRun]] = {}
    for trial in sorted(trials(runs, kind, retrained), key=lambda t: t.dataset != "mnist"):
        grouped.setdefault(trial.column, []).append(trial)
    return {column: grouped[column] for column in sorted(grouped, key=shift_order)}


def pooled_curves(found: Sequence[ShiftRun]) -> tuple[dict[str, Curve], int]:
    """Each row's counts summed over sides and seeds, and the last level that most of them reach."""
    rows = dict.fromkeys(trial.row for trial in found)
    pooled = {r: reduce(add, [c for t in found if t.row == r for c in t.curves]) for r in rows}
    last = np.median([curve.last_usable(MINIMUM_BAND) for t in found for curve in t.curves])
    return pooled, int(last)


def references(result: TableResult) -> list[Record]:
    """The ICM runs whose latents define the shifts."""
    return [record for record in result.records if "examples.npz" in record.files]


def chosen_coordinates(result: TableResult) -> pd.DataFrame:
    """For each latent shift and seed, the coordinate chosen and its |r| with every measure."""
    rows = {}
    for record in references(result):
        details, own = record.details, record.config["block_size"]
        for shift, index in details["coordinates"].items():
            name = shift_column(record.config["dataset"], shift)
            strengths = np.abs(details["correlations"][own + index])
            rows[name, record.seed] = {"z_T coordinate": index + 1} | dict(
                zip(details["measures"], strengths, strict=True)
            )
    ordered = sorted(rows, key=lambda key: (shift_order(key[0]), key))
    return pd.DataFrame.from_dict({f"{n}, seed {s}": rows[n, s] for n, s in ordered}, "index")


def reach(result: TableResult, shift: str) -> float:
    """The distance of a shift's last usable band, as a median over its curves."""
    found = list(trials(result.runs, shift))
    return BAND_WIDTH * pooled_curves(found)[1] if found else float("nan")
