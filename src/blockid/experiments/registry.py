"""Finding experiments and tables: the ``EXPERIMENT`` and ``TABLES`` of this package's modules."""

import functools
import importlib
import pkgutil
import re
from types import ModuleType
from typing import Any

import blockid.experiments
from blockid.errors import unknown
from blockid.experiments.base import Experiment
from blockid.experiments.tables import Table

__all__ = ["experiments", "get_experiment", "get_table", "tables"]


def _module_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(blockid.experiments.__path__)]


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"blockid.experiments.{name}")


@functools.cache
def experiments() -> dict[str, Experiment[Any]]:
    """Every experiment, by name."""
    found = (getattr(_module(name), "EXPERIMENT", None) for name in _module_names())
    return {experiment.name: experiment for experiment in found if experiment is not None}


@functools.cache
def tables() -> dict[str, Table]:
    """Every table, by name, in natural order."""
    found = [table for name in _module_names() for table in getattr(_module(name), "TABLES", ())]
    found.sort(key=lambda table: re.sub(r"\d+", lambda digits: digits[0].zfill(3), table.name))
    return {table.name: table for table in found}


def get_experiment(name: str) -> Experiment[Any]:
    """One experiment, importing only its own module if the two share their name."""
    experiment: Experiment[Any] | None = None
    if name in _module_names():
        experiment = getattr(_module(name), "EXPERIMENT", None)
    experiment = experiment or experiments().get(name)
    if experiment is None:
        raise unknown("experiment", name, experiments())
    return experiment


def get_table(name: str) -> Table:
    """One table."""
    if name not in tables():
        raise unknown("table", name, tables())
    return tables()[name]
