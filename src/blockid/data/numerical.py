"""The Gaussian latent process of section 5.1, and the second view that changes its style."""

from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor, nn

from blockid.data.process import Process

__all__ = ["BLOCKS", "PROCESSES", "Block", "Dependence", "LatentProcess", "RedrawnProcess"]

#: The three covariances: of the content, of the style's own noise, and of the change of style.
Block = Literal["content", "style", "change"]
BLOCKS: tuple[Block, ...] = get_args(Block)


class Dependence(NamedTuple):
    """The three switches of the table in section 5.1."""

    change_probability: float
    statistical: bool
    causal: bool


PROCESSES = {
    "all-change": Dependence(1.0, statistical=False, causal=False),
    "some-change": Dependence(0.75, statistical=False, causal=False),
    "statistical": Dependence(0.75, statistical=True, causal=False),
    "causal": Dependence(0.75, statistical=True, causal=True),
}


def _blocks(content_size: int, style_size: int) -> dict[str, range]:
    columns = range(content_size + style_size)
    return {"content": columns[:content_size], "style": columns[content_size:]}


class LatentProcess(Process):
    r"""Content :math:`c \sim N(0, \Sigma_c)` and style :math:`s \sim N(a + Bc, \Sigma_s)`.

    The second view keeps :math:`c`. It adds :math:`N(0, \Sigma)` noise to the style, each
    coordinate with probability ``change_probability``. Under statistical dependence the three
    covariances are separate Wishart draws, as in appendix D; otherwise they are identities. Under
    causal dependence :math:`a` and :math:`B` are standard normal; otherwise zero. All are drawn
    whatever the switches say, so the four processes of one seed differ only in the switches.

    ``shared_covariance`` gives the content the draw of :math:`\Sigma_s`, as the authors' code does
    since January 2022. It needs blocks of equal size.

    Three settings of our own take statistical dependence apart. ``dependent_blocks`` names
    the covariances that it applies to. ``last_content_scale`` shrinks one content coordinate, which
    makes the content thin in one direction without making anything dependent.
    ``style_scale`` enlarges the style's own noise and its change, as a Wishart draw does too.

    The mixing is the identity until :meth:`set_mixings` gives it another.
    """

    #: ``z = offset + noise @ factor.T`` for standard normal noise.
    offset: Tensor
    factor: Tensor
    change_factor: Tensor

    def __init__(
        self,
        content_size: int,
        style_size: int,
        dependence: Dependence,
        rng: np.random.Generator,
        dependent_blocks: Collection[Block] = BLOCKS,
        last_content_scale: float = 1.0,
        style_scale: float = 1.0,
        shared_covariance: bool = False,
    ) -> None:
        super().__init__(_blocks(content_size, style_size), [nn.Identity()])
        self.content_size, self.style_size = content_size, style_size
        self.change_probability = dependence.change_probability
        # For a square standard normal G, the product G G^T is Wishart(I, size).
        roots = [rng.standard_normal((n, n)) for n in (content_size, style_size, style_size)]
        if shared_covariance:
            roots[0] = roots[1].copy()
        content, style, change = (
            root if dependence.statistical and block in dependent_blocks else np.eye(len(root))
            for block, root in zip(BLOCKS, roots, strict=True)
        )
        content[-1] *= last_content_scale
        style, change = style_scale * style, style_scale * change
        a = rng.standard_normal(style_size) * dependence.causal
        b = rng.standard_normal((style_size, content_size)) * dependence.causal
        buffers = {
            "offset": np.concatenate([np.zeros(content_size), a]),
            "factor": np.block([[content, np.zeros(b.T.shape)], [b @ content, style]]),
            "change_factor": change,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Latents ``(count, content_size + style_size)``, content first."""
        noise = torch.randn(count, len(self.offset), generator=generator, device=self.offset.device)
        return torch.addmm(self.offset, noise, self.factor.T)

    def change_style(self, z: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """The latents of the second view."""
        shape = (len(z), self.style_size)
        change = torch.randn(shape, generator=generator, device=z.device) @ self.change_factor.T
        chosen = torch.rand(shape, generator=generator, device=z.device) < self.change_probability
        return z + nn.functional.pad(change * chosen, (self.content_size, 0))

    def views(self, z: Tensor, generator: torch.Generator | None = None) -> list[Tensor]:
        """The latents as they are, and with their style changed."""
        return [z, self.change_style(z, generator)]

    def covariance(self) -> Tensor:
        """The covariance of the latents."""
        return self.factor @ self.factor.T

    def content_axes(self) -> tuple[Tensor, Tensor]:
        """The content's principal axes, as columns, and its falling spreads along them.

        Correlated coordinates can all score near 1 while their thinnest combination is lost.
        """
        root = self.factor[: self.content_size].cpu().double()
        axes, spreads, _ = torch.linalg.svd(root, full_matrices=False)
        return axes, spreads

    def style_ceiling(self) -> Tensor:
        """For each style coordinate, the best R² that any function of the content reaches."""
        variances = self.factor[self.content_size :].square()
        return variances[:, : self.content_size].sum(1) / variances.sum(1)


class RedrawnProcess(Process):
    r"""The process of section 5.1 as the authors' code had it until January 2022.

    Every ``batch_size`` rows have their own covariances, :math:`a` and :math:`B`. One batch thus
    has a law of :class:`LatentProcess`, but over many batches no two latents are correlated.
    """

    def __init__(
        self, content_size: int, style_size: int, dependence: Dependence, batch_size: int
    ) -> None:
        super().__init__(_blocks(content_size, style_size), [nn.Identity()])
        self.content_size, self.style_size = content_size, style_size
        self.dependence, self.batch_size = dependence, batch_size

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Latents ``(count, content_size + style_size)``, content first."""
        content = self._noise(count, self.content_size, generator)
        style = self._noise(count, self.style_size, generator)
        if self.dependence.causal:
            with_one = nn.functional.pad(content, (0, 1), value=1.0)  # its weights are a
            style = style + self._random_map(with_one, self.style_size, generator)
        return torch.cat([content, style], 1)

    def views(self, z: Tensor, generator: torch.Generator | None = None) -> list[Tensor]:
        """The latents as they are, and with their style changed."""
        change = self._noise(len(z), self.style_size, generator)
        chance = torch.rand(change.shape, generator=generator, device=z.device)
        change = change * (chance < self.dependence.change_probability)
        return [z, z + nn.functional.pad(change, (self.content_size, 0))]

    def _noise(self, count: int, size: int, generator: torch.Generator | None) -> Tensor:
        noise = torch.randn(count, size, generator=generator, device=self.device)
        return self._random_map(noise, size, generator) if self.dependence.statistical else noise

    def _random_map(self, x: Tensor, size: int, generator: torch.Generator | None) -> Tensor:
        """Multiply each batch of ``x`` by a standard normal matrix of its own."""
        batches = x.split(self.batch_size)
        maps = torch.randn(len(batches), x.shape[1], size, generator=generator, device=x.device)
        return torch.cat([batch @ matrix for batch, matrix in zip(batches, maps, strict=True)])
