"""What makes the chapters' live runs on the glyphs take a few seconds."""

from typing import Any

__all__ = ["SHORT_BASELINE", "SHORT_RUN"]

#: The glyphs are easy enough for a bold learning rate.
SHORT_RUN: dict[str, Any] = {"train_size": 2000, "steps": 400, "learning_rate": 4e-3}
SHORT_RUN |= {"critic_steps": 1, "critic_speed": 1.0}
SHORT_BASELINE: dict[str, Any] = {"width": 8, "hidden": 64, "batch_size": 32, "steps": 400}
SHORT_BASELINE |= {"train_size": SHORT_RUN["train_size"]}
