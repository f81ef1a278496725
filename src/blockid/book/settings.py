"""The manual's lists of settings. A setting's meaning is the ``#:`` comment above its field."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, get_args

from sphinx.pycode import ModuleAnalyzer

from blockid.config import Config

if TYPE_CHECKING:
    from blockid.experiments.base import Experiment

__all__ = ["setting_sections"]

_PROFILES = ("laptop", "paper")


def setting_sections(names: Sequence[str]) -> str:
    """The settings of some experiments, each once, under a heading that names those that have it.

    The settings that every experiment has are left out. Without ``names``, only they are listed.
    """
    from blockid.experiments.registry import experiments, get_experiment  # these import PyTorch

    chosen = [get_experiment(name) for name in names or experiments()]
    users = defaultdict(list)
    for experiment in chosen:
        for name in experiment.config.model_fields:
            if (name in Config.model_fields) != bool(names):
                users[name, *_explanation(experiment.config, name)].append(experiment)
    sections = defaultdict(list)
    for (name, _, meaning), group in users.items():
        sections[tuple(group)].append(_entry(name, meaning, group))

    parts = [_selection(experiment) for experiment in chosen if names and experiment.selectors]
    for sharing in sorted(sections, key=len, reverse=True):
        if names:
            parts.append(f"### {', '.join(experiment.name for experiment in sharing)}")
        parts += sections[sharing]
    return "\n\n".join(parts)


def _explanation(config: type[Config], name: str) -> tuple[type[Config], str]:
    """The nearest class that comments on a field, and that comment with its roles as MyST's."""
    for base in (base for base in config.__mro__ if issubclass(base, Config)):
        comments = ModuleAnalyzer.for_module(base.__module__).find_attr_docs()
        if comment := " ".join(comments.get((base.__qualname__, name), ())).strip():
            return base, re.sub(r":([\w:]+):(?=`)", r"{\1}", comment)
    raise ValueError(f"{config.__name__}.{name} has no meaning. Put a #: comment above the field.")


def _entry(name: str, meaning: str, group: Sequence[Experiment[Any]]) -> str:
    """A setting's definition. Values that differ between experiments are listed below it."""
    users = defaultdict(list)
    for experiment in group:
        laptop, paper = (_as_set(getattr(experiment.configure(p), name)) for p in _PROFILES)
        text = laptop if laptop == paper else f"{laptop} at laptop, {paper} at paper"
        users[text].append(experiment.name)
    if len(users) == 1:
        return f"`{name}` = {text}\n: {meaning}"
    lines = (f"\n  - {', '.join(who)}: {text}" for text, who in users.items())
    return f"`{name}`\n: {meaning}\n{''.join(lines)}"


def _as_set(value: object) -> str:
    """A value as ``--set`` takes it."""
    if value is None or isinstance(value, bool):
        value = str(value).lower()
    text = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return f"`{text}`" if text else "empty"


def _selection(experiment: Experiment[Any]) -> str:
    """A sentence on the settings whose values follow the experiment's selectors."""
    fields, selectors = experiment.config.model_fields, experiment.selectors
    choices = itertools.product(*(get_args(fields[name].annotation) for name in selectors))
    varying = set()
    for profile, choice in itertools.product(_PROFILES, choices):
        other = experiment.configure(profile, **dict(zip(selectors, choice, strict=True)))
        varying |= {name for name, _ in set(other) - set(experiment.configure(profile))}
    following = _listed(name for name in fields if name in varying and name not in selectors)
    return f"In `{experiment.name}`, the choice of {_listed(selectors)} also sets {following}."


def _listed(names: Iterable[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
