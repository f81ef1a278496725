"""The numba and Triton kernels against the plain version."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.data.augment import cpu
from blockid.data.augment.augmenter import Augmenter
from blockid.data.augment.plan import DRAWS, Augmentations

STATISTICS = (0.4, 0.3, 0.2), (0.25, 0.2, 0.3)
EVERYTHING = Augmentations(rotation=True, min_area=0.08, colour=True)
recipes = st.builds(Augmentations, st.booleans(), st.sampled_from([None, 0.08, 0.8]), st.booleans())


def compare(recipe, side, size, device, n=24, seed=0, dtype=torch.float32):
    generator = torch.Generator().manual_seed(seed)
    images = torch.randint(256, (n, 3, side, side), generator=generator, dtype=torch.uint8)
    images[0], images[1], images[2] = 0, 255, images[2, :1].clone()  # black, white and grey
    draws = torch.rand(DRAWS, n, generator=generator)
    draws[:, 3], draws[:, 4] = 0, 1 - 2**-24
    rows = torch.randperm(n, generator=generator)
    device, host = torch.device(device), torch.device("cpu")
    fused = Augmenter(recipe, side, size, *STATISTICS, device, dtype)
    plain = Augmenter(recipe, side, size, *STATISTICS, host, tuned=False)
    assert fused.backend != "plain"

    plan = plain.plan(draws, paired=True)
    same = torch.isclose(fused.plan(draws.to(device), paired=True).cpu(), plan, atol=1e-5).all(1)
    assert (~same).sum() <= 1
    views = fused.apply(images.to(device), rows.to(device), plan.to(device))
    assert views.dtype == dtype and views.is_contiguous(memory_format=torch.channels_last)
    expected = plain.apply(images, rows, plan)
    assert torch.allclose(views.float().cpu(), expected, torch.finfo(dtype).eps, 2e-3)


@given(recipes, st.integers(2, 40), st.integers(2, 40), st.integers(0, 100))
def test_numba_matches_plain(recipe, side, size, seed):
    compare(recipe, side, size, "cpu", seed=seed)


def test_numba_matches_plain_at_full_size_and_on_threads(monkeypatch):
    compare(EVERYTHING, 224, 224, "cpu", n=6, dtype=torch.bfloat16)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    compare(EVERYTHING, 12, 12, "cpu", n=100)


@pytest.mark.parametrize("fault", [lambda views: views.flip(3), lambda views: views.missing])
def test_a_wrong_or_broken_kernel_is_replaced(monkeypatch, fault):
    apply_plan = cpu.apply_plan
    monkeypatch.setattr(cpu, "apply_plan", lambda *args: fault(apply_plan(*args)))
    with pytest.warns(RuntimeWarning, match="plain version"):
        augmenter = Augmenter(EVERYTHING, 8, 8, *STATISTICS, torch.device("cpu"))
    assert augmenter.backend == "plain"


INTERPRETED = """
import torch
from blockid.data.augment.augmenter import Augmenter
from blockid.data.augment.plan import Augmentations
from blockid.data.causal3dident import sample_latents
from blockid.data.neighbours import Neighbours

cpu = torch.device("cpu")
for recipe, side, size in [
    (Augmentations(True, 0.08, True), 20, 17),
    (Augmentations(True, None, True), 8, 8),
    (Augmentations(), 8, 12),
]:
    augmenter = Augmenter(recipe, side, size, [0.5] * 3, [0.2] * 3, cpu, tuned=False)
    augmenter.backend = "triton"
    augmenter.check()
classes, latents = sample_latents(7 * 2100)
index = Neighbours(classes, latents, cpu, tuned=False)
rows = torch.arange(14) * 1000
plain = index.nearest(rows, torch.tensor(latents)[rows])
index.backend = "triton"
assert torch.equal(index.nearest(rows, torch.tensor(latents)[rows]), plain)
"""


@pytest.mark.skipif(torch.cuda.is_available(), reason="the kernels run for real")
def test_triton_matches_plain_in_its_interpreter():
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    command = [sys.executable, "-c", INTERPRETED]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("recipe", "side", "size", "dtype"),
    [
        (EVERYTHING, 64, 64, torch.float32),
        (EVERYTHING, 64, 48, torch.bfloat16),
        (Augmentations(min_area=0.8), 224, 224, torch.float32),
        (Augmentations(rotation=True), 30, 30, torch.float32),
    ],
)
def test_triton_matches_plain(recipe, side, size, dtype):
    compare(recipe, side, size, "cuda", n=130 if side < 100 else 8, dtype=dtype)
