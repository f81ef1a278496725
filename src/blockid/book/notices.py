"""Keeps what a chapter's kernel says about the machine out of the chapter.

A cell that writes to standard error fails the build, because that points at a fault in the book.
An old driver or a missing compiler is no such fault. Every kernel of a build loads this module as
an IPython extension, which diverts those warnings to a file in its working folder.
"""

import logging
import re
import warnings
from pathlib import Path, PurePath
from typing import Any

from blockid.errors import MachineWarning

__all__ = ["is_about_the_machine", "load_ipython_extension", "read_notices"]

_FILE = "notices.txt"
#: The libraries that look at the hardware, the compilers and the operating system.
_LIBRARIES = {"joblib", "llvmlite", "numba", "threadpoolctl.py", "torch", "triton", "zmq"}
#: A warning from PyTorch's C++ bears the name of whichever Python file made the call.
_BACKEND = re.compile(
    r"Triggered internally at .*(cuda|cudnn|hip|mps|mkldnn|nnpack|context\.cpp)", re.IGNORECASE
)


def is_about_the_machine(message: Warning | str, category: type[Warning], filename: str) -> bool:
    """Whether a warning is our own notice, or comes from the code that drives the hardware."""
    parts = PurePath(filename).parts
    below = {parts[i + 1] for i, part in enumerate(parts[:-1]) if part.endswith("-packages")}
    return (
        issubclass(category, MachineWarning)
        or not _LIBRARIES.isdisjoint(below)
        or _BACKEND.search(str(message)) is not None
    )


def load_ipython_extension(_shell: object) -> None:
    """Divert this process's notices from here on."""
    path, show = Path(_FILE).resolve(), warnings.showwarning

    def sort(message: Warning | str, category: type[Warning], filename: str, *rest: Any) -> None:
        if is_about_the_machine(message, category, filename):
            with path.open("a", encoding="utf-8") as file:
                print(*str(message).split(), file=file)
        else:
            show(message, category, filename, *rest)

    warnings.showwarning = sort  # type: ignore[assignment]
    logging.disable(logging.WARNING)  # blockid logs nothing; libraries log fonts and cache folders


def read_notices(folder: Path) -> list[str]:
    """The notices of the kernel that ran in ``folder``."""
    path = folder / _FILE
    return path.read_text("utf-8").splitlines() if path.exists() else []
