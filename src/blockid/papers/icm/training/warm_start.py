"""A label-free warm start for the ICM model. The paper has none.

From random weights the adversarial game needs a long time to find the mechanisms. The warm start
guesses them by spectral clustering and trains the same generator and encoder as a conditional
variational autoencoder with the same prior. The ICM objective then takes over, and never sees the
guesses.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from blockid.papers.icm.losses.vae import elbo_terms
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.priors import Latent
from blockid.papers.icm.training.recipe import Batches, Recipe
from blockid.training.device import autocast
from blockid.training.loop import History, Loop
from blockid.training.optimisers import adam, warm_up_and_decay

__all__ = ["WarmStart"]

LEARNING_RATE = 3e-3
BETA = 2.0
#: Nats of reconstruction that a unit of error in the mechanism, or in ``z_G``'s form, is worth.
STRUCTURE_WEIGHT = 30.0


class WarmStart:
    """Trains ``model`` on byte ``images``, each with a guess at its mechanism.

    The posterior over an image's own block and ``z_T`` is Gaussian around the encoder's output,
    with fixed spreads. Those of ``z_T`` rise from one coordinate to the next, so the variation
    that moves most pixels settles in the first. The ICM objective has no such preference: it is
    the same for every rotation of ``z_T``.
    """

    def __init__(
        self, model: ICM, images: Tensor, guesses: Tensor, recipe: Recipe, loop: Loop
    ) -> None:
        self.model, self.guesses = model, guesses
        self.recipe, self.loop, self.device = recipe, loop, images.device
        self._batches = Batches(images, recipe, loop.generator)
        own = torch.full((model.prior.block_size,), 0.3)
        shared = torch.linspace(0.1, 0.45, model.prior.shared_size)
        self.spread = torch.cat([own, shared]).to(images.device)
        self.optimiser = adam(model.parameters(), loop.schedule(warm_up_and_decay(LEARNING_RATE)))

    def run(self) -> History:
        """Take all the loop's steps."""
        self.model.train()
        plain = not self.recipe.plugin_names()
        return self.loop.run(
            self.step, {"model": self.model, "optimiser": self.optimiser}, capturable=plain
        )

    def step(self) -> dict[str, Tensor]:
        """One update on a batch drawn with replacement."""
        prior, generator, device = self.model.prior, self.loop.generator, self.device
        rows = self._batches.rows(self.recipe.batch_size)
        images, guess = self._batches.take(rows), self.guesses[rows]
        one_hot = torch.zeros(len(rows), prior.mechanisms, device=device)
        one_hot.scatter_(1, guess[:, None], 1.0)
        with autocast(device, self.recipe.precision):
            encoded = self.model.encode(images)

        # In the prior's standard units, where the target of the KL term is N(0, I).
        own = prior.standard_block(encoded.generating, guess)
        mean = torch.cat([own, encoded.transforming / prior.scale], dim=1)
        noise = torch.randn(mean.shape, generator=generator, device=device)
        drawn = mean + noise * self.spread
        block, shared = drawn.split([prior.block_size, prior.shared_size], dim=1)
        z = Latent(one_hot, prior.place(one_hot, block), prior.scale * shared)
        with autocast(device, self.recipe.precision):
            logits = self.model.decoder(z.joined())

        terms = elbo_terms(logits, images, mean, 2 * self.spread.log())
        terms["guess"] = F.cross_entropy(encoded.mechanism, guess)
        terms["inactive"] = F.mse_loss(encoded.generating, prior.place(one_hot, own.detach()))
        structure = STRUCTURE_WEIGHT * (terms["guess"] + terms["inactive"])
        self.optimiser.zero_grad()
        torch.autograd.backward(terms["reconstruction"] + BETA * terms["kl"] + structure)
        self.optimiser.step()
        return terms
