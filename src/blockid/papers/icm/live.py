"""What makes the chapters' live runs on the glyphs take a few seconds."""

__all__ = ["SHORT_BASELINE", "SHORT_RUN"]

SHORT_RUN = {"train_size": 2000, "warm_steps": 400, "steps": 80}
SHORT_BASELINE = {"width": 8, "hidden": 64, "batch_size": 32, "steps": 400}
SHORT_BASELINE |= {"train_size": SHORT_RUN["train_size"]}
