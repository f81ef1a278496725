"""The latent priors of the ICM model (Wang, Nahrstedt and Koyejo, 2022).

A latent is the concatenation ``z = [z_C, z_G, z_T]`` of a one-hot mechanism code, the coordinates
that belong to the generating mechanisms, and the transformations that all mechanisms share.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

__all__ = ["DegeneratePrior", "Latent", "MixturePrior", "NonDegeneratePrior"]


class Latent(NamedTuple):
    """The three parts of a batch of latents. From an encoder, ``mechanism`` holds logits."""

    mechanism: Tensor
    generating: Tensor
    transforming: Tensor

    def joined(self) -> Tensor:
        """The parts side by side, as the generator reads them."""
        return torch.cat(self, dim=1)

    def softened(self) -> "Latent":
        """The latent with its logits turned into probabilities."""
        return self._replace(mechanism=self.mechanism.softmax(dim=1))


@dataclass(frozen=True)
class MixturePrior(ABC):
    """A uniform mixture over ``mechanisms`` components, with ``z_T ~ N(0, scale² I)``.

    The scale of 0.75 is not in the paper's appendix. It comes from the authors' code.
    """

    mechanisms: int
    block_size: int
    shared_size: int
    scale: float = 0.75

    @property
    @abstractmethod
    def generating_size(self) -> int:
        """The length of ``z_G``."""

    @abstractmethod
    def place(self, one_hot: Tensor, noise: Tensor) -> Tensor:
        """``z_G`` for one-hot codes ``(n, K)`` and standard normal ``noise`` ``(n, d_G)``."""

    @abstractmethod
    def own_block(self, generating: Tensor, mechanism: Tensor) -> Tensor:
        """The ``d_G`` coordinates of each row of ``z_G`` that its ``mechanism`` index uses."""

    @abstractmethod
    def standard_block(self, generating: Tensor, mechanism: Tensor) -> Tensor:
        """The inverse of :meth:`place`: each row's own block, as standard normal noise."""

    @property
    def size(self) -> int:
        """The length of ``z``."""
        return self.mechanisms + self.generating_size + self.shared_size

    def split(self, z: Tensor) -> Latent:
        """Cut ``(n, size)`` into its three parts."""
        return Latent(*z.split([self.mechanisms, self.generating_size, self.shared_size], dim=1))

    def sample(
        self, n: int, generator: torch.Generator | None, device: torch.device | str = "cpu"
    ) -> Latent:
        """Draw ``n`` latents without leaving ``device``."""
        index = torch.randint(self.mechanisms, (n, 1), generator=generator, device=device)
        one_hot = torch.zeros(n, self.mechanisms, device=device).scatter_(1, index, 1.0)
        sizes = [self.block_size, self.shared_size]
        own, shared = torch.randn(n, sum(sizes), generator=generator, device=device).split(sizes, 1)
        return Latent(one_hot, self.place(one_hot, own), self.scale * shared)


class DegeneratePrior(MixturePrior):
    """``z_G`` has one block per mechanism: the active one is Gaussian, the rest are exactly zero.

    >>> prior = DegeneratePrior(mechanisms=3, block_size=2, shared_size=1)
    >>> z = prior.sample(4, torch.Generator().manual_seed(0))
    >>> (z.generating != 0).sum(dim=1).tolist()
    [2, 2, 2, 2]
    """

    @property
    def generating_size(self) -> int:
        return self.mechanisms * self.block_size

    def place(self, one_hot: Tensor, noise: Tensor) -> Tensor:
        return (one_hot[:, :, None] * (self.scale * noise)[:, None, :]).flatten(1)

    def own_block(self, generating: Tensor, mechanism: Tensor) -> Tensor:
        blocks = generating.unflatten(1, (self.mechanisms, self.block_size))
        return blocks.gather(1, mechanism[:, None, None].expand(-1, 1, self.block_size))[:, 0]

    def standard_block(self, generating: Tensor, mechanism: Tensor) -> Tensor:
        return self.own_block(generating, mechanism) / self.scale


class NonDegeneratePrior(MixturePrior):
    """The ablation of appendix C.1: all mechanisms share one block, with different means.

    The means are evenly spaced over ``[-1, 1]`` and the standard deviation is 0.5, which gives the
    paper's mixture for three mechanisms. The appendix does not say whether the one-hot code stays.
    It stays here, so that only the support of ``z_G`` differs from :class:`DegeneratePrior`.
    """

    spread = 0.5

    @property
    def generating_size(self) -> int:
        return self.block_size

    def place(self, one_hot: Tensor, noise: Tensor) -> Tensor:
        return self._mean(one_hot.argmax(dim=1)) + self.spread * noise

    def own_block(self, generating: Tensor, mechanism: Tensor) -> Tensor:
        return generating

    def standard_block(self, generating: Tensor, mechanism: Tensor) -> Tensor:
        return (generating - self._mean(mechanism)) / self.spread

    def _mean(self, mechanism: Tensor) -> Tensor:
        return mechanism[:, None] * (2 / (self.mechanisms - 1)) - 1
