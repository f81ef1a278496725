"""``blockid sweep``: compute the missing runs of tables, or of a grid, in parallel."""

from __future__ import annotations

import argparse
import importlib.util
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blockid.errors import UserError
from blockid.results.formatting import duration

if TYPE_CHECKING:
    from blockid.experiments.tables import Job
    from blockid.sweep.running import Result

__all__ = ["HELP", "add_arguments", "main"]

HELP = "compute the missing runs of tables, or of a YAML grid, in parallel"

_SHOWN_SCORES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("names", nargs="+", metavar="NAME", help="a table (see `blockid table`) or a .yaml grid")
    add("--profile", help="smoke, laptop or paper (default: a grid file's own, else laptop)")
    add("--device", default="auto", help="cpu, cuda, cuda:N, mps or auto, as a worker sees it")
    where = parser.add_mutually_exclusive_group().add_argument
    where(
        "--workers",
        type=int,
        metavar="N",
        help="processes (default: one per GPU, or per core; one with --slurm)",
    )
    where("--scheduler", metavar="ADDRESS", help="use the workers of a running Dask scheduler")
    add("--slurm", type=Path, metavar="FILE", help="submit the workers to SLURM, set up in YAML")
    add("--per-gpu", type=int, default=1, metavar="N", help="runs that share a GPU (default: 1)")
    add("--recompute", action="store_true", help="also train the runs that have a record")
    add("--dry-run", action="store_true", help="list the missing runs and estimate their cost")
    add("--json", action="store_true", help="print JSON instead of a table")


def main(args: argparse.Namespace) -> int:
    """Run the sweep. The status is 1 if any run failed."""
    _check(args)
    from blockid.experiments.inputs import held
    from blockid.sweep import cluster as sweep_cluster
    from blockid.sweep import plan as sweep_plan
    from blockid.sweep import running as sweep

    jobs = sweep_plan.plan(args.names, args.profile)
    with held():
        results = [sweep.Result(job, job.experiment.lookup(job.config)) for job in jobs]
    stored = sum(result.record is not None for result in results)
    if args.recompute:
        results = [sweep.Result(job, None) for job in jobs]
    missing = [result.job for result in results if result.record is None]

    # None of these starts anything until it is entered.
    device, script = args.device, ""
    if args.scheduler is not None:
        cluster, slots = sweep_cluster.existing(args.scheduler), None
    elif args.slurm is not None:
        settings = sweep_plan.read_settings(args.slurm)
        script = sweep_cluster.slurm_script(settings, args.per_gpu)
        slots = min(args.workers or 1, len(missing))
        cluster = sweep_cluster.slurm(settings, slots, args.per_gpu)
    else:
        workers = sweep_cluster.local_workers(args.workers, device, args.per_gpu)[: len(missing)]
        cluster, slots = sweep_cluster.local(workers), len(workers)
        device = sweep_cluster.local_devices(device)[0].type  # each worker sees only its own GPU

    print(f"{stored} of {len(jobs)} runs have a record.", file=sys.stderr)
    if args.dry_run:
        _print_costs(missing, slots, script, args)
        return 0
    if missing:
        _check_store()
        with cluster as client:
            if not client.nthreads():
                print("Waiting for a worker to connect.", file=sys.stderr)
            computed = iter(sweep.compute(missing, client, device, args.recompute))
        results = [result if result.record else next(computed) for result in results]
    _print_results(results, args.json)
    failed = sum(result.record is None for result in results)
    if failed:
        print(f"{failed} of {len(jobs)} runs failed; a new sweep retries them.", file=sys.stderr)
    return int(failed > 0)


def _check(args: argparse.Namespace) -> None:
    for flag, value in (("--workers", args.workers), ("--per-gpu", args.per_gpu)):
        if value is not None and value < 1:
            raise UserError(f"{flag} must be at least 1, not {value}.")
    if args.scheduler is not None and (args.slurm or args.per_gpu != 1):
        raise UserError("--scheduler uses its workers as they are. Drop --slurm and --per-gpu.")
    if args.scheduler is not None and not args.scheduler.strip():
        raise UserError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    if args.device != "auto":
        from blockid.devices import parse_device

        parse_device(args.device)
    for module in ("distributed", *(["dask_jobqueue"] if args.slurm else [])):
        if importlib.util.find_spec(module) is None:
            raise UserError(f"Sweeps need {module}. Install it with: pip install 'blockid[sweep]'")


def _check_store() -> None:
    """Find out now, not after the first run, that its record could not be kept."""
    import tempfile

    from blockid.results.store import user_store

    try:
        user_store().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=user_store()).close()
    except OSError as error:
        raise UserError(
            f"Cannot write to {user_store()} ({error.strerror}). Set BLOCKID_HOME to a writable "
            "folder."
        ) from error


def _print_costs(jobs: list[Job], slots: int | None, script: str, args: argparse.Namespace) -> None:
    from blockid.sweep.cluster import local_devices
    from blockid.sweep.cost import estimate
    from blockid.sweep.running import label

    kind = local_devices("auto")[0].type if args.device == "auto" else args.device.partition(":")[0]
    costs = estimate(jobs, kind)
    if args.json:
        rows = [
            {"run": label(job), "estimate": cost and cost._asdict()}
            for job, cost in zip(jobs, costs, strict=True)
        ]
        print(json.dumps(rows, indent=1))
        return
    by_hardware = defaultdict(list)
    for job, cost in zip(jobs, costs, strict=True):
        if cost is None:
            print(f"{label(job)}: unknown until one run of {job.experiment.name} has a record")
        else:
            print(f"{label(job)}: {duration(cost.seconds)}{' (rough)' if cost.rough else ''}")
            by_hardware[cost.hardware].append(cost.seconds)
    for hardware, seconds in by_hardware.items():
        total = f"Estimated cost: {duration(sum(seconds))} on {hardware}"
        if slots and slots > 1:
            total += f"; {duration(max(sum(seconds) / slots, *seconds))} with {slots} workers"
        print(f"{total}.")
    if any(cost and cost.rough for cost in costs):
        print(
            "A rough figure comes from a run of a very different size, scaled by steps and batch "
            "alone. It can be out by a factor of ten or more; one finished run corrects it."
        )
    if not jobs:
        print("Nothing to compute.")
    elif script:
        print(f"\nEach of the {slots} SLURM jobs would run:\n\n{script}")


def _print_results(results: list[Result], as_json: bool) -> None:
    from tabulate import tabulate

    from blockid.sweep.running import label

    rows: list[dict[str, Any]] = []
    for job, record, error in results:
        row: dict[str, Any] = {"run": label(job), "status": record.status if record else "failed"}
        if as_json:
            row |= {"error": error, "record": record and json.loads(record.to_json())}
        elif record is not None:
            scores = [item for item in record.scores.items() if isinstance(item[1], float)]
            row |= dict(scores[:_SHOWN_SCORES])
        rows.append(row)
    print(json.dumps(rows, indent=1) if as_json else tabulate(rows, "keys", floatfmt=".3f"))
    if not as_json:
        for job, _, error in results:
            if error:
                print(f"{label(job)} failed: {error}")
