import hashlib

import numpy as np
import pytest
from PIL import Image

from blockid.errors import UserError
from blockid.papers.icm.data import sprites

LAYERS = ("body", "bottomwear", "topwear", "hair", "shoes")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Sheets whose colour is (row, column, 10 × layer + variant), each narrower than the last."""
    digests = {}
    for sheet in ("body/1", "bottomwear/2", "topwear/3", "hair/4", "shoes/1"):
        layer, variant = LAYERS.index(sheet[:-2]), int(sheet[-1])
        y, x = np.mgrid[: 21 * 64, : 13 * 64].astype(np.uint16)
        opaque = x % 64 < 5 - layer
        planes = y // 64, x // 64, np.full_like(x, 10 * layer + variant), 255 * opaque
        path = tmp_path / "sprites" / f"{sheet}.png"
        path.parent.mkdir(parents=True)
        Image.fromarray(np.dstack(planes).astype(np.uint8)).save(path, compress_level=1)
        digests[sheet] = hashlib.md5(path.read_bytes()).hexdigest()
    monkeypatch.setattr(sprites, "_MD5", digests)
    monkeypatch.setenv("BLOCKID_MIRROR", str(tmp_path))
    monkeypatch.setenv("BLOCKID_DATA", str(tmp_path))
    return tmp_path / "sprites"


def test_layers_stack_in_order_and_frames_come_from_the_right_cells(folder):
    images, actions = sprites.compose(np.array([216 * 1 + 36 * 2 + 6 * 3 + 4]))
    assert images.shape == (72, 3, 64, 64)
    assert images[0, 2, 0, :6].tolist() == [41, 34, 23, 12, 1, 0]
    assert images[::8, 0, 0, 0].tolist() == [10, 9, 11, 2, 1, 3, 14, 13, 15]
    assert images[actions == 4, 1, 0, 0].tolist() == [0, 1, 2, 3, 4, 5, 4, 6]
    assert len(np.unique(images[:, :2, 0, 0], axis=0)) == 63


def test_a_swapped_sheet_is_refused(folder):
    (folder / "hair/4.png").write_bytes((folder / "body/1.png").read_bytes())
    with pytest.raises(UserError, match=r"4\.png.*checksum"):
        sprites.compose(np.array([310]))
