"""The pictures that an ICM record carries: latent traversals, and real images along each shift."""

import io

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from blockid.papers.icm.experiments.environments import Environments
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.priors import Latent
from blockid.results.record import Record

__all__ = ["EXAMPLE_BANDS", "STEPS", "shift_examples", "stored_traversals", "traversal_png"]

#: Images in a traversal. The paper has 20, which would double the size of every record.
STEPS = 9
EXAMPLE_BANDS = (-20, -13, -7, 1, 7, 13, 20)
_EXAMPLE_CLASSES = {"mnist": (0, 3, 4, 7), "fashion-mnist": (0, 2, 3, 9), "glyphs": (0, 1, 2, 3)}


@torch.no_grad()
def traversal_png(model: ICM, device: torch.device) -> bytes:
    """Sweep each coordinate of each mechanism's own block, and of ``z_T``, with the rest at zero.

    The values are standard normal quantiles from 1% to 99%. The sheet has a row for each mechanism
    and :data:`STEPS` columns for each coordinate, at four bits a channel.
    """
    prior = model.prior
    values = torch.special.ndtri(torch.linspace(0.01, 0.99, STEPS))
    free = torch.kron(torch.eye(prior.block_size + prior.shared_size), values[:, None]).to(device)
    own, shared = free.split([prior.block_size, prior.shared_size], dim=1)
    rows = []
    for code in torch.eye(prior.mechanisms, device=device):
        one_hot = code.expand(len(free), -1)
        images = model.generate(Latent(one_hot, prior.place(one_hot, own / prior.scale), shared))
        rows.append(images.permute(2, 0, 3, 1).flatten(1, 2))
    sheet = (17 * (15 * torch.cat(rows)).round()).squeeze(-1).byte().cpu().numpy()
    buffer = io.BytesIO()
    Image.fromarray(sheet).save(buffer, "PNG")
    return buffer.getvalue()


def stored_traversals(record: Record) -> list[NDArray[np.uint8]]:
    """One grid for each coordinate, those of the own block first, with a row per mechanism."""
    sheet = np.asarray(Image.open(io.BytesIO(record.files["traversals.png"])))
    return np.split(sheet, record.config["block_size"] + record.config["shared_size"], axis=1)


def shift_examples(environments: Environments, shift: str) -> NDArray[np.uint8]:
    """A grid of real images: a row for each of four classes, at each of :data:`EXAMPLE_BANDS`."""
    data, bands = environments.data, environments.bands(shift).astype(np.int64)
    rows = []
    for label in _EXAMPLE_CLASSES[environments.settings.dataset]:
        members = np.flatnonzero(data.labels == label)
        nearest = [members[np.abs(bands[members] - band).argmin()] for band in EXAMPLE_BANDS]
        rows.append(np.hstack(list(data.images[nearest, 0])))
    return np.vstack(rows)
