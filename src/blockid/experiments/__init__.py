"""The experiments (a config, profiles, and a run that yields a record) and their tables."""
