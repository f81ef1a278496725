r"""How a surface reflects light: matte paint with a velvet sheen, under a glossy coat.

With $F_\eta$ the Fresnel reflectance of a dielectric at the viewing angle, the BRDF is

$$(1 - F_\text{coat}) \, \rho \, \big[(1 - F_\text{sheen}) / \pi + F_\text{sheen} f_\text{velvet}
  \big] + F_\text{coat} \, g \, f_\text{Beckmann},$$

for colour $\rho$ and gloss $g$. Both lobes have the form $D G / (4 \cos\theta_i \cos\theta_o)$, as
in Blender's Cycles. The gloss has Beckmann's $D$ and Smith's $G$. The velvet has Ashikhmin's $D$,
which is Beckmann's turned through a right angle, and the $G$ of V-shaped grooves.
"""

from typing import NamedTuple

import torch
from torch import Tensor

__all__ = ["GRAZING", "MATTE", "Material", "fresnel", "reflectance"]

#: Cosines, and squares of sines and cosines, are kept above this.
GRAZING = 1e-4


class Material(NamedTuple):
    """A surface's finish. The defaults are wholly matte: an index of one reflects nothing.

    Attributes:
        coat_index: Refractive index of the coat.
        gloss: The coat's white reflectance.
        roughness: Beckmann's $\\alpha$.
        sheen_index: Refractive index that mixes the velvet into the paint.
        sheen_width: The velvet's $\\sigma$.
    """

    coat_index: float = 1.0
    gloss: float = 0.0
    roughness: float = 1.0
    sheen_index: float = 1.0
    sheen_width: float = 1.0


MATTE = Material()


def fresnel(cosine: Tensor, index: float) -> Tensor:
    """The share of unpolarised light that a dielectric reflects.

    >>> round(fresnel(torch.tensor(1.0), 1.5).item(), 3)
    0.04
    """
    inside = (index**2 - 1 + cosine**2).sqrt()
    across = (inside - cosine) / (inside + cosine)
    along = (index**2 * cosine - inside) / (index**2 * cosine + inside)
    return (across**2 + along**2) / 2


def _slopes(cos2: Tensor, width: float) -> Tensor:
    """$\\pi$ times Beckmann's density of facets, given the squared cosine of their tilt."""
    cos2 = cos2.clamp(GRAZING, 1)
    return torch.exp((1 - 1 / cos2) / width**2) / (width * cos2) ** 2


def _unmasked(cosine: Tensor, roughness: float) -> Tensor:
    """Smith's masking term over the cosine, in the rational form of Walter et al. (2007)."""
    a = (cosine / (roughness * (1 - cosine**2).clamp(min=GRAZING).sqrt())).clamp(max=1.6)
    return (3.535 * a + 2.181 * a**2) / (1 + 2.276 * a + 2.577 * a**2) / cosine


def reflectance(
    material: Material, normal: Tensor, view: Tensor, light: Tensor
) -> tuple[Tensor, Tensor]:
    """$\\pi$ times the BRDF, as a part that takes the surface's colour and a white part.

    The vectors ``(m, 3)`` have unit length and point away from the surface.
    """
    # A smoothed normal can look away from the camera at an outline.
    seen = (normal * view).sum(dim=1).abs().clamp(min=GRAZING)
    lit = (normal * light).sum(dim=1).clamp(min=GRAZING)
    # For the half vector h, these are (n·h) / (v·h) and (n·h)².
    ratio = (seen + lit) / (1 + (view * light).sum(dim=1)).clamp(min=GRAZING)
    cos2 = ratio * (seen + lit) / 2

    grooves = (2 * ratio * torch.minimum(seen, lit)).clamp(max=1) / (seen * lit)
    velvet = _slopes(1 - cos2, material.sheen_width) * grooves / 4
    masking = _unmasked(seen, material.roughness) * _unmasked(lit, material.roughness)
    beckmann = _slopes(cos2, material.roughness) * masking / 4
    coat, sheen = fresnel(seen, material.coat_index), fresnel(seen, material.sheen_index)
    return (1 - coat) * (1 - sheen + sheen * velvet), coat * material.gloss * beckmann
