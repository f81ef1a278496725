"""What the ICM paper's appendices B and C say of their experiments, as predicates.

A lead is one of a point of accuracy, or of half a band of shift distance. A tie is none.
Our Ada-GVAE sees labels, which the paper's may not have, so no claim is decided by it.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from blockid.experiments.claims import Claim, Untested, cells, located
from blockid.papers.icm.plans import UNLABELLED
from blockid.papers.icm.tables import DROPS

__all__ = ["ABLATION", "ACTIONS", "CLAIMS", "ERRATUM", "FIGURE_9", "UNTESTED"]

#: The section of the errata on this paper's experiments.
ERRATUM = "errata-icm-experiments"
_ABLATION = ("mechanisms/ablation",)
_LATENT, _NEUTRAL = "shifts#the-paper-s-shifts", "shifts#neutral-shifts"
_DIGIT_SHIFTS = ("mnist:thickness", "mnist:width+rotation", "mnist:rotation")
_FOUR_NINE, _TRAVERSALS = "degenerate_prior#four-against-nine", "degenerate_prior#on-mnist"


def _least_lead(table: pd.DataFrame, columns: Sequence[str] = ()) -> float:
    """ICM's cell less the best of a baseline without labels, in the column where that is least."""
    ours, *others = cells(table, ["icm", *UNLABELLED], columns or list(table.columns))
    return float((ours - np.max(others, axis=0)).min().round(9))


def _gap(table: pd.DataFrame, column: str, first: str, second: str) -> float:
    return float(np.subtract(*cells(table, [first, second], column)))


def _lead_of_size_20(search: pd.DataFrame) -> float:
    """The least lead under shift of 20 dimensions over another size at the same β."""
    leads = [
        column[f"{str(row).rpartition(' ')[0]} 20"] - value
        for name, column in search.items()
        for row, value in column.dropna().items()
        if str(name).endswith(":shifted") and not str(row).endswith(" 20")
    ]
    return float(np.min(leads)) if leads else math.nan


_IMPLEMENTATION = [
    Claim(
        "Without a second, greyscale encoder, ICM divides the sprites by colour.",
        ("mechanisms/greyscale",),
        "rise in the mechanisms' mutual information with the outfit, when that encoder is removed",
        lambda t: _gap(t, "outfit", "colour encoder only", "two encoders"),
        at_least=0.1,
        where="appendix B.1",
        place="mechanisms#sprites",
    ),
    Claim(
        "The autoencoders are most robust with a code of 20 dimensions.",
        ("mechanisms/sizes",),
        "least lead in accuracy under shift over 10, 30 or 50 dimensions",
        _lead_of_size_20,
        at_least=0,
        where="appendix B.2",
        place="shifts#the-baselines",
    ),
    Claim(
        "ICM tolerates more mechanisms than there are classes.",
        ("mechanisms/count",),
        "largest loss of mutual information with MNIST's digits, from 10 mechanisms to 15 or 20",
        lambda t: t.loc["10", "nmi"] - cells(t, ["15", "20"], "nmi").min(),
        below=0.05,
        where="appendix B.4",
        place="mechanisms#how-many-mechanisms",
    ),
    Claim(
        "ICM's code helps a classifier that meets new colours, if ICM itself has seen them.",
        ("mechanisms/colour",),
        "lead in accuracy over a VAE and a β-VAE, when all four attributes of a sprite are new",
        lambda t: _least_lead(t, ["4 unseen"]),
        at_least=0.01,
        where="appendix B.5",
        place="shifts#a-shift-in-colour",
    ),
]

ABLATION = located(
    "appendix C.1",
    _FOUR_NINE,
    Claim(
        "On unusual 4s and 9s, ICM is more accurate with its degenerate prior than with an "
        "ordinary mixture.",
        _ABLATION,
        "lead in accuracy, with 15 mechanisms against 3 as in the paper",
        lambda t: _gap(t, "accuracy", "degenerate", "non-degenerate"),
        at_least=0.01,
        erratum=ERRATUM,
        main=True,
    ),
    Claim(
        "As 4s and 9s grow unusual, accuracy falls faster with an ordinary mixture than with the "
        "degenerate prior.",
        _ABLATION,
        "the mixture's fall in accuracy, less the degenerate prior's",
        lambda t: (
            _gap(t, "accuracy", "degenerate", "non-degenerate")
            - _gap(t, "in_range", "degenerate", "non-degenerate")
        ),
        at_least=0.01,
    ),
)

_VARIANCE = Claim(
    "With an ordinary mixture for its prior, the pixels of ICM's images vary less.",
    ("mechanisms/variety",),
    "loss of pixel variance against the degenerate prior, as a share of that of real digits",
    lambda t: _gap(t, "variety", "degenerate", "non-degenerate"),
    at_least=0.05,
    where="appendix C.1",
    place=_TRAVERSALS,
    ours=True,
)

