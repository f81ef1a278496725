"""Make the most of a GPU in a given time: its tests, the two speed targets, then `paper` runs."""

import argparse
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from blockid.errors import UserError

ROOT = Path(__file__).parents[1]
GRACE_SECONDS = 10  # for an interrupted stage to tidy up


class Stage(NamedTuple):
    """A process of its own, so that it can be stopped and leaves nothing on the card."""

    title: str
    arguments: list[str]
    #: If it fails, the later stages' figures could not be trusted.
    vital: bool = False
    #: It keeps what it has done when it is interrupted, and goes on from there next time.
    resumes: bool = False


def stages(device: str, profile: str) -> list[Stage]:
    """What to do, in order."""
    on_device = ["--device", device]
    runs = ["-m", "benchmarks.paper_runs", *on_device, "--profile", profile]
    return [
        Stage("GPU tests", ["-m", "pytest", "-q", "-m", "gpu"], vital=True),
        Stage("speed of the numerical step", ["-m", "benchmarks.numerical_step", *on_device]),
        Stage("speed of the image step", ["-m", "benchmarks.image_step", *on_device]),
        Stage(f"{profile} runs", runs, resumes=True),
    ]


def work_through(plan: Sequence[Stage], deadline: float) -> int:
    """Run stages until the monotonic clock reaches ``deadline``, and return an exit status."""
    outcomes = dict.fromkeys((stage.title for stage in plan), "not started")
    status = 0
    for stage in plan:
        left = deadline - GRACE_SECONDS - time.monotonic()
        print(f"\n== {stage.title}: {max(left, 0) / 60:.0f} min left", file=sys.stderr, flush=True)
        code = _run(stage.arguments, left) if left > 0 else None
        if code is None:
            outcomes[stage.title] = "out of time" + "; run again to go on" * stage.resumes
            status |= not stage.resumes
            break
        outcomes[stage.title] = f"FAILED with status {code}" if code else "done"
        status |= code != 0
        if code and stage.vital:
            break
    print("", *(f"{title}: {outcome}" for title, outcome in outcomes.items()), sep="\n")
    return status


def _run(arguments: list[str], seconds: float) -> int | None:
    """Python's exit status, or ``None`` if it had to be stopped."""
    with subprocess.Popen([sys.executable, *arguments], cwd=ROOT) as process:
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        try:
            process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
    return None


def main(argv: Sequence[str] | None = None) -> int:
    """Check the options before anything is spent, then work through the stages."""
    started = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="for everything (default: 60)")
    parser.add_argument("--device", default="auto", help="auto (default), cuda, cuda:N or mps")
    parser.add_argument("--profile", default="paper", choices=("smoke", "laptop", "paper"))
    args = parser.parse_args(argv)
    if not 0 < args.minutes <= 1e6:
        parser.error(f"--minutes must be above 0 and at most a million, not {args.minutes:g}")
    from blockid.sweep.cluster import local_devices

    try:
        device = local_devices(args.device)[0]
    except UserError as error:
        parser.error(str(error))
    if device.type == "cpu" and args.device != "cpu":
        parser.error("no GPU works here; to use the CPU all the same, pass --device cpu")
    return work_through(stages(str(device), args.profile), started + 60 * args.minutes)


if __name__ == "__main__":
    sys.exit(main())
