"""Finding experiments and tables: the ``EXPERIMENT`` and ``TABLES`` of the modules below here."""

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


def _modules() -> list[ModuleType]:
    """Every module of this package and of its subpackages."""
    found = pkgutil.walk_packages(blockid.experiments.__path__, "blockid.experiments.")
    return [importlib.import_module(module.name) for module in found]


@functools.cache
def experiments() -> dict[str, Experiment[Any]]:
    """Every experiment, by name."""
    found = (getattr(module, "EXPERIMENT", None) for module in _modules())
    return {experiment.name: experiment for experiment in found if experiment is not None}


@functools.cache
def tables() -> dict[str, Table]:
    """Every table, by name, in natural order."""
    found = [table for module in _modules() for table in getattr(module, "TABLES", ())]
    found.sort(key=lambda table: re.sub(r"\d+", lambda digits: digits[0].zfill(3), table.name))
    return {table.name: table for table in found}


def get_experiment(name: str) -> Experiment[Any]:
    """One experiment, importing only its own module if the two share their name."""
    experiment: Experiment[Any] | None = None
    if name in (module.name for module in pkgutil.iter_modules(blockid.experiments.__path__)):
        module = importlib.import_module(f"blockid.experiments.{name}")
        experiment = getattr(module, "EXPERIMENT", None)
    experiment = experiment or experiments().get(name)
    if experiment is None:
        raise unknown("experiment", name, experiments())
    return experiment


def get_table(name: str) -> Table:
    """One table."""
    if name not in tables():
        raise unknown("table", name, tables())
    return tables()[name]
