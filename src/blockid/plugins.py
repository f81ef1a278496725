"""A user's own encoder, loss or augmentation, named as ``module:callable``.

A plug-in is part of a record's key through a digest of its source, so an edited plug-in trains
again instead of returning the old result. The digest is always of the code that would run: a named
plug-in is imported again after an edit, and an object keeps the code that it was made from.
"""

import copy
import functools
import hashlib
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from blockid import plugin_sources as sources
from blockid.errors import UserError

__all__ = ["frozen", "imported", "load", "name_of", "refresh", "source_digest"]

# Objects passed from Python, which may have no importable name, by "module:name#digest".
_OBJECTS: dict[str, Callable[..., Any]] = {}
_FROZEN = ContextVar("frozen plug-ins", default=False)


def load(name: str) -> Callable[..., Any]:
    """Return the callable that ``module:callable`` names; the working folder is searched too."""
    if name in _OBJECTS:
        return copy.deepcopy(_OBJECTS[name])  # training must not alter the caller's network
    found = _find(name)
    if not callable(found):
        raise UserError(f"The plug-in {name!r} is not callable. Name a function or a class.")
    plugin: Callable[..., Any] = found
    return plugin if inspect.isroutine(plugin) else copy.deepcopy(plugin)


def _find(name: str) -> Any:
    module_name, _, attribute = name.partition(":")
    if "#" in attribute:
        raise UserError(
            f"{name!r} is an object of another Python process. Put it in a module and name it as "
            "module:callable."
        )
    if not module_name or not attribute or module_name.startswith("."):
        raise UserError(f"{name!r} does not name a plug-in. Write it as module:callable.")
    _search_working_folder()
    try:
        return functools.reduce(getattr, attribute.split("."), _import(module_name))
    except (ImportError, AttributeError, SyntaxError) as error:
        fix = _fix_for(error, module_name, attribute)
        raise UserError(f"Cannot load the plug-in {name!r}: {error}. {fix}") from error


def _fix_for(error: Exception, module: str, attribute: str) -> str:
    if isinstance(error, AttributeError) and module in sys.modules:
        return "After the colon, name something that the module defines."
    if not isinstance(error, ModuleNotFoundError):
        return "Correct that in its module."
    if module.endswith(".py"):
        return f"Drop .py: write {module.removesuffix('.py')}:{attribute}."
    if f"{module}.".startswith(f"{error.name}."):
        return "Its module must be in the working folder or on PYTHONPATH."
    return "Install that module, which the plug-in imports."


def _import(module: str) -> ModuleType:
    """Import from a fixed seed, so that an instance with random weights has one key everywhere."""
    if module in sys.modules or (torch := sys.modules.get("torch")) is None:
        return importlib.import_module(module)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return importlib.import_module(module)


def refresh(name: str) -> Callable[..., Any]:
    """As :func:`load`, but import the plug-in again if any of its modules has been edited."""
    if name not in _OBJECTS and not _FROZEN.get():
        imported(name)
    return load(name)


def imported(name: str) -> tuple[Any, str]:
    """The object ``module:name`` as its files are now, and a digest of those of the user."""
    _search_working_folder()
    module = name.partition(":")[0]
    package = module.partition(".")[0]
    if not _FROZEN.get():
        sources.forget_edited(sources.reach([module], package))
    found = _find(name)
    files = sorted(sources.reach([module], package).items())  # notes the texts just imported
    texts = [(own, sources.loaded_source(own, file)) for own, file in files]
    return found, hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


@contextmanager
def frozen() -> Iterator[None]:
    """Import no plug-in again within the block, so that a run keeps the code that its key names."""
    token = _FROZEN.set(True)
    try:
        yield
    finally:
        _FROZEN.reset(token)


def _search_working_folder() -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()


def name_of(plugin: Callable[..., Any]) -> str:
    """Give a Python object a name that :func:`load` resolves in this process."""
    named = plugin if hasattr(plugin, "__qualname__") else type(plugin)
    name = f"{named.__module__}:{named.__qualname__}#{_digest(plugin, named.__module__)}"
    _OBJECTS[name] = copy.deepcopy(plugin)
    return name


