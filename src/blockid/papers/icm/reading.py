"""Reading accuracy curves from the records of a table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from blockid.experiments.tables import Run
from blockid.papers.icm.evaluation.shifts import Curve, Distance
from blockid.papers.icm.experiments.environments import MINIMUM_BAND, stored_curve
from blockid.papers.icm.experiments.settings import sides
from blockid.papers.icm.names import shift_column
from blockid.papers.icm.plans import RETRAINED
from blockid.results.record import Record

__all__ = ["ShiftRun", "pixel_accuracy", "trials"]


class ShiftRun(NamedTuple):
    """One method and seed under one shift, with a curve for each of the shift's sides."""

    row: str
    dataset: str
    shift: str
    seed: int
    curves: list[Curve]

    @property
    def column(self) -> str:
        """The shift's name in the tables, such as ``mnist:thickness``."""
        return shift_column(self.dataset, self.shift)

    @property
    def in_range(self) -> float:
        """The accuracy inside the training range, averaged over the sides."""
        return float(np.mean([curve.accuracy[0] for curve in self.curves]))

    @property
    def shifted(self) -> float:
        """The mean accuracy of the usable bands outside it, averaged over the sides."""
        return float(np.mean([curve.shifted_accuracy(MINIMUM_BAND) for curve in self.curves]))

    def distance(self, drop: float) -> Distance:
        """The mean of the sides' distances, which is a lower bound if any of them is."""
        values, bounds = zip(*(c.distance(drop, MINIMUM_BAND) for c in self.curves), strict=True)
        return Distance(float(np.mean(values)), any(bounds))


def trials(runs: Sequence[Run], kind: str, retrained: bool = True) -> Iterator[ShiftRun]:
    """The trials of every shift whose name starts with ``kind``, if all its sides were run.

    A shift in :data:`RETRAINED` is read only from runs that were restricted to it, unless
    ``retrained`` is false. Raw pixels have no representation to retrain.
    """
    found: dict[tuple[str, str, str, int], list[Curve]] = {}
    for row, record in runs:
        restrict = record.config["restrict"]
        if record.status == "diverged" or (restrict and not retrained):
            continue
        for shift in record.config["shifts"]:
            superseded = retrained and shift in RETRAINED and record.experiment != "pixels"
            if shift.startswith(kind) and (restrict or not superseded):
                curves = found.setdefault((row, record.config["dataset"], shift, record.seed), [])
                curves += [stored_curve(record, shift, side) for side in _sides(shift, restrict)]
    for (row, dataset, shift, seed), curves in found.items():
        if len(curves) == len(sides(shift)):
            yield ShiftRun(row, dataset, shift, seed, curves)


def pixel_accuracy(record: Record) -> dict[str, float]:
    """A run's accuracy ``in_range`` and ``shifted``, each averaged over its pixel shifts."""
    shifts = [shift for shift in record.config["shifts"] if shift.startswith("pixel:")]
    return {
        name: float(np.array([record.scores[f"{s}/{name}"] for s in shifts], dtype=float).mean())
        for name in ("in_range", "shifted")
    }


def _sides(shift: str, restrict: str | None) -> tuple[str, ...]:
    return (restrict,) if restrict else sides(shift)
