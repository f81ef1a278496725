"""Simulated audits whose truth is known, for ``audit_calibration``.

Each embedding is an injective function of a few latents, so the best score that it allows is the
latents' own, which has a closed form.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm, ortho_group

CONTENT = ["size", "angle", "shape"]
ROWS = {120: 0.35, 300: 0.37, 1000: 0.24, 2000: 0.04}
WIDTHS = (8, 32, 128, 384)
MIXINGS = ("linear", "tanh", "leaky")
#: Half of the embeddings are functions of the content that keep all of it.
SOUND = {"clean": 0.36, "sparse units": 0.08, "dead units": 0.06}
FAULTS = (
    "size lost",
    "size blurred",
    "classes merged",
    "style mixed in",
    "style in two dimensions",
    "junk mixed in",
    "junk in two dimensions",
    "mostly junk",
)


@dataclass(frozen=True)
class Truth:
    """The best score and the best skill that an embedding allows, and whether no class is lost."""

    score: float
    skill: float
    whole: bool = True

    @property
    def verdict(self) -> str:
        if self.skill >= 0.75 and self.whole:
            return "kept"
        return "discarded" if self.skill <= 0.1 else "partial"


@dataclass(frozen=True)
class Case:
    """One data set. ``factors`` has a column ``object`` if its rows are grouped."""

    embedding: np.ndarray
    factors: pd.DataFrame
    truths: dict[str, Truth]
    variant: str
    mixing: str

    @property
    def identified(self) -> bool:
        return self.variant in SOUND


def _mix(latents: np.ndarray, width: int, mixing: str, rng: np.random.Generator) -> np.ndarray:
    count = latents.shape[1]
    for _ in range(3 if mixing == "leaky" else 0):  # the first paper's kind of mixing
        latents = latents @ ortho_group.rvs(count, random_state=rng)
        latents = np.maximum(latents, 0.2 * latents)
    mixed = latents @ rng.normal(size=(count, width)) / np.sqrt(count)
    return np.tanh(mixed + 0.5 * rng.normal(size=width)) if mixing == "tanh" else mixed


def _flag_truth(share: float, separation: float) -> Truth:
    """Two normal classes of unit spread, ``separation`` apart."""
    cut = separation / 2 + np.log((1 - share) / share) / separation
    best = (1 - share) * norm.cdf(cut) + share * norm.sf(cut - separation)
    return Truth(float(best), float(2 * norm.cdf(separation / 2) - 1))


def draw(seed: int) -> Case:
    """Three content factors; two of style that depend on them, and two that do not."""
    rng = np.random.default_rng([18, seed])
    rows = int(rng.choice(list(ROWS), p=list(ROWS.values())))
    width, mixing = int(rng.choice(WIDTHS)), str(rng.choice(MIXINGS))
    variant = str(rng.choice([*SOUND, *FAULTS], p=[*SOUND.values(), *[0.5 / 8] * 8]))
    views = int(rng.choice([1, 4], p=[0.75, 0.25]))
    objects = np.arange(rows) // views

    def normal() -> np.ndarray:  # the views of an object differ a little
        return np.sqrt(0.99) * rng.normal(size=rows)[objects] + 0.1 * rng.normal(size=rows)

    classes = int(rng.integers(3, 7))
    prior = rng.choice([1, 0.6]) ** np.arange(classes)
    prior /= prior.sum()
    shape = rng.choice(classes, rows, p=prior)[objects]
    flag_share, batch_share = rng.choice([0.5, 0.2, 0.05], 2)
    flag, batch = ((rng.random(rows) < share)[objects] for share in (flag_share, batch_share))
    separation, dependence = rng.uniform(0.1, 4), rng.uniform(0, 1)
    size, angle, hue = normal(), normal() + separation * flag, rng.normal(size=rows)[objects]
    light = np.sqrt(dependence) * size + np.sqrt(1 - dependence) * normal()
    truths = dict.fromkeys(CONTENT, Truth(1, 1)) | {
        "light": Truth(dependence, dependence),
        "flag": _flag_truth(flag_share, separation),
        "hue": Truth(1, 1) if variant.startswith("style") else Truth(0, 0),
        "batch": Truth(1 - batch_share, 0),
    }

    held, codes = 1.0, shape
    if variant.startswith("size"):
        held = 0.0 if variant == "size lost" else rng.uniform(0.1, 0.75)
        truths |= {"size": Truth(held, held), "light": Truth(held * dependence, held * dependence)}
    if variant == "classes merged":  # the rarest ones get the code of the commonest
        kept = int(rng.integers(2, classes))
        codes = np.where(shape < kept, shape, 0)
        truths["shape"] = Truth(prior[:kept].sum(), (kept - 1) / (classes - 1), whole=False)
    turn = 2 * np.pi * codes / classes
    latents = [angle, 1.5 * np.cos(turn), 1.5 * np.sin(turn)]
    latents += [np.sqrt(held) * size + np.sqrt(1 - held) * normal()] if held else []
    if variant == "style mixed in":
        latents.append(rng.uniform(0.3, 1) * hue)
    if variant == "junk mixed in":  # more than the tenth of the variance that the audit tolerates
        latents.append(rng.uniform(1, 2) * normal())
    x = np.column_stack(latents)

    extra = np.zeros((rows, 0))
    if variant.endswith("two dimensions"):
        phase = 6 * norm.cdf(hue if variant.startswith("style") else normal())  # under a full turn
        extra = np.column_stack([np.cos(phase), np.sin(phase)])
    elif variant == "sparse units":
        inputs = _mix(x, width, "linear", rng)
        cuts = [np.quantile(column, rng.uniform(0.9, 0.999)) for column in inputs.T]
        extra = np.maximum(inputs - cuts, 0)
    elif variant == "dead units":
        extra = 1e-4 * rng.normal(size=(rows, width))
    elif variant == "mostly junk":
        extra, width = rng.normal(size=(rows, width)), 8
    factors = pd.DataFrame({"size": size, "angle": angle, "shape": np.array(list("abcdef"))[shape]})
    factors = factors.assign(light=light, flag=flag, hue=hue, batch=batch)
    factors = factors.assign(object=objects) if views > 1 else factors
    return Case(np.hstack([_mix(x, width, mixing, rng), extra]), factors, truths, variant, mixing)
