"""Two tables beyond the paper, on the photographs of ETH-80."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from blockid.experiments.base import Experiment
from blockid.experiments.tables import Job, Run, Table
from blockid.papers.content_style.experiments import folder, pretrained
from blockid.results.comparison import Observation

__all__ = ["KINDS", "TABLES", "all_findings"]

#: The kinds of view that are trained.
KINDS = ("da:colour", "da:crop-small", "da:crop-small+colour")

_VIEWS = {"untrained": {"views": "original", "steps": 0}} | {k: {"views": k} for k in KINDS}
_MODELS = {name: {"model": name} for name in ("untrained", "resnet18")}


def _plan(
    experiment: Experiment[Any],
    rows: Mapping[str, Mapping[str, Any]],
    profiles: Mapping[str, Mapping[str, Any]],
) -> Callable[[str], list[Job]]:
    """``smoke`` takes the control and at most one other row, with one seed and no download."""

    def plan(profile: str) -> list[Job]:
        names = [name for name in rows if profile != "smoke" or name in ("untrained", KINDS[-1])]
        configure = partial(experiment.configure, profile, **profiles[profile])
        seeds = range(1 if profile == "smoke" else 2)
        return [Job(experiment, configure(seed=s, **rows[n]), n) for s in seeds for n in names]

    return plan


def all_findings(runs: Sequence[Run]) -> pd.DataFrame:
    """A line for each run, layer and scored factor, with its interval, ceiling and verdict."""
    fields = ["score", "ceiling", "leaks", "verdict"]
    lines = [
        (row, record.seed, layer, factor, *found["interval"], *map(found.get, fields))
        for row, record in runs
        for layer in record.details["order"]
        for factor, found in record.details["layers"][layer]["factors"].items()
        if found["score"] is not None
    ]
    return pd.DataFrame(
        lines, columns=["row", "seed", "layer", "factor", "lower", "upper", *fields]
    )


def _read(runs: Sequence[Run]) -> Iterable[Observation]:
    found = all_findings(runs)
    cells = found["row"] + " / " + found["layer"], found["factor"], found["seed"], found["score"]
    return map(Observation, *cells)


def _caveat(reduced: str, seeds: str = "") -> Callable[[str], str]:
    always = (
        "Photographs by Leibe and Schiele (2003). Scores are of held-out objects, which all seeds "
        f"share, so the spread leaves out the luck of the split.{seeds}"
    )
    texts = {
        "smoke": "Our renders stand in for the photographs.",
        "laptop": f"{reduced} {always}",
        "paper": always,
    }
    return texts.__getitem__


_ETH_80 = {"dataset": "eth-80"}
_CATEGORY = _ETH_80 | {"content": "category"}

TABLES = [
    Table(
        "content-style/photographs",
        "ETH-80: accuracy and R² of SimCLR's last two layers, by kind of view",
        _plan(
            folder.EXPERIMENT,
            _VIEWS,
            {"smoke": {"content": "class"}, "laptop": _CATEGORY, "paper": _CATEGORY},
        ),
        _read,
        _caveat("Reduced runs: a small network, on views of 32 pixels, at a low temperature."),
        lambda profile: profile == "smoke",
    ),
    Table(
        "content-style/photographs-pretrained",
        "ETH-80: accuracy and R² of a ResNet-18 before and after ImageNet, layer by layer",
        _plan(
            pretrained.EXPERIMENT,
            _MODELS,
            {
                "smoke": {"dataset": "scenes", "preprocessing": "imagenet"},
                "laptop": _ETH_80 | {"input_size": 112},
                "paper": _ETH_80,
            },
        ),
        _read,
        _caveat(
            "Reduced runs: the networks see 112 pixels, half of their usual side.",
            " There is one trained network, so its seeds vary only the probes.",
        ),
        lambda profile: profile == "smoke",
    ),
]
