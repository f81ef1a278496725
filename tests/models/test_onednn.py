import torch

from blockid.models.mlp import mlp
from blockid.models.onednn import use_onednn


def test_onednn_layers_give_the_same_outputs_gradients_and_checkpoints():
    torch.manual_seed(0)
    plain = mlp(10, (300, 260), 5)
    fast = use_onednn(plain)
    x = torch.randn(70, 10)

    def evaluate(network):
        output = network(x)
        return output, torch.autograd.grad(output.square().sum(), list(plain.parameters()))

    torch.testing.assert_close(evaluate(fast), evaluate(plain), rtol=1e-4, atol=1e-4)
    assert list(fast.state_dict()) == list(plain.state_dict())
    assert fast.to("meta")(x.to("meta")).shape == (70, 5)
