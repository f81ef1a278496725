"""The ``blockid`` command. Each public module here is a subcommand, and imports torch late."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import blockid
from blockid.errors import UserError

__all__ = ["build_parser", "main"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see `{self.prog} --help`)")


def build_parser() -> argparse.ArgumentParser:
    """The parser of all subcommands."""
    parser = _Parser(prog="blockid", description=blockid.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"blockid {blockid.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            command = commands.add_parser(
                found.name, help=module.HELP, description=module.HELP, allow_abbrev=False
            )
            module.add_arguments(command)
            command.set_defaults(handler=module.main)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake gives one line on standard error and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a file or pipe would get cp1252
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            args = build_parser().parse_args(argv)
            status = int(args.handler(args))
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        _tell(f"error: {' '.join(str(error).splitlines())}")
        return 2
    except KeyboardInterrupt:
        _tell("interrupted; the same command resumes from what was saved")
        return 130


def _tell(message: str) -> None:
    print(f"blockid: {message}", file=sys.stderr)
