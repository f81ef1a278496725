import threading

import pytest
import torch
from torch import nn

from blockid.training import sharing
from blockid.training.device import place, tensor_float

CPU = torch.device("cpu")
MATMUL, CUDNN = torch.backends.cuda.matmul, torch.backends.cudnn
SWITCHES = MATMUL, CUDNN.conv, CUDNN.rnn, torch.backends.mkldnn.matmul
USERS = {
    "untouched": lambda: None,
    "new switch": lambda: setattr(MATMUL, "fp32_precision", "tf32"),
    "new switch for cuDNN": lambda: setattr(CUDNN.conv, "fp32_precision", "ieee"),
    "new switch for all": lambda: setattr(torch.backends, "fp32_precision", "tf32"),
    "old switch": lambda: setattr(MATMUL, "allow_tf32", True),
    "old switch for cuDNN": lambda: setattr(CUDNN, "allow_tf32", False),
    "medium": lambda: torch.set_float32_matmul_precision("medium"),
}


def settings():
    return [switch.fp32_precision for switch in SWITCHES]


@pytest.fixture(autouse=True)
def default_switches():
    before = settings()
    yield
    torch.backends.fp32_precision = "none"
    torch.set_float32_matmul_precision("highest")
    CUDNN.allow_tf32 = True
    for switch, value in zip(SWITCHES, before, strict=True):
        switch.fp32_precision = value


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize(("precision", "value"), [("auto", "tf32"), ("float32", "ieee")])
def test_the_precision_holds_whatever_the_user_has_set(user, precision, value):
    USERS[user]()
    before = settings()
    with tensor_float(precision):
        assert settings() == [value] * 3 + ["ieee"]
        assert MATMUL.allow_tf32 == CUDNN.allow_tf32 == (precision == "auto")
    assert settings() == before


@pytest.mark.parametrize("level", ["highest", "high", "medium"])
def test_the_old_switches_still_read_as_the_user_left_them(level):
    torch.set_float32_matmul_precision(level)
    with tensor_float("float32"):
        pass
    assert torch.get_float32_matmul_precision() == level and CUDNN.allow_tf32


def test_a_run_keeps_full_precision_when_another_ends_beside_it():
    before, waiting, ended, seen = settings(), threading.Event(), threading.Event(), []

    def second():
        with sharing.turn(CPU):
            with sharing.released():
                waiting.set()
                ended.wait()
            seen.append(CUDNN.allow_tf32)

    thread = threading.Thread(target=second, daemon=True)
    with sharing.turn(CPU):
        seen.append(CUDNN.allow_tf32)
        thread.start()
        with sharing.released():
            waiting.wait()
    ended.set()
    thread.join()
    assert seen == [False, False]
    assert settings() == before and CUDNN.allow_tf32


@pytest.mark.parametrize("limited", [False, True])
def test_batch_norm_gets_no_channels_last_input_on_a_limited_device(limited, monkeypatch):
    monkeypatch.setattr("blockid.training.device.is_limited", lambda _: limited)
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4))
    place(network, CPU)
    images = torch.rand(2, 3, 8, 8).contiguous(memory_format=torch.channels_last)
    assert network(images).is_contiguous() == limited
