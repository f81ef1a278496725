"""Dask workers for a sweep: on this machine, behind an existing scheduler, or through SLURM."""

import functools
import inspect
import logging
import os
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from blockid.devices import resolve_devices
from blockid.errors import UserError, unknown

__all__ = ["existing", "local", "local_devices", "local_workers", "slurm", "slurm_script"]

_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "TQDM_DISABLE": "1",
}
_DASK_SETTINGS = {
    "distributed.scheduler.worker-saturation": 1.0,  # no run waits behind a busy worker
    "distributed.scheduler.worker-ttl": None,  # compiled code may hold the interpreter for minutes
    "distributed.scheduler.allowed-failures": 1,
    # Dask's default makes glibc hand back every freed tensor, which the next step must map again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


@functools.cache
def local_devices(device: str = "auto") -> list[torch.device]:
    """The devices of this machine that a sweep can use."""
    with warnings.catch_warnings(record=True, action="always") as complaints:
        has_cards = device != "cpu" and torch.cuda.device_count() > 0
    if not has_cards and not complaints:  # a complaint comes once a process, so ask a new one
        return resolve_devices(device)
    from joblib.externals.loky import ProcessPoolExecutor

    # A process that has tried a card keeps memory on it, and in exclusive mode the whole card.
    with ProcessPoolExecutor(1) as elsewhere:
        return list(elsewhere.submit(resolve_devices, device).result())


def local_workers(
    workers: int | None = None, device: str = "auto", per_gpu: int = 1
) -> list[tuple[int, dict[str, str]]]:
    """The threads and environment of each local worker: by default one per GPU, or per core."""
    from dask.system import CPU_COUNT

    devices = local_devices(device)
    kind = devices[0].type
    if kind != "cuda":
        if per_gpu != 1:
            raise UserError(f"--per-gpu needs a CUDA device, and this sweep runs on {kind}.")
        return [(1, _WORKER_ENVIRONMENT)] * (workers or (CPU_COUNT if kind == "cpu" else 1))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [visible.split(",")[gpu.index] if visible else str(gpu.index) for gpu in devices]
    return [
        (per_gpu, _WORKER_ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]})
        for index in range(workers or len(gpus))
    ]


@contextmanager
def local(workers: list[tuple[int, dict[str, str]]]) -> Iterator[Any]:
    """Start :func:`local_workers` as processes that are restarted if killed; yield a client."""
    import dask
    from distributed import Client, Nanny, Scheduler, SpecCluster

    common = {"memory_limit": 0, "silence_logs": logging.ERROR, **_LOOPBACK}
    specification = {
        index: {"cls": Nanny, "options": {"nthreads": threads, "env": environment, **common}}
        for index, (threads, environment) in enumerate(workers)
    }
    scheduler = {"cls": Scheduler, "options": {"port": 0, "dashboard": False, **_LOOPBACK}}
    # Dask copies these variables into the caller's own environment before it starts a worker.
    before = dict(os.environ)
    try:
        with (
            dask.config.set(_DASK_SETTINGS),
            SpecCluster(specification, scheduler, silence_logs=logging.CRITICAL) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    finally:
        for name in dask.config.get("distributed.nanny.pre-spawn-environ"):
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def existing(address: str, timeout: float = 10) -> Iterator[Any]:
    """Yield a client of the scheduler at ``address``, which is left running afterwards."""
    from distributed import Client

    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Start one with "
            "`dask scheduler` and give its address, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield client


def _slurm_options(settings: Mapping[str, Any], per_gpu: int) -> dict[str, Any]:
    """Options for dask-jobqueue that give each SLURM job one worker."""
    import dask
    from dask_jobqueue.core import Job
    from dask_jobqueue.slurm import SLURMJob

    known = {name for job in (Job, SLURMJob) for name in inspect.signature(job).parameters}
    known = (known | {"scheduler_options"}) - {"scheduler", "name", "base_class_kwargs"}
    for name in settings:
        if name not in known:
            raise unknown("SLURM setting", name, sorted(known))
    if not isinstance(settings.get("walltime", ""), str):
        raise UserError('Quote the walltime, as in "12:00:00": YAML reads it as a number.')
    exports = [f"export {name}={value}" for name, value in _WORKER_ENVIRONMENT.items()]
    defaults = {"cores": per_gpu, "processes": 1, "memory": "8GB", "job_name": "blockid"}
    # Dask counts the pages of memory-mapped images as a worker's own, and would kill it for reading
    # them. SLURM still enforces ``memory``, and can reclaim those pages.
    ours = {"job_script_prologue": exports, "worker_extra_args": ["--memory-limit", "0"]}
    options = {**defaults, **settings}
    for name, first in ours.items():
        given = settings.get(name, dask.config.get(f"jobqueue.slurm.{name}", None) or [])
        if not isinstance(given, list):
            raise UserError(f"{name} must be a list, with one item for each command or argument.")
        options[name] = [*first, *given]
    return options


def slurm_script(settings: Mapping[str, Any], per_gpu: int = 1) -> str:
    """The batch script that :func:`slurm` would submit for each worker."""
    from dask_jobqueue.slurm import SLURMJob

    options = _slurm_options(settings, per_gpu)
    options.pop("scheduler_options", None)
    try:
        return str(SLURMJob("SCHEDULER", name="NAME", **options).job_script())
    except (TypeError, ValueError) as error:
        raise UserError(f"Invalid SLURM settings: {' '.join(str(error).split())}") from error


@contextmanager
def slurm(settings: Mapping[str, Any], workers: int, per_gpu: int = 1) -> Iterator[Any]:
    """Submit one SLURM job for each worker, yield a client, and cancel the jobs afterwards.

    ``settings`` are arguments of ``dask_jobqueue.SLURMCluster``.
    """
    import dask
    from dask_jobqueue import SLURMCluster
    from dask_jobqueue.slurm import SLURMJob
    from distributed import Client
    from distributed.deploy.spec import ProcessInterface

    slurm_script(settings, per_gpu)
    if shutil.which("sbatch") is None:
        raise UserError("There is no sbatch here. Run --slurm on a login node of the cluster.")
    options = _slurm_options(settings, per_gpu)
    scheduler = {"dashboard": False, "dashboard_address": _LOOPBACK["dashboard_address"]}
    options["scheduler_options"] = scheduler | options.get("scheduler_options", {})

    refusals: list[str] = []

    class Submission(SLURMJob):
        """Dask would only log a refusal by sbatch, and the sweep would wait for ever."""

        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError) as error:
                refusals.append(" ".join(str(error).rpartition("stderr:")[2].split()))
                await ProcessInterface.start(self)

    options["job_cls"] = Submission

    async def submit() -> None:
        cluster.scale(jobs=workers)
        await cluster

    with (
        # A long run may outlive several jobs' time limits through no fault of its own.
        dask.config.set(_DASK_SETTINGS | {"distributed.scheduler.allowed-failures": 5}),
        SLURMCluster(silence_logs=logging.CRITICAL, **options) as cluster,
    ):
        cluster.sync(submit)
        if refusals:
            raise UserError(f"SLURM refused the job: {refusals[0]}")
        cluster.adapt(minimum_jobs=workers, maximum_jobs=workers)  # replaces jobs that time out
        with Client(cluster, set_as_default=False) as client:
            yield client
