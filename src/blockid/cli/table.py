"""``blockid table``: our cells beside the published ones."""

import argparse
import sys

HELP = "print a table from records, ours beside the published one"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="the table; without one, the tables are listed")
    parser.add_argument("--profile", default="laptop", help="smoke, laptop (default) or paper")
    parser.add_argument("--format", default="text", choices=["text", "csv", "latex", "markdown"])


def main(args: argparse.Namespace) -> int:
    from blockid.config import check_profile
    from blockid.experiments.registry import get_table, tables
    from blockid.report.tables import format_table

    check_profile(args.profile)
    if args.name is None:
        for name, table in tables().items():
            print(f"{name:<{max(map(len, tables()))}}  {table.title}")
        return 0
    result = get_table(args.name).load(args.profile)
    print(format_table(result, args.format), end="")
    if args.format == "csv":  # the other formats carry the warnings themselves
        for warning in result.warnings():
            print(f"blockid: {warning}", file=sys.stderr)
    return 0
