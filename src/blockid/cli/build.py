"""``blockid build``: execute the chapters and typeset the book."""

import argparse
import sys
from pathlib import Path

__all__ = ["HELP", "add_arguments", "main"]

HELP = "execute the chapters and build the book"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="laptop", help="smoke, laptop (default) or paper")
    parser.add_argument(
        "--device", default="cpu", help="for the live runs: cpu (default), cuda, mps or auto"
    )
    parser.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in every chapter that has it; may be repeated",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("_build"),
        metavar="DIR",
        help="write the site to DIR/html (default: _build)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="preview just these chapters (numerical) or pages (book/glossary.md)",
    )
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="chapters to run at once (default: one a core, to 8)"
    )


def main(args: argparse.Namespace) -> int:
    from blockid.book.toolchain import BuildError, require_toolchain

    require_toolchain()
    from blockid.book.pipeline import build
    from blockid.paths import project_root

    try:
        index = build(
            project_root(),
            args.out,
            profile=args.profile,
            only=args.only,
            jobs=args.jobs,
            device=args.device,
            parameters=dict(args.parameter),
        )
    except BuildError as error:
        print(f"\nThe build failed.\n\n{error}", file=sys.stderr)
        return 1
    print(index)
    return 0
