"""One module for each experiment: a config, its profiles, and a run that yields a record."""
