"""What the ``laptop`` profile changes, read from the profiles themselves."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from blockid.config import Config
from blockid.experiments.base import Experiment
from blockid.experiments.registry import get_table

__all__ = ["profile_changes", "settings_of"]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _in_effect(config: Config) -> dict[str, Any]:
    return config.model_dump() | dict.fromkeys(config.idle_settings())


def settings_of(table: str) -> Callable[[str], Config]:
    """By profile, the config of the first run that a table plans."""
    return lambda profile: get_table(table).plan(profile)[0].config


def profile_changes(
    experiment: Experiment[Any],
    labels: Mapping[str, str] | None = None,
    *,
    configure: Callable[[str], Config] | None = None,
) -> pd.DataFrame:
    """Every setting in which ``laptop`` differs from ``paper``, under its label if it has one.

    ``configure`` gives the config of a profile, for a study with a recipe of its own.
    """
    labels, configure = labels or {}, configure or experiment.configure
    paper, laptop = (_in_effect(configure(name)) for name in ("paper", "laptop"))
    rows = {
        labels.get(name, name): {"paper": _text(paper[name]), "laptop": _text(laptop[name])}
        for name in {**labels, **paper}
        if paper[name] != laptop[name]
    }
    return pd.DataFrame.from_dict(rows, orient="index")
