"""What the Causal3DIdent chapter measures: the sampler, the renders and the matching of views."""

from __future__ import annotations

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.special import ndtr

from blockid.data.causal3dident import CLASSES, FACTORS, SIGMA, sample_latents
from blockid.data.neighbours import Neighbours
from blockid.data.official import STATISTICS
from blockid.data.transformations import Redraw
from blockid.data.views import changed_factors
from blockid.paths import project_root

__all__ = [
    "Classes",
    "Latents",
    "channel_means",
    "channel_statistics",
    "fidelity",
    "fit_centre",
    "match_scenes",
    "matching_drift",
    "official_statistics",
    "paper_centres",
    "recover_centres",
]

Classes = NDArray[np.int64]
Latents = NDArray[np.float32]
Floats = NDArray[np.float64]

# Tables 2, 3 and 4 of von Kügelgen et al.. The sampler has its own copy, which this one tests.
_PUBLISHED = {
    "teapot": (-0.35, 0.35, 0.35, 0, 0, 0, 0, 0),
    "hare": (0.35, -0.35, 0.35, -1, -1, 0, 0, 1),
    "dragon": (0.35, 0.35, -0.35, -1, -1, 0, 0, -1),
    "cow": (0.35, -0.35, -0.35, 1, 1, 0, -0.35, 0),
    "armadillo": (-0.35, 0.35, -0.35, 1, 1, 0, 0.7, 0),
    "horse": (-0.35, -0.35, 0.35, -1, -1, 0, -0.7, 0),
    "head": (-0.35, -0.35, -0.35, 1, 1, 0, 0.35, 0),
}

# Reported for the official latent files: class, the column or two correlated columns, and value.
_OFFICIAL = (
    ("teapot", ("object_x", "spotlight_position"), 0.0),
    *((name, ("object_x", "spotlight_position"), -0.766) for name in ("hare", "dragon", "horse")),
    *((name, ("object_x", "spotlight_position"), 0.766) for name in ("cow", "armadillo", "head")),
    ("hare", ("object_hue", "background_hue"), 0.40),
    ("dragon", ("object_hue", "background_hue"), -0.40),
    ("hare", ("object_y",), -0.42),
    ("cow", ("object_y",), 0.41),
    ("armadillo", ("object_hue",), 0.46),
    ("horse", ("object_hue",), -0.48),
)


def fit_centre(design: Floats, values: Floats) -> Floats:
    """Maximum-likelihood weights ``w`` for truncated normal ``values`` centred on ``design @ w``.

    The family is exponential, so the likelihood is concave and Newton's method finds its peak.
    """
    weights = np.zeros(design.shape[1])
    for _ in range(8):
        centre = design @ weights
        ends = (np.array([[-1], [1]]) - centre) / SIGMA
        density = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi) / (ndtr(ends[1]) - ndtr(ends[0]))
        pull = density[0] - density[1]
        slope = 1 + ends[0] * density[0] - ends[1] * density[1] - pull**2  # of mean on centre
        residual = values - (centre + SIGMA * pull)
        weights += np.linalg.solve(design.T @ (slope[:, None] * design), design.T @ residual)
    return weights


def _designs(z: Floats) -> dict[int, dict[str, Floats]]:
    """For each dependent column, the terms of its centre in Tables 2-4."""
    one, angle = np.ones(len(z)), z[:, 6] * np.pi / 2
    return {
        3: {"φ": one},
        4: {"θ": one},
        5: {"ψ": one},
        0: {"x: sine": np.sin(angle)},
        1: {"y: cosine": np.cos(angle)},
        2: {"z": one},
        7: {"hue: own": one, "hue: surroundings": (z[:, 8] + z[:, 9]) / 2},
    }


def recover_centres(classes: Classes, latents: Latents, truncated: bool = True) -> pd.DataFrame:
    """Estimate Tables 2-4 from a sample; by least squares if ``truncated`` is false."""
    rows: dict[str, dict[str, float]] = {name: {} for name in CLASSES}
    for k, name in enumerate(CLASSES):
        z = latents[classes == k].astype(np.float64)
        for column, terms in _designs(z).items():
            problem = np.column_stack(list(terms.values())), z[:, column]
            weights = fit_centre(*problem) if truncated else np.linalg.lstsq(*problem)[0]
            rows[name] |= zip(terms, weights, strict=True)
    return pd.DataFrame(rows).T


