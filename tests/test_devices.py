import warnings

import pytest
import torch

from blockid import devices
from blockid.devices import resolve_device, resolve_devices
from blockid.errors import MachineWarning, UserError

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nSearch for ..."
TOO_OLD = "The NVIDIA driver on your system is too old. (Triggered internally at c10/cuda.)"


@pytest.fixture
def machine(monkeypatch):
    """Given what each GPU raises when it computes, or None, makes PyTorch find those GPUs."""
    ones = torch.ones

    def forget():
        devices._survey.cache_clear()
        devices._try.cache_clear()
        devices._passed_over.clear()

    def install(faults, complaint=None):
        def available():
            if complaint:
                warnings.warn(complaint, stacklevel=1)
            return not complaint and "cuda:0" in faults

        def compute(size, device):
            if fault := faults[str(device)]:
                warnings.warn("a long notice about compute capabilities", stacklevel=1)
                raise RuntimeError(fault)
            return ones(size)

        monkeypatch.setattr(torch.cuda, "is_available", available)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: sum("cuda" in n for n in faults))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in faults)
        monkeypatch.setattr(torch, "ones", compute)

    monkeypatch.delenv("BLOCKID_DEVICE")
    forget()
    yield install
    forget()


@pytest.mark.parametrize(
    ("faults", "complaint", "chosen", "reason"),
    [
        ({}, None, "cpu", None),
        ({"cuda:0": None}, None, "cuda:0", None),
        ({"mps": None}, None, "mps", None),
        ({"cuda:0": NO_KERNEL}, None, "cpu", "cuda:0: CUDA error: no kernel image"),
        ({"cuda:0": NO_KERNEL, "cuda:1": None}, None, "cuda:1", "cuda:0: CUDA error"),
        ({"cuda:0": None}, TOO_OLD, "cpu", "cuda: The NVIDIA driver on your system is too old."),
        ({"mps": "MPS backend out of memory"}, None, "cpu", "mps: MPS backend out of memory."),
    ],
)
def test_auto_takes_what_works_and_says_once_why(machine, faults, complaint, chosen, reason):
    machine(faults, complaint)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert [str(resolve_device("auto")) for _ in range(3)] == [chosen] * 3
    assert [warning.category for warning in caught] == [MachineWarning] * bool(reason)
    for text in (str(warning.message) for warning in caught):
        assert reason in text and "\n" not in text and "Triggered" not in text


@pytest.mark.parametrize(
    ("fault", "complaint", "cause"), [(NO_KERNEL, None, "no kernel"), (None, TOO_OLD, "too old")]
)
def test_a_named_device_that_does_not_work_is_refused(machine, fault, complaint, cause):
    machine({"cuda:0": fault}, complaint)
    with pytest.raises(UserError, match=f"'cuda' is not available: .*{cause}.*'cpu'"):
        resolve_device("cuda")


def test_a_card_that_was_full_can_be_asked_for_again(machine):
    faults = {"cuda:0": "CUDA error: out of memory"}
    machine(faults)
    with pytest.raises(UserError, match="out of memory"):
        resolve_device("cuda")
    faults["cuda:0"] = None
    assert resolve_device("cuda") == torch.device("cuda", 0)


def test_the_callers_current_card_comes_first(machine, monkeypatch):
    machine({"cuda:0": None, "cuda:1": None})
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    assert resolve_device("auto").index == resolve_device("cuda").index == 1


def test_only_working_cards_are_listed(machine):
    machine({"cuda:0": None, "cuda:1": NO_KERNEL, "cuda:2": None})
    with pytest.warns(MachineWarning, match="cuda:1"):
        assert [device.index for device in resolve_devices()] == [0, 2]
    assert [device.index for device in resolve_devices("cuda:2")] == [2]


def test_a_variable_replaces_auto_but_no_named_device(machine, monkeypatch):
    machine({"cuda:0": None})
    monkeypatch.setenv("BLOCKID_DEVICE", "cpu")
    assert [resolve_device(name).type for name in ("auto", "cuda")] == ["cpu", "cuda"]


def test_the_cpu_is_chosen_without_a_look_at_any_gpu(machine):
    machine({"cuda:0": NO_KERNEL}, TOO_OLD)
    with warnings.catch_warnings(action="error"):
        assert resolve_device("cpu") == torch.device("cpu")
