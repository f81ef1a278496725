"""Recompute one shipped record of each experiment, and compare its scores."""

import os
import tempfile

import pandas as pd

from benchmarks import harness
from blockid import paths
from blockid.errors import UserError
from blockid.experiments.registry import experiments, tables
from blockid.experiments.tables import Job
from blockid.results import published
from blockid.results.record import Record

METHOD = """One shipped record of each experiment is computed again in an empty folder, so that its
images are rendered afresh too. The figure is the largest difference over all of the record's
scores. The baseline, where the book has one, is the same difference to the record of the next seed.
The shipped records come from several kinds of processor. On another kind than a record's own,
rounding sends training along another path, so expect a difference like the baseline's."""

#: The first run in any table that has these settings is the one recomputed.
CHOICES = {
    "causal3dident": {"views": "lt:hues", "objective": "simclr", "matching": "nearest"},
    "mpi3d": {"views": "da:colour", "objective": "supervised"},
    "folder": {"views": "da:crop-small+colour"},
    "icm": {"dataset": "mnist"},
    "vae": {"dataset": "mnist"},
    "pixels": {"dataset": "glyphs"},
    "pretrained": {"model": "untrained", "dataset": ""},
}


def largest_difference(first: Record, second: Record) -> float:
    """Over two records' scores, leaving out counts."""
    one, other = (pd.json_normalize(r.scores).select_dtypes(float) for r in (first, second))
    return float((one - other).abs().max(axis=None))


def choose(name: str, jobs: list[Job]) -> Job:
    """The run that stands for an experiment."""
    wanted = CHOICES.get(name, {}).items()
    return next(
        job for job in jobs if job.experiment.name == name and wanted <= dict(job.config).items()
    )


def main() -> None:
    """Recompute them all."""
    device = harness.parser(__doc__).parse_args().device
    report = harness.Report("recompute", "Recomputing the records", METHOD, device)
    # The papers' own tables come first.
    ordered = sorted(tables().values(), key=lambda table: published.cells(table.name).empty)
    jobs = [job for table in ordered for job in table.plan("laptop")]
    os.environ["BLOCKID_DATA"] = str(paths.data_dir())  # downloads outlive the empty folders
    for name in experiments():
        experiment, config, row = choose(name, jobs)
        with tempfile.TemporaryDirectory() as os.environ["BLOCKID_HOME"]:
            if (shipped := experiment.lookup(config)) is None:
                print(f"{name}: no shipped record is of revision {experiment.revision}")
                continue
            sibling = experiment.lookup(config.replace(seed=config.seed + 1))
            try:
                fresh = experiment.run(config, device, recompute=True)
            except UserError as error:  # such as a data set that cannot be downloaded
                print(f"{name}: {error}")
                continue
        report.limit(
            f"{name}: {row}",
            ours=largest_difference(shipped, fresh),
            baseline=sibling and largest_difference(shipped, sibling),
        )
    report.save()


if __name__ == "__main__":
    main()
