"""The reduced settings that both image experiments use."""

__all__ = ["LAPTOP", "SMOKE"]

LAPTOP = {
    "source": "rendered",
    "image_size": 64,
    "view_size": 48,
    "network": "small",
    "guide_size": 64,
    "steps": 6_000,
    "batch_size": 256,
    "optimiser": "muon",
    "learning_rate": 1e-2,
    "schedule": "cosine",
    "weight_decay": 0.02,
    "fit_rows": 4_096,
    "test_rows": 8_192,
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
