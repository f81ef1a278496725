"""PyTorch's own `torch.cuda.graph` around our step, with mocks for the calls that need a card."""

import contextlib
from unittest import mock

import pytest
import torch
from torch.torch_version import TorchVersion

from blockid.errors import MachineWarning
from blockid.training.graph import GraphedStep, new_graph


@pytest.fixture
def card(monkeypatch):
    """Notes every call that would reach the GPU."""
    card = mock.Mock()
    for name in ("CUDAGraph", "current_stream", "empty_cache", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, getattr(card, name))
    for name in ("get_sync_debug_mode", "set_sync_debug_mode"):
        monkeypatch.setattr(torch.cuda, name, mock.Mock())
    monkeypatch.setattr(torch._C, "_host_emptyCache", mock.Mock(), raising=False)
    card.stream.return_value = contextlib.nullcontext()
    monkeypatch.setattr(torch.cuda, "stream", card.stream)
    card.step.side_effect = lambda: {"loss": torch.tensor(float(card.step.call_count))}
    return card


def test_the_cache_is_emptied_before_a_capture_on_the_runs_own_stream(card):
    terms = GraphedStep(card.step, torch.Generator())(5)
    watched = ("step", "empty_cache", "capture_begin", "capture_end", "replay")
    calls = [call[0].rpartition(".")[2] for call in card.mock_calls]
    assert [name for name in calls if name in watched] == [
        *["step"] * 3,
        *["empty_cache", "capture_begin", "step", "capture_end"],
        *["replay"] * 2,
    ]
    card.stream.assert_called_once_with(card.current_stream())
    assert card.CUDAGraph().capture_begin.call_args.kwargs["capture_error_mode"] == "thread_local"
    assert terms["loss"] == 3  # of the last step that was computed


def test_a_failed_capture_leaves_the_step_eager(card):
    card.CUDAGraph().capture_end.side_effect = RuntimeError("out of memory")
    with pytest.warns(MachineWarning, match="capture failed: out of memory"):
        GraphedStep(card.step, torch.Generator())(5)
    assert card.step.call_count == 6 and not card.CUDAGraph().replay.called


@pytest.mark.parametrize(
    ("version", "needed"), [("2.11.0", True), ("2.13.1+cu130", True), ("2.14.1+cu130", False)]
)
def test_the_generator_is_registered_only_where_that_is_needed(card, monkeypatch, version, needed):
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    assert new_graph(torch.Generator()).register_generator_state.called == needed
