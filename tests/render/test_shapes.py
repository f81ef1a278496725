from itertools import combinations

import numpy as np
import pytest

from blockid.render import CLASS_NAMES, render, sculpt
from blockid.render.mpi3d import OBJECT, rig_mesh
from blockid.render.shapes import SIDES, procedural_mesh


def volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6


def is_closed(mesh):
    """Every edge is walked as often in one direction as in the other."""
    start, end = mesh.faces.ravel().tolist(), np.roll(mesh.faces, 1, axis=1).ravel().tolist()
    return sorted(zip(start, end, strict=True)) == sorted(zip(end, start, strict=True))


def outward_share(mesh):
    """The share of the area whose winding agrees with its vertex normals."""
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    normal = np.cross(b - a, c - a)
    agrees = (normal * mesh.normals[mesh.faces].sum(axis=1)).sum(axis=1) > 0
    return np.average(agrees, weights=np.linalg.norm(normal, axis=1))


BALL = sculpt.ellipsoid((0, 0, 0), (1, 1, 1))


@pytest.mark.parametrize(
    ("solid", "expected"),
    [
        (sculpt.ellipsoid((0.1, 0, 0), (1, 0.8, 0.5)), 4 / 3 * np.pi * 0.4),
        (sculpt.box((0, 0, 0), (1, 0.5, 0.6), 0.02), 2.4),
        (sculpt.limb((0, 0, -0.5, 0.5), (0, 0, 0.5, 0.5)), np.pi / 4 + np.pi / 6),
        (sculpt.mirror(sculpt.ellipsoid((0.7, 0, 0), (0.5, 0.5, 0.5))), np.pi / 3),
        (sculpt.carve(BALL, sculpt.box((0, 0, 2), (2, 2, 2), 0.01), 0.01), 2 / 3 * np.pi),
    ],
)
def test_a_triangulated_solid_has_the_right_volume(solid, expected):
    mesh = sculpt.triangulate(solid, reach=1.5, cell=0.1)
    assert is_closed(mesh)
    assert volume(mesh) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("fine", [False, True])
@pytest.mark.parametrize("label", range(7), ids=CLASS_NAMES)
def test_each_shape_is_closed_outward_and_fitted(label, fine):
    mesh = procedural_mesh(label, fine)
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    assert (high - low).max() == pytest.approx(SIDES[label], rel=1e-5)
    assert np.abs(low + high).max() < 1e-5
    assert is_closed(mesh) and volume(mesh) > 2
    assert outward_share(mesh) > 0.97
    assert np.allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-3)


def test_silhouettes_differ_at_64_pixels():
    latents = np.zeros((7, 10))
    latents[:, 8:] = 1  # A red object, with green light and ground.
    red, green, _ = render(range(7), latents).unbind(1)
    masks = red > 2 * green.int()
    assert masks.sum(dim=(1, 2)).min() > 60
    assert max((a & b).sum() / (a | b).sum() for a, b in combinations(masks, 2)) < 0.6


@pytest.mark.parametrize("shape", range(6))
def test_the_rig_faces_outwards(shape):
    mesh = rig_mesh(shape)
    assert outward_share(mesh) > 0.999
    held = mesh.faces[mesh.parts[mesh.faces[:, 0]] == OBJECT]
    assert np.linalg.det(mesh.vertices[held]).sum() / 6 > 0.03
