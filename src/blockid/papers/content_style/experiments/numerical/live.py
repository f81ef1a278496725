"""The short runs that the chapters on numerical data train while they execute."""

from typing import Any

from blockid.papers.content_style.experiments.numerical import EXPERIMENT, NumericalConfig

__all__ = ["live_config", "plane_config"]

_LIVE = {"steps": 1_000, "batch_size": 512, "fit_rows": 400, "test_rows": 2_048}
_PLANE = {
    "process": "all-change",
    "content_size": 1,
    "style_size": 1,
    "condition_draws": 100,
    "condition_rank": 5,
    "mixing_layers": 2,
    "hidden": (64, 64, 64),
    "whiten": True,
    "optimiser": "adam",
    "schedule": "cosine",
    "learning_rate": 1e-2,
    "steps": 800,
    "batch_size": 128,
    "fit_rows": 400,
    "test_rows": 1_500,
    "kept_rows": 1_500,
}


def _given(changes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in changes.items() if value is not None}


def live_config(profile: str, **changes: Any) -> NumericalConfig:
    """The profile's run, cut to seconds at ``laptop``. A change of ``None`` is no change."""
    return EXPERIMENT.configure(profile, **(_LIVE if profile == "laptop" else {}) | _given(changes))


def plane_config(profile: str, **changes: Any) -> NumericalConfig:
    """One content and one style coordinate, so that everything can be drawn."""
    brief = {"steps": 30, "fit_rows": 96} if profile == "smoke" else {}
    return live_config(profile, **_PLANE | brief | _given(changes))
