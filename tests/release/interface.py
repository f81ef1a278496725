"""Describing blockid's interface as plain data, and saying how one description breaks another."""

import argparse
import dataclasses
import inspect
import re
import textwrap

from pydantic import BaseModel

_IMPORT = re.compile(r"^ *from (blockid[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DOCUMENTED = re.compile(r"^\.\. auto\w+:: ([\w.]+)\.(\w+)", re.MULTILINE)
_PARAMETER = inspect.Parameter
_MARKS = {
    _PARAMETER.POSITIONAL_ONLY: "/",
    _PARAMETER.POSITIONAL_OR_KEYWORD: "",
    _PARAMETER.VAR_POSITIONAL: "*",
    _PARAMETER.KEYWORD_ONLY: ":",
    _PARAMETER.VAR_KEYWORD: "**",
}


def signature(function):
    """Parameters as words: ``/a`` by place, ``:a`` by name, ``a`` by both, ``a=`` optional."""
    return " ".join(
        _MARKS[p.kind] + p.name + ("" if p.default is p.empty else "=")
        for p in inspect.signature(function).parameters.values()
    )


def accepts(new, old):
    """Whether every call that suits the signature ``old`` suits ``new``."""
    old, new = _parameters(old), _parameters(new)
    by_place = [(mark, name) for mark, name, _ in new if mark in ("/", "")]
    by_name = {name: optional for mark, name, optional in new if mark in ("", ":")}
    covered = set()
    for place, (mark, name, optional) in enumerate(old):
        if mark in ("*", "**"):
            if not any(mark == other for other, _, _ in new):
                return False
            continue
        if mark != ":" and place >= len(by_place):
            return False
        if mark == "" and by_place[place] != (mark, name):
            return False
        if mark == ":" and name not in by_name:
            return False
        if not optional:
            covered.add(by_place[place][1] if mark == "/" else name)
    return all(optional or "*" in mark or name in covered for mark, name, optional in new)


def _parameters(words):
    found = (re.fullmatch(r"(\W*)(\w+)(=?)", word).groups() for word in words.split())
    return [(mark, name, bool(optional)) for mark, name, optional in found]


def describe(value):
    """A name's signature under ``""``, and a class's public members; ``None`` is not callable."""
    if not _is_ours(value):
        return {}
    if not inspect.isclass(value):
        return {"": signature(value)} if inspect.isfunction(inspect.unwrap(value)) else {}
    members = {}
    for base in filter(_is_ours, reversed(value.__mro__)):
        for name in [*vars(base), *inspect.get_annotations(base)]:
            if name == "__call__" or not name.startswith(("_", "model_")):
                member = getattr(value, name, None)
                is_method = inspect.isfunction(member) or inspect.ismethod(member)
                members[name] = signature(member) if is_method else None
    if issubclass(value, BaseModel):
        members[""] = " ".join(
            f":{name}{'' if field.is_required() else '='}"
            for name, field in value.model_fields.items()
        )
    elif dataclasses.is_dataclass(value) or issubclass(value, tuple) or _is_ours(value.__init__):
        members[""] = signature(value)
    return members


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("blockid")


def breaks(value, released):
    """The members of a released description that ``value`` lacks or calls differently."""
    found = describe(value)
    if "" in released and "" not in found and callable(value):
        found[""] = signature(value)
    return [
        f"{name or 'the call'}: ({old}) became ({found.get(name, 'missing')})"
        for name, old in released.items()
        if (name not in found and not (name and old is None and hasattr(value, name)))
        or (old is not None and (found[name] is None or not accepts(found[name], old)))
    ]


def imported_names(text):
    """Each ``(module, name)`` that a page or a chapter imports or documents."""
    for module, names in _IMPORT.findall(textwrap.dedent(text)):
        for name in re.sub(r"#.*|[()]", "", names).split(","):
            if name.strip():
                yield module, name.split()[0]
    yield from _DOCUMENTED.findall(text)


def commands(parser):
    """Each subcommand's arguments. A positional one is named by its place."""
    (subcommands,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    described = {}
    for command, subparser in subcommands.choices.items():
        arguments = described[command] = {}
        for action in subparser._actions:
            place = f"#{sum(name.startswith('#') for name in arguments)}"
            for name in action.option_strings or [place]:
                arguments[name] = {
                    "nargs": action.nargs,
                    "required": action.required and action.nargs != "*",
                    "choices": action.choices and list(action.choices),
                }
    return described
