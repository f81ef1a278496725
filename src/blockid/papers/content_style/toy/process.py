"""A process small enough to train on in seconds, which satisfies conditions (i) to (iii).

The paper's own numerical process mixes with LeakyReLU, which is not smooth. This one has two
content and two style variables, and a smooth mixing.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from blockid.evaluation import r2_scores
from blockid.papers.content_style.theory.counterexamples import TWOFOLD
from blockid.theory import normal
from blockid.training.seeding import make_generator

__all__ = ["CONTENT_SIZE", "LATENT_SIZE", "ToyProcess"]

CONTENT_SIZE = 2
LATENT_SIZE = 4

_TRAINING_PAIRS = 50_000


class ToyProcess:
    r"""Pairs of views with shared content and independent, standard normal style.

    The second view adds standard normal noise to both style variables. The mixing is
    :math:`f(z) = Q_2\,\sigma(Q_1 z)` with random orthogonal matrices, where
    :math:`\sigma(t) = 0.3\,t + 0.35\log(1 + e^{2t})` is a smoothed LeakyReLU.

    Args:
        seed: Fixes the mixing and every sample.
        content: Draws the content, by default from a standard normal.
    """

    def __init__(
        self, seed: int, content: Callable[[int, torch.Generator], Tensor] = TWOFOLD.sample
    ) -> None:
        self.seed, self._content = seed, content
        generator = make_generator(seed, "toy mixing")
        self._inner, self._outer = (
            torch.linalg.qr(normal.sample(LATENT_SIZE, LATENT_SIZE, generator)).Q.float()
            for _ in range(2)
        )

    def pairs(self, n: int, purpose: str) -> tuple[Tensor, Tensor]:
        """Draw the latents of ``n`` pairs. Different purposes give independent samples."""
        generator = make_generator(self.seed, purpose)
        content = self._content(n, generator)
        style, change = (normal.sample(n, LATENT_SIZE - CONTENT_SIZE, generator) for _ in range(2))
        return torch.hstack([content, style]).float(), torch.hstack(
            [content, style + change]
        ).float()

    def mix(self, z: Tensor) -> Tensor:
        """Return :math:`f(z)`."""
        hidden = z.float() @ self._inner
        return (0.3 * hidden + 0.7 * torch.nn.functional.softplus(hidden, beta=2)) @ self._outer

    def training_set(self) -> tuple[Tensor, Tensor]:
        """Training pairs of shape ``(2, N, 4)``, and their content, which no loss may see."""
        z, z_tilde = self.pairs(_TRAINING_PAIRS, "training")
        return torch.stack([self.mix(z), self.mix(z_tilde)]), z[:, :CONTENT_SIZE]

    @torch.no_grad()
    def score(self, encode: Callable[[Tensor], Tensor], fit_rows: int = 500) -> dict[str, float]:
        """Kernel ridge :math:`R^2` of content and of style, and the code's spread.

        The probe is fitted on ``fit_rows`` fresh samples and scored on four times as many. The code
        is whitened first, so its scale does not affect the scores. The spread is its standard
        deviation before that, along the direction in which it varies most.
        """
        z, _ = self.pairs(5 * fit_rows, "probe")
        code = encode(self.mix(z)).double()
        variances, axes = torch.linalg.eigh(code[:fit_rows].T.cov())
        code = code @ axes  # the probe rescales each axis
        fit, test = slice(fit_rows), slice(fit_rows, None)
        scores = {
            name: float(r2_scores(code[fit], block[fit], code[test], block[test]).mean())
            for name, block in [("content", z[:, :CONTENT_SIZE]), ("style", z[:, CONTENT_SIZE:])]
        }
        return scores | {"spread": float(variances[-1].sqrt())}
