"""Compiling with numba, whether or not its machine code can be kept on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

__all__ = ["cached_jit"]

Function = TypeVar("Function", bound=Callable[..., Any])


def cached_jit(**options: Any) -> Callable[[Function], Function]:
    """Compile on first use with ``numba.njit(**options)``, and release the GIL when called."""

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return cast(Function, numba.njit(nogil=True, **options)(function))

    return decorate
