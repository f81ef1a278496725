"""The Darmois map of a density that is known only through samples."""

from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.theory.darmois.base import ConditionalMixtureDarmois, as_double

__all__ = ["LearnedDarmois"]

_BATCH = 512
_LEARNING_RATE = 0.02
_LOG_SCALE_RANGE = (-7.0, 3.0)  # in standard deviations of the data


class LearnedDarmois(ConditionalMixtureDarmois):
    r"""An autoregressive flow, fitted on construction by maximum likelihood.

    A masked network (from zuko) reads :math:`c_1, \dots, c_{i-1}` and returns the weights, means
    and scales of :math:`d_i = \sum_m w_m \Phi((c_i - \mu_m) / \sigma_m)`. The map is triangular
    and increasing by design, and only one such map gives the uniform law, so a perfect fit is the
    Darmois map.

    Args:
        samples: Draws from the density, of shape ``(N, dim)``.
        components: Normal components in each conditional.
        width: Units in each of the network's two hidden layers.
        steps: Adam steps. Nothing guards against overfitting, so judge :meth:`log_det` on
            held-out samples.
        seed: Fixes the initial weights and the batches.
        order: See :class:`DarmoisMap`.
    """

    def __init__(
        self,
        samples: ArrayLike | Tensor,
        *,
        components: int = 8,
        width: int = 32,
        steps: int = 600,
        seed: int = 0,
        order: Sequence[int] | None = None,
    ) -> None:
        data = as_double(samples, "samples").detach()
        if data.ndim != 2 or len(data) < 2 or not data.shape[1]:
            raise UserError(f"samples must have shape (N, dim) with N > 1, not {tuple(data.shape)}")
        if (data.amax(dim=0) == data.amin(dim=0)).any():
            raise UserError("a column of samples is constant and has no density; remove it")
        for name, value in {"components": components, "width": width, "steps": steps}.items():
            if not isinstance(value, int) or value < 1:
                raise UserError(f"{name} must be a whole number of at least 1, not {value!r}")
        super().__init__(data.shape[1], order)
        data = data[:, self.order]
        self._centre, self._spread = data.mean(dim=0), data.std(dim=0)
        self._anchors = torch.linspace(-1.5, 1.5, components + 2, dtype=torch.float64)[1:-1]

        from zuko.nn import MaskedMLP

        # Input 0 is a constant, so that the first coordinate too has something to read.
        reads = torch.ones(self.dim, self.dim + 1, dtype=torch.bool).tril()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self._network = MaskedMLP(
                reads.repeat_interleave(3 * components, dim=0), (width, width), torch.nn.Tanh
            ).double()
        self._fit(data, steps, torch.Generator().manual_seed(seed))

    @torch.enable_grad()
    def _fit(self, data: Tensor, steps: int, generator: torch.Generator) -> None:
        optimiser = torch.optim.Adam(self._network.parameters(), _LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        for _ in range(steps):
            batch = data[torch.randint(len(data), (_BATCH,), generator=generator)]
            _, log_density = self._conditionals(batch)
            optimiser.zero_grad()
            torch.autograd.backward(-log_density.mean())
            optimiser.step()
            schedule.step()
        self._network.requires_grad_(False)

    def _components(self, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inputs = torch.nn.functional.pad((c - self._centre) / self._spread, (1, 0), value=1.0)
        logit, shift, log_scale = self._network(inputs).unflatten(1, (self.dim, 3, -1)).unbind(2)
        mean = self._centre[:, None] + self._spread[:, None] * (self._anchors + shift)
        scale = self._spread[:, None] * (log_scale - 0.5).clamp(*_LOG_SCALE_RANGE).exp()
        return logit.log_softmax(dim=-1), mean, scale
