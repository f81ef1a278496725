"""The seven object classes, sculpted from ellipsoids and tubes.

These are our own figures, not the scanned models of the official set. Each stands with +z up and
shows its most telling outline to the camera, which lies towards +x. They are stout on purpose: in
a 64-pixel image one pixel spans a fifth of a unit.
"""

from functools import cache

from blockid.render.mesh import Mesh
from blockid.render.sculpt import (
    Solid,
    blend,
    box,
    carve,
    ellipsoid,
    limb,
    mirror,
    triangulate,
    web,
)

__all__ = ["CLASS_NAMES", "SIDES", "procedural_mesh"]

CLASS_NAMES = ("teapot", "hare", "dragon", "cow", "armadillo", "horse", "head")

#: Longest bounding-box side $S$ of each class. The official sizes are undocumented; these are
#: estimated from two official pictures of each class, to about ±0.5. The teapot's lies between what
#: its ground (5.4) and its outline (4.7) suggest.
SIDES = (5.0, 4.7, 7.2, 5.4, 5.4, 6.6, 6.6)


def _teapot() -> Solid:
    belly = ellipsoid((0, 0, -0.1), (1.55, 1.5, 1.25))
    body = carve(belly, box((0, 0, -2.1), (3, 3, 1), 0.1), 0.2)
    lid = ellipsoid((0, 0, 1.0), (0.95, 0.95, 0.28))
    knob = limb((0, 0, 1.2, 0.17), (0, 0, 1.55, 0.3))
    spout = limb(
        (0, 1.2, -0.45, 0.5), (0, 1.9, -0.1, 0.36), (0, 2.15, 0.6, 0.26), (0, 2.5, 0.95, 0.22)
    )
    handle = limb(
        (0, -1.1, 0.65, 0.22),
        (0, -1.9, 0.9, 0.22),
        (0, -2.4, 0.65, 0.22),
        (0, -2.5, 0.1, 0.22),
        (0, -2.1, -0.5, 0.22),
        (0, -1.2, -0.75, 0.22),
    )
    return blend([body, lid, knob, spout, handle], 0.12)


def _hare() -> Solid:
    rump = ellipsoid((0, 0.65, -1.35), (1.15, 1.4, 1.25))
    chest = limb((0, 0.2, -1.3, 0.95), (0, -0.6, -0.8, 0.8))
    head = limb((0, -0.95, 0.15, 0.72), (0, -1.75, -0.1, 0.38))
    haunch = ellipsoid((0.85, 0.75, -1.7), (0.5, 0.9, 0.8))
    hind_foot = limb((1.0, 0.9, -2.4, 0.28), (1.1, -0.3, -2.42, 0.26))
    foreleg = limb((0.4, -0.8, -1.2, 0.35), (0.42, -1.0, -2.35, 0.25), (0.42, -1.35, -2.42, 0.25))
    tail = ellipsoid((0, 2.2, -1.7), (0.48, 0.48, 0.48))
    # One ear leans back, so that there are two of them from every side.
    near_ear = limb((0.3, -0.7, 0.6, 0.24), (0.6, 0.2, 1.45, 0.46), (0.85, 1.1, 2.1, 0.24))
    far_ear = limb((-0.3, -1.0, 0.6, 0.24), (-0.55, -1.15, 1.65, 0.46), (-0.8, -1.2, 2.6, 0.24))
    body = blend([rump, chest, head], 0.35)
    legs = mirror(blend([haunch, hind_foot, foreleg], 0.15))
    return blend([body, legs, tail, near_ear, far_ear], 0.12)


