"""Tables of SimCLR on the true latents, which tell the objective's choices from the network's."""

from collections.abc import Mapping
from typing import Any

from blockid.experiments.tables import Job, Table, from_each
from blockid.papers.content_style.experiments.latents import EXPERIMENT
from blockid.papers.content_style.images.claims import TRANSFORMATIONS
from blockid.papers.content_style.images.studies import SINGLE, negative_rows

__all__ = ["CLASS_SCALES", "CODE_NOISE", "JITTERS", "TABLES"]

JITTERS = (0.0, 0.025, 0.05, 0.1, 0.2, 0.4)
#: The class as easy to read as a latent, and harder, as it is in a picture.
CLASS_SCALES = (1.0, 0.1)
#: Small beside a coordinate of a code of nine at unit length, which is about a third.
CODE_NOISE = 0.05


def _table(name: str, title: str, rows: Mapping[str, Mapping[str, Any]]) -> Table:
    def plan(profile: str) -> list[Job]:
        smoke = profile == "smoke"
        return [
            Job(EXPERIMENT, EXPERIMENT.configure(profile, **rows[row], seed=seed), row)
            for seed in range(1 if smoke else 3)
            for row in list(rows)[: 2 if smoke else None]
        ]

    return Table(
        f"content-style/{name}",
        f"Causal3DIdent's true latents: SimCLR, {title}",
        plan,
        from_each(lambda record: record.scores["output"]),
        lambda _: "No images: a small network reads the true latents and the class.",
    )


TABLES = [
    _table(
        "true-latents",
        "class accuracy and kernel R² with nearest neighbours",
        {views: {"views": views} for views in TRANSFORMATIONS},
    ),
    _table(
        "noisy-latents",
        "with noise on the code before the probes read it",
        {views: {"views": views, "code_noise": CODE_NOISE} for views in TRANSFORMATIONS},
    ),
    _table(
        "jitter",
        "with exact partners whose fixed latents are jittered",
        {
            f"{views}, jitter {jitter:g}, class × {scale:g}": {
                "views": views,
                "matching": "exact",
                "jitter": jitter,
                "class_scale": scale,
            }
            for scale in CLASS_SCALES
            for views in SINGLE
            for jitter in JITTERS
        },
    ),
    _table("negatives-latents", "by batch size and temperature", negative_rows((8, 32, 128, 512))),
]
