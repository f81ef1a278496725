"""What section 5.2 and appendices C.2 and C.3 say of their tables, as predicates.

Each bound is one that the published cells are meant to meet. "Kept" and "discarded" use the bounds
of the rule of agreement: 0.5 and 0.25.
"""

import functools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockid.data.causal3dident import FACTORS, r2_ceilings
from blockid.data.views import VIEWS, changed_factors
from blockid.experiments.claims import Claim, cells

__all__ = ["BARLOW_TWINS", "LAYERS", "MPI3D", "TRANSFORMATIONS", "VIEW_CLAIMS", "ceilings"]

TRANSFORMATIONS = [views for views in VIEWS if views.startswith("lt:")]

_T6, _T7, _T8, _T10, _T11, _T12, _T13 = (
    f"content-style/table-{number}" for number in (6, 7, 8, 10, 11, 12, 13)
)
_HUES = ["object_hue", "spotlight_hue", "background_hue"]
_POSITIONS = ["object_x", "object_y", "object_z"]
_ROTATIONS = ["rotation_phi", "rotation_theta", "rotation_psi"]
_CROPS = ["da:crop-large", "da:crop-small"]
_CROPS_WITH_COLOUR = [f"{crop}+colour" for crop in _CROPS]
_ALL_THREE = "da:rotation+crop-small+colour"


@functools.cache
def ceilings() -> pd.DataFrame:
    """For each latent transformation, what its content explains of the factors that it changes."""
    rows = {}
    for views in TRANSFORMATIONS:
        changed = changed_factors(views)
        explained = r2_ceilings(["class", *(name for name in FACTORS if name not in changed)])
        rows[views] = {name: explained[name] for name in changed}
    return pd.DataFrame.from_dict(rows, orient="index").reindex(columns=list(FACTORS))


def _of_transformations(grid: pd.DataFrame, changed: bool) -> NDArray[np.float64]:
    """The cells of the changed factors, less their ceilings; or those of the unchanged ones."""
    scores, limits = (
        cells(grid, TRANSFORMATIONS, FACTORS),
        cells(ceilings(), TRANSFORMATIONS, FACTORS),
    )
    return (scores - limits)[~np.isnan(limits)] if changed else scores[np.isnan(limits)]


def _distance(first: pd.DataFrame, second: pd.DataFrame) -> float:
    return float(np.abs(first.to_numpy() - second.to_numpy()).mean())


def _headlines(table: str, prefix: str = "") -> list[Claim]:
    """The findings that the paper repeats for each objective."""
    return [
        Claim(
            f"{prefix}Colour distortion discards hue.",
            (table,),
            "largest hue score under da:colour",
            lambda t: cells(t, ["da:colour"], _HUES).max(),
            below=0.25,
        ),
        Claim(
            f"{prefix}Small crops keep background hue.",
            (table,),
            "its score under da:crop-small",
            lambda t: t.loc["da:crop-small", "background_hue"],
            at_least=0.5,
        ),
        Claim(
            f"{prefix}Small crops keep nothing else.",
            (table,),
            "largest other score there",
            lambda t: t.loc["da:crop-small"].drop("background_hue").to_numpy().max(),
            below=0.25,
        ),
        Claim(
            f"{prefix}Larger crops keep more of the object's hue.",
            (table,),
            "its score with large crops, less that with small ones",
            lambda t: np.subtract(*cells(t, _CROPS, ["object_hue"])[:, 0]),
            at_least=0.1,
        ),
        Claim(
            f"{prefix}Crops with colour distortion recover the class.",
            (table,),
            "lower accuracy of the two sizes of crop",
            lambda t: cells(t, _CROPS_WITH_COLOUR, ["class"]).min(),
            at_least=0.8,
        ),
    ]


