"""InfoNCE, forward and backward, beside the two usual ways of writing it."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks import harness
from blockid.losses import info_nce
from blockid.losses.reference import broadcast_info_nce

PAIRS, SIZE, MANY_PAIRS = 6144, 5, 65_536
Loss = Callable[[Tensor, Tensor], Tensor]

METHOD = """Loss and both gradients for 6,144 pairs of 5-dimensional float32 codes, standard normal
with partners 0.3 away in each coordinate; median of five timings. "Broadcast" builds the array of
all differences. "Matmul" expands the square and calls cross-entropy. Errors are relative to the
broadcast form in float64 on 1,024 pairs, the worse of loss and gradient; in those rows the baseline
is the matmul form."""


def matmul_info_nce(z: Tensor, z_tilde: Tensor) -> Tensor:
    """One matrix product and a cross-entropy. The term in ``|z|^2`` cancels in the softmax."""
    logits = torch.addmm(-z_tilde.square().sum(1), z, z_tilde.T, alpha=2)
    return functional.cross_entropy(logits, torch.arange(len(z), device=z.device))


def draw(pairs: int, device: torch.device) -> Tensor:
    """Codes of both views, of shape ``(2, pairs, SIZE)``."""
    z, noise = torch.randn(2, pairs, SIZE, generator=torch.Generator().manual_seed(0))
    return torch.stack([z, z + 0.3 * noise]).to(device)


def differentiate(loss: Loss, codes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the loss and its gradient."""
    codes = codes.detach().requires_grad_()
    value = loss(*codes.unbind())
    return value.detach(), torch.autograd.grad(value, codes)[0]


def error(loss: Loss, codes: Tensor) -> float:
    """The larger relative error, of the loss or of its gradient."""
    exact = differentiate(broadcast_info_nce, codes.cpu().double())
    return max(
        float((found.cpu() - true).abs().max() / true.abs().max())
        for found, true in zip(differentiate(loss, codes), exact, strict=True)
    )


def in_two_clusters(codes: Tensor) -> Tensor:
    """Move every other pair 1,000 units away, which no centring can undo."""
    return codes + 1000 * (torch.arange(codes.shape[1], device=codes.device) % 2)[:, None]


def main() -> None:
    """Measure memory, speed and accuracy."""
    device = harness.parser(__doc__).parse_args().device
    report = harness.Report("info_nce", "InfoNCE, forward and backward", METHOD, device)

    def seconds(loss: Loss, codes: Tensor) -> float:
        calls = 1 if device.type == "cpu" else 20
        return harness.measure(partial(differentiate, loss, codes), device, calls=calls)

    codes, many = draw(PAIRS, device), draw(MANY_PAIRS, device)
    ours = seconds(info_nce, codes)
    memory = harness.extra_memory(partial(differentiate, info_nce, many), device)
    matmul = seconds(matmul_info_nce, codes)
    # The speed targets are set for a CPU; on a GPU the target concerns the whole training step.
    targets = (20, 3) if device.type == "cpu" else (None, None)
    broadcast = seconds(broadcast_info_nce, codes)
    report.compare("against broadcast", baseline=broadcast, ours=ours, target=targets[0])
    report.compare("against matmul", baseline=matmul, ours=ours, target=targets[1])
    far = seconds(info_nce, codes + 1000)
    report.compare("against matmul, far from the origin", baseline=matmul, ours=far)
    spread = seconds(info_nce, 30 * codes)
    report.compare(
        "against matmul, spread 30 times wider",
        baseline=seconds(matmul_info_nce, 30 * codes),
        ours=spread,
    )
    report.limit("extra memory at 65,536 pairs", ours=memory, unit="MB", at_most=1000)

    few = draw(1024, device)
    for case, placed in [
        ("near the origin", few),
        ("1,000 from the origin", few + 1000),
        ("two clusters 1,000 apart", in_two_clusters(few)),
    ]:
        usual, found = error(matmul_info_nce, placed), error(info_nce, placed)
        report.limit(f"relative error, {case}", baseline=usual, ours=found, at_most=1e-4)
    report.save()


if __name__ == "__main__":
    main()
