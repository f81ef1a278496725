"""Independent random streams from one seed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch

__all__ = ["derive_seed", "initial_weights", "make_generator"]


def derive_seed(seed: int, purpose: str) -> int:
    """A seed for one purpose, so that training and scoring never share their draws."""
    return int.from_bytes(hashlib.sha256(f"{seed}/{purpose}".encode()).digest()[:7])


def make_generator(seed: int, purpose: str, device: torch.device | str = "cpu") -> torch.Generator:
    """A generator on ``device`` for one purpose."""
    return torch.Generator(device).manual_seed(derive_seed(seed, purpose))


@contextmanager
def initial_weights(seed: int) -> Iterator[None]:
    """Seed PyTorch's global generator, from which layers draw, and restore it afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, "initial weights"))
        yield
