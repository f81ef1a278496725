"""Held-out probes that measure what a representation keeps and what it discards.

The probes load on first use, so that reading and checking an audit's files does not wait for torch.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from blockid.evaluation.scores import class_accuracy, r2_scores

__all__ = ["class_accuracy", "r2_scores"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from blockid.evaluation import scores

    return getattr(scores, name)
