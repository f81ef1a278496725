"""MNIST (LeCun et al., 1998) and Fashion-MNIST (Xiao et al., 2017), from their IDX files.

Copies of these files differ in how they were compressed, so the checksums here are those of the
decompressed bytes.
"""

import gzip
import hashlib
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blockid.data.download import fetch
from blockid.errors import UserError

__all__ = ["load_mnist"]

_URLS = {
    "mnist": "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "fashion-mnist": "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
}
_MD5 = {
    "mnist": {
        "train-images-idx3": "6bbc9ace898e44ae57da46a324031adb",
        "t10k-images-idx3": "2646ac647ad5339dbf082846283269ea",
        "train-labels-idx1": "a25bea736e30d166cdddb491f175f624",
        "t10k-labels-idx1": "27ae3e4e09519cfbb04c329615203637",
    },
    "fashion-mnist": {
        "train-images-idx3": "f4a8712d7a061bf5bd6d2ca38dc4d50a",
        "t10k-images-idx3": "8181f5470baa50b63fa0f6fddb340f0a",
        "train-labels-idx1": "9018921c3c673c538a1fc5bad174d6f9",
        "t10k-labels-idx1": "15d484375f8d13e6eb1aabb0c3f46965",
    },
}
_LARGEST = 16 + 60_000 * 28 * 28  # bytes; a longer file is not read to its end


def _read_idx(path: Path, md5: str) -> NDArray[np.uint8]:
    advice = "Remove it and run again."
    try:
        with gzip.open(path) as file:
            content = file.read(_LARGEST + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path} cannot be decompressed ({error}). {advice}") from error
    found = hashlib.md5(content, usedforsecurity=False).hexdigest()
    if found != md5:
        raise UserError(
            f"{path} is damaged or another file: the md5 checksum of its decompressed bytes is "
            f"{found}, not {md5}. {advice}"
        )
    rank = content[3]
    shape = np.frombuffer(content, ">u4", count=rank, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def load_mnist(name: str = "mnist") -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Images ``(70000, 1, 28, 28)`` and labels: the official training set, then the test set."""
    parts = []
    for stem, md5 in _MD5[name].items():
        file, read = f"{stem}-ubyte.gz", partial(_read_idx, md5=md5)
        parts.append(read(fetch(f"{name}/{file}", _URLS[name] + file, check=read)))
    return np.concatenate(parts[:2])[:, None], np.concatenate(parts[2:]).astype(np.int64)
