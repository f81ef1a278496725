"""Both rasterisers against closed forms, and the compiled one against the plain one."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from blockid.render import causal3dident, compiled, mpi3d, reference, sculpt
from blockid.render.colour import to_srgb_bytes
from blockid.render.material import reflectance
from blockid.render.scene import Beam, Scene, blackman_harris, euler_matrix, look_at
from blockid.render.shapes import procedural_mesh

both = pytest.mark.parametrize("draw", [reference.draw, compiled.draw], ids=["plain", "compiled"])
SIZE = 64
GREY = 0.5


def ball_scene(light, beam, ball=(0, 0, 2)):
    """A red unit ball over grey ground, seen from 10 above; the image spans 10 units of ground."""
    mesh = sculpt.triangulate(sculpt.ellipsoid((0, 0, 0), (1, 1, 1)), reach=1.3, cell=0.1)
    pose = torch.eye(3, 4)
    pose[:, 3] = torch.tensor(ball)
    position, origin = torch.tensor(light, dtype=torch.float32), torch.zeros(3)
    return Scene(
        mesh=mesh,
        poses=pose[None, None],
        colours=torch.tensor([[[1.0, 0, 0]]]),
        camera=look_at(torch.tensor([0, 0, 10.0]), origin, up=(0, 1, 0))[None],
        tan_half_view=0.5,
        ground_height=0.0,
        ground_colour=torch.full((1, 3), GREY),
        lights=look_at(position, origin, up=(0, 1, 0))[None, None],
        intensities=torch.full((1, 1, 3), math.pi * float(position @ position)),
        beams=(beam,),
        ambient=0.0,
        shadow_size=64,
        shadow_offset=0.05,
    )


def ground_coordinates():
    axis = (torch.arange(SIZE) + 0.5) * 10 / SIZE - 5
    return axis.expand(SIZE, SIZE), -axis[:, None].expand(SIZE, SIZE)


def mismatch(a, b):
    """The share of values that differ by more than rounding."""
    return ((a.int() - b.int()).abs() > 1).float().mean().item()


@both
@pytest.mark.parametrize("flatness", [0, 1])
def test_ground_follows_the_inverse_square_and_cosine_laws(draw, flatness):
    image = draw(ball_scene((0, 0, 4), Beam(flatness=flatness), ball=(40, 0, 2)), SIZE)[0, 1]
    x, y = ground_coordinates()
    cosine = 4 / (x**2 + y**2 + 16).sqrt()
    assert mismatch(image, to_srgb_bytes(GREY * cosine ** (3 + flatness))) == 0
    assert mismatch(image, to_srgb_bytes(GREY * cosine ** (2 + flatness))) > 0.5


@both
def test_a_cone_lights_a_disc(draw):
    beam = Beam(cos_edge=math.cos(math.atan(3 / 8)))
    image = draw(ball_scene((0, 0, 8), beam, ball=(40, 0, 2)), SIZE)[0, 1]
    radius = torch.hypot(*ground_coordinates())
    assert image[radius < 2.9].min() > 150 and image[radius > 3.0].max() == 0


@both
def test_a_ball_has_its_perspective_area_smooth_edges_and_smooth_shading(draw):
    red, green, _ = draw(ball_scene((0, 0, 1000), Beam()), SIZE)[0].float()
    coverage = 1 - ((green / 255 + 0.055) / 1.055) ** 2.4 / GREY
    radius = SIZE * math.tan(math.asin(1 / 8))
    assert coverage[coverage > 0.1].sum() == pytest.approx(math.pi * radius**2, rel=0.03)
    assert ((coverage > 0.2) & (coverage < 0.8)).sum() > 15
    from_centre = red[SIZE // 2, SIZE // 2 : SIZE // 2 + 7]
    assert from_centre[0] >= 253 and (from_centre.diff() < 0).all()


@both
def test_the_shadow_is_the_ellipse_that_geometry_predicts(draw):
    image = draw(ball_scene((-700, 0, 700), Beam(), ball=(0, 0, 3)), SIZE)[0, 1]
    x, y = ground_coordinates()
    level = ((x - 3) ** 2 / 2 + y**2).sqrt()
    assert image[level < 0.9].max() == 0
    assert image[(level > 1.1) & (torch.hypot(x, y) > 1.6)].min() > 150


@both
@pytest.mark.parametrize("radius", [150, 250])
def test_the_penumbra_is_that_of_a_disc_of_light(draw, radius):
    """Under the ball, the light lost is the overlap of two discs in the sky."""
    scene = ball_scene((0, 0, 1000), Beam(radius=radius), ball=(0, 0, 3))
    aside = look_at(torch.tensor([0, -7, 7.0]), torch.zeros(3), up=(0, 0, 1))[None]
    green = draw(replace(scene, camera=aside), 65)[0, 1, 32].double() / 255
    linear = torch.where(green > 0.04, ((green + 0.055) / 1.055) ** 2.4, green / 12.92)
    x = (torch.arange(65) - 32) * 7 * 2**0.5 / 65
    u, v = torch.cartesian_prod(*[torch.linspace(-1, 1, 101)] * 2).T
    reach = 3 * radius / 1000 * torch.stack([u, v])[:, u**2 + v**2 <= 1]
    expected = ((x[:, None] + reach[0]) ** 2 + reach[1] ** 2 > 1).double().mean(dim=1)
    assert (linear / linear[0] - expected).abs().max() < 0.06
    assert ((x.abs() > 1).double() - expected).abs().max() > 0.3


@both
def test_the_ground_hides_what_lies_beneath_it(draw):
    def ball_pixels(height):
        red, green, _ = draw(ball_scene((0, 0, 1000), Beam(), ball=(0, 0, height)), SIZE)[0].int()
        return (red > green + 50).sum()

    assert ball_pixels(-1.1) == 0 < ball_pixels(-0.7) < 0.7 * ball_pixels(0)


@both
def test_the_pixel_filter_softens_an_edge_and_keeps_the_light(draw):
    scene = ball_scene((0, 0, 1000), Beam())
    box, soft = (
        ((draw(s, SIZE)[0, 1] / 255 + 0.055) / 1.055) ** 2.4
        for s in (scene, replace(scene, taps=blackman_harris(1.5)))
    )
    assert soft.mean().item() == pytest.approx(box.mean().item(), rel=0.002)
    assert soft.diff().square().sum() < 0.85 * box.diff().square().sum()


@pytest.mark.parametrize("tilt", [0, 0.7, 1.3])
def test_the_material_reflects_no_more_than_it_receives_and_darkens_towards_the_horizon(tilt):
    directions = torch.randn(40_000, 3, generator=torch.Generator().manual_seed(0))
    directions[:, 2].abs_()
    light = directions / directions.norm(dim=1, keepdim=True)
    view = torch.tensor([math.sin(tilt), 0, math.cos(tilt)]).expand_as(light)
    normal = torch.tensor([0, 0, 1.0]).expand_as(light)
    tinted, white = reflectance(causal3dident.MATERIAL, normal, view, light)
    assert 0.8 < 2 * ((tinted + white) * light[:, 2]).mean() < 1 and white.max() > 0.01
    overhead = sum(reflectance(causal3dident.MATERIAL, normal[:1], view[:1], normal[:1]))
    assert overhead.item() == pytest.approx(0.96 * (1 - (1 - math.cos(tilt)) ** 4), abs=0.07)


@both
def test_a_mesh_shadows_itself(draw):
    scene = ball_scene((-700, 0, 700), Beam(), ball=(0, 0, 1))
    spot = (slice(None), 0, SIZE // 2, SIZE // 2 - 3)
    pair = [sculpt.ellipsoid(centre, (1, 1, 1)) for centre in [(0, 0, 0), (-2, 0, 2)]]
    covered = sculpt.triangulate(sculpt.blend(pair, 0.01), reach=3.3, cell=0.2)
    assert draw(scene, SIZE)[spot] > 200
    assert draw(replace(scene, mesh=covered), SIZE)[spot] == 0


@given(
    st.integers(0, 6),
    st.lists(st.floats(-1, 1, width=32), min_size=10, max_size=10),
    st.sampled_from([17, 32, 64]),
)
def test_compiled_matches_plain_anywhere_in_the_latent_cube(label, row, size):
    scene = causal3dident.build_scene(procedural_mesh(label), label, torch.tensor([row]))
    assert mismatch(compiled.draw(scene, size), reference.draw(scene, size)) < 0.004


@pytest.mark.parametrize(("size", "fine"), [(1, False), (64, False), (224, True)])
def test_compiled_matches_plain_on_a_batch(size, fine):
    latents = 2 * torch.rand(4, 10, generator=torch.Generator().manual_seed(0)) - 1
    latents[0, :6] = torch.tensor([0, 0, 1, 0, 0, 0])  # The lamp is inside the object.
    scene = causal3dident.build_scene(procedural_mesh(6, fine), 6, latents, fine=fine, size=size)
    ours = compiled.draw(scene, size)
    assert mismatch(ours, reference.draw(scene, size)) < 5e-4
    assert mismatch(ours, reference.draw(replace(scene, ambient=0.02), size)) > 0.5


@pytest.mark.parametrize("shape", range(6))
def test_compiled_matches_plain_with_many_parts_and_cameras(shape):
    levels = np.random.default_rng(shape).integers(0, [6, 6, 2, 3, 3, 40, 40], (4, 7))
    scene = mpi3d.build_scene(mpi3d.rig_mesh(shape), shape, torch.tensor(levels).float())
    assert mismatch(compiled.draw(scene, 48), reference.draw(scene, 48)) < 0.002


def test_every_tensor_follows_the_device_of_the_input():
    latents, factors = torch.zeros(2, 10), torch.zeros(2, 7)

    def draw_both():
        scenes = [
            causal3dident.build_scene(procedural_mesh(0), 0, latents),
            mpi3d.build_scene(mpi3d.rig_mesh(0), 0, factors),
        ]
        return torch.cat([reference.draw(scene, 16) for scene in scenes])

    expected = draw_both()
    with torch.device("meta"):  # A tensor made without a device would land here and hold no data.
        assert torch.equal(draw_both(), expected)


@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3))
def test_euler_angles_turn_about_x_then_y_then_z(angles):
    expected = Rotation.from_euler("xyz", angles).as_matrix()
    assert np.allclose(euler_matrix(torch.tensor([angles]))[0].numpy(), expected, atol=1e-5)
