"""Telling a run that failed from one that merely scores low."""

from torch import Tensor

from blockid.results.record import Status
from blockid.training.loop import History

__all__ = ["code_status"]

_LEAST_SPREAD = 1e-3


def code_status(codes: Tensor, history: History) -> Status:
    """Judge a run by its test codes ``(n, d)``.

    Probes standardise their inputs, so they can still read a code that has shrunk to a point. Such
    a run counts as collapsed: no coordinate has a standard deviation of 0.001.
    """
    if history.diverged or not codes.isfinite().all():
        return "diverged"
    return "collapsed" if codes.std(0).max() < _LEAST_SPREAD else "ok"
