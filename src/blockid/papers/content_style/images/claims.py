"""What section 5.2 and appendices C.2 and C.3 say of their tables, as predicates.

Each bound is one that the published cells are meant to meet. As in the paper's tables, a factor is
kept from 0.5 and discarded below 0.25. A claim about several cells is read at its worst cell.
"""

import functools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockid.data.causal3dident import FACTORS, r2_ceilings
from blockid.data.views import VIEWS, changed_factors
from blockid.experiments.claims import Claim, Untested, cells, located

__all__ = [
    "BARLOW_TWINS",
    "DISCARDED",
    "KEPT",
    "LAYERS",
    "MPI3D",
    "RECOVERED",
    "SECTION_5_2",
    "TRANSFORMATIONS",
    "UNTESTED",
    "VIEW_CLAIMS",
    "ceilings",
]

#: Bounds on a factor's score, and on the accuracy of the class.
DISCARDED, KEPT, RECOVERED = 0.25, 0.5, 0.8
TRANSFORMATIONS = [views for views in VIEWS if views.startswith("lt:")]

_T6, _T7, _T8, _T10, _T11, _T12, _T13 = (
    f"content-style/table-{number}" for number in (6, 7, 8, 10, 11, 12, 13)
)
_HUES = ["object_hue", "spotlight_hue", "background_hue"]
_POSITIONS = ["object_x", "object_y", "object_z"]
_ROTATIONS = ["rotation_phi", "rotation_theta", "rotation_psi"]
_CROPS = ["da:crop-large", "da:crop-small"]
_CROPS_WITH_COLOUR = [f"{crop}+colour" for crop in _CROPS]
_TWO, _ALL_THREE = "da:crop-small+colour", "da:rotation+crop-small+colour"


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


def _largest_difference(grid: pd.DataFrame, first: list[str], second: list[str]) -> float:
    columns = list(grid.columns)
    return float(np.abs(cells(grid, first, columns) - cells(grid, second, columns)).max())


def _least(change: pd.DataFrame, output: pd.DataFrame, low: float, high: float) -> float:
    """The least ``change`` among the latents whose ``output`` score is between two bounds."""
    changes, scores = (cells(grid, VIEWS, FACTORS) for grid in (change, output))
    chosen = changes[(low <= scores) & (scores <= high)]
    return math.nan if np.isnan(changes).any() or not chosen.size else float(chosen.min())


def _likeness(grid: pd.DataFrame, augmentation: str, transformation: str) -> float:
    """How much nearer an augmentation's row lies to one transformation's than to the other two."""
    rivals = sorted({"lt:hues", "lt:positions", "lt:rotations"} - {transformation})
    gaps = cells(grid, [transformation, *rivals], FACTORS) - cells(grid, [augmentation], FACTORS)
    own, *others = np.abs(gaps).mean(axis=1)
    return float(np.min(others) - own)


def _regained(output: pd.DataFrame, inner: pd.DataFrame) -> float:
    """The highest ``inner`` score of an unchanged latent that the ``output`` discards."""
    after, before = (_of_transformations(grid, changed=False) for grid in (output, inner))
    return math.nan if np.isnan(after).any() else float(before[after < DISCARDED].max(initial=0))


def _headlines(table: str, learner: str) -> list[Claim]:
    """The findings that the paper repeats for each objective."""
    return [
        Claim(
            f"Colour distortion makes {learner} discard hue.",
            (table,),
            "highest score of the three hues",
            lambda t: cells(t, ["da:colour"], _HUES).max(),
            below=DISCARDED,
        ),
        Claim(
            f"Under small crops, {learner} keeps the background's hue.",
            (table,),
            "its score",
            lambda t: t.loc["da:crop-small", "background_hue"],
            at_least=KEPT,
        ),
        Claim(
            f"Under small crops, {learner} keeps no factor besides the background's hue.",
            (table,),
            "highest other score",
            lambda t: t.loc["da:crop-small"].drop("background_hue").to_numpy().max(),
            below=DISCARDED,
        ),
        Claim(
            f"Larger crops let {learner} keep more of the object's hue.",
            (table,),
            "its score with large crops, less that with small ones",
            lambda t: np.subtract(*cells(t, _CROPS, ["object_hue"])[:, 0]),
            at_least=0.1,
        ),
        Claim(
            f"Crops with colour distortion let {learner} recover the object's class.",
            (table,),
            "lower accuracy of the two sizes of crop",
            lambda t: cells(t, _CROPS_WITH_COLOUR, ["class"]).min(),
            at_least=RECOVERED,
        ),
    ]