def _dragon() -> Solid:
    spine = limb(
        (0, -1.75, 1.35, 0.36),
        (0, -1.2, 0.9, 0.36),
        (0, -1.3, 0.0, 0.42),
        (0, -0.9, -0.75, 0.58),
        (0, 0.1, -0.95, 0.62),
        (0, 1.0, -1.2, 0.42),
        (0, 1.9, -1.45, 0.3),
        (0, 2.5, -0.95, 0.25),
        (0, 2.5, -0.2, 0.2),
    )
    barb = web((0, 2.15, -0.2), (0, 2.75, -0.2), (0, 2.4, 0.45), 0.16)
    upper_jaw = limb((0, -1.8, 1.4, 0.46), (0, -2.7, 1.45, 0.24))
    lower_jaw = limb((0, -1.8, 1.15, 0.3), (0, -2.5, 0.75, 0.19))
    horn = limb((0.2, -1.6, 1.65, 0.2), (0.45, -1.15, 2.2, 0.15))
    shoulder, wrist = (0.3, -0.55, -0.45), (1.3, -0.45, 1.2)
    wing = [
        web(wrist, (1.9, 0.1, 1.0), (2.65, 0.6, 1.75), 0.16),
        web(shoulder, wrist, (2.55, 1.35, 0.5), 0.16),
        web(shoulder, (1.6, 0.55, 0.15), (1.3, 1.35, -0.45), 0.16),
    ]
    foreleg = limb((0.4, -0.9, -0.9, 0.32), (0.7, -1.0, -1.75, 0.22), (0.7, -1.45, -1.9, 0.2))
    hind_leg = limb((0.4, 0.5, -1.1, 0.4), (0.8, 0.75, -1.8, 0.24), (0.8, 0.25, -1.9, 0.2))
    pairs = mirror(blend([horn, *wing, foreleg, hind_leg], 0.05))
    return blend([spine, barb, upper_jaw, lower_jaw, pairs], 0.12)


def _cow() -> Solid:
    barrel = box((0, 0.55, 0.15), (1.1, 1.85, 1.05), 0.7)
    head = limb((0, -1.1, 0.5, 0.7), (0, -1.85, 0.85, 0.68))
    muzzle = box((0, -2.35, 0.35), (0.52, 0.45, 0.45), 0.32)
    horn = limb((0.35, -1.85, 1.3, 0.22), (0.95, -1.9, 1.5, 0.2), (1.1, -2.0, 2.0, 0.15))
    ear = limb((0.6, -1.65, 0.9, 0.2), (1.15, -1.6, 0.8, 0.22))
    foreleg = limb((0.68, -0.7, -0.5, 0.46), (0.72, -0.75, -1.7, 0.35))
    hind_leg = limb((0.68, 1.8, -0.4, 0.52), (0.72, 1.95, -1.7, 0.35))
    udder = ellipsoid((0, 0.95, -0.95), (0.55, 0.55, 0.48))
    tail = limb((0, 2.3, 0.8, 0.17), (0, 2.65, 0.3, 0.16), (0, 2.65, -0.6, 0.21))
    pairs = mirror(blend([horn, ear, foreleg, hind_leg], 0.05))
    return blend([barrel, head, muzzle, pairs, udder, tail], 0.16)


def _armadillo() -> Solid:
    """A banded armadillo reared up with its claws out, in the stance of the official class."""
    bands = [
        ellipsoid((-0.25, 0, height), (0.9 * width, width, 0.4))
        for height, width in [(-0.85, 0.9), (-0.35, 1.1), (0.15, 1.15), (0.65, 1.08), (1.1, 0.85)]
    ]
    belly = ellipsoid((0.05, 0, 0.05), (0.75, 0.8, 1.25))
    head = limb((0.2, 0, 1.7, 0.56), (0.7, 0, 1.65, 0.36), (1.4, 0, 1.5, 0.19))
    ear = limb((0.1, 0.3, 2.0, 0.2), (0, 0.6, 2.55, 0.22))
    arm = limb((0, 0.8, 0.85, 0.46), (0.15, 1.75, 0.8, 0.36), (0.5, 2.2, 1.55, 0.36))
    claws = [limb((0.5, 2.2, 1.6, 0.2), (0.8, y, 2.15, 0.15)) for y in (1.95, 2.55)]
    leg = limb(
        (-0.1, 0.55, -0.9, 0.56),
        (0.3, 1.3, -1.5, 0.46),
        (0, 1.55, -2.35, 0.34),
        (0.6, 1.85, -2.45, 0.28),
    )
    tail = limb((-0.7, 0, -0.9, 0.45), (-1.4, 0, -1.6, 0.3), (-2.2, 0, -1.9, 0.17))
    pairs = mirror(blend([ear, arm, *claws, leg], 0.1), axis=1)
    return blend([blend(bands, 0.02), belly, head, pairs, tail], 0.1)


