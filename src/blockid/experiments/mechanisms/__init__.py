"""What the ICM paper's experiments share: settings, environments, plans, tables and claims."""