_HUE, *_UNDER_CROPS, _CLASS = _headlines(_T6, "SimCLR")
_AGREEMENT = "views#do-we-agree-with-the-paper"

SECTION_5_2 = located(
    "section 5.2",
    _AGREEMENT,
    replace(_HUE, main=True),
    *_UNDER_CROPS,
    replace(_CLASS, main=True, place="views#colour-first-shape-later"),
    Claim(
        "Crops with colour distortion isolate the object's class, as the only content.",
        (_T6,),
        "largest excess of a latent's score over what the class predicts",
        lambda t: (cells(t, _CROPS_WITH_COLOUR, FACTORS) - ceilings().max().to_numpy()).max(),
        below=DISCARDED,
        erratum="reading-the-experiments",
    ),
    Claim(
        "Colour distortion acts like changing the hues, and large crops like changing the "
        "positions.",
        (_T6,),
        "smaller margin, in mean score, by which each is nearer to that change than to another",
        lambda t: np.minimum(
            _likeness(t, "da:colour", "lt:hues"), _likeness(t, "da:crop-large", "lt:positions")
        ),
        at_least=0.05,
    ),
    Claim(
        "Under colour distortion, SimCLR keeps the object's position.",
        (_T6,),
        "lowest score of the three axes",
        lambda t: cells(t, ["da:colour"], _POSITIONS).min(),
        at_least=KEPT,
    ),
    Claim(
        "Large crops make SimCLR discard the object's position and rotation.",
        (_T6,),
        "highest score of the six axes",
        lambda t: cells(t, ["da:crop-large"], _POSITIONS + _ROTATIONS).max(),
        below=DISCARDED,
    ),
    Claim(
        "No single augmentation lets SimCLR recover the object's class.",
        (_T6,),
        "highest accuracy under crops, colour distortion or image rotation alone",
        lambda t: cells(t, [*_CROPS, "da:colour", "da:rotation"], ["class"]).max(),
        below=RECOVERED,
    ),
    Claim(
        "Under every latent transformation, SimCLR keeps the object's class.",
        (_T6,),
        "lowest accuracy of the seven",
        lambda t: cells(t, TRANSFORMATIONS, ["class"]).min(),
        at_least=0.9,
        erratum="reading-the-experiments",
    ),
)

VIEW_CLAIMS = SECTION_5_2 + located(
    "appendix C.2",
    _AGREEMENT,
    Claim(
        "A latent that the views change survives only as far as the content predicts it.",
        (_T6,),
        "largest excess of a changed latent's score over what the content predicts",
        lambda t: _of_transformations(t, changed=True).max(),
        below=DISCARDED,
        place="views#why-a-changed-factor-does-not-score-zero",
        ours=True,
    ),
    Claim(
        "Scores vary more between the axes of position than between those of rotation.",
        (_T6,),
        "range over the position axes less that over the rotation axes, averaged over the views",
        lambda t: (
            np.ptp(cells(t, VIEWS, _POSITIONS), axis=1)
            - np.ptp(cells(t, VIEWS, _ROTATIONS), axis=1)
        ).mean(),
        at_least=0.05,
    ),
    Claim(
        "Adding image rotation to crops changes little.",
        (_T6,),
        "largest change of any score",
        lambda t: _largest_difference(t, _CROPS, [f"da:rotation+{c[3:]}" for c in _CROPS]),
        below=DISCARDED,
    ),
    Claim(
        "Changing the object's rotation as well as the positions makes little difference.",
        (_T6,),
        "largest change of any score",
        lambda t: _largest_difference(t, ["lt:positions"], ["lt:rotations+positions"]),
        below=DISCARDED,
    ),
    Claim(
        "Adding image rotation to small crops with colour distortion restores background hue.",
        (_T6,),
        "rise of its score",
        lambda t: t.loc[_ALL_THREE, "background_hue"] - t.loc[_TWO, "background_hue"],
        at_least=KEPT,
    ),
    Claim(
        "Adding image rotation to small crops with colour distortion costs little of the object's "
        "position and rotation.",
        (_T6,),
        "largest fall among the six axes",
        lambda t: np.subtract(*cells(t, [_TWO, _ALL_THREE], _POSITIONS + _ROTATIONS)).max(),
        below=DISCARDED,
    ),
)

