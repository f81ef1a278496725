"""A user's own encoder, loss or augmentation, named as ``module:callable``.

A plug-in is part of a record's key through a digest of its source, so an edited plug-in trains
again instead of returning the old result.
"""

import copy
import functools
import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

from blockid.errors import UserError

__all__ = ["load", "name_of", "source_digest"]

# Objects passed from Python, which may have no importable name, by "module:name#digest".
_OBJECTS: dict[str, Callable[..., Any]] = {}


def load(name: str) -> Callable[..., Any]:
    """Return the callable that ``module:callable`` names; the working folder is searched too."""
    if name in _OBJECTS:
        return copy.deepcopy(_OBJECTS[name])  # training must not alter the caller's network
    module_name, _, attribute = name.partition(":")
    if "#" in attribute:
        raise UserError(
            f"{name!r} is an object of another Python process. Put it in a module and name it as "
            "module:callable."
        )
    if not module_name or not attribute or module_name.startswith("."):
        raise UserError(f"{name!r} does not name a plug-in. Write it as module:callable.")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    try:
        found: Any = functools.reduce(
            getattr, attribute.split("."), importlib.import_module(module_name)
        )
    except (ImportError, AttributeError, SyntaxError) as error:
        raise UserError(
            f"Cannot load the plug-in {name!r}: {error}. Its module must be in the working folder "
            "or on PYTHONPATH."
        ) from error
    if not callable(found):
        raise UserError(f"The plug-in {name!r} is not callable. Name a function or a class.")
    plugin: Callable[..., Any] = found
    return plugin if inspect.isroutine(plugin) else copy.deepcopy(plugin)


def name_of(plugin: Callable[..., Any]) -> str:
    """Give a Python object a name that :func:`load` resolves in this process."""
    named = plugin if hasattr(plugin, "__qualname__") else type(plugin)
    name = f"{named.__module__}:{named.__qualname__}#{_digest(plugin)}"
    _OBJECTS[name] = copy.deepcopy(plugin)
    return name


def source_digest(name: str) -> str:
    """A digest of a plug-in's code, its module's text and the values that it has captured."""
    return _digest(load(name))


def _digest(plugin: object) -> str:
    return hashlib.sha256("\0".join(_describe(plugin, {})).encode()).hexdigest()[:16]


def _describe(value: Any, seen: dict[int, object]) -> Iterator[str]:
    """Yield text that changes whenever the behaviour of ``value`` may."""
    if value is None or isinstance(value, (bool, int, float, complex, str, bytes, Path)):
        yield repr(value)
        return
    if id(value) in seen:
        return
    seen[id(value)] = value
    parts: list[Any] = []
    if isinstance(value, dict):
        parts = [part for item in value.items() for part in item]
    elif isinstance(value, (list, tuple)):
        parts = list(value)
    elif isinstance(value, (set, frozenset)):
        parts = sorted(value, key=repr)
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_consts, value.co_names]
    elif inspect.ismethod(value):
        parts = [value.__func__, value.__self__]
    elif inspect.ismodule(value):
        parts = [value.__name__, _own_source(value.__name__)]
    elif inspect.isroutine(value) or inspect.isclass(value):
        parts = _definition(value)
    elif hasattr(value, "tolist"):  # arrays and tensors
        parts = [hashlib.sha256(repr(value.tolist()).encode()).hexdigest()]
    else:
        parts = [type(value), getattr(value, "__dict__", None)]
    for part in parts:
        yield from _describe(part, seen)


def _definition(value: Any) -> list[Any]:
    """The parts that make up a function or a class. A library's own is known by name alone."""
    module = getattr(value, "__module__", None) or "builtins"
    parts: list[Any] = [module, getattr(value, "__qualname__", None)]
    if _is_library(module):
        return parts
    parts.append(_own_source(module))
    if inspect.isclass(value):
        members = {key: item for key, item in vars(value).items() if key != "__slotnames__"}
        return [*parts, value.__bases__, members]
    if inspect.isfunction(value):
        used = {name: value.__globals__.get(name) for name in _names(value.__code__)}
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        parts += [value.__code__, value.__defaults__, value.__kwdefaults__, captured, used]
    return parts


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names or package in ("torch", "numpy", "blockid")


def _own_source(module: str) -> bytes | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    if _is_library(module) or file is None or not os.path.isfile(file):
        return None
    return Path(file).read_bytes()
