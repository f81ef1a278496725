"""Choose how InfoNCE's sums are computed, trusting the fused kernel only once it is checked."""

import threading
import warnings

import torch
from torch import Tensor

from blockid.errors import MachineWarning
from blockid.losses._tiles import Contrast, contrast_by_differences, contrast_on_cpu

__all__ = ["contrast", "fused_kernel_works"]

_MAX_FUSED_SIZE = 16  # wider codes would not fit in a thread's registers
_verdicts: dict[tuple[torch.device, int], bool] = {}
_checking = threading.Lock()


def contrast(
    z: Tensor, negatives: Tensor, positive: Tensor, temperature: float, in_batch: bool
) -> Contrast:
    """Compute the sums over negatives by the best route for the codes' device."""
    arguments = z, negatives, positive, temperature, in_batch
    narrow = z.dtype == torch.float32 and z.shape[1] <= _MAX_FUSED_SIZE
    if z.device.type == "cpu":
        return _contrast_compiled(*arguments) if narrow else contrast_on_cpu(*arguments)
    if z.is_cuda and narrow:
        with torch.cuda.device(z.device):
            # The check reads values back, which is forbidden while a graph is being captured.
            decidable = (z.device, z.shape[1]) in _verdicts or (
                not torch.cuda.is_current_stream_capturing()
            )
            if decidable and fused_kernel_works(z.device, z.shape[1]):
                from blockid.losses._triton import contrast_fused

                return contrast_fused(*arguments)
    return contrast_by_differences(*arguments)


def _contrast_compiled(
    z: Tensor, negatives: Tensor, positive: Tensor, temperature: float, in_batch: bool
) -> Contrast:
    from blockid.losses._compiled import contrast_sums

    anchors, columns, gaps = (x.detach().contiguous().numpy() for x in (z, negatives.T, positive))
    sums = contrast_sums(anchors, columns, gaps, temperature, in_batch)
    losses, confusion, anchor_push, negative_push = map(torch.from_numpy, sums)
    return Contrast(losses, confusion, anchor_push, negative_push.T)


def fused_kernel_works(device: torch.device, size: int) -> bool:
    """Compare the Triton kernel with plain PyTorch, once for each device and code size."""
    if (device, size) not in _verdicts:
        with _checking:
            if (device, size) not in _verdicts:
                _verdicts[device, size] = _passes_check(device, size)
    return _verdicts[device, size]


def _passes_check(device: torch.device, size: int) -> bool:
    codes = torch.randn(2, 150, size, generator=torch.Generator().manual_seed(0), device="cpu")
    z, negatives = codes.float()
    positive = (z - negatives).square().sum(1)
    try:
        from blockid.losses._triton import contrast_fused

        for in_batch in (True, False):
            expected = contrast_by_differences(z, negatives, positive, 0.7, in_batch)
            found = contrast_fused(
                z.to(device), negatives.to(device), positive.to(device), 0.7, in_batch
            )
            for name, ours, reference in zip(Contrast._fields, found, expected, strict=True):
                if not torch.allclose(ours.cpu(), reference, rtol=1e-3, atol=1e-4):
                    raise ArithmeticError(f"its {name} differs from the reference")
    except Exception as error:  # a missing Triton, compiler or driver each raise their own type
        warnings.warn(
            f"the fused InfoNCE kernel is unusable on {device} ({type(error).__name__}: {error}); "
            "using slower PyTorch operations, which give the same result",
            MachineWarning,
            stacklevel=2,
        )
        return False
    return True
