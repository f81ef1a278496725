"""Our own tables on Causal3DIdent's images: what the recipe, the cost and the partners decide."""

from collections.abc import Mapping, Sequence
from typing import Any

from blockid.experiments.tables import Job
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.papers.content_style.images.recipes import BRIEF, LONG, PLAIN, TWINS
from blockid.papers.content_style.images.tables import causal_table

__all__ = ["HARDEST", "LOSES_HEIGHT", "SINGLE", "TABLES", "WEAKEST", "negative_rows"]

#: The row of the paper's headline.
HARDEST = "da:crop-small+colour"
#: Of the rows with crops and colour distortion, the one in which ``laptop`` reads the class worst.
WEAKEST = "da:rotation+crop-large+colour"
#: The latent transformations that change one group of latents.
SINGLE = ("lt:hues", "lt:positions", "lt:rotations")
#: A row in which both the paper's output and ours lose the object's height.
LOSES_HEIGHT = "lt:rotations"

_Rows = Mapping[str, Mapping[str, Any]]


def _jobs(profile: str, rows: _Rows, seeds: int = 2) -> list[Job]:
    return [
        Job(EXPERIMENT, EXPERIMENT.configure(profile, **{"views": HARDEST, **own}, seed=seed), row)
        for seed in range(1 if profile == "smoke" else seeds)
        for row, own in rows.items()
    ]


def _reduced(profile: str) -> str:
    """The profile of a table about our recipe: ``paper`` has none of its parts."""
    return "laptop" if profile == "paper" else profile


def _exact_matching(profile: str) -> list[Job]:
    """Every row renders a second training set."""
    exact = {"matching": "exact", "source": "rendered"}
    return _jobs(profile, {views: {"views": views, **exact} for views in SINGLE})


def negative_rows(batches: Sequence[int]) -> dict[str, dict[str, Any]]:
    """The rows of a sweep over batch size and temperature."""
    return {
        f"K={size}, τ={heat:g}": {"views": LOSES_HEIGHT, "batch_size": size, "temperature": heat}
        for heat in (1.0, 0.3, 0.1)
        for size in batches
    }


def _negatives(profile: str) -> list[Job]:
    """Pairs at a fixed temperature; at ``laptop``, in brief runs."""
    base = PLAIN | (BRIEF if profile == "laptop" else {})
    batches = {"smoke": (2, 4, 16), "laptop": (8, 32, 128), "paper": (32, 128, 512)}[profile]
    return _jobs(profile, {row: base | own for row, own in negative_rows(batches).items()})


def _in_pairs(profile: str) -> dict[str, Any]:
    """As many views in a step as the recipe has, but two of each image."""
    return {"views_per_image": 2, "batch_size": 2 * EXPERIMENT.configure(profile).batch_size}


def _longer(profile: str) -> dict[str, Any]:
    if profile == "smoke":
        return {"steps": 40, "probes": 4}
    return (LONG if profile == "laptop" else {}) | {"probes": 40}


def _long_run(profile: str) -> list[Job]:
    return _jobs(profile, {HARDEST: _longer(profile)}, seeds=1)


def _plain(profile: str) -> dict[str, Any]:
    """As many views in a step, as pairs, through ordinary first layers and with no ramp."""
    return PLAIN | _in_pairs(profile) | {"stem": "plain"}


def _ladder(profile: str) -> list[Job]:
    profile = _reduced(profile)
    plain = _plain(profile)
    brief = BRIEF if profile == "laptop" else {"steps": 2}
    return [
        *_jobs(profile, {"our recipe, brief": brief, "our recipe, laptop": {}}, seeds=3),
        *_jobs(profile, {"our recipe, long": _longer(profile)}, seeds=1),
        *_jobs(profile, {"plain SimCLR, laptop": plain}),
        *_jobs(profile, {"plain SimCLR, long": plain | _longer(profile)}, seeds=1),
    ]


def _remedies(profile: str) -> list[Job]:
    """The recipe, less one of our four changes at a time."""
    profile = _reduced(profile)
    rows: _Rows = {
        "the recipe": {},
        "two views": _in_pairs(profile),
        "no cold start": {"initial_temperature": None, "hold": 0.0},
        "no grey start": {"grey_until": 0.0},
        "plain stem": {"stem": "plain"},
    }
    return _jobs(profile, rows)


def _unaided_colour(profile: str) -> list[Job]:
    """Whether colour distortion discards hue without the grey start; in brief runs."""
    profile = _reduced(profile)
    plain = _plain(profile) | (BRIEF if profile == "laptop" else {}) | {"views": "da:colour"}
    return _jobs(profile, {"SimCLR": plain, "Barlow Twins": plain | {"objective": "barlow-twins"}})


def _larger_views(profile: str) -> list[Job]:
    profile = _reduced(profile)
    usual = EXPERIMENT.configure(profile)
    side = usual.view_size or usual.image_size
    smaller = {"views": WEAKEST, "view_size": max(side * 2 // 3, 16)}
    if profile == "laptop":
        smaller["steps"] = usual.steps * 8 // 5  # at about the recipe's cost
    return _jobs(profile, {"the recipe": {"views": WEAKEST}, "smaller views": smaller})


def _fixed_weight(profile: str) -> list[Job]:
    """Barlow Twins at its usual weight, with our ramp and without it."""
    profile = _reduced(profile)
    ramped = {"objective": "barlow-twins", **TWINS}
    if profile == "smoke":
        del ramped["steps"]
    fixed = ramped | {"initial_redundancy_weight": None}
    return _jobs(profile, {"λ starts high": ramped, "λ is fixed": fixed})


_HEADLINE = "SimCLR on small crops with colour"

TABLES = [
    causal_table("ladder", f"{_HEADLINE}, by cost", _ladder, profile=_reduced),
    causal_table("long-run", f"{_HEADLINE}, trained for longer", _long_run),
    causal_table("negatives", "SimCLR by batch size and temperature", _negatives),
    causal_table("exact-matching", "SimCLR with exactly rendered second views", _exact_matching),
    causal_table(
        "remedies", f"{_HEADLINE}, changing one part of the recipe", _remedies, profile=_reduced
    ),
    causal_table(
        "unaided-colour",
        "Colour distortion alone, in brief runs without our aids",
        _unaided_colour,
        profile=_reduced,
    ),
    causal_table(
        "larger-views",
        "SimCLR on turns, large crops and colour, by the size of a view",
        _larger_views,
        profile=_reduced,
    ),
    causal_table(
        "fixed-weight",
        "Barlow Twins on small crops with colour, by the schedule of its weight",
        _fixed_weight,
        profile=_reduced,
    ),
]
