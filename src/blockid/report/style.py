"""The one plot style. Colours are from Okabe and Ito's colour-blind-safe palette."""

from typing import Any

import matplotlib as mpl
from cycler import cycler

__all__ = [
    "CONTENT",
    "CONTROL",
    "DIFFERENCE_MAP",
    "MARKERS",
    "OURS",
    "PALETTE",
    "PUBLISHED",
    "SCORE_MAP",
    "STYLE",
    "WIDTH",
    "apply",
]

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

# A colour keeps its meaning in every chapter.
CONTENT, STYLE, OURS = PALETTE[:3]
PUBLISHED = "#000000"
CONTROL = "#7F7F7F"
SCORE_MAP = "Blues"
DIFFERENCE_MAP = "PuOr"

#: The width of the book's column, in inches.
WIDTH = 8.0

_SETTINGS: Any = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    # An opaque white ground keeps a figure legible in the dark theme too.
    "figure.facecolor": "white",
    "figure.figsize": (WIDTH, 3.2),
    "font.size": 9.5,
    "image.cmap": "cividis",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
}


def apply() -> None:
    """Use the style for every figure from now on. A chapter does so when it starts."""
    mpl.rcParams.update(_SETTINGS)
