"""The reduced settings that both image experiments use."""

from collections.abc import Mapping
from typing import Any

__all__ = [
    "BRIEF",
    "HALF",
    "LAPTOP",
    "LIVE",
    "LONG",
    "PLAIN",
    "SMOKE",
    "TWINS",
    "starts_grey",
    "starts_heavy",
]

#: Settled on the validation split with seed 1000.
#: It trains the paper's objective alone, and every schedule ends at the paper's value.
LAPTOP = {
    "source": "rendered",
    "image_size": 64,
    "view_size": 48,
    "network": "small",
    "widths": (24, 48, 48, 96, 96, 160),
    "views_per_image": 4,
    "initial_temperature": 0.1,
    "hold": 0.5,
    "grey_until": 0.6,
    "steps": 4_000,
    "batch_size": 64,
    "optimiser": "muon",
    "learning_rate": 2e-2,
    "schedule": "cosine",
    "weight_decay": 0.05,
    "fit_rows": 2_048,
    "test_rows": 8_192,
}

#: What a run of half the length changes from ``laptop``.
HALF = {"steps": 2_000}

#: What the Barlow Twins tables change from ``laptop``. Their weight ramps like the temperature.
TWINS = HALF | {"initial_redundancy_weight": 0.5}

#: What a run of about two minutes changes from ``laptop``.
BRIEF = {"image_size": 48, "view_size": 32, "widths": (16, 32, 64, 64, 128), "steps": 1_500}

#: What a long run changes: larger renders, for more steps.
LONG = {"image_size": 96, "train_images": 126_000, "steps": 25_600}

#: What undoes our changes to SimCLR's training: pairs of views, and the paper's values throughout.
PLAIN = {"views_per_image": 2, "initial_temperature": None, "hold": 0.0, "grey_until": 0.0}

#: What a chapter's live run changes from ``laptop``, so that it takes seconds.
LIVE = (
    BRIEF
    | PLAIN
    | {
        "image_size": 32,
        "view_size": None,
        "train_images": 7_000,
        "steps": 250,
        "batch_size": 64,
        "weight_decay": 0.02,
        "fit_rows": 400,
        "test_rows": 1_000,
    }
)

SMOKE = (
    LAPTOP
    | LIVE
    | {
        "image_size": 16,
        "train_images": 140,
        "widths": (8, 16),
        "intermediate_size": 16,
        "steps": 4,
        "batch_size": 16,
        "precision": "float32",
        "fit_rows": 42,
        "test_rows": 42,
    }
)


def starts_grey(settings: Mapping[str, Any]) -> bool:
    """Whether a run with these settings has the grey start, an aid that the paper lacks."""
    distorted = "colour" in settings["views"] and not settings["augmentation"]
    unlabelled = settings["objective"] != "supervised"
    return bool(settings.get("grey_until") and settings["steps"] and distorted and unlabelled)


def starts_heavy(settings: Mapping[str, Any]) -> bool:
    """Whether Barlow Twins begins above its stated weight, an aid that the paper lacks."""
    if settings["objective"] != "barlow-twins" or settings["loss"]:
        return False
    return bool((settings.get("initial_redundancy_weight") or 0) > settings["redundancy_weight"])