def paper_centres() -> pd.DataFrame:
    """Tables 2-4 as the paper prints them, in the layout of :func:`recover_centres`."""
    columns = ["φ", "θ", "ψ", "x: sine", "y: cosine", "z", "hue: own", "hue: surroundings"]
    return pd.DataFrame.from_dict(_PUBLISHED, orient="index", columns=columns, dtype=float)


def official_statistics(classes: Classes, latents: Latents) -> pd.DataFrame:
    """Means and correlations of a sample, beside those reported for the official latent files."""
    rows = []
    for name, factors, official in _OFFICIAL:
        z = latents[classes == CLASSES.index(name)][:, [FACTORS.index(f) for f in factors]]
        label, ours = ("mean", z.mean()) if len(factors) == 1 else ("corr", np.corrcoef(z.T)[0, 1])
        rows.append((name, f"{label}({', '.join(factors)})", float(ours), official))
    return pd.DataFrame(rows, columns=["class", "statistic", "ours", "official"])


def channel_means(images: torch.Tensor) -> pd.DataFrame:
    """The mean colour of uint8 ``images`` on a scale of 0 to 1, beside the official images'."""
    ours = (images.double().mean(dim=(0, 2, 3)) / 255).tolist()
    return pd.DataFrame({"ours": ours, "official": STATISTICS["mean"]}, ["red", "green", "blue"]).T


def channel_statistics(images: torch.Tensor) -> pd.DataFrame:
    """The means of :func:`channel_means`, and the channels' standard deviations."""
    means = channel_means(images)
    ours = (images.double().std(dim=(0, 2, 3)) / 255).tolist()
    deviations = pd.DataFrame([ours, STATISTICS["std"]], means.index, means.columns)
    return pd.concat({"mean": means, "deviation": deviations})


def fidelity() -> dict[str, float]:
    """The stored figures of ``benchmarks.render_fidelity``, by case."""
    path = project_root() / "benchmarks" / "results" / "render_fidelity.json"
    return {row["case"]: row["ours"] for row in json.loads(path.read_bytes())["rows"]}


def match_scenes(
    classes: Classes, latents: Latents, kind: str, count: int, seed: int = 0
) -> tuple[Latents, Latents]:
    """For the first ``count`` rows: the redrawn latents, and those of the nearest stored scene."""
    cpu, rows = torch.device("cpu"), torch.arange(min(count, len(classes)))
    redraw = Redraw(latents[: len(rows)], [FACTORS.index(f) for f in changed_factors(kind)], cpu)
    targets = redraw(rows, torch.Generator().manual_seed(seed))
    return targets.numpy(), latents[Neighbours(classes, latents, cpu).nearest(rows, targets)]


def matching_drift(kinds: Iterable[str], sizes: Iterable[int], seed: int = 0) -> pd.DataFrame:
    """Root mean square change of the unchanged latents, by images per class and kind of view.

    The last column is the same distance between two unrelated scenes of one class.
    """
    kinds, sizes = list(kinds), list(sizes)
    classes, latents = sample_latents(max(sizes) * len(CLASSES), seed)
    drift = pd.DataFrame(index=sizes, columns=kinds, dtype=float)
    for kind in kinds:
        fixed = [j for j, name in enumerate(FACTORS) if name not in changed_factors(kind)]
        for size in sizes:
            n = size * len(CLASSES)
            _, found = match_scenes(classes[:n], latents[:n], kind, 700, seed)
            drift.loc[size, kind] = np.sqrt(np.mean((found - latents[: len(found)])[:, fixed] ** 2))
    within = np.mean([latents[classes == k].var(axis=0) for k in range(len(CLASSES))])
    return drift.assign(unrelated=float(np.sqrt(2 * within)))
