"""The lines under a table or figure that say where its numbers come from."""

import base64
import html
import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from blockid.config import PROFILES
from blockid.errors import UserError
from blockid.experiments.base import Experiment
from blockid.experiments.registry import experiment_of
from blockid.results.formatting import duration
from blockid.results.record import Record

__all__ = ["command_for", "cost", "provenance_html"]

#: A table with more objectives or kinds of view than this names them in its rows.
_MOST_NAMED = 4


def cost(record: Record) -> float:
    """A run's seconds: processor time on a CPU, which other work barely changes, else wall time."""
    return record.cpu_seconds if record.device == "cpu" else record.wall_seconds


def command_for(record: Record) -> str:
    """The shortest ``blockid run`` command that recomputes a record."""
    experiment = experiment_of(record)
    changes = {profile: _changes(experiment, profile, record.config) for profile in PROFILES}
    profile = min(changes, key=lambda name: len(changes[name]))
    words = ["blockid", "run", experiment.address, "--profile", profile, "--seed", str(record.seed)]
    for name, value in changes[profile].items():
        words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    return shlex.join([*words, "--recompute"])


def _changes(
    experiment: Experiment[Any], profile: str, config: Mapping[str, Any]
) -> dict[str, Any]:
    """The settings, besides the seed, that turn a profile into ``config``."""
    base = experiment.configure(profile).model_dump(mode="json")
    selected = {
        name: config[name]
        for name in experiment.selectors
        if config.get(name, base[name]) != base[name]
    }
    usual = experiment.configure(profile, **selected).model_dump(mode="json")
    return {
        name: config[name]
        for name, value in usual.items()
        if name in selected or (name != "seed" and config.get(name, value) != value)
    }


def _is_full(record: Record) -> bool:
    try:
        experiment = experiment_of(record)
    except UserError:  # the notebook's own experiment
        return False
    return "paper" in experiment.profiles and not _changes(experiment, "paper", record.config)


def _download_link(label: str, file_name: str, text: str) -> str:
    """A link that carries its file within it, so it works in the book and in a notebook alike."""
    data = base64.b64encode(text.encode()).decode()
    address = f"data:text/plain;charset=utf-8;base64,{data}"
    return f'<a download="{html.escape(file_name)}" href="{address}">{html.escape(label)}</a>'


def provenance_html(
    profile: str,
    records: Sequence[Record],
    commands: Sequence[str],
    downloads: Mapping[str, tuple[str, str]] | None = None,
) -> str:
    """Downloads, then profile, seeds, hardware and time, folded over the recomputing commands.

    ``downloads`` maps a link's label to a file name and its text.
    """
    seeds = sorted({record.seed for record in records})
    # A page of reduced runs may also show one that was run in full.
    summary = [f"Profile {'paper' if records and all(map(_is_full, records)) else profile}"]
    if records:
        summary += [
            f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}",
            f"{len(records)} run{'s' * (len(records) > 1)}",
            f"{duration(sum(map(cost, records)))} on "
            + " and ".join(sorted({record.hardware for record in records})),
        ]
    for part in ("objective", "views", "augmentation"):
        ran = sorted({record.what_ran.get(part, "") for record in records})
        if 0 < len(ran) <= _MOST_NAMED and all(ran):
            summary.append(f"{part} {', '.join(ran)}")
    failed = [record.status for record in records if record.status != "ok"]
    summary += [f"{failed.count(status)} {status}" for status in sorted(set(failed))]
    names = ", ".join(f"{record.experiment}/{record.key}" for record in records)
    links = [_download_link(label, *file) for label, file in (downloads or {}).items()]
    # The book adds a copy button to a `highlight` block; elsewhere one click selects the command.
    parts = [
        '<div class="highlight"><pre style="white-space: pre-wrap; user-select: all">'
        f"{html.escape(command)}</pre></div>"
        for command in commands
    ]
    parts += [f"<p>Records: {html.escape(names)}</p>"] if records else []
    return (
        (f'<p class="blockid-provenance">Download as {" or ".join(links)}</p>' if links else "")
        + '<details class="blockid-provenance"><summary><u>Recompute</u> · '
        + f"{html.escape(' · '.join(summary))}</summary>{''.join(parts)}</details>"
    )
