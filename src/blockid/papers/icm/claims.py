"""What the ICM paper's appendices B and C say of their experiments, as predicates."""

import numpy as np
import pandas as pd

from blockid.experiments.claims import Claim
from blockid.papers.icm.plans import BASELINES

__all__ = ["CLAIMS"]

_LATENT = tuple(f"mechanisms/table-{number}" for number in (4, 5, 6))
_PIXEL = tuple(f"{name}-pixel" for name in _LATENT)
_ABLATION = ("mechanisms/ablation",)


def _leads(table: pd.DataFrame) -> pd.Series:
    """In each column, ICM's cell minus that of the best baseline."""
    return table.loc["icm"] - table.loc[list(BASELINES)].max(skipna=False)


def _share_led(*tables: pd.DataFrame) -> float:
    leads = pd.concat([_leads(table) for table in tables])
    return float("nan") if leads.isna().any() else float((leads > 1e-9).mean())


def _gap(table: pd.DataFrame, column: str, first: str, second: str) -> float:
    return float(np.subtract(*table.loc[[first, second], column]))


CLAIMS = [
    Claim(
        "More mechanisms than classes do no harm (B.4).",
        ("mechanisms/count",),
        "MNIST purity with 20 mechanisms minus that with 10",
        lambda table: _gap(table, "purity", "20", "10"),
        at_least=0,
    ),
    Claim(
        "ICM's code helps a classifier when colours shift (B.5).",
        ("mechanisms/colour",),
        "ICM's lead in accuracy over the best colour baseline, with every attribute unseen",
        lambda table: _leads(table)["4 unseen"],
        at_least=0,
    ),
    Claim(
        "The degenerate prior keeps accuracy higher under a shift of style (C.1).",
        _ABLATION,
        "its lead in accuracy over the non-degenerate prior",
        lambda table: _gap(table, "accuracy", "degenerate", "non-degenerate"),
        at_least=0.05,
    ),
    Claim(
        "Part of that lead remains with equally many mechanisms (our control).",
        _ABLATION,
        "the same lead in means, ignoring the spread of seeds, with three mechanisms on both sides",
        lambda table: _gap(table, "accuracy", "degenerate, K = 3", "non-degenerate"),
        at_least=0.05,
    ),
    Claim(
        "ICM tolerates more shift than the autoencoders (C.3).",
        _LATENT,
        "share of the cells of Tables 4 to 6 in which it beats all three",
        _share_led,
        at_least=0.75,
    ),
    Claim(
        "It does so too when the shifts are measured from pixels (our control).",
        _PIXEL,
        "the same share, under those shifts",
        _share_led,
        at_least=0.75,
    ),
]
