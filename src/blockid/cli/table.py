"""``blockid table``: our cells beside the published ones, or a user's grid beside both."""

import argparse
import sys
from pathlib import Path

from blockid.errors import UserError

HELP = "print a table from records, ours beside the published one, or a YAML grid beside both"

_SUFFIXES = {".csv": "csv", ".tex": "latex", ".md": "markdown"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", help="a table or a .yaml grid; without one, the tables are listed")
    add("--profile", help="smoke, laptop or paper (default: a grid file's own, else laptop)")
    add(
        "--format",
        choices=["text", *_SUFFIXES.values(), "heatmap"],
        help="default: text, or the format of an --out file that ends in .csv, .tex or .md",
    )
    add("--out", type=Path, metavar="FILE", help="write it here; a heat map is .png, .pdf or .svg")
    add("--beside", metavar="TABLE", help="compare a grid with this table; none gives every score")
    add(
        "--columns",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATTERN",
        help="the columns of a grid to show, such as class '*_hue'",
    )


def main(args: argparse.Namespace) -> int:
    from blockid.config import check_profile
    from blockid.experiments.registry import get_table, tables
    from blockid.report.tables import format_table
    from blockid.sweep.plan import is_grid
    from blockid.sweep.table import load_grid

    profile = check_profile("laptop" if args.profile is None else args.profile)
    of_grid = args.name is not None and is_grid(args.name)
    if (args.beside or args.columns) and not of_grid:
        raise UserError("--beside and --columns apply to a grid. Name a .yaml file, or drop them.")
    if args.name is None and args.out is None:
        for name, table in tables().items():
            print(f"{name:<{max(map(len, tables()))}}  {table.title}")
        return 0
    args.format = args.format or _SUFFIXES.get(args.out.suffix.lower() if args.out else "", "text")
    kind = _check_output(args)
    result = (
        load_grid(args.name, args.profile, beside=args.beside, columns=args.columns)
        if of_grid
        else get_table(args.name).load(profile)
    )
    if kind:
        from blockid.report.heat_map import picture

        _write(args.out, picture(result, kind))
    elif args.out:
        _write(args.out, format_table(result, args.format).encode())
    else:
        print(format_table(result, args.format), end="")
    if args.out or args.format == "csv":  # otherwise they have just been printed
        for warning in result.warnings():
            print(f"blockid: {warning}", file=sys.stderr)
    return 0


def _check_output(args: argparse.Namespace) -> str | None:
    """Refuse a file that does not fit the format, and return its kind if it is a picture."""
    from blockid.report.heat_map import PICTURES

    kind = args.out.suffix[1:].lower() if args.out else ""
    if args.name is None:
        raise UserError("--out needs a table or a grid to write. Name one.")
    if args.format == "heatmap" and kind not in PICTURES:
        raise UserError(f"A heat map needs --out FILE, ending in .{' or .'.join(PICTURES)}.")
    if args.format != "heatmap" and kind in PICTURES:
        raise UserError(f"{args.out} is a picture. Add --format heatmap, or name another file.")
    if kind in ("yaml", "yml"):
        raise UserError(f"--out {args.out} could overwrite a grid. Name another file.")
    return kind if args.format == "heatmap" else None


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}). Name another file.") from error
    print(f"Wrote {path}.")