_EQUAL_COUNT = Claim(
    "The degenerate prior stays ahead of an ordinary mixture with equally many mechanisms.",
    _ABLATION,
    "lead in accuracy on unusual 4s and 9s, with three mechanisms on both sides",
    lambda t: _gap(t, "accuracy", "degenerate, K = 3", "non-degenerate"),
    at_least=0.01,
    where="appendix C.1",
    place=_FOUR_NINE,
    erratum=ERRATUM,
    ours=True,
)

ACTIONS = Claim(
    "On cartoon sprites, each of ICM's mechanisms draws one action.",
    ("mechanisms/clusters",),
    "share of images that show the commonest action of their mechanism",
    lambda t: t.loc["sprites: icm", "purity"],
    at_least=0.75,
    rows=("sprites: icm",),
    where="appendix C.2",
    place="mechanisms#sprites",
)

FIGURE_9 = located(
    "appendix C.3",
    _LATENT,
    Claim(
        "As digits rotate, ICM's code keeps a classifier more accurate than a VAE's or β-VAE's.",
        ("mechanisms/shifted",),
        "lead in accuracy under shift over the better of the two",
        lambda t: _least_lead(t, ["mnist:rotation"]),
        at_least=0.01,
    ),
)

_TOLERANCE = located(
    "appendix C.3",
    _LATENT,
    *(
        Claim(
            "On digits, ICM tolerates more shift than a VAE or a β-VAE before accuracy falls by "
            f"{drop:.0%}.",
            (f"mechanisms/{name}",),
            "least lead in shift distance over the better of the two, among the three shifts",
            lambda t: _least_lead(t, _DIGIT_SHIFTS),
            at_least=0.05,
            erratum=ERRATUM,
            main=drop == min(DROPS.values()),
        )
        for name, drop in DROPS.items()
    ),
    Claim(
        "ICM is ahead of a VAE and a β-VAE under every shift that we measure from pixels.",
        ("mechanisms/shifted-pixel",),
        "least lead in accuracy under shift over the better of the two, among the five shifts",
        _least_lead,
        at_least=0.01,
        place=_NEUTRAL,
        ours=True,
    ),
)

_FULL_SIZE = Claim(
    "With the paper's large networks, ICM's code keeps a classifier more accurate than a VAE's or "
    "β-VAE's as digits rotate.",
    ("mechanisms/paper-shifted",),
    "lead in accuracy under shift over the better of the two, which train for fewer epochs",
    lambda t: _least_lead(t, ["rotation (paper's)"]),
    at_least=0.01,
    where="appendix C.3",
    place="shifts#with-the-paper-s-networks",
)

CLAIMS = [
    *_IMPLEMENTATION,
    *ABLATION,
    _VARIANCE,
    _EQUAL_COUNT,
    ACTIONS,
    *FIGURE_9,
    _FULL_SIZE,
    *_TOLERANCE,
]

UNTESTED = [
    Untested(
        "The usual disentanglement data sets, such as 3DShapes, do not suit ICM.",
        "appendix B.3",
        "mechanisms#two-kinds-of-variation",
        "it concerns the design of data sets that we do not use",
    ),
    Untested(
        "Looking at ICM's generated images shows whether it has enough mechanisms.",
        "appendix B.4",
        "mechanisms#how-many-mechanisms",
        "it is a judgement by eye, for which the chapter shows the pictures",
    ),
    Untested(
        "ICM's code does not help a classifier with colours that ICM itself has never seen.",
        "appendix B.5",
        "shifts#a-shift-in-colour",
        "our encoders always see every colour",
    ),
    Untested(
        "An ordinary mixture with widely spread means makes ICM's training unstable.",
        "appendix C.1",
        "degenerate_prior#two-priors",
        "we train only the close means that the paper settled on",
    ),
    Untested(
        "With an ordinary mixture for its prior, ICM generates less varied images.",
        "appendix C.1",
        _TRAVERSALS,
        "it is a judgement by eye, and the variance of pixels would hardly notice a missing digit",
    ),
    Untested(
        "With an ordinary mixture for its prior, ICM entangles a digit's size of loop, number of "
        "loops and identity.",
        "appendix C.1",
        _TRAVERSALS,
        "it is a judgement by eye, for which the chapter shows the pictures",
    ),
    Untested(
        "ICM tolerates more shift than Ada-GVAE, an autoencoder that learns from pairs of images.",
        "appendix C.3",
        "shifts#the-result",
        "the paper does not say how it pairs images, and our pairs use labels that ICM never sees",
    ),
    Untested(
        "On clothes, ICM tolerates more shift in darkness and width than the autoencoders.",
        "appendix C.3",
        _LATENT,
        "no shared coordinate of our models follows darkness or width",
    ),
    Untested(
        "Beyond some strength of shift, ICM loses its lead over the autoencoders.",
        "appendix C.3",
        _LATENT,
        "the paper gives no threshold, and our curves end where test images grow scarce",
    ),
]
