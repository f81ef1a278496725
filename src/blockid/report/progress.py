"""Progress bars in a notebook. On standard error, each would leave an empty red band behind."""

import functools
import io
from typing import Any

from IPython import get_ipython
from IPython.display import DisplayHandle, display
from tqdm import tqdm

__all__ = ["redirect_progress"]

_PLAIN_INIT = tqdm.__init__


class _Line(io.TextIOBase):
    """A file whose last line is a display, which vanishes when the line is wiped."""

    encoding = "utf-8"
    _handle: DisplayHandle | None = None

    def write(self, text: str) -> int:
        if "\r" in text and text != "\r":
            line = text.rpartition("\r")[2].strip()
            bundle = {"text/plain": line} if line else {}
            if self._handle is not None:
                self._handle.update(bundle, raw=True)
            elif line:
                self._handle = display(bundle, raw=True, display_id=True)
        return len(text)


def redirect_progress() -> None:
    """Draw this kernel's bars as displays, or not at all if a program such as papermill runs it."""
    if (kernel := getattr(get_ipython(), "kernel", None)) is None:
        return
    unattended = not kernel.get_parent()["content"].get("allow_stdin", True)

    @functools.wraps(_PLAIN_INIT)
    def start(*arguments: Any, **options: Any) -> None:
        ours = {"disable": True} if unattended else {"file": _Line()}
        _PLAIN_INIT(*arguments, **(ours | options))

    tqdm.__init__ = start
