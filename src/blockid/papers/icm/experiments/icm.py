"""Train the ICM model, score its mechanisms, and test its codes under environment shift."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, model_validator

from blockid.errors import UserError
from blockid.experiments.base import Outcome
from blockid.experiments.inputs import Upstream
from blockid.papers.icm.data.glyphs import FACTORS
from blockid.papers.icm.data.labelled import LabelledImages, load_labelled
from blockid.papers.icm.data.sprites import ATTRIBUTES
from blockid.papers.icm.evaluation.clusters import cluster_scores, clusters_in_use
from blockid.papers.icm.evaluation.separation import grouped_r2
from blockid.papers.icm.experiments import pictures
from blockid.papers.icm.experiments.environments import Environments, encode_all, latent_bands
from blockid.papers.icm.experiments.keeping import kept
from blockid.papers.icm.experiments.settings import SHIFTS, DatasetExperiment, ShiftSettings
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.networks import Critic, scale_up
from blockid.papers.icm.models.priors import DegeneratePrior, NonDegeneratePrior
from blockid.papers.icm.training.icm import ICMRecipe, ICMTrainer
from blockid.papers.icm.training.pseudo_labels import guess_mechanisms
from blockid.papers.icm.training.recipe import as_float
from blockid.papers.icm.training.warm_start import WarmStart
from blockid.results.record import pack_arrays
from blockid.training.device import place
from blockid.training.loop import Context, History, Loop
from blockid.training.seeding import make_generator

__all__ = ["EXPERIMENT", "ICMConfig", "build", "environments_for", "references", "warm_start"]

_PROBES = 10
_PROBE_IMAGES = 2000


class ICMConfig(ICMRecipe, ShiftSettings):
    """One ICM run. The defaults are the paper's for MNIST."""

    #: ``degenerate`` gives each mechanism its own block of $z_G$, which is zero unless it is
    #: active. In ``non-degenerate`` all share one block, with different means.
    prior: Literal["degenerate", "non-degenerate"] = "degenerate"
    #: The number of mechanisms, $K$.
    mechanisms: int = Field(default=15, ge=2, le=99)
    #: Length of a mechanism's block of $z_G$.
    block_size: int = Field(default=1, ge=1)
    #: Length of $z_T$, which all mechanisms share.
    shared_size: int = Field(default=4, ge=1)
    #: Whether, on Sprites, a second encoder reads the mechanism and $z_G$ from a greyscale copy, as
    #: in appendix B.1.
    grey_encoder: bool = True
    #: Multiplies ``width`` and ``hidden`` for the critic.
    critic_scale: int = Field(default=1, ge=1)
    #: Steps of our :term:`warm start`, before the paper's objective; 0 for none.
    warm_steps: int = Field(default=0, ge=0)
    #: How many training images the warm start clusters and learns from.
    warm_images: int = Field(default=20_000, ge=100)

    @model_validator(mode="after")
    def _check_coordinates(self) -> Self:
        wanted = any(shift.startswith("latent:") for shift in self.shifts)
        needed = sum(shift.startswith("latent:") for shift in SHIFTS[self.dataset])
        if wanted and self.reference == "own" and self.shared_size < needed:
            raise ValueError(
                f"the latent shifts of {self.dataset} need shared_size of at least {needed}; "
                "set shifts= to run without them"
            )
        return self


def references(settings: ShiftSettings) -> list[Upstream]:
    """The ICM run on whose latents these shifts are cut, if it is another run."""
    if not settings.needs_latents or settings.reference == "own":
        return []
    shared = settings.model_dump(include={"dataset", "train_size", "seed"})
    config = EXPERIMENT.configure(settings.reference, **shared)
    replaced = settings.reference == "laptop"  # which was the warm start in release 0.1.0
    return [Upstream(EXPERIMENT, config, "bands.npz", replaced, settings.restrict is not None)]


def environments_for(settings: ShiftSettings, device: torch.device) -> Environments:
    """A run's data and shifts. Latent ones come from the reference run, trained if need be."""
    data = load_labelled(settings.dataset, settings.train_size)
    if not (upstream := references(settings)):
        return Environments(settings, data, {})
    record = upstream[0].record(device)
    if record.status == "diverged":
        raise UserError(
            f"The reference ICM run with seed {settings.seed} diverged, so its latents define no "
            "shift. Use another seed, or only pixel shifts."
        )
    return Environments(settings, data, record.arrays("bands.npz"))


