"""ICM against its baselines. The paper's distances have no stated scale, so only order compares.

A cell that includes a lower bound is never ranked.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from blockid.experiments.claims import Loader
from blockid.experiments.paper import Rule
from blockid.experiments.tables import TableResult
from blockid.papers.icm.names import NAMES, shift_name, shift_order
from blockid.papers.icm.plans import BASELINES, METHODS, UNLABELLED
from blockid.results.comparison import one_seed

__all__ = [
    "RULE",
    "answer",
    "best_of_seeds",
    "leads",
    "overview",
    "ranking",
    "same_leader",
    "standing",
    "standings",
]

_UNRANKED = "not ranked"
_LEAST_LEAD = 0.01  # a point of accuracy; distances that differ at all differ by more


def same_leader(frame: pd.DataFrame) -> dict[str, bool]:
    """For each published column without a lower bound: is our best row among the paper's best?

    Rows that the paper lacks are ignored. A tie of ours with a row that it ranks lower is a no.
    """
    both = frame.dropna(subset=["mean", "published_mean"])

    def best(cells: pd.DataFrame, values: str) -> set[str]:
        return set(cells["row"][np.isclose(cells[values], cells[values].max())])

    return {
        str(column): best(cells, "mean") <= best(cells, "published_mean")
        for column, cells in both.groupby("column", sort=False)
        if not cells["lower_bound"].any()
    }


def _describe(result: TableResult, load: Loader) -> str:
    same = list(same_leader(result.frame).values())
    columns = result.frame.dropna(subset="published_mean")["column"].nunique()
    text = f"The paper's best method leads in {sum(same)} of {columns} column{'s' * (columns > 1)}"
    bounded = f", and {columns - len(same)} cannot be ranked for a lower bound"
    return f"{text}{bounded * (len(same) < columns)}."


RULE = Rule(
    "The paper leaves the scale of its shifts open, so a table agrees if the paper's best method "
    "leads in every column, and no claim that the paper draws from it differs.",
    lambda cells: all(same_leader(cells).values()),
    _describe,
)


def leads(result: TableResult, rivals: Sequence[str] = BASELINES) -> dict[str, list[float]]:
    """By column, ICM's cell less that of each seed's best rival; NaN beside a lower bound."""
    found: dict[str, list[float]] = {}
    rows = ["icm", *rivals]
    for seed in sorted({observation.seed for observation in result.observations}):
        own = one_seed(result.frame, result.observations, seed).dropna(subset="mean")
        for column, cells in own[own["row"].isin(rows)].groupby("column", sort=False):
            if len(cells) == len(rows):
                means = cells.set_index("row")["mean"]
                lead = round(means["icm"] - means[list(rivals)].max(), 9)
                found.setdefault(str(column), []).append(
                    np.nan if cells["lower_bound"].any() else lead
                )
    return {column: found[column] for column in sorted(found, key=shift_order)}


def standings(result: TableResult, rivals: Sequence[str] = BASELINES) -> dict[str, str]:
    """By column, ICM against the best rival of each seed.

    It is ``ahead`` or ``behind`` if it is so in each of two seeds or more, ``not ranked`` if any
    of the cells is a lower bound, and otherwise ``undecided``.
    """
    return {column: _word(np.array(found)) for column, found in leads(result, rivals).items()}


def overview(accuracy: Mapping[str, TableResult], reach: Mapping[str, TableResult]) -> pd.DataFrame:
    """For each shift: accuracies, and ICM's :func:`standings` against the rivals without labels."""
    rows = {}
    for kind, result in accuracy.items():
        distance = standings(reach[kind], UNLABELLED)
        for column, word in standings(result, UNLABELLED).items():
            rows[f"{shift_name(column)} ({kind})"] = {
                "ICM": result.mean("icm", column),
                "VAE or β-VAE": max(result.mean(row, column) for row in UNLABELLED),
                "in accuracy": word,
                "in distance": distance.get(column, _UNRANKED),
                "Ada-GVAE (labels)": result.mean("ada-gvae", column),
            }
    return pd.DataFrame.from_dict(rows, "index")


def _word(found: np.ndarray) -> str:
    if np.isnan(found).any():
        return _UNRANKED
    if len(found) > 1 and found.min() >= _LEAST_LEAD:
        return "ahead"
    return "behind" if len(found) > 1 and found.max() <= -_LEAST_LEAD else "undecided"


def standing(
    results: Sequence[TableResult], rivals: Sequence[str] = BASELINES, without: Collection[str] = ()
) -> str:
    """The :func:`standings` of several tables as a phrase, ``without`` some columns."""
    columns = (pair for result in results for pair in standings(result, rivals).items())
    found = [word for column, word in columns if column not in without]
    if not found:
        return "not compared, for want of records"
    if found.count("ahead") == len(found):
        return f"ahead in all {len(found)} cases"
    parts = [f"ahead in {found.count('ahead') or 'none'} of {len(found)} cases"]
    words = [word for word in ("behind", "undecided", _UNRANKED) if word in found]
    parts += [f"{word} in {found.count(word)}" for word in words]
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def answer(results: Sequence[TableResult], rivals: Sequence[str] = BASELINES) -> str:
    """Whether ICM beats its rivals in these tables, as a sentence."""
    found = [word for result in results for word in standings(result, rivals).values()]
    ahead, behind = found.count("ahead"), found.count("behind")
    if not ahead and not behind:
        return "Our runs cannot say."
    if not ahead:
        return "Not in our runs."
    if ahead == len(found):
        return "In our runs it does."
    return "In our runs it mostly does." if 2 * ahead > len(found) else "Only under some shifts."


def ranking(results: Mapping[str, TableResult]) -> pd.DataFrame:
    """The four methods from most to least robust, in our means and in the paper's cells."""

    def order(values: pd.Series) -> str:
        ranked = values.dropna().round(2).groupby(lambda row: -values.round(2)[row])
        return " > ".join(" = ".join(NAMES[row] for row in tied.index) for _, tied in ranked)

    rows = {}
    for title, result in results.items():
        methods = result.frame[result.frame["row"].isin(METHODS)]
        for column, word in standings(result).items():
            cells = methods[methods["column"] == column].set_index("row")
            ours = "a lower bound" if word == _UNRANKED else order(cells["mean"])
            line = {"ours": ours, "ICM is": word}
            if cells["published_mean"].notna().any():
                line["published"] = order(cells["published_mean"])
            rows[f"{title}: {column}"] = line
    return pd.DataFrame.from_dict(rows, "index")


def best_of_seeds(results: Mapping[str, TableResult]) -> pd.DataFrame:
    """Each cell as the paper reports it, the best of the seeds, with the paper's in brackets."""
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for title, result in results.items():
        frame = result.frame.dropna(subset=["mean", "published_mean"])
        for cell in frame.itertuples():
            row, column = str(cell.row), str(cell.column)
            best = max(o.value for o in result.observations if (o.row, o.column) == (row, column))
            text = f"{'≥ ' if cell.lower_bound else ''}{best:.2f} ({cell.published_mean:.1f})"
            cells.setdefault((title, row), {})[column] = text
    return pd.DataFrame.from_dict({f"{t}: {r}": line for (t, r), line in cells.items()}, "index")
