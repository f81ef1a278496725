"""Telling a run that failed from one that merely scores low."""

from torch import Tensor

from blockid.results.record import Status
from blockid.training.loop import History

__all__ = ["code_status"]


def code_status(codes: Tensor, history: History, least_spread: float = 1e-3) -> Status:
    """Judge a run by its test codes ``(n, d)``.

    Probes standardise their inputs, so they can still read a code that has shrunk to a point. Such
    a run counts as collapsed: no coordinate has a standard deviation of ``least_spread``.
    """
    if history.diverged or not codes.isfinite().all():
        return "diverged"
    return "collapsed" if codes.std(0).max() < least_spread else "ok"