def build(config: ICMConfig, data: LabelledImages, device: torch.device) -> tuple[ICM, Critic]:
    """The untrained networks."""
    kind = DegeneratePrior if config.prior == "degenerate" else NonDegeneratePrior
    prior = kind(config.mechanisms, config.block_size, config.shared_size)
    weights, sizes = make_generator(config.seed, "weights"), (config.width, config.hidden)
    model = ICM(prior, data.shape, *sizes, weights, config.encoder, config.grey_encoder)
    width, hidden = (config.critic_scale * size for size in sizes)
    critic = Critic(data.shape, width, hidden, weights)
    for network in (model, critic):
        if config.initial_weights == "he":
            scale_up(network)
        place(network, device)
    return model, critic


def warm_start(
    config: ICMConfig, model: ICM, images: torch.Tensor, context: Context
) -> tuple[NDArray[np.int64], History]:
    """Cluster the first ``warm_images`` of byte ``images``, and fit the model to those guesses."""
    images = images[: config.warm_images]
    guesses = guess_mechanisms(images.cpu().numpy(), config.mechanisms, config.seed)
    loop = Loop(config.warm_steps, config.seed, context, "warm-start")
    on_device = torch.from_numpy(guesses).to(images.device)
    return guesses, WarmStart(model, images, on_device, config, loop).run()


def _compute(config: ICMConfig, context: Context) -> Outcome:
    device = context.device
    environments = environments_for(config, device)
    data, rows = environments.data, environments.training_rows()
    images = torch.from_numpy(data.images[rows]).to(device)
    model, critic = build(config, data, device)
    probed = np.flatnonzero(data.validation)[:_PROBE_IMAGES]

    def probe() -> dict[str, float]:
        model.eval()
        logits = encode_all(lambda x: model.encode(x).mechanism, data.images[probed], device)
        return {"purity": cluster_scores(logits.argmax(axis=1), data.labels[probed])["purity"]}

    start = {}
    if config.warm_steps:
        guesses, history = warm_start(config, model, images, context)
        if history.diverged:
            return Outcome({}, history.curves, status="diverged")
        start["guess_purity"] = cluster_scores(guesses, data.labels[rows[: len(guesses)]])["purity"]
    start["start_purity"] = probe()["purity"]
    loop = Loop(config.step_count(len(rows)), config.seed, context)
    history = ICMTrainer(model, critic, images, config, loop).run(probe, _PROBES)
    if history.diverged:
        return Outcome({}, history.curves, status="diverged")
    outcome = _score(config, model.eval(), environments, device)
    return replace(outcome, scores={**outcome.scores, **start}, curves=history.curves)


def _score(
    config: ICMConfig, model: ICM, environments: Environments, device: torch.device
) -> Outcome:
    data, scored = environments.data, environments.scored
    codes = encode_all(model.codes, data.images, device)
    if not np.isfinite(codes).all():
        return Outcome({}, status="diverged")
    latent = model.prior.split(torch.from_numpy(codes))
    mechanism = latent.mechanism.argmax(dim=1)
    own = model.prior.own_block(latent.generating, mechanism).numpy()
    clusters, shared = mechanism.numpy(), latent.transforming.numpy()

    scores = cluster_scores(clusters[scored], data.labels[scored])
    scores["clusters_in_use"] = clusters_in_use(clusters[scored], config.mechanisms)
    scores["variety"] = _variety(model, data, config.seed, device)
    if config.dataset == "glyphs":
        factors = np.stack([data.factors[name] for name in FACTORS], axis=1)
        scores |= _separation(own[scored], shared[scored], clusters[scored], factors[scored])
    if config.dataset == "sprites":
        outfits = (cluster_scores(clusters[scored], data.factors[a][scored]) for a in ATTRIBUTES)
        scores["outfit_nmi"] = max(found["nmi"] for found in outfits)
    counts = np.zeros((config.mechanisms, data.classes), np.int64)
    np.add.at(counts, (clusters[scored], data.labels[scored]), 1)

    bands, details = latent_bands(config.dataset, data, own, shared)
    files = {}
    if config.reference == "own" and config.needs_latents:
        environments = Environments(config, data, bands)
        files["bands.npz"] = pack_arrays(**bands)
        one_sided = [shift for shift in config.shifts if ":" in shift]
        examples = {shift: pictures.shift_examples(environments, shift) for shift in one_sided}
        files["examples.npz"] = pack_arrays(**examples)
    if config.restrict is None:
        files["traversals.png"] = pictures.traversal_png(model, device)
    shift_scores, curves = environments.evaluate(codes)
    files["curves.npz"] = pack_arrays(**curves)

    collapsed = scores["clusters_in_use"] <= config.mechanisms / 2 or scores["variety"] < 0.1
    return Outcome(
        scores | shift_scores,
        details={"counts": counts, **details},
        files=files,
        status="collapsed" if collapsed else "ok",
        kept=lambda: kept(model, codes, environments, config.dataset),
    )


