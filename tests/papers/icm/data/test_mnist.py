import gzip
import hashlib
import struct

import numpy as np
import pytest

from blockid.errors import UserError
from blockid.papers.icm.data import mnist


def idx(array):
    header = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape)
    return header + array.astype(np.uint8).tobytes()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A three-image MNIST, mirrored from a local folder that the tests may damage."""
    images = np.arange(3 * 28 * 28).reshape(3, 28, 28) % 251
    arrays = images[:2], images[2:], np.array([7, 1]), np.array([4])
    contents = dict(zip(mnist._MD5["mnist"], map(idx, arrays), strict=True))
    (tmp_path / "mnist").mkdir()
    for stem, content in contents.items():
        (tmp_path / "mnist" / f"{stem}-ubyte.gz").write_bytes(gzip.compress(content))
    digests = {stem: hashlib.md5(content).hexdigest() for stem, content in contents.items()}
    monkeypatch.setitem(mnist._MD5, "mnist", digests)
    monkeypatch.setenv("BLOCKID_MIRROR", str(tmp_path))
    monkeypatch.setenv("BLOCKID_DATA", str(tmp_path))
    return tmp_path / "mnist"


def test_files_are_read_however_they_were_compressed(folder):
    path = folder / "train-images-idx3-ubyte.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()), compresslevel=0))
    images, labels = mnist.load_mnist()
    assert images.shape == (3, 1, 28, 28)
    assert images[2, 0, 1, 3] == (2 * 784 + 28 + 3) % 251
    assert labels.tolist() == [7, 1, 4]


@pytest.mark.parametrize("damage", ["swapped", "one pixel", "truncated", "not gzip"])
def test_a_damaged_file_is_refused_and_left_alone(folder, damage):
    path = folder / "train-images-idx3-ubyte.gz"
    content = {
        "swapped": (folder / "t10k-images-idx3-ubyte.gz").read_bytes(),
        "one pixel": gzip.compress(gzip.decompress(path.read_bytes())[:-1] + b"\xff"),
        "truncated": path.read_bytes()[:-20],
        "not gzip": b"<html>Not found</html>",
    }[damage]
    path.write_bytes(content)
    with pytest.raises(UserError, match=r"train-images.*(checksum|decompressed)"):
        mnist.load_mnist()
    assert path.read_bytes() == content


def test_a_bad_download_never_gets_its_name(folder, monkeypatch):
    target = folder.parent / "downloads"
    monkeypatch.setenv("BLOCKID_DATA", str(target))
    (folder / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(np.array([5]))))
    with pytest.raises(UserError, match="checksum"):
        mnist.load_mnist()
    assert (target / "mnist/train-labels-idx1-ubyte.gz").exists()
    assert not (target / "mnist/t10k-labels-idx1-ubyte.gz").exists()
