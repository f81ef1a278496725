"""The smallest examples of the setting, and the scores that test "all" and "only" on them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from blockid.data.numerical import PROCESSES, LatentProcess
from blockid.evaluation import r2_scores

__all__ = [
    "CANDIDATES",
    "Pairs",
    "bend",
    "both_directions",
    "correlations_and_changes",
    "held_out_r2",
    "plane_pairs",
    "swirled_content",
]

Code = Callable[[Tensor, Tensor], Tensor]

#: Codes of one dimension, written as functions of the content and the style.
CANDIDATES: dict[str, Code] = {
    "tanh(c)": lambda c, s: c.tanh(),
    "|c|": lambda c, s: c.abs(),
    "c + s/2": lambda c, s: c + s / 2,
    "s": lambda c, s: s,
}


class Pairs(NamedTuple):
    """Latents and observations of two views, each of shape ``(n, 2)``."""

    z: Tensor
    z_tilde: Tensor
    x: Tensor
    x_tilde: Tensor


def bend(z: Tensor) -> Tensor:
    """A smooth mixing that is easy on the eye. It is two shears, so it is invertible."""
    c, s = z.unbind(-1)
    first = c + 0.9 * torch.sin(1.2 * s) + 0.3 * s
    return torch.stack([first, s - 0.5 * first + 0.15 * first**2], -1)


def plane_pairs(seed: int) -> Pairs:
    """Sample pairs with one content and one style coordinate, which are independent."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    process = LatentProcess(1, 1, PROCESSES["all-change"], rng)
    z = process.sample(1_200, generator)
    z_tilde = process.change_style(z, generator)
    return Pairs(z, z_tilde, bend(z), bend(z_tilde))


def held_out_r2(inputs: Tensor, targets: Tensor, method: str = "kernel") -> float:
    """The mean R² of a probe that is fitted on the first 400 rows, on the other rows."""
    fit, test = slice(400), slice(400, None)
    return float(r2_scores(inputs[fit], targets[fit], inputs[test], targets[test], method).mean())


def both_directions(sample: Pairs, codes: Mapping[str, Code] = CANDIDATES) -> pd.DataFrame:
    """Held-out kernel R² between each code and the latents, and its disagreement across views."""
    c, s = sample.z.T
    rows = {}
    for name, function in codes.items():
        code, other = function(c, s), function(*sample.z_tilde.T)
        rows[name] = {
            "content from code": held_out_r2(code, c),
            "code from content": held_out_r2(c, code),
            "style from code": held_out_r2(code, s),
            "alignment": float((code - other).square().mean()),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def swirled_content(seed: int, strength: float) -> tuple[Tensor, Tensor]:
    """Two content coordinates, and a code that turns each circle of them by its own angle."""
    content = torch.rand(1_600, 2, generator=torch.Generator().manual_seed(seed)) * 2 - 1
    point = torch.view_as_complex(content)
    return content, torch.view_as_real(point * torch.exp(1j * strength * point.abs()))


def correlations_and_changes(name: str, seed: int) -> tuple[Tensor, Tensor]:
    """For one of the paper's processes: its latents' correlations, and the changes in ten pairs."""
    process = LatentProcess(5, 5, PROCESSES[name], np.random.default_rng(seed))
    generator = torch.Generator().manual_seed(seed)
    z, covariance = process.sample(10, generator), process.covariance()
    scale = covariance.diagonal().sqrt()
    return covariance / scale.outer(scale), process.change_style(z, generator) - z
