import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.errors import UserError
from blockid.models.flows import CouplingFlow


@given(dim=st.integers(2, 7), layers=st.integers(1, 4), seed=st.integers(0, 1000))
def test_any_weights_give_a_bijection_with_the_stated_log_det(dim, layers, seed):
    generator = torch.Generator().manual_seed(seed)
    flow = CouplingFlow(dim, layers, width=8).double().requires_grad_(False)
    for parameter in flow.parameters():
        parameter.normal_(std=0.5, generator=generator)
    x = torch.randn(6, dim, generator=generator, dtype=torch.float64)
    z, log_det = flow(x)
    torch.testing.assert_close(flow.inverse(z), x)
    torch.testing.assert_close(flow(flow.inverse(x))[0], x)
    derivative = torch.autograd.functional.jacobian(lambda rows: flow(rows)[0].sum(0), x)
    torch.testing.assert_close(derivative.transpose(0, 1).slogdet().logabsdet, log_det)


def test_one_dimension_cannot_be_coupled():
    with pytest.raises(UserError, match="dim >= 2"):
        CouplingFlow(1)
