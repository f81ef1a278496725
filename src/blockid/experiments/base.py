"""What every experiment shares: profiles, keys, lookup, and the making of its record."""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from filelock import FileLock

from blockid import paths, plugins
from blockid.config import Config, check_profile, validate
from blockid.errors import UserError
from blockid.results import provenance, store
from blockid.results.record import Record, Status, digest, plain
from blockid.training import sharing
from blockid.training.device import describe, resolve_device
from blockid.training.loop import Context
from blockid.training.seeding import initial_weights

__all__ = ["Experiment", "Outcome"]

ConfigT = TypeVar("ConfigT", bound=Config)


@dataclass(frozen=True)
class Outcome:
    """What an experiment measured. Arrays and NumPy scalars are converted for the record."""

    scores: Mapping[str, Any]
    curves: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    status: Status = "ok"


@dataclass(frozen=True, eq=False)
class Experiment(Generic[ConfigT]):
    """An experiment, as ``blockid run`` and the notebooks see it.

    Args:
        name: The name of its module and of its records' folder.
        revision: Raised whenever a change to the code alters results.
        config: Its settings.
        profiles: For ``smoke``, ``laptop`` and ``paper``, the values that differ from the defaults.
        compute: Trains and scores. PyTorch's global generator is seeded for it.
        fingerprint: Changes to ``smoke`` for the tiny run that guards ``revision``. That run needs
            no data set and should agree across CPUs.
        selectors: Settings on which the other values of a profile depend, such as a data set.
    """

    name: str
    revision: int
    config: type[ConfigT]
    profiles: Mapping[str, Mapping[str, Any]]
    compute: Callable[[ConfigT, Context], Outcome]
    fingerprint: Mapping[str, Any] = field(default_factory=dict)
    selectors: tuple[str, ...] = ()

    def configure(self, profile: str = "laptop", /, **changes: Any) -> ConfigT:
        """The profile's config with some values changed, validated."""
        return validate(self.config, {**self.profiles[check_profile(profile)], **changes})

    def key(self, config: ConfigT) -> str:
        """A hash of the config, the revision and the source of any plug-in."""
        sources = {part: plugins.source_digest(n) for part, n in config.plugin_names().items()}
        values = config.model_dump(mode="json", exclude_defaults=True)
        return digest(
            {"name": self.name, "revision": self.revision, "config": values, "sources": sources}
        )

    def lookup(self, config: ConfigT) -> Record | None:
        """The stored record of exactly this config, if there is one."""
        record = store.find(self.name, self.key(config))
        if record is None:
            return None
        # The key omits defaults, so compare them too, in case one has changed since.
        wanted = config.model_dump(mode="json")
        same = all(wanted.get(name, value) == value for name, value in record.config.items())
        return record if same else None

    def run(
        self, config: ConfigT, device: str | torch.device = "auto", recompute: bool = False
    ) -> Record:
        """Return the stored record of this config, or compute and store it."""
        target = resolve_device(device)
        if not recompute and (record := self.lookup(config)):
            return record
        key = self.key(config)
        folder = paths.home() / "checkpoints" / f"{self.name}-{key}"
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            # A second process that wants the same run waits here, and then finds its record.
            with sharing.released():
                lock = FileLock(folder.with_suffix(".lock")).acquire()
        except OSError as error:
            raise UserError(
                f"Cannot write to {paths.home()} ({error.strerror}). Set BLOCKID_HOME to a "
                "writable folder."
            ) from error
        with lock:
            if not recompute and (record := self.lookup(config)):
                return record
            record = self._record(config, key, Context(target, folder, self.name))
            store.save(record)
            shutil.rmtree(folder, ignore_errors=True)
        return record

    def _record(self, config: ConfigT, key: str, context: Context) -> Record:
        with sharing.turn(context.device), initial_weights(config.seed):
            started, cpu_started = time.monotonic(), time.process_time()
            outcome = self.compute(config, context)
        return Record(
            experiment=self.name,
            revision=self.revision,
            key=key,
            config=config.model_dump(mode="json"),
            seed=config.seed,
            status=outcome.status,
            scores=plain(outcome.scores),
            details=plain(outcome.details),
            curves=plain(outcome.curves),
            wall_seconds=round(time.monotonic() - started + context.resumed_seconds, 2),
            cpu_seconds=round(time.process_time() - cpu_started + context.resumed_seconds, 2),
            device=context.device.type,
            hardware=describe(context.device),
            versions=provenance.versions(),
            commit=provenance.commit(),
            files=dict(outcome.files),
        )