def source_digest(name: str) -> str:
    """A digest of a plug-in's code, the text of its modules and the values that it has captured."""
    return _digest(refresh(name), name.partition(":")[0])


def _digest(plugin: object, module: str) -> str:
    seen: dict[int, object] = {}
    # Following a pipeline's steps through all of torchvision would take seconds.
    is_pipeline = type(plugin).__module__.startswith("torchvision.transforms.")
    parts = list(_describe(plugin, seen, ("torchvision.",) * is_pipeline))
    used = [name for value in seen.values() for name in _modules_used(value)]
    described = set(parts)
    for name, file in sorted(sources.reach(used, module.partition(".")[0]).items()):
        text = sources.loaded_source(name, file)
        if text and repr(text) not in described:
            parts += [name, repr(text)]
        if name != "__main__" and not _FROZEN.get() and text != file.read_bytes():
            warnings.warn(
                f"{file} has changed since it was imported, and the plug-in runs the earlier code. "
                "Reload the module, or name the plug-in as module:callable.",
                stacklevel=2,
            )
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _modules_used(value: Any) -> Iterator[str]:
    """The module that holds ``value``; for a function, also those that it imports or names."""
    if inspect.ismodule(value):
        yield value.__name__
    elif inspect.isroutine(value) or inspect.isclass(value):
        yield (module := getattr(value, "__module__", None) or "builtins")
        if inspect.isfunction(value) and not sources.is_library(module):
            yield from sources.imports(value.__code__, value.__globals__.get("__package__"))
            names = set(_names(value.__code__))
            packages = [
                m.__name__ for m in map(value.__globals__.get, names) if inspect.ismodule(m)
            ]
            for package in packages:  # `pkg.mod.f` names only `pkg` among the globals
                packages += [sub for name in names if (sub := f"{package}.{name}") in sys.modules]
            yield from packages


def _describe(value: Any, seen: dict[int, object], named: tuple[str, ...]) -> Iterator[str]:
    """Yield text that changes whenever the behaviour of ``value`` may.

    Classes and functions whose modules start with one of ``named`` are known by name alone.
    """
    if value is None or isinstance(value, (bool, int, float, complex, str, bytes, Path)):
        yield repr(value)
        return
    is_code = inspect.isclass(value) or inspect.isfunction(value)
    if is_code and str(value.__module__).startswith(named):
        yield f"{value.__module__}:{value.__qualname__}"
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
    elif isinstance(value, property):
        parts = [value.fget, value.fset]
    elif isinstance(value, functools.cached_property):
        parts = [value.func]
    elif inspect.ismodule(value):
        parts = [value.__name__, _own_source(value.__name__)]
    elif inspect.isroutine(value) or inspect.isclass(value):
        parts = _definition(value)
    elif hasattr(value, "tolist"):  # arrays and tensors
        parts = [hashlib.sha256(repr(value.tolist()).encode()).hexdigest()]
    else:
        parts = [type(value), getattr(value, "__dict__", None)]
    for part in parts:
        yield from _describe(part, seen, named)


def _definition(value: Any) -> list[Any]:
    """The parts that make up a function or a class. A library's own is known by name alone."""
    module = getattr(value, "__module__", None) or "builtins"
    parts: list[Any] = [module, getattr(value, "__qualname__", None)]
    if sources.is_library(module):
        return parts
    parts.append(_own_source(module))
    if inspect.isclass(value):
        members = {key: item for key, item in vars(value).items() if key != "__slotnames__"}
        return [*parts, value.__bases__, members]
    if inspect.isfunction(value):
        used = {name: value.__globals__.get(name) for name in _names(value.__code__)}
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        parts += [value.__code__, value.__defaults__, value.__kwdefaults__, captured, used]
    elif hasattr(value, "__wrapped__"):  # a static or class method, or a cached function
        parts.append(value.__wrapped__)
    return parts


def _names(code: CodeType) -> Iterator[str]:
    return (name for part in sources.nested_code(code) for name in part.co_names)


def _own_source(module: str) -> bytes | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    if sources.is_library(module) or file is None or not os.path.isfile(file):
        return None
    return sources.loaded_source(module, Path(file))
