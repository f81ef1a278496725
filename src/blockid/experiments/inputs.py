"""What a run reads besides its settings: official files, and the records of other runs.

Inputs stay out of a run's key, which must be known on a machine that lacks them. A record names the
state of each instead, and is returned only while they are in that state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import torch

from blockid.config import Config
from blockid.data import images
from blockid.data.official import Identity
from blockid.results import store
from blockid.results.record import Record, digest

if TYPE_CHECKING:
    from blockid.experiments.base import Experiment

__all__ = ["Input", "OfficialImages", "Upstream", "held", "on_other_data", "once"]

T = TypeVar("T")
_HELD: ContextVar[dict[str, Any] | None] = ContextVar("held inputs", default=None)
_OFFICIAL, _OTHER = "official:", "other:"


class Input(Protocol):
    """Something that a run reads, and that can change while its settings stay the same."""

    @property
    def name(self) -> str:
        """Its entry in a record's ``inputs``."""

    def provide(self, device: torch.device) -> str:
        """Download or compute it if it is missing, and name its state."""

    def fits(self, found: store.Stored) -> bool:
        """Whether a record was made with it as it is. This downloads and computes nothing."""


@contextmanager
def held(upstream: Iterable[Record] = ()) -> Iterator[None]:
    """Look at each input only once within the block, and take these records as upstream runs."""
    given = {f"{record.experiment}/{record.key}": record for record in upstream}
    token = _HELD.set((_HELD.get() or {}) | given)
    try:
        yield
    finally:
        _HELD.reset(token)


def once(name: str, look: Callable[[], T]) -> T:
    """What ``look`` returns. Within :func:`held` it is called only once for each name."""
    seen = _HELD.get()
    if seen is None:
        return look()
    if seen.get(name) is None:
        seen[name] = look()
    found: T = seen[name]
    return found


@dataclass(frozen=True)
class OfficialImages:
    """The files under ``BLOCKID_DATA`` that hold one split of an image data set."""

    data_set: str
    split: str

    @property
    def name(self) -> str:
        return f"{self.data_set}/{'train' if self.split == 'train' else 'test'}"

    def provide(self, device: torch.device) -> str:
        return self._state(images.identify(self.data_set, self.split))

    def fits(self, found: store.Stored) -> bool:
        here = once(self.name, lambda: images.identify_present(self.data_set, self.split))
        record = found.record
        if here is not None and record.inputs is not None:
            return record.inputs.get(self.name) == self._state(here)
        # One side has no digest. Missing files would be downloaded, so they count as official.
        return on_other_data(record) == (here is not None and not here.official)

    @staticmethod
    def _state(identity: Identity) -> str:
        return (_OFFICIAL if identity.official else _OTHER) + identity.digest


def on_other_data(record: Record) -> bool:
    """Whether a run that asked for official files found others in their place."""
    if record.inputs is not None:
        return any(state.startswith(_OTHER) for state in record.inputs.values())
    label = str(record.details.get("data"))
    return record.config.get("source") == "official" and "(official " not in label


@dataclass(frozen=True)
class Upstream:
    """Another run, of which this one reads the attached ``file``.

    Attributes:
        replaced: Whether the same settings read a different run in release 0.1.0.
        trained_on: Whether this run reads it to train, and not only to be scored.
    """

    experiment: Experiment[Any]
    config: Config
    file: str
    replaced: bool = False
    trained_on: bool = False

    @cached_property
    def key(self) -> str:
        """The key of that run."""
        return self.experiment.key(self.config)

    @property
    def name(self) -> str:
        return f"{self.experiment.name}/{self.key}"

    def record(self, device: torch.device) -> Record:
        """Its record, which is computed if there is none."""
        return once(self.name, lambda: self.experiment.run(self.config, device))

    def provide(self, device: torch.device) -> str:
        return self._state(self.record(device))

    def fits(self, found: store.Stored) -> bool:
        current = once(self.name, lambda: self.experiment.lookup(self.config))
        if current is None:
            return False
        if found.record.inputs is not None:
            return found.record.inputs.get(self.name) == self._state(current)
        # A record that names no inputs read one that names none either: a shipped one, if it is.
        for other in store.candidates(self.experiment.name, self.key):
            if other.record.inputs is None and (other.shipped or not found.shipped):
                return self._state(other.record) == self._state(current)
        return False

    def _state(self, record: Record) -> str:
        return digest(record.files.get(self.file, b""))
