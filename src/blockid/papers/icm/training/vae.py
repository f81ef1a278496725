"""Training the ICM paper's baselines: VAE, β-VAE and Ada-GVAE."""

from typing import Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, model_validator
from torch import Tensor

from blockid.papers.icm.losses.vae import average_shared, elbo_terms
from blockid.papers.icm.models.vae import VAE
from blockid.papers.icm.training.recipe import Batches, Recipe
from blockid.papers.icm.training.warm_start import STRUCTURE_WEIGHT
from blockid.training.checkpoint import State
from blockid.training.device import autocast
from blockid.training.loop import History, Loop
from blockid.training.objective import OwnLoss
from blockid.training.optimisers import adam

__all__ = ["ClassPartners", "VAERecipe", "VAETrainer"]


class VAERecipe(Recipe):
    """The baselines' own settings. For Ada-GVAE a batch is ``batch_size / 2`` pairs."""

    #: ``vae``, ``beta-vae``, or ``ada-gvae``, which trains on pairs of images of one class.
    method: Literal["vae", "beta-vae", "ada-gvae"] = "vae"
    #: The weight of the KL term. It must be 1 for ``method=vae``.
    beta: float = Field(default=1.0, gt=0)
    #: Makes the VAE conditional on this many spectral clusters, the guesses of the
    #: :term:`warm start`; 0 for none.
    clusters: int = Field(default=0, ge=0, le=99)

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method == "vae" and self.beta != 1:
            raise ValueError("a plain VAE has beta=1; set method=beta-vae to change it")
        if self.method == "ada-gvae" and self.batch_size % 2:
            raise ValueError("Ada-GVAE trains on pairs, so batch_size must be even")
        if self.clusters == 1 or (self.clusters and self.method == "ada-gvae"):
            raise ValueError("guesses need two clusters or more, and method=vae or beta-vae")
        return self


class ClassPartners:
    """Draws for each image a random partner of the same class.

    The paper does not say how it pairs images for Ada-GVAE. These pairs use the labels, which ICM
    and the other baselines never see.
    """

    def __init__(self, labels: Tensor, device: torch.device) -> None:
        sizes = labels.bincount()
        self._by_class = labels.argsort(stable=True).to(device)
        self._first = (sizes.cumsum(0) - sizes)[labels].to(device)
        self._size = sizes[labels].to(device)

    def draw(self, rows: Tensor, generator: torch.Generator | None) -> Tensor:
        """The partners' rows."""
        draws = torch.randint(2**31 - 1, rows.shape, generator=generator, device=rows.device)
        return self._by_class[self._first[rows] + draws % self._size[rows]]


class VAETrainer:
    """Minimises ``reconstruction + β · kl``. Only Ada-GVAE reads ``labels``, to form its pairs.

    A conditional model takes guesses as its ``labels``, and learns them as the warm start does.
    A plug-in ``loss(logits, images, mean, log_variance)`` replaces that objective. Its parameters
    are trained with the model's.
    """

    def __init__(
        self, model: VAE, images: Tensor, labels: Tensor, recipe: VAERecipe, loop: Loop
    ) -> None:
        self.model, self.recipe, self.loop, self.device = model, recipe, loop, images.device
        self._batches = Batches(images, recipe, loop.generator)
        self._loss = OwnLoss(recipe.loss, self.device, arguments=4)
        self.optimiser = adam([*model.parameters(), *self._loss.trained], recipe.rate(loop))
        self._descend = recipe.descent(self.optimiser, model, self.device)
        self._guesses = labels.to(images.device) if recipe.clusters else labels
        paired = recipe.method == "ada-gvae"
        self.partners = ClassPartners(labels, images.device) if paired else None

    def run(self) -> History:
        """Take all the loop's steps."""
        self.model.train()
        plain = not self.recipe.plugin_names()
        state: State = {"model": self.model, "optimiser": self.optimiser, **self._loss.state}
        return self.loop.run(self.step, state, capturable=plain)

    def step(self) -> dict[str, Tensor]:
        """One update on a batch drawn with replacement."""
        with self._descend:
            loss, terms = self._objective()
            self._descend(loss)
        return terms

    def _objective(self) -> tuple[Tensor, dict[str, Tensor]]:
        recipe, generator, device = self.recipe, self.loop.generator, self.device
        rows = self._batches.rows(recipe.batch_size // (2 if self.partners else 1))
        if self.partners:
            rows = torch.cat([rows, self.partners.draw(rows, generator)])
        images = self._batches.take(rows)
        with autocast(device, recipe.precision):
            named, mean, log_variance = self.model.read(images)
        if self.partners:
            pairs = mean.unflatten(0, (2, -1)), log_variance.unflatten(0, (2, -1))
            mean, log_variance = (part.flatten(0, 1) for part in average_shared(*pairs))
        noise = torch.randn(mean.shape, generator=generator, device=device)
        code = mean + noise * (log_variance / 2).exp()
        if recipe.clusters:
            one_hot = torch.zeros_like(named).scatter_(1, self._guesses[rows, None], 1.0)
            code = torch.cat([one_hot, code], dim=1)
        with autocast(device, recipe.precision):
            logits = self.model.decoder(code)
        terms = elbo_terms(logits, images, mean, log_variance)
        if self._loss:
            loss = self._loss(logits, images, mean, log_variance)
        else:
            loss = terms["reconstruction"] + recipe.beta * terms["kl"]
        if recipe.clusters:
            terms["guess"] = F.cross_entropy(named, self._guesses[rows])
            loss = loss + STRUCTURE_WEIGHT * terms["guess"]
        return loss, terms
