"""``blockid audit``: score a user's embeddings against known factors."""

import argparse
import os
import sys
from pathlib import Path

from blockid.errors import UserError

__all__ = ["HELP", "add_arguments", "main"]

HELP = "score your embeddings against known factors: what is kept, and what is discarded?"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "embeddings",
        metavar="EMBEDDINGS",
        help="one row a sample: NPY, NPZ, safetensors, CSV, TSV, JSON Lines, word2vec text, "
        "Parquet or xlsx; FILE:NAME picks an array or a sheet",
    )
    factors = "the samples' known factors, in any of those formats (default: the other columns)"
    # With nargs="?", no option could stand between the two files.
    add("factors", metavar="FACTORS", help=factors).required = False
    add("--embedding", metavar="PATTERN", help="the embedding's columns, such as 'z*'")
    add("--content", metavar="A,B", help="factors that should be kept; adds the block's verdict")
    add("--categorical", metavar="A,B", help="factors whose numbers stand for classes")
    add("--id", metavar="COLUMN", help="pair rows by this column, or by A=B (default: by position)")
    add("--group", metavar="COLUMN", help="keep rows with the same value on one side of the split")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' (default: inferred)")
    add("--seed", type=int, default=0, metavar="N", help="seed of the split (default: 0)")
    add("--device", default="cpu", help="cpu (default), cuda or auto")
    add("--html", type=Path, metavar="FILE", help="also write a self-contained report with plots")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON instead of a table")
    output.add_argument("--format", choices=["text", "csv", "latex"], help="of the table")


def _check_output(page: Path, inputs: list[str]) -> None:
    """Fail before the work is done, and never overwrite an input."""
    if page.is_dir():
        raise UserError(f"--html needs a file name, but {page} is a folder.")
    for name in inputs:
        for path in (Path(name), Path(name.rpartition(":")[0])):
            if page.exists() and path.exists() and page.samefile(path):
                raise UserError(f"--html would overwrite the input {path}. Choose another name.")
    folder = next(parent for parent in page.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"Cannot write {page}: {folder} is not a writable folder.")


def main(args: argparse.Namespace) -> int:
    from blockid.evaluation.audit import audit

    if args.html:
        _check_output(args.html, [args.embeddings, args.factors or args.embeddings])
    report = audit(
        args.embeddings,
        args.factors,
        args.content,
        embedding=args.embedding,
        categorical=args.categorical,
        id=args.id,
        group=args.group,
        decimal=args.decimal,
        seed=args.seed,
        device=args.device,
    )
    if args.format in ("csv", "latex"):
        text = report.to_csv() if args.format == "csv" else report.to_latex()
        for warning in report.warnings:
            print(f"blockid: warning: {warning}", file=sys.stderr)
    else:
        text = report.to_json() if args.json else str(report)
    print(text.rstrip("\n"))
    if args.html:
        report.to_html(args.html)
    return 0
