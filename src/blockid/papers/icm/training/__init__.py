"""The training steps of ICM, of its baselines and of our warm start."""
