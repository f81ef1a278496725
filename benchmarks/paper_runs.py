"""Train the tables' runs that have no record, one at a time, the most valuable first."""

import sys
from collections.abc import Iterable

import torch

from benchmarks import harness
from blockid.experiments.registry import tables
from blockid.experiments.tables import Job
from blockid.results.formatting import duration
from blockid.sweep.plan import plan
from blockid.sweep.running import label

#: Groups of tables, by what an hour of a GPU settles. The other tables follow as one more group.
GROUPS = (
    ("content-style/section-5.1", "mechanisms/clusters"),  # each paper's main claim
    ("content-style/figure-10", "mechanisms/table-4"),  # the small networks' other exhibits
    ("content-style/table-6", "content-style/table-12"),  # hours a run, on the official images
)


def in_order_of_value(profile: str) -> list[Job]:
    """Every table's jobs, each once: group by group, and within a group seed by seed."""
    distinct: dict[str, Job] = {}
    for names in (*GROUPS, tables()):
        for job in plan(names, profile):
            distinct.setdefault(job.experiment.key(job.config), job)
    return list(distinct.values())


def train(jobs: Iterable[Job], device: torch.device) -> int:
    """Store each missing record as its run ends, and return the number of runs that failed."""
    failed = 0
    for job in jobs:
        try:
            if job.experiment.lookup(job.config) is None:
                record = job.experiment.run(job.config, device)
                print(f"{label(job)}: {record.status}, {duration(record.wall_seconds)}", flush=True)
        except Exception as error:  # such as a missing data set, which other runs do not need
            print(f"{label(job)} failed: {' '.join(str(error).split())}", flush=True)
            failed += 1
    return failed


def main() -> int:
    """Train until nothing is missing, or until interrupted."""
    parser = harness.parser(__doc__)
    parser.add_argument("--profile", default="paper", choices=("smoke", "laptop", "paper"))
    args = parser.parse_args()
    try:
        return int(train(in_order_of_value(args.profile), args.device) > 0)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
