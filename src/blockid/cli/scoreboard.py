"""``blockid scoreboard``: how each theorem, table, figure and claim of the papers fares."""

import argparse
import functools
import json

HELP = "say of each theorem, table, figure and claim whether it holds here, and on what evidence"

_FIELDS = ("paper", "item", "status", "evidence", "data", "seeds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="laptop", help="smoke, laptop (default) or paper")
    parser.add_argument("--json", action="store_true", help="print the lines as a JSON list")
    parser.add_argument("--details", action="store_true", help="add each test and our figures")


def main(args: argparse.Namespace) -> int:
    from blockid.book.scoreboard.board import sections
    from blockid.config import check_profile
    from blockid.experiments.paper import papers
    from blockid.experiments.registry import get_table
    from blockid.theory.checks import run_checks

    profile = check_profile(args.profile)
    board = sections(functools.cache(lambda name: get_table(name).load(profile)), run_checks())
    if args.json:
        fields = (*_FIELDS, "reason", "detail") if args.details else _FIELDS
        lines = [line for section in board.values() for line in section.lines]
        print(json.dumps([{f: getattr(line, f) for f in fields} for line in lines], indent=1))
        return 0

    text = []
    for name, paper in papers().items():
        text += [f"{paper.title} ({paper.authors}), at the {profile} profile", ""]
        for heading, section in board.items():
            lines = [line for line in section.lines if line.paper == name]
            text += [heading] if lines else []
            for line in lines:
                text.append(f"  {line.status}: {line.item}")
                text.append(f"      {'; '.join(filter(None, [line.reason, line.grounds]))}")
                text += [f"      {line.detail}"] if args.details and line.detail else []
            text += [""] if lines else []
    print("\n".join(text), end="")
    return 0