def _horse() -> Solid:
    trunk = limb((0, -1.1, 0.15, 0.72), (0, -0.2, 0.05, 0.62), (0, 0.7, 0.15, 0.72))
    neck = limb((0, 0.85, 0.4, 0.56), (0, 1.3, 1.4, 0.4), (0, 1.6, 2.0, 0.36))
    head = limb((0, 1.75, 2.05, 0.42), (0, 2.5, 1.4, 0.25))
    mane = limb((0, 0.45, 0.9, 0.18), (0, 0.85, 1.7, 0.22), (0, 1.3, 2.25, 0.2))
    ear = limb((0.2, 1.65, 2.3, 0.16), (0.28, 1.7, 2.65, 0.14))
    tail = limb((0, -1.7, 0.5, 0.18), (0, -2.3, 0.45, 0.28), (0, -2.6, -0.6, 0.2))
    legs = [
        limb((0.4, 0.75, -0.2, 0.36), (0.48, 0.7, -1.4, 0.22), (0.52, 0.6, -2.55, 0.22)),
        limb((-0.4, 0.9, -0.2, 0.36), (-0.48, 1.8, -0.9, 0.22), (-0.52, 1.7, -1.9, 0.22)),
        limb((0.4, -1.2, -0.1, 0.46), (0.48, -1.7, -1.35, 0.23), (0.52, -1.9, -2.55, 0.22)),
        limb((-0.4, -1.0, -0.1, 0.46), (-0.48, -1.05, -1.35, 0.23), (-0.52, -0.65, -2.55, 0.22)),
    ]
    return blend([trunk, neck, head, mane, mirror(ear), tail, *legs], 0.16)


def _head() -> Solid:
    skull = ellipsoid((-0.15, 0, 0.95), (1.95, 1.65, 1.75))
    jaw = ellipsoid((0.55, 0, -0.3), (1.25, 1.25, 1.45))
    chin = ellipsoid((1.3, 0, -1.35), (0.45, 0.55, 0.4))
    neck = limb((-0.3, 0, -0.6, 0.95), (-0.5, 0, -2.6, 0.95))
    socket = mirror(ellipsoid((1.85, 0.65, 0.62), (0.5, 0.48, 0.32)), axis=1)
    bust = carve(blend([skull, jaw, chin, neck], 0.35), socket, 0.2)
    bust = carve(bust, box((0, 0, -3.7), (3, 3, 1), 0.1), 0.15)
    nose = limb((1.7, 0, 0.7, 0.18), (2.15, 0, -0.1, 0.33))
    brow = limb((1.7, 0.25, 1.0, 0.16), (1.4, 1.0, 1.05, 0.16))
    eye = ellipsoid((1.3, 0.62, 0.6), (0.25, 0.28, 0.22))
    ear = ellipsoid((0, 1.72, 0.3), (0.3, 0.36, 0.55))
    lips = [limb((1.75, 0, z, 0.14), (1.55, 0.45, -0.78, 0.1)) for z in (-0.66, -0.92)]
    return blend([bust, nose, mirror(blend([brow, eye, ear, *lips], 0.02), axis=1)], 0.12)


_SOLIDS = (_teapot, _hare, _dragon, _cow, _armadillo, _horse, _head)


@cache
def procedural_mesh(label: int, fine: bool = False) -> Mesh:
    """The mesh of class ``label``, centred and scaled; ``fine`` quadruples the triangles."""
    mesh = triangulate(_SOLIDS[label](), reach=3.1, cell=0.115 if fine else 0.23)
    return mesh.fitted(SIDES[label])
