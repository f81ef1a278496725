"""A sweep on two worker processes, beside the same runs one after another. Needs two idle cores."""

import os
import tempfile
import time
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from benchmarks import harness
from blockid.sweep import cluster as sweep_cluster
from blockid.sweep import plan as sweep_plan
from blockid.sweep import running as sweep

METHOD = """Wall time of eight short runs of the numerical experiment, one thread each, from empty
stores. The baseline is a loop in the calling process. Ours sends them to two local Dask workers and
saves the records that come back. Both sides first do a tiny run that loads the libraries. The
second row adds the time to start the workers, load their libraries and stop them, which a sweep
pays once however long it is."""


def main() -> None:
    """Time both ways, and compare their scores."""
    report = harness.Report("sweep", "A sweep on two workers", METHOD)
    os.environ.update(BLOCKID_SHIPPED="0", TQDM_DISABLE="1")
    torch.set_num_threads(1)
    sizes = {"steps": 600, "batch_size": 512, "hidden": (128,) * 4}
    jobs = sweep_plan.grid("numerical", {"seed": range(8)}, "smoke", **sizes)
    warm_up = sweep_plan.grid("numerical", {"seed": range(2)}, "smoke")

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.environ["BLOCKID_HOME"] = str(Path(folder, "serial"))
        warm_up[0].experiment.run(warm_up[0].config, "cpu")
        start = time.perf_counter()
        records = [job.experiment.run(job.config, "cpu") for job in jobs]
        serial = time.perf_counter() - start

        os.environ["BLOCKID_HOME"] = str(Path(folder, "parallel"))
        launched = time.perf_counter()
        with sweep_cluster.local(sweep_cluster.local_workers(2, "cpu")) as client:
            sweep.compute(warm_up, client, "cpu")
            start = time.perf_counter()
            results = sweep.compute(jobs, client, "cpu")
            parallel = time.perf_counter() - start
        total = time.perf_counter() - launched

    differing = sum(
        result.record is None or result.record.scores != record.scores
        for result, record in zip(results, records, strict=True)
    )
    report.compare("eight runs", baseline=serial, ours=parallel, target=1.7)
    report.compare("eight runs, with starting and stopping", baseline=serial, ours=total)
    report.limit("runs whose scores differ from the serial ones", ours=differing, at_most=0)
    report.save()


if __name__ == "__main__":
    main()
