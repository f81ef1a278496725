"""Speed and memory, each beside its baseline. Run one with ``python -m benchmarks.NAME``."""
