"""Training the ICM model: the four terms of its objective, against a WGAN-GP critic."""

import math
from collections.abc import Callable, Mapping

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from blockid.papers.icm.losses.icm import critic_terms, latent_terms
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.networks import Critic
from blockid.papers.icm.models.priors import Latent
from blockid.papers.icm.training.recipe import Batches, Recipe
from blockid.training.checkpoint import State
from blockid.training.device import autocast
from blockid.training.loop import History, Loop
from blockid.training.objective import OwnLoss
from blockid.training.optimisers import adam

__all__ = ["ICMRecipe", "ICMTrainer"]

BETAS = (0.5, 0.9)


class ICMRecipe(Recipe):
    """ICM's own settings. One step is a generator round and ``critic_steps`` critic updates.

    The appendix gives the four ``λ``. The critic ratio, the penalty's weight and the weight decay
    come from the authors' code. ``critic_speed`` and ``reuse_fakes`` are not in the paper: they
    balance the generator against fewer, cheaper critic updates.
    """

    #: $\lambda_C$, on the cross-entropy of the mechanism that is read from a generated image.
    mechanism_weight: float = Field(default=30.0, ge=0)
    #: $\lambda_G$, on the squared error of the $z_G$ that is read from a generated image.
    generating_weight: float = Field(default=10.0, ge=0)
    #: $\lambda_T$, on the squared error of the $z_T$ that is read from a generated image.
    transforming_weight: float = Field(default=10.0, ge=0)
    #: $\lambda_R$, on the binary cross-entropy of a real image's reconstruction.
    reconstruction_weight: float = Field(default=0.05, ge=0)
    #: The weight of the gradient penalty in the critic's loss.
    penalty_weight: float = Field(default=10.0, ge=0)
    #: Adam's weight decay, which is not decoupled, on the generator and the encoders.
    weight_decay: float = Field(default=2.5e-5, ge=0)
    #: Updates of the critic in each step.
    critic_steps: int = Field(default=5, ge=1)
    #: The critic's learning rate, as a multiple of ``learning_rate``.
    critic_speed: float = Field(default=1.0, gt=0)
    #: Whether a step's first critic update reuses the images that the generator just trained on.
    reuse_fakes: bool = False

    def step_count(self, images: int) -> int:
        """An epoch counts the critic's batches, of which a step takes several."""
        count = super().step_count(images)
        return math.ceil(count / self.critic_steps) if self.steps is None else count


class ICMTrainer:
    """The three updates that make up one step. Batches are drawn with replacement.

    A plug-in ``loss(encoded, drawn)`` of two :class:`.Latent` replaces the three terms that recover
    the latent. Its parameters are trained with the model's.

    Args:
        model: The generator and encoder, on the loop's device.
        critic: The critic, likewise.
        images: The training set as bytes, likewise.
        recipe: The settings.
        loop: The source of randomness and schedules.
    """

    def __init__(
        self, model: ICM, critic: Critic, images: Tensor, recipe: ICMRecipe, loop: Loop
    ) -> None:
        self.model, self.critic = model, critic
        self.recipe, self.loop, self.device = recipe, loop, images.device
        self._batches = Batches(images, recipe, loop.generator)
        self._loss = OwnLoss(recipe.loss, self.device)
        rate, critic_rate = recipe.rate(loop), recipe.rate(loop, recipe.critic_speed)
        trained = [*model.parameters(), *self._loss.trained]
        self.optimiser = adam(trained, rate, BETAS, recipe.weight_decay)
        self.critic_optimiser = adam(critic.parameters(), critic_rate, BETAS)
        self._descend = recipe.descent(self.optimiser, model, self.device)
        self._descend_critic = recipe.descent(self.critic_optimiser, critic, self.device)

    def run(
        self, probe: Callable[[], Mapping[str, float]] | None = None, probes: int = 0
    ) -> History:
        """Take all the loop's steps."""
        networks = {"model": self.model, "critic": self.critic}
        optimisers = {"optimiser": self.optimiser, "critic_optimiser": self.critic_optimiser}
        state: State = {**networks, **optimisers, **self._loss.state}
        plain = not self.recipe.plugin_names()
        return self.loop.run(self.step, state, probe=probe, probes=probes, capturable=plain)

    def step(self) -> dict[str, Tensor]:
        """Update the generator and encoder twice, and then the critic."""
        self.model.train()
        with self._descend, self._descend_critic:
            fake, terms = self._generation_update()
            real = self._draw_real()
            terms |= self._reconstruction_update(real)
            for batch in zip(*self._critic_batches(real, fake), strict=True):
                terms |= self._critic_update(*batch)
        return terms

    def _generation_update(self) -> tuple[Tensor, dict[str, Tensor]]:
        """Fool the critic with ``G(z)``, and recover ``z`` from it."""
        recipe = self.recipe
        drawn = self._draw_latents()
        with autocast(self.device, recipe.precision):
            fake = self.model.generate(drawn)
            self.critic.requires_grad_(False)
            scores, encoded = self.critic(fake), self.model.encode(fake)
            self.critic.requires_grad_(True)
        terms = latent_terms(encoded, drawn)
        if self._loss:
            recovery = self._loss(encoded, drawn)
        else:
            recovery = (
                recipe.mechanism_weight * terms["mechanism"]
                + recipe.generating_weight * terms["generating"]
                + recipe.transforming_weight * terms["transforming"]
            )
        self._descend(recovery - scores.mean())
        return fake.detach(), terms

    def _reconstruction_update(self, real: Tensor) -> dict[str, Tensor]:
        """Reproduce real images as ``G(E(x))``. The inactive blocks of ``ẑ_G`` are not masked."""
        with autocast(self.device, self.recipe.precision):
            encoded = self.model.encode(real)
            logits = self.model.decoder(encoded.softened().joined())
        error = F.binary_cross_entropy_with_logits(logits, real)
        self._descend(self.recipe.reconstruction_weight * error)
        return {"reconstruction": error}

    def _critic_batches(self, real: Tensor, fake: Tensor) -> tuple[list[Tensor], ...]:
        """Real images, fakes and mixing weights for each of the step's critic updates.

        The generator rests meanwhile, in evaluation mode, so one pass draws all the fakes.
        """
        recipe, size = self.recipe, self.recipe.batch_size
        reals, fakes, latents, mixes = [real], [fake] if recipe.reuse_fakes else [], [], []
        for index in range(recipe.critic_steps):
            if index >= len(reals):
                reals.append(self._draw_real())
            if index >= len(fakes):
                latents.append(self._draw_latents().joined())
            mixes.append(torch.rand(size, generator=self.loop.generator, device=self.device))
        if latents:
            with torch.no_grad(), autocast(self.device, recipe.precision):
                drawn = self.model.prior.split(torch.cat(latents))
                fakes += self.model.eval().generate(drawn).split(size)
        return reals, fakes, mixes

    def _critic_update(self, real: Tensor, fake: Tensor, mix: Tensor) -> dict[str, Tensor]:
        with autocast(self.device, self.recipe.precision):
            terms = critic_terms(self.critic, real, fake, mix)
        loss = self.recipe.penalty_weight * terms["penalty"] - terms["wasserstein"]
        self._descend_critic(loss)
        return terms

    def _draw_real(self) -> Tensor:
        return self._batches.take(self._batches.rows(self.recipe.batch_size))

    def _draw_latents(self) -> Latent:
        return self.model.prior.sample(self.recipe.batch_size, self.loop.generator, self.device)
