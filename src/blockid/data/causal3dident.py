r"""The causal graph of Causal3DIdent (von Kügelgen et al., 2021, Figure 2 and Tables 2-4).

The class and the three environment variables (spotlight position, spotlight hue, background hue)
are independent roots. Each of the object's seven variables is normal with :math:`\sigma = 0.5`,
truncated to :math:`[-1, 1]`, about a centre :math:`\mu_j` that depends on its parents.

The paper gives distributions only. Counterfactuals need structural equations, so we take

.. math:: z_j = F^{-1}(u_j;\ \mu_j(\mathrm{pa}_j)), \qquad u_j \sim U(0, 1),

with :math:`F` the truncated normal's distribution function: a variable keeps its quantile when
its parents change. It is the one choice that increases with its noise.

Appendix B.2 lists object hue among its own parents; spotlight hue is meant.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from blockid.errors import UserError, unknown

__all__ = [
    "CLASSES",
    "FACTORS",
    "GROUPS",
    "PARENTS",
    "SIGMA",
    "centres",
    "counterfactual",
    "r2_ceilings",
    "sample_latents",
]

#: The object classes, in the order of their indices.
CLASSES = ("teapot", "hare", "dragon", "cow", "armadillo", "horse", "head")

#: The ten continuous latents, in the order of their columns.
FACTORS = (
    "object_x",
    "object_y",
    "object_z",
    "rotation_phi",
    "rotation_theta",
    "rotation_psi",
    "spotlight_position",
    "object_hue",
    "spotlight_hue",
    "background_hue",
)

#: The columns that each latent transformation changes. Positions include the spotlight's.
GROUPS = {"positions": (0, 1, 2, 6), "rotations": (3, 4, 5), "hues": (7, 8, 9)}

#: The graph of Figure 2. Table 3 gives ``object_z`` the same centre for every class.
PARENTS: dict[str, tuple[str, ...]] = {
    "class": (),
    "object_x": ("class", "spotlight_position"),
    "object_y": ("class", "spotlight_position"),
    "object_z": (),
    "rotation_phi": ("class",),
    "rotation_theta": ("class",),
    "rotation_psi": ("class",),
    "spotlight_position": (),
    "object_hue": ("class", "spotlight_hue", "background_hue"),
    "spotlight_hue": (),
    "background_hue": (),
}

#: The standard deviation of the object's variables before truncation.
SIGMA = 0.5

_UNIFORM = [6, 8, 9]
_NORMAL = [0, 1, 2, 3, 4, 5, 7]
# Given the class, these blocks of (uniform roots, normal children) are independent.
_BLOCKS: tuple[tuple[list[int], list[int]], ...] = (
    ([6], [0, 1]),
    ([8, 9], [7]),
    ([], [2, 3, 4, 5]),
)

# Table 2.
_ROTATION = 0.35 * np.array(
    [[-1, 1, 1], [1, -1, 1], [1, 1, -1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [-1, -1, -1]]
)
# Table 3: an object moves towards the spotlight (+1) or away from it (-1).
_TOWARDS_LIGHT = np.array([0, -1, -1, 1, 1, -1, 1])
# Table 4: an object has a hue of its own, blends in with its surroundings (+1) or stands out (-1).
_OWN_HUE = np.array([0, 0, 0, -0.35, 0.7, -0.7, 0.35])
_BLENDS_IN = np.array([0, 1, -1, 0, 0, 0, 0])

Floats = NDArray[np.float64]
Sample = tuple[NDArray[np.int64], NDArray[np.float32]]


def sample_latents(n: int, seed: int = 0, *, do: Mapping[str, float | str] | None = None) -> Sample:
    """Draw ``classes`` of shape ``(n,)`` and ``latents`` of shape ``(n, 10)`` in [-1, 1].

    Every run of seven rows holds each class once, and a larger ``n`` extends a smaller one.
    ``do`` is an intervention: it fixes variables, named as in :data:`PARENTS`, and lets their
    children respond.

    >>> classes, latents = sample_latents(14, do={"class": "hare", "background_hue": 0.5})
    >>> set(classes.tolist()), set(latents[:, 9].tolist())
    ({1}, {0.5})
    """
    for name, value in (("n", n), ("seed", seed)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
            raise UserError(f"{name} must be a whole number, 0 or more; got {value!r}")
    class_stream, noise_stream = np.random.default_rng(seed).spawn(2)
    runs = class_stream.random((-(-n // len(CLASSES)), len(CLASSES)))
    classes = runs.argsort(axis=1).ravel()[:n]
    return _solve(classes, noise_stream.random((n, len(FACTORS))), do or {})


def counterfactual(classes: ArrayLike, latents: ArrayLike, do: Mapping[str, float | str]) -> Sample:
    """What these very scenes would have been under the intervention ``do``.

    The noise of each row is recovered from its latents, and the equations are solved again.

    >>> classes, latents = sample_latents(3)
    >>> _, moved = counterfactual(classes, latents, {"spotlight_position": 1.0})
    >>> bool(np.allclose(moved[:, 2:6], latents[:, 2:6]))
    True
    """
    classes, latents = _checked(classes, latents)
    centre = _centres(classes, latents)
    below, mass = _truncation(centre)
    noise = (ndtr((latents - centre) / SIGMA) - below) / mass
    noise[:, _UNIFORM] = (latents[:, _UNIFORM] + 1) / 2
    return _solve(classes, noise, do)


def centres(classes: ArrayLike, latents: ArrayLike) -> Floats:
    r"""The centres :math:`\mu_j` of Tables 2-4 for each row; zero for the uniform columns.

    Truncation pulls a variable's mean towards zero, so its centre is not its mean.
    """
    return _centres(*_checked(classes, latents))


def r2_ceilings(content: Iterable[str]) -> dict[str, float]:
    r"""The best score for every variable from an encoder that holds only ``content``.

    For a factor it is :math:`\operatorname{Var}\E[z_j \mid c] / \operatorname{Var} z_j`; for
    ``"class"``, the accuracy of the Bayes classifier. Only a score above its ceiling shows that
    style has leaked. The inner expectation is a quadrature over the unobserved roots, and the
    outer one a quasi-Monte Carlo mean, accurate to about 0.003.

    ``content`` holds names from :data:`PARENTS` or :data:`GROUPS`.

    >>> round(r2_ceilings(["class"])["object_y"], 2)
    0.46
    """
    from scipy.stats import qmc

    known = _expand([content] if isinstance(content, str) else content)
    columns = {FACTORS.index(name) for name in known - {"class"}}
    noise = np.tile(qmc.Sobol(len(FACTORS), seed=0).random(1024), (len(CLASSES), 1))
    classes, sample = _solve(np.repeat(np.arange(len(CLASSES)), 1024), noise, {})
    latents = sample.astype(np.float64)

    # For each row and each candidate class: the likelihood of what is known, and E[z | known].
    candidates = classes[:, None] if "class" in known else np.arange(len(CLASSES))[None]
    posterior = np.ones((len(classes), candidates.shape[1]))
    expected = np.empty((*posterior.shape, len(FACTORS)))
    for k, (roots, children) in product(range(candidates.shape[1]), _BLOCKS):
        likelihood, means = _condition(candidates[:, k], latents, roots, children, columns)
        posterior[:, k] *= likelihood
        expected[:, k, roots + children] = means
    posterior /= posterior.sum(axis=1, keepdims=True)

    explained = np.einsum("nk,nkj->nj", posterior, expected).var(axis=0) / latents.var(axis=0)
    scores = {name: min(float(r2), 1.0) for name, r2 in zip(FACTORS, explained, strict=True)}
    return {"class": float(posterior.max(axis=1).mean()), **scores} | dict.fromkeys(known, 1.0)


def _condition(
    classes: NDArray[np.int64],
    latents: Floats,
    roots: list[int],
    children: list[int],
    known: set[int],
) -> tuple[Floats, Floats]:
    """The likelihood of one block's known columns given the class, and the block's mean."""
    hidden = [j for j in roots if j not in known]
    nodes, weights = np.polynomial.legendre.leggauss(8)
    likelihood = np.zeros(len(latents))
    total = np.zeros((len(latents), len(roots + children)))
    seen = np.array([j in known for j in children])
    scene = latents.copy()
    for node in product(range(len(nodes)), repeat=len(hidden)):
        scene[:, hidden] = nodes[list(node)]
        centre = _centres(classes, scene)[:, children]
        _, mass = _truncation(centre)
        density = _bell(latents[:, children] - centre) / mass
        mean = centre + SIGMA * (_bell(-1 - centre) - _bell(1 - centre)) / mass
        weight = weights[list(node)].prod() * density[:, seen].prod(axis=1)
        values = np.hstack([scene[:, roots], np.where(seen, latents[:, children], mean)])
        likelihood += weight
        total += weight[:, None] * values
    return likelihood, total / likelihood[:, None]


def _bell(offset: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * (offset / SIGMA) ** 2) / np.sqrt(2 * np.pi))


def _truncation(centre: Floats) -> tuple[Floats, Floats]:
    """The untruncated normal's mass below -1, and within [-1, 1]."""
    below = ndtr((-1 - centre) / SIGMA)
    return below, ndtr((1 - centre) / SIGMA) - below


