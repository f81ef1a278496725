"""The control: the pretend accelerator notices each kind of fault when we plant it."""

import pytest
import torch
from torch import nn
from torch.nn.functional import adaptive_avg_pool2d

from blockid.training.loop import Context, Loop
from blockid.training.optimisers import adam

#: Each changes the images `x` within a step, and is given the loop and the number of the step.
PLANTED = {
    "nothing": (lambda x, loop, n: x, None),
    "host tensor": (lambda x, loop, n: x + torch.ones(6), "mixes devices"),
    "host table": (lambda x, loop, n: torch.ones(9)[x.long()], "mixes devices"),
    "host generator": (
        lambda x, loop, n: x + torch.rand(6, generator=torch.Generator(), device=x.device),
        "generator of another device",
    ),
    "host draws": (
        lambda x, loop, n: x + torch.rand((), generator=loop.generator),
        "generator of another device",
    ),
    "unseeded draws": (lambda x, loop, n: x + torch.rand_like(x), "global generator"),
    "item": (lambda x, loop, n: x / x.max().item(), "wait for the device"),
    "mask": (lambda x, loop, n: x * x[x > 0].mean(), "wait for the device"),
    "upload": (lambda x, loop, n: x * torch.tensor(2.0, device=x.device), "copies between"),
    "download": (lambda x, loop, n: (x.cpu(), x)[1], "copies between"),
    "schedule in Python": (lambda x, loop, n: x * n, "no graph replays"),
    "changing shape": (lambda x, loop, n: x[: n + 1], "no graph replays"),
    "double": (lambda x, loop, n: x.double().float(), "no float64"),
    "pooling": (lambda x, loop, n: adaptive_avg_pool2d(x, 4), "pools only"),
    "layout": (lambda x, loop, n: x.contiguous(memory_format=torch.channels_last), "batch norm"),
    "unfused Adam": (lambda x, loop, n: x, "wait for the device"),
}


def train(planted):
    from tests.accelerator.pretend import DEVICE, watch

    with watch() as seen:
        loop, numbers = Loop(3, 0, Context(DEVICE)), iter(range(1, 4))
        network = nn.Sequential(nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2)).to(DEVICE)
        make = torch.optim.Adam if planted == "unfused Adam" else adam
        optimiser = make(network.parameters(), loop.schedule(lambda progress: progress))

        def step():
            x = torch.rand(4, 2, 6, 6, generator=loop.generator, device=DEVICE)
            loss = network(PLANTED[planted][0](x, loop, next(numbers)).to(DEVICE)).abs().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            return {"loss": loss}

        loop.run(step, {})
    return seen.faults


@pytest.mark.parametrize("planted", PLANTED)
def test_a_planted_fault_is_noticed(pretending, planted):
    faults, rule = pretending(train, planted), PLANTED[planted][1]
    assert any(rule in fault for fault in faults) if rule else not faults, faults
