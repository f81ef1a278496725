"""Train one of the ICM paper's baselines, and test its codes under environment shift."""

from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator

from blockid.experiments.base import Outcome
from blockid.papers.icm.evaluation.clusters import cluster_scores
from blockid.papers.icm.experiments.environments import encode_all
from blockid.papers.icm.experiments.icm import environments_for, references
from blockid.papers.icm.experiments.keeping import kept
from blockid.papers.icm.experiments.settings import DatasetExperiment, ShiftSettings
from blockid.papers.icm.models.networks import greyscale, scale_up
from blockid.papers.icm.models.vae import VAE
from blockid.papers.icm.training.pseudo_labels import guess_mechanisms
from blockid.papers.icm.training.vae import VAERecipe, VAETrainer
from blockid.results.record import pack_arrays
from blockid.training.device import place
from blockid.training.loop import Context, Loop
from blockid.training.seeding import make_generator

__all__ = ["CHOSEN", "EXPERIMENT", "VAEConfig"]

#: A dimension is active if its posterior mean varies by more than this (Burda et al., 2016).
_ACTIVE_VARIANCE = 0.01


class VAEConfig(VAERecipe, ShiftSettings):
    """One run of a VAE, a β-VAE or an Ada-GVAE."""

    reference: Literal["smoke", "laptop", "paper"] = "paper"
    #: Dimensions of the Gaussian latent.
    latent_size: int = Field(default=20, ge=1)
    #: With ``clusters``, how many training images are clustered. The VAE learns from no others.
    cluster_images: int = Field(default=20_000, ge=100)
    #: Whether the VAE sees Sprites without colour.
    greyscale: bool = False

    @model_validator(mode="after")
    def _check_colour(self) -> Self:
        if self.greyscale and self.dataset != "sprites":
            raise ValueError(f"{self.dataset} has no colour; greyscale applies to sprites")
        return self


def _compute(config: VAEConfig, context: Context) -> Outcome:
    device = context.device
    environments = environments_for(config, device)
    data, rows = environments.data, environments.training_rows()
    pixels, shape = data.images, data.shape
    if config.greyscale:
        parts = [greyscale(part).round().byte() for part in torch.from_numpy(pixels).split(500)]
        pixels, shape = torch.cat(parts).numpy(), (1, shape[1], shape[2])
    weights = make_generator(config.seed, "weights")
    sizes = config.latent_size, shape, config.width, config.hidden
    model = VAE(*sizes, weights, config.encoder, config.clusters)
    if config.initial_weights == "he":
        scale_up(model)
    place(model, device)
    labels = data.labels[rows]
    if config.clusters:
        rows = rows[: config.cluster_images]
        labels = guess_mechanisms(data.images[rows], config.clusters, config.seed)
    images = torch.from_numpy(pixels[rows]).to(device)
    loop = Loop(config.step_count(len(rows)), config.seed, context)
    history = VAETrainer(model, images, torch.from_numpy(labels), config, loop).run()
    codes = encode_all(model.eval().codes, pixels, device)
    if history.diverged or not np.isfinite(codes).all():
        return Outcome({}, history.curves, status="diverged")

    named, means = np.split(codes[environments.scored], [config.clusters], axis=1)
    variance = means.var(axis=0)
    active = int((variance > _ACTIVE_VARIANCE).sum())
    scores, curves = environments.evaluate(codes)
    if config.clusters:
        scores |= cluster_scores(named.argmax(axis=1), data.labels[environments.scored])
    return Outcome(
        {"active_dimensions": active, "code_variance": variance.sum(), **scores},
        history.curves,
        files={"curves.npz": pack_arrays(**curves)},
        status="ok" if active else "collapsed",
        kept=lambda: kept(model, codes, environments, config.dataset),
    )


#: The winners of the search in the table ``mechanisms/search``: β and the latent size.
CHOSEN: dict[tuple[str, str], tuple[float, int]] = {
    ("mnist", "vae"): (1.0, 10),
    ("mnist", "beta-vae"): (4.0, 30),
    ("mnist", "ada-gvae"): (1.0, 50),
    ("fashion-mnist", "vae"): (1.0, 30),
    ("fashion-mnist", "beta-vae"): (2.0, 50),
    ("fashion-mnist", "ada-gvae"): (2.0, 30),
}


def _adapt(profile: str, dataset: str, method: str) -> dict[str, Any]:
    searched = "mnist" if dataset == "sprites" else dataset
    beta, size = CHOSEN.get((searched, method), (1.0 if method == "vae" else 2.0, 20))
    if profile == "laptop":
        small = {"width": 8, "batch_size": 32} if dataset == "sprites" else {}
        return {"beta": beta, "latent_size": size, **small}
    if dataset != "glyphs":
        # Users' long runs are stored under these values, so they do not follow the search.
        beta = 2.0 if method == "beta-vae" else 1.0
    return {"beta": beta}


_SMOKE = {"dataset": "glyphs", "width": 4, "hidden": 16, "batch_size": 16, "steps": 15}
# ICM's networks, and as many batches of real images as it draws.
_LAPTOP = {"width": 16, "hidden": 256, "steps": 24_000, "schedule": "cosine"}
# Chosen by a plain VAE's accuracy under shift, on MNIST's validation images.
_TUNED = {"initial_weights": "he", "learning_rate": 3e-3}

EXPERIMENT = DatasetExperiment(
    name="vae",
    revision=1,
    config=VAEConfig,
    profiles={
        "smoke": {**_SMOKE, "latent_size": 6, "learning_rate": 1e-2, "reference": "smoke"},
        "laptop": {**_LAPTOP, **_TUNED, "reference": "laptop"},
        "paper": {},
    },
    compute=_compute,
    inputs=references,
    keeps=True,
    fingerprint={"precision": "float32", "shifts": (), "method": "ada-gvae", "steps": 5},
    selectors=("dataset", "method"),
    adapt=_adapt,
)
