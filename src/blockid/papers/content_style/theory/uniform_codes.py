"""Families of codes in the cube, by which Theorem 4.4 is illustrated and its repairs are tested."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from blockid.papers.content_style.theory.counterexamples import wrap
from blockid.theory import normal
from blockid.theory.darmois.examples import correlated_gaussian

__all__ = ["aligned_examples", "edge_distance", "planar_codes", "zigzags"]

Code = Callable[[Tensor], Tensor]


def aligned_examples(generator: torch.Generator) -> tuple[Tensor, dict[str, Tensor]]:
    """A correlated Gaussian content, and four codes of it, from collapsed to uniform."""
    d = correlated_gaussian(0.8)
    c = d.sample(20_000, generator)
    return c, {
        "nearly constant": 0.53 + 0.005 * c,
        "$c_2$ dropped": normal.cdf(c[:, [0, 0]]),
        "marginal CDFs": normal.cdf(c),
        "Darmois map": d(c),
    }


def zigzags(knots: Tensor) -> Tensor:
    """Every map of the unit interval that keeps the uniform law and is linear between ``knots``.

    The search is over maps that send knots to knots. Each row holds the slopes of one.
    """
    heights = torch.cartesian_prod(*[knots] * len(knots))
    slopes = heights.diff() / knots.diff()
    levels = (knots[1:] + knots[:-1]) / 2
    above = heights[..., None] > levels
    crosses = above[:, 1:] != above[:, :-1]  # (maps, pieces, levels)
    density = torch.where(crosses, 1 / slopes.abs()[..., None], 0).sum(dim=1)
    return slopes[((density - 1).abs() < 1e-9).all(dim=1)]


def planar_codes(generator: torch.Generator) -> list[Code]:
    """Uniform codes of a standard normal pair: a random swirl, and then Φ or a wrap."""

    def code(c: Tensor, strength: float, last: Code) -> Tensor:
        point = torch.complex(*c.T)
        return last(torch.view_as_real(point * torch.exp(1j * strength * point.abs().square())))

    lasts: list[Code] = [partial(wrap, turns=turns) for turns in (1, 2, 3)]
    lasts[:0] = [normal.cdf] * 3
    strengths = (0.4 * torch.rand(len(lasts), generator=generator) - 0.2).tolist()
    return [partial(code, strength=s, last=last) for s, last in zip(strengths, lasts, strict=True)]


def edge_distance(code: Code) -> float:
    """How far inside the square the code of a content of length 8 can lie; near 0 if proper."""
    angle = torch.linspace(0, 2 * torch.pi, 1000, dtype=torch.float64)
    far = 8 * torch.stack([angle.cos(), angle.sin()], dim=1)
    return float((0.5 - (code(far) - 0.5).abs().amax(dim=1)).max())
