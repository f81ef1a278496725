"""The audit's web page. Plots are inline SVG; the template escapes every name and label."""

from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

import blockid
from blockid.evaluation.audit import findings
from blockid.evaluation.audit.sheet import Array

__all__ = ["Predictions", "number", "render"]

_SHOWN_CLASSES = 10


class Predictions(NamedTuple):
    """Held-out values of a factor, and what the better probe made of them."""

    truth: Array
    predicted: Array
    classes: tuple[str, ...]

    def points(self) -> list[list[float]]:
        """(true, predicted) pairs on a scale where the true values span 0 to 100."""
        pairs = np.column_stack([self.truth, self.predicted]) - self.truth.min()
        scaled = 100 * pairs / (np.ptp(self.truth) or 1.0)
        return list(scaled.clip(-4, 104).round(1).tolist())

    def recall(self) -> list[tuple[str, int, float]]:
        """Name, size and share recognised, for the commonest classes."""
        counts = np.bincount(self.truth)
        return [
            (self.classes[k], int(counts[k]), float(np.mean(self.predicted[self.truth == k] == k)))
            for k in np.argsort(-counts, kind="stable")[:_SHOWN_CLASSES]
            if counts[k]
        ]


def number(value: float | None) -> str:
    """Two decimals, without a negative zero; a dash for what is undefined."""
    return "-" if value is None else f"{value:z.2f}"


def _position(score: float) -> str:
    return f"{100 * min(max(score, 0), 1):.1f}%"


def render(report: Any, predictions: dict[str, Predictions]) -> str:
    """Fill the template from an :class:`~blockid.evaluation.audit.report.AuditReport`."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number=number, position=_position)
    source = files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        report=report, predictions=predictions, rules=findings, version=blockid.__version__
    )