VIEW_CLAIMS = [
    *_headlines(_T6),
    Claim(
        "Every latent transformation keeps the class.",
        (_T6,),
        "lowest accuracy of the seven",
        lambda t: cells(t, TRANSFORMATIONS, ["class"]).min(),
        at_least=0.9,
    ),
    Claim(
        "A changed latent survives only as far as the content predicts it.",
        (_T6,),
        "mean excess of changed latents over their ceilings",
        lambda t: _of_transformations(t, changed=True).mean(),
        below=0.1,
    ),
    Claim(
        "Scores vary more between the axes of position than between those of rotation.",
        (_T6,),
        "mean range over position axes, less that over rotation axes",
        lambda t: (
            np.ptp(cells(t, VIEWS, _POSITIONS), axis=1)
            - np.ptp(cells(t, VIEWS, _ROTATIONS), axis=1)
        ).mean(),
        at_least=0.05,
    ),
    Claim(
        "Adding rotation to crops changes little.",
        (_T6,),
        "mean difference between the rows with and without it",
        lambda t: _distance(t.loc[_CROPS], t.loc[[f"da:rotation+{c[3:]}" for c in _CROPS]]),
        below=0.1,
    ),
    Claim(
        "Changing rotations as well as positions changes little.",
        (_T6,),
        "mean difference between those two rows",
        lambda t: _distance(t.loc[["lt:positions"]], t.loc[["lt:rotations+positions"]]),
        below=0.1,
    ),
    Claim(
        "With all three augmentations and small crops, background hue is kept.",
        (_T6,),
        "its score",
        lambda t: t.loc[_ALL_THREE, "background_hue"],
        at_least=0.5,
    ),
]

LAYERS = [
    Claim(
        "Linear probes score lower than kernel ones.",
        (_T6, _T7),
        "mean of Table 6 less Table 7",
        lambda kernel, linear: (kernel - linear).to_numpy().mean(),
        at_least=0.02,
    ),
    Claim(
        "Linear probes show the same pattern.",
        (_T6, _T7),
        "correlation of the two tables' cells",
        lambda kernel, linear: np.corrcoef(np.ravel(kernel), np.ravel(linear))[0, 1],
        at_least=0.8,
    ),
    Claim(
        "The intermediate layer scores higher than the output.",
        (_T6, _T8),
        "mean of Table 8 less Table 6",
        lambda output, inner: (inner - output).to_numpy().mean(),
        at_least=0.02,
    ),
    Claim(
        "It keeps content that the output drops.",
        (_T6, _T8),
        "its mean gain on unchanged latents",
        lambda output, inner: _of_transformations(inner - output, changed=False).mean(),
        at_least=0.1,
    ),
    Claim(
        "It holds little more style than the output.",
        (_T6, _T8),
        "its mean gain on changed latents",
        lambda output, inner: (
            _of_transformations(inner, changed=True) - _of_transformations(output, changed=True)
        ).mean(),
        below=0.1,
    ),
    Claim(
        "It does not make up for an augmentation that loses the class.",
        (_T8,),
        "its class accuracy under crops alone",
        lambda inner: cells(inner, _CROPS, ["class"]).max(),
        below=0.9,
    ),
]

BARLOW_TWINS = [
    *_headlines(_T10, "λ = 0.0051: "),
    *_headlines(_T11, "λ = 0.051: "),
    Claim(
        "Ten times the weight λ changes little.",
        (_T10, _T11),
        "mean difference between Tables 10 and 11",
        _distance,
        below=0.1,
    ),
]

_COLOURS = ["object_colour", "background_colour"]
_PLACES = ["camera_height", "horizontal_axis", "vertical_axis"]

MPI3D = [
    Claim(
        "Under colour distortion, colours are decoded worse than positions.",
        (_T12,),
        "mean score of positions less that of colours",
        lambda t: (
            cells(t, ["da:colour"], _PLACES).mean() - cells(t, ["da:colour"], _COLOURS).mean()
        ),
        at_least=0.1,
    ),
    Claim(
        "With labels, colours and positions can be read from the original images.",
        (_T13,),
        "lowest of those five scores",
        lambda t: cells(t, ["original"], _COLOURS + _PLACES).min(),
        at_least=0.75,
    ),
    Claim(
        "Even with labels, shape and size stay ambiguous.",
        (_T13,),
        "higher of those two scores",
        lambda t: cells(t, ["original"], ["object_shape", "object_size"]).max(),
        below=0.75,
    ),
]
