"""Glyphs: a procedural image set whose mechanisms and transformations are known.

Four mechanisms each draw one figure, which has a parameter of its own: the width of a ring, the
height of a cross's bar, the place of a wedge's tip and the length of a zigzag's foot. Two
transformations, thickness and slant, then act on every figure alike. This is the structure that
the ICM model assumes, so here its latents can be compared with the truth.
"""

import numpy as np
from numpy.typing import NDArray

__all__ = ["FACTORS", "MECHANISMS", "draw_glyphs", "sample_glyphs"]

MECHANISMS = ("ring", "cross", "wedge", "zigzag")
FACTORS = ("own", "thickness", "slant")
SIDE = 28

Floats = NDArray[np.float32]


def _polyline(mechanism: str, own: Floats) -> tuple[Floats, Floats]:
    """The x and y of a figure's corners, each ``(n, corners)``, in ``[-1, 1]`` with y down."""
    corners: list[tuple[Floats | float, Floats | float]]
    if mechanism == "ring":
        angles = np.linspace(0, 2 * np.pi, 13)
        corners = [((0.42 + 0.07 * own) * np.cos(a), 0.62 * np.sin(a)) for a in angles]
    elif mechanism == "cross":
        bar = 0.14 * own
        corners = [(0, -0.65), (0, 0.65), (0, bar), (-0.5, bar), (0.5, bar)]
    elif mechanism == "wedge":
        corners = [(-0.5, -0.6), (0, 0.4 + 0.12 * own), (0.5, -0.6)]
    else:
        corners = [(-0.45, -0.6), (0.45, -0.6), (-0.45, 0.6), (0.2 + 0.16 * own, 0.6)]
    points = np.array([np.broadcast_arrays(x, y, own)[:2] for x, y in corners], dtype=np.float32)
    return points[:, 0].T, points[:, 1].T


def _distance_to_polyline(xs: Floats, ys: Floats) -> Floats:
    """The distance of every pixel's centre from each polyline, ``(n, SIDE, SIDE)``."""
    centres = (np.arange(SIDE, dtype=np.float32) + 0.5) * (2 / SIDE) - 1
    xs, ys = xs[:, :, None, None], ys[:, :, None, None]
    nearest = np.full((len(xs), SIDE, SIDE), np.inf, dtype=np.float32)
    for start in range(xs.shape[1] - 1):
        dx, dy = xs[:, start + 1] - xs[:, start], ys[:, start + 1] - ys[:, start]
        px, py = centres - xs[:, start], centres[:, None] - ys[:, start]
        along = ((px * dx + py * dy) / (dx**2 + dy**2 + 1e-12)).clip(0, 1)
        np.minimum(nearest, (px - along * dx) ** 2 + (py - along * dy) ** 2, out=nearest)
    return np.sqrt(nearest)


def draw_glyphs(labels: NDArray[np.int64], factors: Floats) -> NDArray[np.uint8]:
    """Draw ``(n, 1, 28, 28)`` images from mechanism indices and ``(n, 3)`` :data:`FACTORS`."""
    images = np.zeros((len(labels), 1, SIDE, SIDE), dtype=np.uint8)
    for label, mechanism in enumerate(MECHANISMS):
        chosen = labels == label
        own, thickness, slant = factors[chosen].T
        xs, ys = _polyline(mechanism, own)
        distance = _distance_to_polyline(xs - 0.14 * slant[:, None] * ys, ys) * (SIDE / 2)
        radius = 1.4 * np.exp(0.22 * thickness)[:, None, None]  # in pixels
        images[chosen, 0] = np.rint(255 * (radius - distance + 0.5).clip(0, 1))
    return images


def sample_glyphs(n: int, seed: int = 0) -> tuple[NDArray[np.int64], Floats]:
    """Uniform mechanism indices, and independent standard normal factors clipped at ±3.

    >>> draw_glyphs(*sample_glyphs(5)).shape
    (5, 1, 28, 28)
    """
    rng = np.random.default_rng(seed)
    labels = rng.integers(len(MECHANISMS), size=n)
    return labels, rng.standard_normal((n, len(FACTORS)), dtype=np.float32).clip(-3, 3)
