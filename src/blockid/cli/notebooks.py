"""``blockid notebooks``: export the chapters for JupyterLab or papermill."""

import argparse
from pathlib import Path

__all__ = ["HELP", "add_arguments", "main"]

HELP = "export the chapters as runnable .ipynb files"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder to write to")
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="export just these chapters",
    )
    parser.add_argument(
        "--no-solutions", action="store_true", help="leave out the exercises' solutions"
    )
    parser.add_argument(
        "--book",
        metavar="URL",
        help="address of the built book, for links to its other pages (default: GitHub Pages)",
    )
    parser.add_argument("--force", action="store_true", help="replace notebooks that you changed")


def main(args: argparse.Namespace) -> int:
    from blockid.book.toolchain import BuildError, require_toolchain

    require_toolchain()
    from blockid.book.chapters import find_chapters
    from blockid.book.export.notebooks import export_notebooks
    from blockid.errors import UserError
    from blockid.paths import project_root

    chapters = find_chapters(project_root(), args.only)
    try:
        written = export_notebooks(
            chapters,
            args.out.expanduser(),
            force=args.force,
            solutions=not args.no_solutions,
            address=args.book,
        )
    except BuildError as error:
        raise UserError(str(error)) from None
    except OSError as error:
        raise UserError(f"cannot write to {args.out} ({error.strerror})") from None
    print(*written, sep="\n")
    return 0
