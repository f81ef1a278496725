"""Wide dense layers through oneDNN, which on some x86 processors is twice as fast as MKL."""

import torch
from torch import Tensor, nn

__all__ = ["OneDnnLinear", "use_onednn"]

_LEAST_WIDTH = 256  # below this, copying to oneDNN's layout and back takes most of the gain


class OneDnnLinear(nn.Module):
    """A linear layer's own parameters, applied by oneDNN to float32 batches on a CPU."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: Tensor) -> Tensor:
        """Map ``(n, inputs)`` to ``(n, outputs)``, as the layer would."""
        if x.device.type == "cpu" and x.dtype == torch.float32:
            return nn.functional.linear(x.to_mkldnn(), self.weight, self.bias).to_dense()
        return nn.functional.linear(x, self.weight, self.bias)


def use_onednn(network: nn.Sequential) -> nn.Sequential:
    """The same network, sharing its parameters, with the wide layers moved to oneDNN."""
    vectorised = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not (vectorised and torch.backends.mkldnn.is_available()):
        return network
    return nn.Sequential(
        *(
            OneDnnLinear(layer)
            if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= _LEAST_WIDTH
            else layer
            for layer in network
        )
    )