LAYERS = located(
    "appendix C.2",
    "layers#the-claims",
    Claim(
        "On images, linear probes score lower than nonlinear ones across the board.",
        (_T6, _T7),
        "smallest fall among the latents that the nonlinear probe finds kept",
        lambda kernel, linear: _least(kernel - linear, kernel, 0.5, 1.0),
        at_least=0.005,
    ),
    Claim(
        "On images, linear probes show the same pattern as nonlinear ones.",
        (_T6, _T7),
        "correlation of the two tables' cells",
        lambda kernel, linear: np.corrcoef(np.ravel(kernel), np.ravel(linear))[0, 1],
        at_least=0.8,
    ),
    Claim(
        "The output drops some content: the object's height, when only the hues change.",
        (_T6,),
        "its score",
        lambda output: output.loc["lt:hues", "object_z"],
        below=DISCARDED,
        place="layers#are-too-few-negatives-to-blame",
    ),
    Claim(
        "The layer before the output scores higher than the output across the board.",
        (_T6, _T8),
        "smallest gain among the latents that the output holds in part (0.25 to 0.75)",
        lambda output, inner: _least(inner - output, output, 0.25, 0.75),
        at_least=0.005,
    ),
    Claim(
        "The layer before the output keeps some content that the output drops.",
        (_T6, _T8),
        "its highest score on an unchanged latent that scores below 0.25 at the output",
        _regained,
        at_least=KEPT,
    ),
    Claim(
        "The layer before the output holds little more style than the output.",
        (_T6, _T8),
        "its largest gain on a latent that the views change",
        lambda output, inner: (
            _of_transformations(inner, changed=True) - _of_transformations(output, changed=True)
        ).max(),
        below=DISCARDED,
        erratum="reading-the-experiments",
    ),
    Claim(
        "The layer before the output does not recover the class under crops alone.",
        (_T8,),
        "higher accuracy of the two sizes of crop",
        lambda inner: cells(inner, _CROPS, ["class"]).max(),
        below=RECOVERED,
    ),
)

UNTESTED = [
    Untested(
        "An augmentation that leaves chosen latents unchanged can be hard to design.",
        "section 5.2",
        "causal3dident#augmentations",
        "it names no quantity to measure",
    ),
    Untested(
        "The augmentations that give the best classifier vary every latent but the class.",
        "section 5.2",
        "causal3dident#augmentations",
        "an augmented picture has no latents, so no table shows which of them vary",
    ),
    Untested(
        "The results on images are mostly robust to the size of the code.",
        "section 5.2",
        "views#what-laptop-changes-and-what-helps",
        "all our image runs have one size of code",
    ),
    Untested(
        "The output probably drops content because a batch holds too few negatives.",
        "appendix C.2",
        "layers#are-too-few-negatives-to-blame",
        "none of our batches is larger than the paper's",
    ),
]

_USUAL = _headlines(_T10, "Barlow Twins (usual weight)")


def _failures(*grids: pd.DataFrame) -> float:
    """How many of the headline findings fail on one grid or more."""
    values = [[claim.measure(grid) for grid in grids] for claim in _USUAL]
    failed = (not all(map(claim.admits, own)) for claim, own in zip(_USUAL, values, strict=True))
    return math.nan if np.isnan(values).any() else sum(failed)


BARLOW_TWINS = located(
    "appendix C.2",
    "barlow_twins#the-claims",
    *_USUAL,
    *_headlines(_T11, "Barlow Twins (tenfold weight)"),
    Claim(
        "The findings for Barlow Twins hold at either weight on redundancy.",
        (_T10, _T11),
        "number of its five findings that fail at one weight or both",
        _failures,
        below=1,
    ),
)

_COLOURS = ["object_colour", "background_colour"]
_PLACES = ["camera_height", "horizontal_axis", "vertical_axis"]

MPI3D = located(
    "appendix C.3",
    "mpi3d#the-claims",
    Claim(
        "On MPI3D, colour distortion leaves colours harder to read than positions.",
        (_T12,),
        "lowest score of a position, less the highest of a colour",
        lambda t: cells(t, ["da:colour"], _PLACES).min() - cells(t, ["da:colour"], _COLOURS).max(),
        at_least=0.02,
    ),
    Claim(
        "With labels, colours and positions can be read from MPI3D's images.",
        (_T13,),
        "lowest of those five scores",
        lambda t: cells(t, ["original"], _COLOURS + _PLACES).min(),
        at_least=0.75,
    ),
    Claim(
        "Even with labels, shape and size are ambiguous in MPI3D's images.",
        (_T13,),
        "higher of those two scores",
        lambda t: cells(t, ["original"], ["object_shape", "object_size"]).max(),
        below=0.75,
    ),
)
