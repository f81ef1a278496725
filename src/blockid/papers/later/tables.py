"""The tables of the later results."""

from collections.abc import Callable, Mapping
from typing import Any

from blockid.experiments.base import Experiment
from blockid.experiments.tables import Job, Table, from_each
from blockid.papers.later.experiments import anisotropic, drift, multimodal, multiview
from blockid.results.record import Record

__all__ = ["DRIFTS", "TABLES"]

Rows = Mapping[str, Mapping[str, Any]]

#: The content's change in the rows of ``later/drift``. The style's is 1.
DRIFTS = (0.0, 0.5, 0.8, 0.9, 1.0, 1.25)

_MODALITIES: Rows = {
    "independent": {},
    "causal": {"process": "causal"},
    "control": {"shared_content": False},
    "independent, usual start": {"linear_start": False},
}
_VIEWS: Rows = {
    "independent": {},
    "dependent": {"dependent": True},
    "control": {"subsets": "largest"},
}
_LOGGED: Rows = {name: {"scales": scales} for name, scales in anisotropic.SCALES.items()}
_SPHERE: Rows = {
    **{f"{name}, AnInfoNCE": row for name, row in _LOGGED.items()},
    **{f"{name}, InfoNCE": {**row, "learned": "none"} for name, row in _LOGGED.items()},
    "two levels, learned temperature": {"learned": "one"},
}
# As in its paper, AnInfoNCE has room for every latent, on a sphere.
_ANINFONCE = {"learned": "each", "unit_length": True, "output_size": 11}
_WEAK: Rows = {
    "statistical, InfoNCE": {"process": "statistical"},
    "statistical, AnInfoNCE": {"process": "statistical", **_ANINFONCE},
    "causal, InfoNCE": {"process": "causal"},
    "causal, AnInfoNCE": {"process": "causal", **_ANINFONCE},
    "some-change, AnInfoNCE": {"process": "some-change", **_ANINFONCE},
}


def _plan(experiment: Experiment[Any], rows: Rows) -> Callable[[str], list[Job]]:
    return lambda profile: [
        Job(experiment, experiment.configure(profile, seed=seed, **changes), row)
        for seed in range(1 if profile == "smoke" else 3)
        for row, changes in rows.items()
    ]


def _scores(*names: str) -> Callable[[Record], dict[str, float]]:
    return lambda record: {name: record.scores[name] for name in names}


def _modalities(record: Record) -> dict[str, float]:
    cells = {
        f"modality {number}: {block}": record.scores[prefix + block]
        for number, prefix in enumerate(("", "view2_"), 1)
        for block in ("content", "style", "specific")
    }
    worst = min(record.scores[prefix + "worst_content_axis"] for prefix in ("", "view2_"))
    cells["worst_content_axis"] = worst
    return cells | _scores("style_from_content", "untrained_content")(record)


def _blocks(record: Record) -> dict[str, float]:
    found = record.details["blocks"]
    cells = {f"{len(one['views'])} views: {one['block']}": one["shared"] for one in found}
    return cells | _scores("worst_excess")(record)


def _sorted_scales(record: Record) -> dict[str, float]:
    return {f"rank: {k}": v for k, v in enumerate(sorted(record.details["learned_scales"]), 1)}


def _caveat(extra: str = "") -> Callable[[str], str]:
    reduced = "Reduced runs: small encoders on whitened inputs, with fewer steps and pairs."
    return lambda profile: "" if profile == "paper" else f"{reduced} {extra}".strip()


_AIDED = _caveat(
    "Our encoder ends in a learned rotation. Each published row is the end of one logged run."
)

TABLES = [
    Table(
        "later/multimodal",
        "Two modalities: kernel ridge R² of each block from each modality's code",
        _plan(multimodal.EXPERIMENT, _MODALITIES),
        from_each(_modalities),
        _caveat(
            "Encoders start linear, except in the last row. In the control, the modalities do not "
            "share their content."
        ),
    ),
    Table(
        "later/partial-views",
        "Four partial views: kernel ridge R² of each shared block, in the worst of its views",
        _plan(multiview.EXPERIMENT, _VIEWS),
        from_each(_blocks),
        _caveat("The control's loss has only the term of all four views."),
    ),
    Table(
        "later/drift",
        "Drifting content: kernel ridge R² by the size of its change, where the style's is 1",
        _plan(drift.EXPERIMENT, {f"{size:g}": {"drift": size} for size in DRIFTS}),
        from_each(_scores("content", "worst_content_axis", "style")),
        _caveat(),
    ),
    Table(
        "later/anisotropic",
        "Latents on a sphere: linear R², mean correlation (MCC), and pairs of scales in true order",
        _plan(anisotropic.EXPERIMENT, _SPHERE),
        from_each(_scores("linear", "worst_linear", "mcc", "in_order")),
        _AIDED,
    ),
    Table(
        "later/anisotropic-scales",
        "Latents on a sphere: the scales that AnInfoNCE learns, from the smallest to the largest",
        _plan(anisotropic.EXPERIMENT, _LOGGED),
        from_each(_sorted_scales),
        _AIDED,
    ),
    Table(
        "later/weak-direction",
        "Section 5.1's processes: kernel ridge R² of the content's worst axis, by loss",
        _plan(drift.EXPERIMENT, _WEAK),
        from_each(_scores("worst_content_axis", "content", "style", "style_from_content")),
        _caveat("InfoNCE has 5 free coordinates, and AnInfoNCE 11 of unit length."),
    ),
]
