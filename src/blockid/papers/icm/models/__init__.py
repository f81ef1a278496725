"""The ICM model, its priors, and the VAE of its baselines."""
