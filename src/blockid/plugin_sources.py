"""A user's own modules: which files a plug-in reaches, and what Python has loaded from them.

Imports are followed in the bytecode and the files are found by their paths, so nothing is run.
"""

import dis
import functools
import importlib
import importlib.util
import inspect
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from pathlib import Path
from types import CodeType, ModuleType

__all__ = ["forget_edited", "imports", "is_library", "loaded_source", "nested_code", "reach"]

# For each module, its text when it was last looked at, and the import of it that Python then had.
_SEEN: dict[tuple[str, Path], tuple[bytes, object]] = {}


def is_library(module: str) -> bool:
    """Whether a module is known by its name alone."""
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names or package in ("torch", "numpy", "blockid")


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A piece of code, and that of every function and class defined within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def imports(code: CodeType, package: str | None) -> Iterator[str]:
    """Every name that some code may import, at any depth. Not all of them are modules."""
    for part in nested_code(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):
                    module = importlib.util.resolve_name("." * level.argval + step.argval, package)
                    yield module
                    yield from (f"{module}.{name}" for name in names.argval or ())
        if {"import_module", "__import__"} & set(part.co_names):
            texts = (constant for constant in part.co_consts if isinstance(constant, str))
            yield from (text for text in texts if all(map(str.isidentifier, text.split("."))))


def reach(modules: Iterable[str], package: str) -> dict[str, Path]:
    """The files of these modules and of all that they import.

    Installed packages are left out, except for ``package``, which holds the plug-in itself.
    """
    files: dict[str, Path] = {}
    queue, tried = list(modules), set()
    while queue:
        if (name := queue.pop()) in tried or not name or is_library(name):
            continue
        tried.add(name)
        parent = name.rpartition(".")[0]
        queue.append(parent)
        file = _file(name)
        if file and (name.partition(".")[0] == package or not _is_installed(file)):
            files[name] = file
            within = name if file.stem == "__init__" else parent
            queue += _imports_of(loaded_source(name, file), within)
    return files


def loaded_source(name: str, file: Path) -> bytes:
    """The text of the module that Python would run: as it was imported, or else as it is.

    If it was edited between its import and our first look, the text is lost, and a stand-in is
    returned that equals no other.
    """
    text, module = file.read_bytes(), sys.modules.get(name)
    if module is None:
        _SEEN[name, file] = text, None
        return text
    this_import = getattr(module, "__spec__", None) or module  # a reload makes a new spec
    earlier, then = _SEEN.get((name, file), (text, None))
    if then is this_import:
        return earlier
    if (then is None and earlier != text) or _differs(module, file, text):
        text = f"# {uuid.uuid4()}\n".encode() + text
    _SEEN[name, file] = text, this_import
    return text


def forget_edited(files: dict[str, Path]) -> None:
    """Make the next import of these modules run their files as they are."""
    files = {name: file for name, file in files.items() if name != "__main__"}
    if any(loaded_source(name, file) != file.read_bytes() for name, file in files.items()):
        for name in files:  # all of them, since each may hold names from an edited one
            sys.modules.pop(name, None)
    for name, file in files.items():
        # Python trusts its bytecode cache after an edit that keeps the size and the second.
        if name not in sys.modules and _has_other_bytecode(file, loaded_source(name, file)):
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
    importlib.invalidate_caches()


def _file(name: str) -> Path | None:
    places: list[str | None] = [getattr(sys.modules.get(name), "__file__", None)]
    top, *rest = name.split(".")
    with suppress(ImportError, ValueError):
        if name not in sys.modules and (spec := importlib.util.find_spec(top)):
            places = [] if rest else [spec.origin]
            for folder in (spec.submodule_search_locations or ()) if rest else ():
                stem = Path(folder, *rest)
                places += [str(stem / "__init__.py"), f"{stem}.py"]
    return next((Path(p) for p in places if p and p.endswith(".py") and Path(p).is_file()), None)


def _is_installed(file: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(file.parts))


@functools.cache
def _compiled(text: bytes) -> CodeType:
    """A file that does not compile counts as empty here; importing it reports the fault."""
    with suppress(SyntaxError, ValueError):
        return compile(text, "", "exec", dont_inherit=True)
    return compile("", "", "exec")


@functools.cache
def _imports_of(text: bytes, package: str) -> tuple[str, ...]:
    return tuple(imports(_compiled(text), package))


def _has_other_bytecode(file: Path, text: bytes) -> bool:
    cached = importlib.util.cache_from_source(str(file))
    try:
        return SourcelessFileLoader("", cached).get_code("") != _compiled(text)
    except (OSError, ImportError, EOFError, ValueError):
        return False


def _differs(module: ModuleType, file: Path, text: bytes) -> bool:
    """Whether a module's bytecode, on disk or in its functions, came from another text."""
    loader = getattr(module.__spec__, "loader", None)
    if type(loader) is not SourceFileLoader or _is_installed(file):
        return False
    # An import brings the bytecode cache up to date, if it may write there.
    cache = os.path.dirname(importlib.util.cache_from_source(str(file)))
    if (
        not sys.dont_write_bytecode
        and os.access(cache, os.W_OK)
        and _has_other_bytecode(file, text)
    ):
        return True
    values = list(vars(module).values())
    values += [item for value in values if isinstance(value, type) for item in vars(value).values()]
    live = (value.__code__ for value in values if inspect.isfunction(value))
    expected = set(nested_code(_compiled(text)))
    return any(code.co_filename == str(file) and code not in expected for code in live)
