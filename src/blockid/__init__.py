"""Proofs, experiments and audits on when learned representations are identifiable."""

from typing import TYPE_CHECKING, Any

from blockid import _moved

if TYPE_CHECKING:
    from blockid.evaluation.audit import audit

__all__ = ["audit"]
__version__ = "0.2.0"

_moved.install()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `blockid --help` does not wait for torch.
    if name == "audit":
        from blockid.evaluation.audit import audit

        return audit
    raise AttributeError(f"module 'blockid' has no attribute {name!r}")
