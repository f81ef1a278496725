"""The Triton InfoNCE: interpreted and compiled anywhere, and executed where there is a GPU."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from packaging.version import Version

from blockid.losses import _dispatch, info_nce
from blockid.losses._tiles import contrast_by_differences
from blockid.losses.reference import broadcast_info_nce

triton = pytest.importorskip("triton")
CPU = torch.device("cpu")


def compare_interpreted_kernel_with_pytorch():
    from blockid.losses._triton import contrast_fused

    torch.manual_seed(0)
    for count, others, size, offset, noise in [
        (70, None, 5, 0, 0.3),
        (33, 130, 1, 1e4, 0.3),
        (70, None, 3, 0, 20.0),
        (2, None, 16, 0, 1.0),
    ]:
        z = offset + torch.randn(count, size)
        z_tilde = z + noise * torch.randn(count, size)
        negatives = z_tilde if others is None else offset + torch.randn(others, size)
        arguments = z, negatives, (z - z_tilde).square().sum(1), 0.6, others is None
        torch.testing.assert_close(
            contrast_fused(*arguments), contrast_by_differences(*arguments), rtol=1e-3, atol=1e-4
        )
    assert _dispatch.fused_kernel_works(CPU, 2)


@pytest.mark.skipif(
    Version(triton.__version__) < Version("3.8") and Version(np.__version__) >= Version("2.4"),
    reason="Older Triton interpreters cannot run a loop with NumPy 2.4 or later",
)
def test_interpreted_kernel_matches_pytorch_and_passes_the_first_use_check():
    # Triton chooses between compiling and interpreting when it is imported.
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, __file__], env=environment, check=True)


@pytest.mark.parametrize(
    ("kernel", "constants"),
    [
        ("_mass_kernel", {}),
        ("_push_kernel", {"rows_are_anchors": True}),
        ("_push_kernel", {"rows_are_anchors": False}),
    ],
)
def test_kernels_compile_for_a_gpu_without_atomics(kernel, constants):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from blockid.losses import _triton

    function = getattr(_triton, kernel)
    constants = {
        "size": 5,
        "tile_rows": _triton._ROWS,
        "tile_columns": _triton._COLUMNS,
    } | constants
    signature = {name: "*fp32" if "pointer" in name else "i32" for name in function.arg_names}
    signature |= {"rate": "fp32"} | dict.fromkeys(constants, "constexpr")
    compiled = triton.compile(
        ASTSource(function, signature, constants), target=GPUTarget("cuda", 90, 32)
    )
    assert "ex2.approx" in compiled.asm["ptx"]
    assert "atom." not in compiled.asm["ptx"]


def wrong_sign(*arguments):
    sums = contrast_by_differences(*arguments)
    return sums._replace(negative_push=-sums.negative_push)


def no_compiler(*arguments):
    raise RuntimeError("no C compiler")


@pytest.mark.parametrize(
    ("kernel", "cause"), [(wrong_sign, "negative_push differs"), (no_compiler, "no C compiler")]
)
def test_first_use_check_warns_once_about_a_broken_kernel(kernel, cause, monkeypatch):
    monkeypatch.setattr(_dispatch, "_verdicts", {})
    monkeypatch.setattr("blockid.losses._triton.contrast_fused", kernel)
    with pytest.warns(RuntimeWarning, match=cause):
        assert not _dispatch.fused_kernel_works(CPU, 5)
    with warnings.catch_warnings(action="error"):
        assert not _dispatch.fused_kernel_works(CPU, 5)


def loss_and_gradient(loss, codes):
    codes = codes.detach().requires_grad_()
    value = loss(codes[0], codes[1], 0.8, negatives=codes[2] if len(codes) == 3 else None)
    return value.detach(), torch.autograd.grad(value * codes.shape[1], codes)[0]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("batches", "size", "offset"), [(2, 5, 0), (3, 5, 1e4), (2, 1, 0), (2, 40, 0)]
)
def test_cuda_matches_the_formula_and_repeats_exactly(batches, size, offset):
    torch.manual_seed(0)
    codes = offset + torch.randn(batches, 1001, size, device="cuda")
    found = loss_and_gradient(info_nce, codes)
    expected = loss_and_gradient(broadcast_info_nce, codes.double())
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3, check_dtype=False)
    torch.testing.assert_close(loss_and_gradient(info_nce, codes), found, rtol=0, atol=0)
    assert size > 16 or _dispatch._verdicts[codes.device, size]


@pytest.mark.gpu
def test_cuda_loss_replays_in_a_graph_with_linear_memory():
    codes = torch.randn(2, 65_536, 5, device="cuda")
    loss_and_gradient(info_nce, codes)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = loss_and_gradient(info_nce, codes)
    codes.normal_()
    graph.replay()
    torch.testing.assert_close(replayed, loss_and_gradient(info_nce, codes))
    assert torch.cuda.max_memory_allocated() - before < 64 << 20


if __name__ == "__main__":
    compare_interpreted_kernel_with_pytorch()
