"""Building a user's own network from a plug-in."""

from torch import nn

from blockid import plugins
from blockid.errors import UserError

__all__ = ["build_encoder"]


def build_encoder(name: str, *sizes: int) -> nn.Module:
    """A copy of the module that ``name`` refers to, or what its factory makes of ``sizes``."""
    plugin = plugins.load(name)
    try:
        network = plugin if isinstance(plugin, nn.Module) else plugin(*sizes)
    except TypeError as error:
        raise UserError(
            f"The plug-in {name!r} cannot be called with the sizes {sizes}: {error}."
        ) from error
    if not isinstance(network, nn.Module) or not list(network.parameters()):
        raise UserError(f"The plug-in {name!r} must give a torch.nn.Module that has parameters.")
    return network
