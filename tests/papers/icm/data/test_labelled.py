import numpy as np
import pytest

from blockid.errors import UserError
from blockid.papers.icm.data import labelled
from blockid.papers.icm.data.glyphs import draw_glyphs


def test_mnist_is_cut_into_three_and_the_official_test_set_never_trains(monkeypatch):
    fake = np.zeros((70_000, 1, 1, 1), np.uint8), np.zeros(70_000, np.int64)
    monkeypatch.setattr(labelled, "load_mnist", lambda name: fake)
    data = labelled.load_labelled("mnist", 40_000)
    assert (data.train.sum(), data.validation.sum(), data.test.sum()) == (40_000, 5_000, 25_000)
    assert (data.train | data.validation | data.test).all()
    assert np.flatnonzero(labelled.load_labelled("mnist").test).tolist() == [*range(60_000, 70_000)]


def test_sprites_splits_share_no_character(monkeypatch):
    def compose(characters):
        return np.repeat(characters, 72), np.zeros(72 * len(characters), np.int64)

    monkeypatch.setattr(labelled.sprites, "compose", compose)
    data = labelled.load_labelled("sprites", 7200)
    groups = [set(data.images[mask]) for mask in (data.train, data.validation, data.test)]
    assert [len(group) for group in groups] == [100, 80, 296]
    assert len(set.union(*groups)) == 476
    # Character 1116 has the variants (5, 1, 0, 0), of which one is among the last three.
    assert (data.images[0], data.factors["late_variants"][0]) == (1116, 1)


def test_every_factor_changes_every_glyph():
    labels = np.arange(4)
    plain = draw_glyphs(labels, np.zeros((4, 3), np.float32)).astype(int)
    for direction in np.eye(3, dtype=np.float32):
        moved = draw_glyphs(labels, np.tile(direction, (4, 1)))
        assert (np.abs(moved - plain).sum(axis=(1, 2, 3)) > 5 * 255).all()


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("mnsit", None, "Did you mean 'mnist'"), ("mnist", 60_001, "60000")],
)
def test_mistakes_are_named_before_any_file_is_read(name, size, message):
    with pytest.raises(UserError, match=message):
        labelled.load_labelled(name, size)
