"""Compute many runs on Dask workers, and bring their records back.

A worker saves each record in its own store before it replies, and the caller saves it again on
arrival. They need no common disk, and a finished run survives the loss of either of them.
"""

import contextlib
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from blockid.errors import UserError
from blockid.experiments import registry
from blockid.experiments.tables import Job
from blockid.results import store
from blockid.results.record import Record

__all__ = ["Result", "compute", "label"]


class Result(NamedTuple):
    """A job with its record, or with the reason why it has none."""

    job: Job
    record: Record | None
    error: str | None = None


class _Order(NamedTuple):
    """A job as it travels: plain values, which the worker looks up in its own installation."""

    experiment: str
    config: dict[str, Any]
    key: str

    @classmethod
    def of(cls, job: Job) -> "_Order":
        values = job.config.model_dump(mode="json")
        return cls(job.experiment.name, values, job.experiment.key(job.config))

    def job(self) -> Job:
        experiment = registry.get_experiment(self.experiment)
        config = experiment.configure(**self.config)
        if experiment.key(config) != self.key:
            raise UserError(
                "The worker has another version of blockid or of a plug-in. Install the same "
                "code on the caller and the workers."
            )
        return Job(experiment, config, "")


def label(job: Job) -> str:
    """Name a job in one line."""
    return " ".join(filter(None, [job.experiment.name, job.row, f"seed={job.config.seed}"]))


def compute(
    jobs: Sequence[Job], client: Any, device: str = "auto", recompute: bool = False
) -> list[Result]:
    """Run jobs on a Dask client's workers, earlier ones first, and store their records here.

    A job that raises, or that keeps killing its worker, gets a result with an ``error`` and does
    not stop the others.

    Args:
        jobs: From :func:`blockid.sweep.plan.plan`, ``grid`` or a table's plan.
        client: A ``distributed.Client``.
        device: The device, as each worker understands the name.
        recompute: Train even where a worker has a record.

    Returns:
        One result for each job, in their order.
    """
    orders = [_Order.of(job) for job in jobs]
    waiting = {order.key: order for order in orders}
    labels = {order.key: label(job) for order, job in zip(orders, jobs, strict=True)}
    records: dict[str, Record] = {}
    errors: dict[str, str] = {}
    with tqdm(total=len(waiting), desc="sweep", unit="run", smoothing=0) as bar:
        for key, outcome in _outcomes(waiting, client, device, recompute):
            if isinstance(outcome, Record):
                store.save(outcome)
                records[key] = outcome
            else:
                errors[key] = outcome
                if not bar.disable:
                    bar.write(f"{labels[key]} failed: {outcome}", file=bar.fp)
                bar.set_postfix(failed=len(errors))
            bar.update()
    return [
        Result(job, records.get(order.key), errors.get(order.key))
        for job, order in zip(jobs, orders, strict=True)
    ]


def _outcomes(
    orders: dict[str, _Order], client: Any, device: str, recompute: bool
) -> Iterator[tuple[str, Record | str]]:
    """Yield each key with its record or error, as soon as it is known."""
    from distributed import KilledWorker, as_completed

    waiting = dict(orders)
    # Runs that finished after an earlier caller died are still in their workers' stores.
    reusable = [] if recompute else list(orders.values())
    for records in client.run(_stored, reusable, on_error="ignore").values():
        for record in records:
            if waiting.pop(record.key, None):
                yield record.key, record

    def submit(order: _Order, priority: int = 0) -> Any:
        name = f"run-{uuid.uuid4().hex}"
        return client.submit(_run, order, device, recompute, key=name, priority=priority)

    def outcome(future: Any) -> Record | str:
        try:
            result: Record | str = future.result()
        except KilledWorker:
            return "It killed its worker repeatedly, perhaps by running out of memory."
        except Exception as error:
            return _describe(error)
        return result

    futures = {submit(order, -index): order for index, order in enumerate(waiting.values())}
    suspects = []
    for future in as_completed(futures, loop=client.loop):
        if future.status == "error" and isinstance(future.exception(), KilledWorker):
            suspects.append(futures[future])
        else:
            yield futures[future].key, outcome(future)
    # Dask blames every run on a worker that dies, so each suspect gets a trial of its own.
    for order in suspects:
        yield order.key, outcome(submit(order))


def _stored(orders: list[_Order]) -> list[Record]:
    """On a worker: the records that it already has."""
    records = []
    for order in orders:
        if (store.user_store() / order.experiment / f"{order.key}.json").exists():
            with contextlib.suppress(UserError):
                experiment, config, _ = order.job()
                records.append(experiment.lookup(config))
    return [record for record in records if record is not None]


def _run(order: _Order, device: str, recompute: bool) -> Record | str:
    """On a worker: one run. An error returns as text, since its class may not exist elsewhere."""
    try:
        experiment, config, _ = order.job()
        return experiment.run(config, device, recompute)
    except (Exception, SystemExit) as error:
        return _describe(error)


def _describe(error: BaseException) -> str:
    message = " ".join(str(error).split())
    return message if isinstance(error, UserError) else f"{type(error).__name__}: {message}"