def _centres(classes: NDArray[np.int64], latents: Floats) -> Floats:
    centre = np.zeros(latents.shape)
    angle = latents[:, 6] * np.pi / 2
    centre[:, 0] = _TOWARDS_LIGHT[classes] * np.sin(angle)
    centre[:, 1] = _TOWARDS_LIGHT[classes] * np.cos(angle)
    centre[:, 3:6] = _ROTATION[classes]
    centre[:, 7] = _OWN_HUE[classes] + _BLENDS_IN[classes] * (latents[:, 8] + latents[:, 9]) / 2
    return centre


def _solve(classes: NDArray[np.int64], noise: Floats, do: Mapping[str, float | str]) -> Sample:
    """Solve the structural equations for the given noise, under an intervention."""
    fixed = {_column(name): _level(name, value) for name, value in do.items() if name != "class"}
    if "class" in do:
        classes = np.full_like(classes, _class_index(do["class"]))
    latents = 2 * noise - 1
    latents[:, list(fixed)] = list(fixed.values())
    free = [j for j in _NORMAL if j not in fixed]
    centre = _centres(classes, latents)[:, free]
    below, mass = _truncation(centre)
    latents[:, free] = centre + SIGMA * ndtri(below + noise[:, free] * mass)
    return classes.astype(np.int64), latents.clip(-1, 1).astype(np.float32)


