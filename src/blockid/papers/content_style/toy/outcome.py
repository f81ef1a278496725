"""What the two experiments on the toy process share: their scoring settings and their record."""

import torch
from pydantic import Field, NonNegativeInt

from blockid.config import Config
from blockid.experiments.base import Outcome
from blockid.experiments.health import code_status
from blockid.papers.content_style.toy.cube import CubeFit
from blockid.papers.content_style.toy.invertible import FlowFit
from blockid.results.record import pack_arrays

__all__ = ["ToyConfig", "toy_outcome"]

_STATUS_ROWS = 1000


class ToyConfig(Config):
    """How an encoder of :class:`~blockid.papers.content_style.toy.process.ToyProcess` is scored."""

    #: Samples that the probe is fitted on. It is scored on four times as many.
    fit_rows: int = Field(default=500, ge=12)
    #: How many test latents and their codes to attach to the record, for drawing.
    kept_rows: NonNegativeInt = 0


@torch.no_grad()
def toy_outcome(fit: FlowFit | CubeFit, config: ToyConfig) -> Outcome:
    """Score a trained encoder, unless it diverged."""
    z, _ = fit.process.pairs(max(config.kept_rows, _STATUS_ROWS), "drawing")
    code = fit.code(z)
    status = code_status(code, fit.history)
    if status == "diverged":
        return Outcome({}, fit.history.curves, status=status)
    kept = slice(config.kept_rows)
    files = {"arrays.npz": pack_arrays(latents=z[kept].half(), codes=code[kept])}
    return Outcome(
        fit.scores(config.fit_rows),
        fit.history.curves,
        files=files if config.kept_rows else {},
        status=status,
    )
