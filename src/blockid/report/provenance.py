"""The lines under a table or figure that say where its numbers come from."""

import base64
import html
import json
import shlex
from collections.abc import Mapping, Sequence

from blockid.config import PROFILES
from blockid.experiments.registry import get_experiment
from blockid.results.record import Record

__all__ = ["command_for", "cost", "download_link", "duration", "provenance_html"]


def cost(record: Record) -> float:
    """A run's seconds: processor time on a CPU, which other work barely changes, else wall time."""
    return record.cpu_seconds if record.device == "cpu" else record.wall_seconds


def duration(seconds: float) -> str:
    """A length of time in a fitting unit.

    >>> duration(42), duration(600), duration(9000)
    ('42 s', '10 min', '2.5 h')
    """
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def command_for(record: Record) -> str:
    """The shortest ``blockid run`` command that recomputes a record."""
    experiment = get_experiment(record.experiment)
    commands = []
    for profile in PROFILES:
        words = ["blockid", "run", record.experiment, "--profile", profile]
        words += ["--seed", str(record.seed)]
        # These two settings select other values of a profile, so the rest is compared after them.
        base = experiment.configure(profile).model_dump(mode="json")
        selected = {
            name: record.config[name]
            for name in ("dataset", "method")
            if record.config.get(name, base.get(name)) != base.get(name)
        }
        for name, usual in (
            experiment.configure(profile, **selected).model_dump(mode="json").items()
        ):
            value = record.config.get(name, usual)
            if name in selected or (name != "seed" and value != usual):
                words += [
                    "--set",
                    f"{name}={value if isinstance(value, str) else json.dumps(value)}",
                ]
        commands.append([*words, "--recompute"])
    shortest = min(commands, key=len)
    return shlex.join(shortest)


def download_link(label: str, file_name: str, text: str) -> str:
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
    """Profile, seeds, hardware and time, folded over the records and the recomputing command.

    ``downloads`` maps a link's label to a file name and its text.
    """
    seeds = sorted({record.seed for record in records})
    summary = [f"Profile {profile}"]
    if records:
        summary += [
            f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}",
            f"{len(records)} run{'s' * (len(records) > 1)}",
            f"{duration(sum(map(cost, records)))} on "
            + " and ".join(sorted({record.hardware for record in records})),
        ]
    failed = [record.status for record in records if record.status != "ok"]
    summary += [f"{failed.count(status)} {status}" for status in sorted(set(failed))]
    names = ", ".join(f"{record.experiment}/{record.key}" for record in records)
    links = [download_link(label, *file) for label, file in (downloads or {}).items()]
    parts = [f"<p>Recompute with <code>{html.escape(command)}</code></p>" for command in commands]
    parts += [f"<p>Download: {' · '.join(links)}</p>"] if links else []
    parts += [f"<p>Records: {html.escape(names)}</p>"] if records else []
    return (
        f'<details class="blockid-provenance"><summary>{html.escape(" · ".join(summary))}</summary>'
        f"{''.join(parts)}</details>"
    )
