import os
import shlex

import pytest
import torch

from blockid.errors import UserError
from blockid.sweep import cluster


def test_each_working_gpu_gets_a_worker_that_sees_only_it(monkeypatch):
    working = [torch.device("cuda", 0), torch.device("cuda", 2)]
    monkeypatch.setattr(cluster, "local_devices", lambda name: working)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,4,5")

    def layout(*arguments):
        workers = cluster.local_workers(*arguments)
        return [(threads, environment["CUDA_VISIBLE_DEVICES"]) for threads, environment in workers]

    assert layout(None, "auto", 4) == [(4, "3"), (4, "5")]
    assert layout(3, "cuda") == [(1, "3"), (1, "5"), (1, "3")]


def test_the_cards_are_tried_in_another_process(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(cluster, "resolve_devices", lambda name: [os.getpid()])
    (process,) = cluster.local_devices.__wrapped__("cuda")
    assert process != os.getpid()


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, "0"),
        ({"worker_extra_args": ["--lifetime", "1h"]}, "0"),
        ({"worker_extra_args": ["--memory-limit", "3GB"]}, "3GB"),
    ],
)
def test_dask_leaves_a_slurm_workers_memory_to_slurm(settings, limit):
    from distributed.cli.dask_worker import main as worker

    script = cluster.slurm_script({"memory": "32GiB", **settings})
    words = shlex.split(script.strip().splitlines()[-1])
    options = worker.make_context("worker", words[words.index("SCHEDULER") :]).params
    assert options["memory_limit"] == limit and "--mem=32G" in script
    assert set(settings.get("worker_extra_args", ())) <= set(words)


def test_slurm_settings_reach_the_batch_script():
    settings = {"queue": "gpu", "walltime": "2:00:00", "job_extra_directives": ["--gres=gpu:1"]}
    script = cluster.slurm_script(settings, per_gpu=3)
    for part in ("-p gpu", "-t 2:00:00", "--gres=gpu:1", "--nthreads 3", "OMP_NUM_THREADS=1"):
        assert part in script
    with pytest.raises(UserError, match="Quote the walltime"):
        cluster.slurm_script({"walltime": 43200})
    with pytest.raises(UserError, match="worker_extra_args must be a list"):
        cluster.slurm_script({"worker_extra_args": "--lifetime 1h"})
