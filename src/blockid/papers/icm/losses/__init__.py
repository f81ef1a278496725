"""The terms of the ICM objective and of the baselines' objectives."""
