"""What the ICM paper's experiments share: settings, environments, pictures and plans of runs."""
