"""Finding the papers' packages by their place, so that no code below them has to name one."""

import importlib
import pkgutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

__all__ = ["lazy_paper", "paper_folders", "paper_modules"]


def paper_folders() -> list[Path]:
    """The folder of each paper's package, in alphabetical order."""
    root = Path(__file__).with_name("papers")
    return [root / found.name for found in pkgutil.iter_modules([str(root)]) if found.ispkg]


def paper_modules(name: str) -> list[ModuleType]:
    """The module ``blockid.papers.PAPER.name`` of every paper that has one."""
    names = (f"blockid.papers.{folder.name}.{name}" for folder in paper_folders())
    return [importlib.import_module(module) for module in names if find_spec(module)]


def lazy_paper(package: str) -> Callable[[str], Any]:
    """A package's ``__getattr__`` that offers its ``PAPER``, which is slow to import."""

    def attribute(name: str) -> Any:
        if name != "PAPER":
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return importlib.import_module(f"{package}.paper").PAPER

    return attribute
