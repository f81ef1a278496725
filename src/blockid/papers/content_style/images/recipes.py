"""The reduced settings that both image experiments use."""

__all__ = ["HALF", "LAPTOP", "LIVE", "SMOKE"]

#: Settled on the validation split with seed 1000. ``content-style/remedies`` tests its parts.
LAPTOP = {
    "source": "rendered",
    "image_size": 48,
    "view_size": 32,
    "network": "small",
    "guide_size": 64,
    "steps": 2_400,
    "batch_size": 128,
    "optimiser": "muon",
    "learning_rate": 2e-2,
    "schedule": "cosine",
    "weight_decay": 0.02,
    "fit_rows": 2_048,
    "test_rows": 8_192,
}

#: What the Barlow Twins and MPI3D tables change from ``laptop``.
HALF = {"steps": 1_200}

#: What a chapter's live run changes from ``laptop``, so that it takes seconds.
LIVE = {
    "image_size": 32,
    "view_size": None,
    "train_images": 7_000,
    "steps": 250,
    "batch_size": 64,
    "fit_rows": 400,
    "test_rows": 1_000,
}

SMOKE = LAPTOP | {
    "image_size": 16,
    "view_size": None,
    "train_images": 140,
    "widths": (8, 16),
    "intermediate_size": 16,
    "guide_size": 8,
    "steps": 4,
    "batch_size": 16,
    "precision": "float32",
    "fit_rows": 42,
    "test_rows": 42,
}
