"""What the steps of a build share: the check for the optional toolchain, and the way they fail."""

import re
from importlib.util import find_spec

from blockid.errors import UserError

__all__ = ["BuildError", "require_toolchain", "without_colour"]

_MODULES = (
    "ipykernel",
    "jupyter_book",
    "jupytext",
    "papermill",
    "sphinx_exercise",
    "sphinx_proof",
    "sphinx-mathjax-offline",
)


class BuildError(RuntimeError):
    """The book's sources do not build. The message names each page at fault and the cause."""


def require_toolchain() -> None:
    """Raise a ``UserError`` that names the ``book`` extra unless it is installed."""
    missing = [name for name in _MODULES if find_spec(name) is None]
    if missing:
        raise UserError(
            f"the book's toolchain is missing ({', '.join(missing)}); install blockid with its "
            "'book' extra, for example pip install '.[book]' in a checkout"
        )


def without_colour(log: str) -> str:
    """A tool's output less its terminal colour codes."""
    return re.sub(r"\x1b\[[0-9;]*m", "", log)
