"""What the later papers claim of their simulations, and our own tests, as predicates.

We read their abstracts and their code, so the wording and every bound are ours.
"""

import numpy as np
import pandas as pd

from blockid.experiments.claims import Claim, Untested, cells, located
from blockid.papers.later.experiments.anisotropic import SCALES
from blockid.papers.later.experiments.multiview import MultiviewConfig
from blockid.papers.later.processes import shared_blocks

__all__ = ["ANISOTROPIC", "BLOCKS", "DRIFT", "MODALITIES", "UNTESTED", "VIEWS", "WEAK_DIRECTION"]

_MODALITIES, _VIEWS = ("later/multimodal",), ("later/partial-views",)
_SPHERE, _DRIFT, _WEAK = ("later/anisotropic",), ("later/drift",), ("later/weak-direction",)

#: The columns of the blocks that four views share. The last is the one that all of them share.
BLOCKS = [f"{len(s)} views: {b}" for s, b in shared_blocks(MultiviewConfig().seen).items()]
_ANINFONCE, _INFONCE = ([f"{n}, {loss}" for n in SCALES] for loss in ("AnInfoNCE", "InfoNCE"))


def _both(*blocks: str) -> list[str]:
    return [f"modality {number}: {block}" for number in (1, 2) for block in blocks]


def _least_content(table: pd.DataFrame, row: str) -> float:
    return float(cells(table, [row], [*_both("content"), "worst_content_axis"]).min())


def _gap(table: pd.DataFrame, row: str) -> float:
    return float(np.diff(cells(table, [row], ["style", "content"])).item())


MODALITIES = located(
    "Daunhawer et al.",
    "modalities#two-modalities",
    Claim(
        "With independent latents, the code of each of two modalities holds their shared content.",
        _MODALITIES,
        "lowest content score of either modality, overall or along any principal axis",
        lambda t: _least_content(t, "independent"),
        at_least=0.95,
        main=True,
    ),
    Claim(
        "With independent latents, both codes discard style and their modality's own latents.",
        _MODALITIES,
        "highest score of those blocks",
        lambda t: cells(t, ["independent"], _both("style", "specific")).max(),
        below=0.10,
    ),
    Claim(
        "With causal dependence, the code of each modality still holds all of the content.",
        _MODALITIES,
        "lowest content score of either modality, overall or along any principal axis",
        lambda t: _least_content(t, "causal"),
        at_least=0.95,
    ),
    Claim(
        "With causal dependence, a modality's code holds no more style than the content explains.",
        _MODALITIES,
        "the first modality's style score above its ceiling",
        lambda t: t.loc["causal", "modality 1: style"] - t.loc["causal", "style_from_content"],
        below=0.10,
    ),
    Claim(
        "Two modalities that do not share their content do not learn it.",
        _MODALITIES,
        "higher content score of the two modalities",
        lambda t: cells(t, ["control"], _both("content")).max(),
        below=0.10,
        ours=True,
    ),
)

VIEWS = located(
    "Yao et al.",
    "modalities#four-partial-views",
    *(
        claim
        for row in ("independent", "dependent")
        for claim in (
            Claim(
                f"With {row} latents, each set among four partial views learns what it shares.",
                _VIEWS,
                "lowest score of the eleven blocks, in any view",
                lambda t, row=row: cells(t, [row], BLOCKS).min(),
                at_least=0.90,
                main=row == "independent",
            ),
            Claim(
                f"With {row} latents, the coordinates for a shared block hold nothing else.",
                _VIEWS,
                "most by which another latent's score exceeds its ceiling",
                lambda t, row=row: t.loc[row, "worst_excess"],
                below=0.10,
            ),
        )
    ),
    Claim(
        "Contrasting only all four views at once misses what fewer of them share.",
        _VIEWS,
        "highest score of the ten other blocks",
        lambda t: cells(t, ["control"], BLOCKS[:-1]).max(),
        below=0.90,
        ours=True,
    ),
)

ANISOTROPIC = located(
    "Rusak et al.",
    "anisotropy#the-two-logged-runs",
    Claim(
        "When latents change by different amounts, AnInfoNCE recovers them up to a linear map.",
        _SPHERE,
        "lower linear R² of the two settings",
        lambda t: cells(t, _ANINFONCE, "linear").min(),
        at_least=0.98,
        main=True,
    ),
    Claim(
        "AnInfoNCE learns which latents change least.",
        _SPHERE,
        "share of pairs of latents whose learned scales are in the true order",
        lambda t: cells(t, _ANINFONCE, "in_order").min(),
        at_least=1.0,
    ),
    Claim(
        "On the same pairs, plain InfoNCE at temperature one does not recover the latents.",
        _SPHERE,
        "higher linear R² of the two settings",
        lambda t: cells(t, _INFONCE, "linear").max(),
        below=0.98,
        ours=True,
    ),
    Claim(
        "Learning a single temperature does not recover the latents either.",
        _SPHERE,
        "linear R² with two levels of change",
        lambda t: t.loc["two levels, learned temperature", "linear"],
        below=0.98,
        ours=True,
    ),
)

DRIFT = located(
    "",
    "anisotropy#where-identification-ends",
    Claim(
        "Content that changes half as much as style is still learned, and style still discarded.",
        _DRIFT,
        "content score less style score",
        lambda t: _gap(t, "0.5"),
        at_least=0.90,
        ours=True,
    ),
    Claim(
        "Once content changes more than style, the code prefers style.",
        _DRIFT,
        "content score less style score, at 1.25 times the style's change",
        lambda t: _gap(t, "1.25"),
        below=0.0,
        ours=True,
    ),
)

WEAK_DIRECTION = located(
    "",
    "anisotropy#the-weak-direction",
    Claim(
        "AnInfoNCE recovers the direction of dependent content that InfoNCE loses.",
        _WEAK,
        "score of the content's worst principal axis, in the better of the two processes",
        lambda t: cells(
            t, ["statistical, AnInfoNCE", "causal, AnInfoNCE"], "worst_content_axis"
        ).max(),
        at_least=0.90,
        ours=True,
    ),
)

_ONLY = "we run only its simulation"
UNTESTED = {
    "modalities": Untested(
        "Contrastive learning finds the factors that images and their captions share.",
        "Daunhawer et al.",
        "modalities#what-we-read",
        _ONLY,
    ),
    "views": Untested(
        "Partial views identify their shared latents in images and multimodal data too.",
        "Yao et al.",
        "modalities#what-we-read",
        _ONLY,
    ),
    "anisotropic": Untested(
        "On CIFAR-10 and ImageNet, AnInfoNCE recovers more information at a cost in accuracy.",
        "Rusak et al.",
        "anisotropy#the-two-logged-runs",
        _ONLY,
    ),
}
