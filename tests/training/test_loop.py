import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from blockid.errors import UserError
from blockid.training import sharing
from blockid.training.device import resolve_device
from blockid.training.loop import Context, Loop
from blockid.training.muon import Muon, orthogonalise
from blockid.training.optimisers import adam, geometric_ramp, warm_up_and_decay

CPU = torch.device("cpu")


def fit(context, *, die_at=None, rate=0.05, capturable=True, wait=False, dropout=0.0):
    """Regress a sum on its terms, with both optimisers and a schedule."""
    device = context.device
    with sharing.turn(device):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Linear(3, 8), nn.Dropout(dropout), nn.Linear(8, 1)).to(device)
        loop = Loop(120, 0, context)
        schedule = loop.schedule(warm_up_and_decay(rate))
        first, *others = network.parameters()
        optimisers = {"muon": Muon([first], schedule), "adam": adam(others, schedule)}
        calls = []

        def step():
            calls.append(None)
            if len(calls) == die_at:
                raise KeyboardInterrupt
            x = torch.randn(32, 3, generator=loop.generator, device=device)
            loss = (network(x)[:, 0] - x.sum(1)).square().mean()
            if wait:
                loss.item()
            network.zero_grad()
            loss.backward()
            for optimiser in optimisers.values():
                optimiser.step()
            return {"loss": loss}

        history = loop.run(step, {"network": network, **optimisers}, capturable=capturable)
    return history, len(calls)


def test_the_loop_learns_and_thins_its_curve():
    history, _ = fit(Context(CPU))
    assert history.curves["loss"][-1] < 0.01 * history.curves["loss"][0]
    assert history.curves["step"][-1] == 120
    assert len(history.curves["step"]) == 51


def test_an_interrupted_loop_ends_as_an_uninterrupted_one(tmp_path):
    context = Context(CPU, tmp_path, checkpoint_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        fit(context, die_at=31, dropout=0.1)
    context.checkpoint_seconds = 1e9
    resumed, calls = fit(context, dropout=0.1)
    assert calls == 90
    assert resumed == fit(Context(CPU), dropout=0.1)[0]


def test_a_damaged_checkpoint_is_set_aside(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(Context(CPU, tmp_path, checkpoint_seconds=0), die_at=3)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.warns(UserWarning, match="damaged"):
        history, calls = fit(Context(CPU, tmp_path))
    assert (history, calls) == fit(Context(CPU))


def test_divergence_stops_the_loop():
    history, calls = fit(Context(CPU), rate=1e30)
    assert history.diverged
    assert calls < 10


def test_schedules_reach_their_stated_values():
    rate, ramp = warm_up_and_decay(2.0, warm_up=0.1), geometric_ramp(0.25, 1.0, end=0.5)
    assert [rate(0.05), rate(0.1), rate(0.55), rate(1)] == pytest.approx([1, 2, 1, 0])
    assert [ramp(0), ramp(0.25), ramp(0.5), ramp(1)] == pytest.approx([0.25, 0.5, 1, 1])


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muon_matches_pytorchs_on_matrices(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = nn.Parameter(start.clone()), nn.Parameter(start.clone())
    optimisers = [
        Muon([ours], torch.tensor(0.1), weight_decay=0.1),
        torch.optim.Muon([theirs], lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    # PyTorch's iterates in bfloat16.
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
    assert torch.linalg.cond(orthogonalise(start)) < 1.8 < torch.linalg.cond(start)


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta", ""])
def test_an_absent_device_is_refused(name):
    with pytest.raises(UserError, match="cpu"):
        resolve_device(name)


@pytest.mark.gpu
def test_a_replayed_graph_trains_as_eager_steps_do_also_in_threads():
    context = Context(resolve_device("cuda"))
    eager, _ = fit(context, capturable=False)
    with ThreadPoolExecutor(3) as pool:
        for history, calls in pool.map(lambda _: fit(context), range(3)):
            assert calls == 4
            assert history.curves["loss"] == pytest.approx(eager.curves["loss"], rel=1e-3, abs=1e-6)


@pytest.mark.gpu
def test_a_step_that_waits_for_the_host_stays_eager():
    with pytest.warns(UserWarning, match="without a CUDA graph"):
        _, calls = fit(Context(resolve_device("cuda")), wait=True)
    assert calls == 120


@pytest.mark.gpu
def test_a_graph_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    from blockid.training import checkpoint

    device, save = resolve_device("cuda"), checkpoint.save

    def save_and_die(path, state, progress):
        save(path, state, progress)
        if progress["done"] > 30:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        fit(Context(device, tmp_path, checkpoint_seconds=0))
    resumed, whole = fit(Context(device, tmp_path))[0], fit(Context(device))[0]
    assert resumed.curves["loss"] == pytest.approx(whole.curves["loss"], rel=1e-3, abs=1e-6)


def test_time_spent_waiting_is_not_resumed_as_processor_time(tmp_path):
    def resumed():
        context = Context(torch.device("cpu"), tmp_path, checkpoint_seconds=0)
        Loop(2, 0, context).run(lambda: time.sleep(0.5) or {"loss": torch.zeros(())}, {})
        return context

    resumed()
    context = resumed()
    assert 0 < context.resumed_cpu_seconds < context.resumed_seconds - 0.5
