"""Sprites (Li and Mandt, 2018): 1,296 cartoon characters in nine actions of eight frames each.

The images are composed from 25 sheets of artwork by the contributors to the Liberated Pixel Cup
(CC BY-SA 3.0 and GPL 3.0). Anything made from them needs the same credit and licence.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blockid.data.download import fetch

__all__ = ["FRAMES", "TRAINING_CHARACTERS", "VARIANTS", "character_order", "compose", "variants"]

ATTRIBUTES = ("body", "bottomwear", "topwear", "hair")  # from the lowest layer up
VARIANTS = 6
TRAINING_CHARACTERS = 1000
SIDE = 64

# For walking, casting a spell and slashing: the rows that face front, left and right, and the
# columns of the eight frames.
_MOTIONS = (
    ((10, 9, 11), (8, 1, 2, 3, 4, 5, 6, 7)),
    ((2, 1, 3), (0, 1, 2, 3, 4, 5, 4, 6)),
    ((14, 13, 15), (0, 1, 2, 3, 4, 5, 4, 0)),
)
_CELLS = [(row, column) for rows, columns in _MOTIONS for row in rows for column in columns]
FRAMES = len(_CELLS)

_URL = (
    "https://raw.githubusercontent.com/YingzhenLi/Sprites/3ce4048c5227802bd8f1888e293fd3afdba91c0c/"
)
_MD5 = {
    "body/0": "d547cf07ae69ba109a83e4d34f77b443",
    "body/1": "6b78ee684c4d0b30f803f0098648b4e0",
    "body/2": "03d1aba34b30e51e4ad038af9201798b",
    "body/3": "d68ba25f7c05cbd2e15eabb19a465350",
    "body/4": "e298011eb26ed986a70a4f42a3379711",
    "body/5": "3e0655fe680c4b6517e9033ef607e1ff",
    "bottomwear/0": "43698e0cba7957aeea2d44d45e5fa573",
    "bottomwear/1": "160c898ed9f8fd7de233ead46f9429ea",
    "bottomwear/2": "8268e44d01d45c352e2dd54d2358970f",
    "bottomwear/3": "9ca04945f0bb61c8ab1edbdf488e59cd",
    "bottomwear/4": "baf001714c6482613ef524bd0bb7d582",
    "bottomwear/5": "3d99c262e2e195b0e693cad203afcc36",
    "hair/0": "e417af070bed01ba2184e7ed82653168",
    "hair/1": "69d8a410746d459130eca4516e6fe282",
    "hair/2": "32ab0b5e07eaaf5679238664c279a67d",
    "hair/3": "d88420739746e744877f27ec56f3ef41",
    "hair/4": "b698e4b7721ed509c20e540211f4f4d5",
    "hair/5": "14c19858ee27d3660e5a42bcda33e60e",
    "shoes/1": "780fac3241f33eba219da776c030432f",
    "topwear/0": "5c2ad9526f7a0bafa5b1f673a1ffd557",
    "topwear/1": "fae8e2b3d99ad4fbfaa62250e5f00f35",
    "topwear/2": "cfc8613d2449da061e9d538e603276b5",
    "topwear/3": "b3ccf7a9f58c44f3de1db5a9896213a0",
    "topwear/4": "ca5fb15c1b4752c8c70fb9ea898c1fea",
    "topwear/5": "17177f16beab28113ec1db22bc034fae",
}


def character_order() -> NDArray[np.int64]:
    """The original shuffle of the characters. The first 1,000 train and the other 296 test.

    >>> character_order()[:3].tolist()
    [1116, 1135, 17]
    """
    return np.random.RandomState(423).permutation(VARIANTS ** len(ATTRIBUTES))


def variants(characters: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each character's body, bottomwear, topwear and hair, as ``(n, 4)`` numbers from 0 to 5."""
    return np.stack(np.unravel_index(characters, [VARIANTS] * len(ATTRIBUTES)), axis=1)


def _strip(sheet: str) -> Image.Image:
    """The frames of one layer, one below the other."""
    path = fetch(f"sprites/{sheet}.png", f"{_URL}{sheet}.png", f"md5:{_MD5[sheet]}")
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGBA"))
    cells = pixels.reshape(-1, SIDE, pixels.shape[1] // SIDE, SIDE, 4)
    return Image.fromarray(np.concatenate([cells[row, :, column] for row, column in _CELLS]))


def compose(characters: NDArray[np.int64]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """All 72 frames of each character on black, ``(72 n, 3, 64, 64)``, and their actions.

    An action is ``3 · motion + direction``.
    """
    strips = {sheet: _strip(sheet) for sheet in _MD5}
    black = Image.new("RGBA", (SIDE, FRAMES * SIDE), "black")
    images = np.empty((len(characters), FRAMES, 3, SIDE, SIDE), dtype=np.uint8)
    for frames, chosen in zip(images, variants(characters), strict=True):
        layers = [f"{name}/{variant}" for name, variant in zip(ATTRIBUTES, chosen, strict=True)]
        canvas = black
        for layer in [*layers, "shoes/1"]:
            canvas = Image.alpha_composite(canvas, strips[layer])
        for channel in range(3):
            frames[:, channel] = np.asarray(canvas.getchannel(channel)).reshape(-1, SIDE, SIDE)
    actions = np.tile(np.arange(FRAMES) // 8, len(characters))
    return images.reshape(-1, 3, SIDE, SIDE), actions
