"""A process small enough to train the theorems' own models on in seconds."""