@torch.no_grad()
def _variety(model: ICM, data: LabelledImages, seed: int, device: torch.device) -> float:
    """The pixel variance of generated images, as a share of that of real ones."""
    real = data.images[data.train]
    real = real[:: max(1, len(real) // 500)]
    z = model.prior.sample(len(real), make_generator(seed, "variety", device), device)
    real_variance = as_float(torch.from_numpy(real)).var(dim=0).sum().item()
    return model.generate(z).var(dim=0).sum().item() / real_variance


def _separation(
    own: NDArray[np.float32],
    shared: NDArray[np.float32],
    clusters: NDArray[np.int64],
    factors: NDArray[np.float64],
) -> dict[str, float]:
    """The R² of each true factor of the glyphs from each part of the code."""
    readings = {
        "own_block": grouped_r2(own, factors, clusters),
        "shared": grouped_r2(shared, factors, clusters),
        "shared_pooled": grouped_r2(shared, factors, np.zeros_like(clusters)),
        "both": grouped_r2(np.hstack([own, shared]), factors, clusters),
    }
    return {
        f"{factor}_from_{part}": float(value)
        for part, values in readings.items()
        for factor, value in zip(FACTORS, values, strict=True)
    }


# Appendix B.2. It gives K for MNIST alone; the others have one mechanism for each class.
_LATENTS: dict[str, dict[str, Any]] = {
    "mnist": {},
    "fashion-mnist": {"mechanisms": 10, "block_size": 2, "shared_size": 5},
    "sprites": {"mechanisms": 9, "shared_size": 3, "transforming_weight": 50.0},
    "glyphs": {"mechanisms": 4, "shared_size": 2},
}
_SHORT = {"schedule": "cosine", "critic_steps": 1, "reuse_fakes": True}
_SMOKE = {"dataset": "glyphs", "width": 4, "hidden": 32, "batch_size": 16, "steps": 4}
# Chosen by purity on MNIST's validation images, with a seed that no result uses.
_LAPTOP = {
    "width": 16,
    "hidden": 256,
    "steps": 12_000,
    "initial_weights": "he",
    "learning_rate": 2e-3,
    "weight_decay": 1e-2,
    "critic_scale": 2,
    "critic_steps": 2,
    "critic_speed": 0.5,
}
_LAPTOP_CHANGES: dict[str, dict[str, Any]] = {
    # Shorter trials on validation images did not find the actions with twice the width, more
    # weight decay, a constant rate, or the paper's first weights and decay.
    "sprites": {"width": 8, "batch_size": 32, "warm_images": 5000},
    "glyphs": {"width": 8, "hidden": 64, "batch_size": 32, "steps": 3000},
}


def _adapt(profile: str, dataset: str) -> dict[str, Any]:
    return _LATENTS[dataset] | (_LAPTOP_CHANGES.get(dataset, {}) if profile == "laptop" else {})


EXPERIMENT: DatasetExperiment[ICMConfig] = DatasetExperiment(
    name="icm",
    revision=1,
    config=ICMConfig,
    profiles={
        "smoke": {**_SHORT, **_SMOKE, "warm_steps": 100},
        "laptop": {**_SHORT, **_LAPTOP},
        "paper": {},
    },
    compute=_compute,
    inputs=references,
    keeps=True,
    fingerprint={"precision": "float32", "shifts": (), "warm_steps": 10, "steps": 2},
    adapt=_adapt,
)
