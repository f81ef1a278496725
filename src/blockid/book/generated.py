"""Parts of pages that are written from their sources at build time, so they cannot go stale."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from blockid.book.chapters import ChapterSource
from blockid.report.parameters import CommonParameters

__all__ = ["COMMON_PARAMETERS", "benchmark_sections", "option_table", "parameter_sections"]

COMMON_PARAMETERS = tuple(CommonParameters.model_fields)


def parameter_sections(chapters: Iterable[ChapterSource]) -> str:
    """For each chapter, the parameters that it has beyond the common four."""
    sections = []
    for chapter in chapters:
        rows = [
            (_code(parameter.name), _code(parameter.default), _text(parameter.meaning))
            for parameter in chapter.parameters()
            if parameter.name not in COMMON_PARAMETERS
        ]
        table = (
            _table(("Parameter", "Default", "Meaning"), rows) if rows else "Only the common four."
        )
        sections.append(f"### {chapter.name}\n\n{{doc}}`/{chapter.page}`\n\n{table}")
    return "\n\n".join(sections)


def option_table(parser: argparse.ArgumentParser, command: str) -> str:
    """The arguments of one subcommand of ``parser``."""
    (commands,) = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    rows = []
    for action in commands.choices[command]._actions:
        if action.dest == "help" or action.help == argparse.SUPPRESS:
            continue
        names = " ".join(action.metavar) if isinstance(action.metavar, tuple) else action.metavar
        value = names or "|".join(map(str, action.choices or ())) or action.dest.upper()
        words = action.option_strings[-1:] + ([] if action.nargs == 0 else [str(value)])
        usage = " ".join(words) + ("..." if action.nargs in ("+", "*") else "")
        rows.append((_code(usage), _text((action.help or "") % vars(action))))
    return _table(("Argument", "Meaning"), rows)


def benchmark_sections(folder: Path) -> str:
    """A summary of the targets, then each result file in ``folder``, with any picture."""
    paths = sorted(folder.glob("*.json"), key=lambda path: path.stem)
    reports = [json.loads(path.read_text("utf-8")) for path in paths]
    verdicts = [
        row["met"] for report in reports for row in report["rows"] if row["met"] is not None
    ]
    sections = [f"{sum(verdicts)} of the {len(verdicts)} targets on this page are met."]
    header = ("Case", "Baseline", "Ours", "Ratio", "Target")
    for path, report in zip(paths, reports, strict=True):
        device = " (GPU)" if path.stem.endswith(("-cuda", "-mps")) else ""
        sections += [
            f"## {_text(report['title'])}{device}",
            _text(report["method"]),
            _table(header, map(_benchmark_row, report["rows"])),
            f"Measured on {_text(report['hardware'])}, by {_code(report['command'], cell=False)}.",
        ]
        if path.with_suffix(".png").exists():
            alt = f"{_text(report['title'])}: the baseline's output and ours, for the same inputs."
            sections.append(f"![{alt}](/benchmarks/results/{path.stem}.png)")
    return "\n\n".join(sections)


def _benchmark_row(row: dict[str, Any]) -> list[str]:
    verdict = {True: ": met", False: ": **missed**", None: ""}[row["met"]]
    return [
        _text(row["case"]),
        _quantity(row["baseline"], row["unit"]),
        _quantity(row["ours"], row["unit"]),
        "" if row["ratio"] is None else f"{_quantity(row['ratio'], '')}×",
        _text(row["target"] or "") + verdict,
    ]


def _quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and 0 < value < 1:
        value, unit = value * 1e3, "ms"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    number = re.sub(r"(.+)e-0?(\d+)", r"$\1 \\times 10^{-\2}$", number)
    return f"{number}\N{NO-BREAK SPACE}{_text(unit)}" if unit else number


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, [":--"] * len(header), *rows))


def _text(text: str) -> str:
    """Plain text as Markdown, on one line."""
    return re.sub(r"([\\`*_{}\[\]<>|$&#])", r"\\\1", " ".join(text.split()))


def _code(text: str, *, cell: bool = True) -> str:
    text = " ".join(text.split())
    return "`` " + (text.replace("|", "\\|") if cell else text) + " ``"
