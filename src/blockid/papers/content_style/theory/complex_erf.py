r"""The complex error function as a counterexample to Proposition A.2 that misses no point.

It maps the plane onto itself, its derivative :math:`2 e^{-c^2} / \sqrt\pi` is never zero, and it is
not injective. It sends the density :math:`3 e^{-3|c|^2} / \pi` to one that is finite and positive
at every point.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

__all__ = ["DEVIATION", "code_density", "preimages"]

Points = NDArray[np.complex128]

#: The standard deviation of each coordinate of content.
DEVIATION = 6**-0.5

_RADIUS = 4.0  # each preimage further out adds less than 1e-7 to the density


def _derivative(c: Points) -> Points:
    return np.asarray(2 / math.sqrt(math.pi) * np.exp(-(c**2)), dtype=np.complex128)


def preimages(code: complex, starts: Points) -> Points:
    """The distinct solutions of ``erf(c) == code`` that Newton's method reaches from ``starts``."""
    c = starts
    for _ in range(30):
        step = (special.erf(c) - code) / _derivative(c)
        c = c - step / np.maximum(1, 3 * abs(step))
    found = c[(abs(step) < 1e-9) & (abs(c) < _RADIUS)]
    repeats = np.tril(abs(found[:, None] - found) < 1e-6, -1).any(axis=1)
    return np.asarray(found[~repeats])


def code_density(contents: Points) -> float:
    r"""The density at the code of these preimages: the sum of :math:`p_c / |\det Da|` over them."""
    density = np.exp(-(abs(contents / DEVIATION) ** 2) / 2) / (2 * math.pi * DEVIATION**2)
    return float((density / abs(_derivative(contents)) ** 2).sum())