def _column(name: str) -> int:
    if name not in FACTORS:
        raise unknown("variable", name, PARENTS)
    return FACTORS.index(name)


def _level(name: str, value: float | str) -> float:
    if not isinstance(value, int | float | np.number) or not -1 <= float(value) <= 1:
        raise UserError(f"{name} must be a number in [-1, 1]; got {value!r}")
    return float(value)


def _class_index(value: float | str) -> int:
    if isinstance(value, str):
        if value.lower() not in CLASSES:
            raise unknown("class", value, CLASSES)
        return CLASSES.index(value.lower())
    if value not in range(len(CLASSES)):
        raise UserError(f"class must be a name or an index from 0 to 6; got {value!r}")
    return int(value)


def _expand(names: Iterable[str]) -> set[str]:
    known: set[str] = set()
    for name in names:
        if name not in PARENTS and name not in GROUPS:
            raise unknown("variable", name, [*PARENTS, *GROUPS])
        known |= {FACTORS[j] for j in GROUPS[name]} if name in GROUPS else {name}
    return known


def _checked(classes: ArrayLike, latents: ArrayLike) -> tuple[NDArray[np.int64], Floats]:
    labels, values = np.asarray(classes), np.asarray(latents, dtype=np.float64)
    if labels.ndim != 1 or values.shape != (len(labels), len(FACTORS)):
        raise UserError(
            f"expected classes (n,) and latents (n, 10); got {labels.shape} and {values.shape}"
        )
    if not np.isin(labels, range(len(CLASSES))).all():
        raise UserError("classes must be indices from 0 to 6")
    if not (np.abs(values) <= 1).all():
        raise UserError("latents must be raw values in [-1, 1]")
    return labels.astype(np.int64), values
