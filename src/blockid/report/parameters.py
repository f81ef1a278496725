"""A notebook's parameters. Papermill only warns of a misspelt one, so they are checked here."""

import ast
from collections.abc import Mapping
from typing import Any

from pydantic import field_validator

from blockid.config import Config, check_profile
from blockid.errors import unknown

__all__ = ["CommonParameters", "check_injected", "injected"]

_INJECTED = "# Parameters"
_FROM_PAPERMILL = ("PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")


class CommonParameters(Config):
    """The parameters that every chapter has, besides ``seed``."""

    profile: str = "laptop"
    device: str = "auto"
    recompute: bool = False

    @field_validator("profile")
    @classmethod
    def _known(cls, profile: str) -> str:
        return check_profile(profile)


def check_injected(namespace: Mapping[str, Any]) -> None:
    """Refuse a name that papermill injected but the parameters cell, just before, does not set."""
    cells = list(namespace.get("In", ()))
    first = next((i for i, cell in enumerate(cells) if _is_injected(cell)), None)
    declared = [] if first is None else _assigned(cells[first - 1])
    for name in injected(namespace):
        if name not in declared:
            raise unknown("parameter", name, declared)


def injected(namespace: Mapping[str, Any]) -> list[str]:
    """The names of the parameters that were passed to papermill."""
    cells = ["", *filter(_is_injected, namespace.get("In", ()))]
    return [name for name in _assigned(cells[-1]) if name not in _FROM_PAPERMILL]


def _is_injected(cell: str) -> bool:
    return cell.partition("\n")[0] == _INJECTED


def _assigned(source: str) -> list[str]:
    names: list[str] = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign):
            names += map(ast.unparse, statement.targets)
        elif isinstance(statement, ast.AnnAssign):
            names.append(ast.unparse(statement.target))
    return names
