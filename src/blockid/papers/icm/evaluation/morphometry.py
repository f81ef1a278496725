"""Thickness, width, slant and darkness, measured from pixels and from no model.

The first three follow the definitions of Morpho-MNIST (Castro et al., 2019). Lengths are in pixels
of the original image. A blank image measures zero throughout.
"""

import hashlib
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import skeletonize

from blockid.files import atomic_path
from blockid.paths import home

__all__ = ["MEASURES", "darkness", "measure", "slant", "thickness", "width"]

Images = NDArray[np.uint8]  # (n, height, width)
Values = NDArray[np.float64]

UPSCALE = 4
REVISION = 1  # part of the cache key: raise it when a measure changes
CHUNK = 1000


def _upscaled(images: Images) -> NDArray[np.float32]:
    batch = torch.from_numpy(images.astype(np.float32))[:, None]
    return F.interpolate(batch, scale_factor=UPSCALE, mode="bicubic")[:, 0].numpy()


def thickness(images: Images) -> Values:
    """Twice the mean distance from the skeleton to the background, at half the intensity range."""
    values = np.zeros(len(images))
    for index, image in enumerate(_upscaled(images)):
        ink = image > (image.min() + image.max()) / 2
        if images[index].max() > images[index].min():
            ink = np.pad(ink[ndimage.find_objects(ink.view(np.uint8))[0]], 1)
            values[index] = 2 * ndimage.distance_transform_edt(ink)[skeletonize(ink)].mean()
    return values / UPSCALE


def _shear(images: Images) -> tuple[Values, Values]:
    """``u₁₁ / u₀₂`` from the central moments, and each row's height below the centroid."""
    mass = images / np.maximum(images.sum(axis=(1, 2), keepdims=True), 1)
    rows, columns = np.arange(images.shape[1]), np.arange(images.shape[2])
    dy = rows - (mass.sum(axis=2) @ rows)[:, None]
    dx = columns - (mass.sum(axis=1) @ columns)[:, None]
    u11 = np.einsum("nyx,ny,nx->n", mass, dy, dx)
    u02 = (mass.sum(axis=2) * dy**2).sum(axis=1)
    return u11 / np.maximum(u02, 1e-9), dy


def slant(images: Images) -> Values:
    """``arctan(−u₁₁ / u₀₂)`` in radians: positive for a figure that leans to the right."""
    return np.arctan(-_shear(images)[0])


def width(images: Images) -> Values:
    """The horizontal span that holds 98% of the ink, once the slant is removed."""
    values = np.zeros(len(images))
    for index, (image, shear, dy) in enumerate(zip(images, *_shear(images), strict=True)):
        rows, columns = np.nonzero(image)
        if len(rows):
            # Each pixel's ink is spread over UPSCALE points across it.
            across = (columns - shear * dy[rows])[:, None] + np.arange(UPSCALE) / UPSCALE
            order = np.argsort(across, axis=None)
            ink = np.repeat(image[rows, columns], UPSCALE)[order].cumsum()
            left, right = np.interp([0.01, 0.99], ink / ink[-1], across.ravel()[order])
            values[index] = right - left
    return values


def darkness(images: Images) -> Values:
    """Minus the mean intensity, on a scale of 0 to 1, of the pixels brighter than 2% grey."""
    foreground = images > 5
    total = (images * foreground).sum(axis=(1, 2))
    return np.asarray(total / np.maximum(foreground.sum(axis=(1, 2)), 1) / -255)


MEASURES: dict[str, Callable[[Images], Values]] = {
    "thickness": thickness,
    "width": width,
    "slant": slant,
    "darkness": darkness,
}


def measure(name: str, images: Images) -> Values:
    """One of :data:`MEASURES` for a whole data set, cached on disk by the images' content."""
    digest = hashlib.sha256(np.ascontiguousarray(images).data).hexdigest()[:16]
    path = home() / "morphometry" / f"{name}-{REVISION}-{digest}.npy"
    try:
        return np.asarray(np.load(path).reshape(len(images)))
    except (OSError, ValueError, EOFError):  # absent or damaged
        chunks = [images[start : start + CHUNK] for start in range(0, len(images), CHUNK)]
        values = np.concatenate([MEASURES[name](chunk) for chunk in chunks])
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.save(file, values)
    return values
