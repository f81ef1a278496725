"""What every experiment shares: profiles, keys, lookup, and the making of its record."""

import os
import shutil
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch

from blockid import paths, plugins
from blockid.config import Config, check_profile, validate
from blockid.errors import MachineWarning, UserError
from blockid.experiments.inputs import Input, OfficialImages, Upstream, held, on_other_data
from blockid.experiments.keep import Destination, Kept
from blockid.files import locked, tidy
from blockid.limits import within_memory
from blockid.results import provenance, store
from blockid.results.record import Record, Status, digest, plain
from blockid.training import sharing
from blockid.training.device import describe, resolve_device
from blockid.training.loop import Context
from blockid.training.seeding import initial_weights

__all__ = ["ORIGIN", "Experiment", "Outcome"]

ConfigT = TypeVar("ConfigT", bound=Config)

#: The entry of a record's ``inputs`` that names an experiment from outside the package.
ORIGIN = "experiment"


@dataclass(frozen=True)
class Outcome:
    """What an experiment measured. Arrays and NumPy scalars are converted for the record."""

    scores: Mapping[str, Any]
    curves: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    status: Status = "ok"
    #: Called only if the user wants to keep the encoder, which the record leaves out.
    kept: Callable[[], Kept] | None = None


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
        inputs: The official files and the other runs that a config's run reads.
        origin: For one from outside the package, ``module:NAME`` and a digest of its source.
            :func:`~blockid.experiments.registry.get_experiment` sets it.
        keeps: Whether its outcome has ``kept``, so that ``--keep`` can be refused before training.
        summary: A record's scores as ``blockid run`` prints them, in place of one a line.
    """

    name: str
    revision: int
    config: type[ConfigT]
    profiles: Mapping[str, Mapping[str, Any]]
    compute: Callable[[ConfigT, Context], Outcome]
    fingerprint: Mapping[str, Any] = field(default_factory=dict)
    selectors: tuple[str, ...] = ()
    inputs: Callable[[ConfigT], Iterable[Input]] = lambda config: ()
    origin: tuple[str, str] | None = None
    keeps: bool = False
    summary: Callable[[Record], str] | None = None

    @property
    def address(self) -> str:
        """What a command, a grid or another process calls it."""
        return self.origin[0] if self.origin else self.name

    def configure(self, profile: str = "laptop", /, **changes: Any) -> ConfigT:
        """The profile's config with some values changed, validated."""
        return validate(self.config, {**self.profiles[check_profile(profile)], **changes})

    def key(self, config: ConfigT) -> str:
        """A hash of the config, the revision and the source of any part that is the user's."""
        sources = {part: plugins.source_digest(n) for part, n in config.plugin_names().items()}
        if "loss" in sources and _has_state(config.plugin_names()["loss"]):
            sources["loss"] += " trained"  # release 0.1.0 stored runs that left it untrained
        if self.origin:
            sources[self.address] = self.origin[1]
        values = config.model_dump(mode="json", exclude_defaults=True)
        return digest(
            {"name": self.name, "revision": self.revision, "config": values, "sources": sources}
        )

    def lookup(self, config: ConfigT) -> Record | None:
        """The stored record of exactly this config and of its inputs as they are, if any."""
        return self._find(config, self.key(config))

    def run(
        self,
        config: ConfigT,
        device: str | torch.device = "auto",
        recompute: bool = False,
        keep: str | os.PathLike[str] | None = None,
    ) -> Record:
        """Return the stored record of this config, or compute and store it.

        ``keep`` names a folder for the encoder, its embeddings and their factors. A record holds
        none of them, so the run is computed again unless that folder has them already.
        """
        if keep is not None and not self.keeps:
            raise UserError(f"{self.name} does not export an encoder. Drop --keep.")
        target, key = resolve_device(device), self.key(config)
        destination = None if keep is None else Destination(keep, self.name, key, recompute)

        def serves(record: Record) -> bool:
            return destination is None or destination.holds(record)

        if recompute or not ((record := self._find(config, key)) and serves(record)):
            # A second process that wants the same run waits here, and then finds its record.
            with self._locked(key):
                record = None if recompute else self._find(config, key)
                if not (record and serves(record)):
                    with self._computed(config, key, target, destination, bool(record)) as record:
                        store.save(record)
        self._warn_of_data(config, record)
        return record

    def measure(self, config: ConfigT, device: str | torch.device = "auto") -> Record:
        """Compute a record afresh, without storing it."""
        target, key = resolve_device(device), self.key(config)
        with self._locked(key), self._computed(config, key, target) as record:
            return record

    def _find(self, config: ConfigT, key: str) -> Record | None:
        wanted = config.model_dump(mode="json")
        unfit = []
        for found in store.candidates(self.name, key):
            # The key omits defaults, so compare them too, in case one has changed since.
            if all(wanted.get(name, value) == value for name, value in found.record.config.items()):
                if all(needed.fits(found) for needed in self.inputs(config)):
                    return found.record
                unfit.append(found.record)
        # A record of the release answers for its own reference, until a later one supersedes it.
        released = unfit and all(record.inputs is None for record in unfit)
        return unfit[0] if released and self._replaced(config) else None

    def _replaced(self, config: ConfigT) -> list[Upstream]:
        return [i for i in self.inputs(config) if isinstance(i, Upstream) and i.replaced]

    def _warn_of_data(self, config: ConfigT, record: Record) -> None:
        if on_other_data(record):
            warnings.warn(
                f"The files under {paths.data_dir()} are not all official, so this run is no "
                f"reproduction. It was scored on: {record.details.get('data')}.",
                stacklevel=3,
            )
        if record.inputs is None and any(type(i) is OfficialImages for i in self.inputs(config)):
            warnings.warn(
                f"The record {record.key} does not name its data files. Recompute it if they "
                "have changed.",
                MachineWarning,
                stacklevel=3,
            )
        if record.inputs is None and self._replaced(config):
            warnings.warn(
                f"The record {record.key} read the reference run of release 0.1.0. Recompute it "
                "before you compare it with later runs.",
                MachineWarning,
                stacklevel=3,
            )

    def _checkpoints(self, key: str) -> Path:
        return paths.home() / "checkpoints" / f"{self.name}-{key}"

    @contextmanager
    def _locked(self, key: str) -> Iterator[None]:
        folder = self._checkpoints(key)
        with ExitStack() as stack:
            try:
                tidy(folder.parent)
                store.user_store().mkdir(parents=True, exist_ok=True)
                with sharing.released():
                    stack.enter_context(locked(folder.with_suffix(".lock")))
            except OSError as error:
                raise UserError(
                    f"Cannot write to {error.filename or paths.home()} ({error.strerror}). Set "
                    "BLOCKID_HOME to a writable folder."
                ) from error
            yield

    @contextmanager
    def _computed(
        self,
        config: ConfigT,
        key: str,
        device: torch.device,
        destination: Destination | None = None,
        again: bool = False,
    ) -> Iterator[Record]:
        """Yield a new record. Its checkpoints are removed only if the block succeeds."""
        folder = self._checkpoints(key)
        context = Context(device, folder, self.name)
        try:
            with held(), plugins.frozen(), within_memory():
                inputs = {needed.name: needed.provide(device) for needed in self.inputs(config)}
                if destination:
                    destination.check(inputs)
                if again:
                    message = "A record holds no encoder, so the run is computed again to keep it."
                    warnings.warn(message, MachineWarning, stacklevel=4)
                if inputs:  # a run never resumes from one that read something else
                    context.checkpoints = folder.with_name(f"{folder.name}-{digest(inputs)[:8]}")
                    if not any(upstream.trained_on for upstream in self._replaced(config)):
                        with suppress(OSError):  # release 0.1.0 kept them under the key alone
                            folder.rename(context.checkpoints)
                    folder = context.checkpoints
                record, kept = self._record(config, key, inputs, context, bool(destination))
            yield record
            if destination:
                destination.write(kept, record)
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            with suppress(OSError):
                folder.rmdir()  # only an empty one

    def _record(
        self, config: ConfigT, key: str, inputs: dict[str, str], context: Context, keep: bool
    ) -> tuple[Record, Kept | None]:
        with sharing.turn(context.device), initial_weights(config.seed):
            started, cpu_started = time.monotonic(), time.process_time()
            outcome = self.compute(config, context)
            kept = outcome.kept() if keep and outcome.kept else None
        record = Record(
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
            cpu_seconds=round(time.process_time() - cpu_started + context.resumed_cpu_seconds, 2),
            device=context.device.type,
            hardware=describe(context.device),
            versions=provenance.versions(),
            commit=provenance.commit(),
            inputs=inputs | ({ORIGIN: self.address} if self.origin else {}),
            files=dict(outcome.files),
        )
        return record, kept


def _has_state(plugin: str) -> bool:
    loaded = plugins.load(plugin)
    return isinstance(loaded, torch.nn.Module) and bool(loaded.state_dict())
