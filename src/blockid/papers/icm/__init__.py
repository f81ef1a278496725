"""Independent causal mechanisms (ICM) from a degenerate mixture prior.

The paper is by Wang, Nahrstedt and Koyejo (CLeaR 2022). ``published.csv`` holds its table cells:
the best of three runs, with no spread.
"""

from blockid.discovery import lazy_paper

__getattr__ = lazy_paper(__name__)
