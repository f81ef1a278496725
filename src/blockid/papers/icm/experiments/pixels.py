"""The baselines that learn no representation: clusters of raw pixels, and the same trees."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from blockid.experiments.base import Outcome
from blockid.papers.icm.evaluation.clusters import cluster_scores, pixel_kmeans
from blockid.papers.icm.experiments import icm
from blockid.papers.icm.experiments.settings import DatasetExperiment, ShiftSettings
from blockid.papers.icm.training.pseudo_labels import extend_guesses, guess_mechanisms
from blockid.results.record import pack_arrays
from blockid.training.loop import Context
from blockid.training.seeding import derive_seed
from blockid.training.sharing import released

__all__ = ["EXPERIMENT", "PixelsConfig"]


class PixelsConfig(ShiftSettings):
    """One run on raw pixels. Each profile gives k-means as many clusters as ICM has mechanisms."""

    reference: Literal["smoke", "laptop", "paper"] = "paper"
    #: The number of clusters.
    clusters: int = Field(default=15, ge=2, le=99)
    #: How many training images the clusters are found on.
    cluster_images: int = Field(default=20_000, ge=100)
    #: With ``k-means`` the trees see the raw pixels. ``spectral`` takes the guesses of the
    #: :term:`warm start`, and the trees then see nothing but the cluster.
    clustering: Literal["k-means", "spectral"] = "k-means"


def _compute(config: PixelsConfig, context: Context) -> Outcome:
    environments = icm.environments_for(config, context.device)
    data, scored = environments.data, environments.scored
    train = data.images[environments.training_rows()[: config.cluster_images]]
    if config.clustering == "spectral":
        guesses = guess_mechanisms(train, config.clusters, config.seed)
        every = extend_guesses(train, guesses, data.images)
        clusters, features = every[scored], np.eye(config.clusters, dtype=np.uint8)[every]
    else:
        with released():
            seed = derive_seed(config.seed, "k-means") % 2**32
            clusters = pixel_kmeans(train, data.images[scored], config.clusters, seed)
        features = data.images.reshape(len(data.images), -1)
    scores, curves = environments.evaluate(features)
    return Outcome(
        cluster_scores(clusters, data.labels[scored]) | scores,
        files={"curves.npz": pack_arrays(**curves)},
    )


def _adapt(profile: str, dataset: str) -> dict[str, Any]:
    model = icm.EXPERIMENT.configure(profile, dataset=dataset)
    return {"clusters": model.mechanisms, "cluster_images": model.warm_images}


EXPERIMENT = DatasetExperiment(
    name="pixels",
    revision=1,
    config=PixelsConfig,
    profiles={
        "smoke": {"dataset": "glyphs", "reference": "smoke"},
        "laptop": {"reference": "laptop"},
        "paper": {},
    },
    compute=_compute,
    inputs=icm.references,
    fingerprint={"shifts": ("pixel:slant",)},
    adapt=_adapt,
)
