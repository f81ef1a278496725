import math

import pytest
import torch

from blockid.papers.icm.losses.icm import (
    autograd_input_gradient,
    critic_terms,
    gradient_penalty,
    latent_terms,
)
from blockid.papers.icm.models.networks import Critic
from blockid.papers.icm.models.priors import Latent


def lively_critic(shape):
    """A critic whose gradients are of order one, and whose biases matter."""
    generator = torch.Generator().manual_seed(0)
    critic = Critic(shape, 4, 8)
    for parameter in critic.parameters():
        torch.nn.init.normal_(parameter, std=0.2, generator=generator)
    return critic, torch.rand(2, 3, *shape, generator=generator)


def test_the_penalty_of_a_quadratic_critic():
    # D(x) = w |x|² / 2 has gradient w x. At w = 1 the norms are 5 and 0.5.
    w = torch.tensor(1.0, requires_grad=True)
    points = torch.tensor([[3.0, 4.0], [0.0, 0.5]])
    penalty = gradient_penalty(autograd_input_gradient(lambda x: w * x.square().sum(1) / 2, points))
    penalty.backward()
    assert penalty.item() == pytest.approx((4**2 + 0.5**2) / 2)
    assert w.grad.item() == pytest.approx((2 * 4 * 5 - 2 * 0.5 * 0.5) / 2)


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 64, 64)])
def test_the_written_out_gradient_matches_autograd_and_so_does_its_derivative(shape):
    critic, (images, _) = lively_critic(shape)
    weights = [p for p in critic.parameters() if p.ndim > 1]
    ours, plain = critic.input_gradient(images), autograd_input_gradient(critic, images)
    torch.testing.assert_close(ours, plain)
    derivatives = [torch.autograd.grad(gradient_penalty(g), weights) for g in (ours, plain)]
    torch.testing.assert_close(*derivatives, rtol=1e-3, atol=1e-4)
    assert all(d.abs().max() > 0.01 for d in derivatives[0])


def test_the_critic_is_penalised_between_each_real_image_and_its_fake():
    critic, (real, fake) = lively_critic((1, 28, 28))
    terms = critic_terms(critic, real, fake, torch.tensor([1.0, 0.0, 0.25]))
    between = torch.stack([real[0], fake[1], 0.25 * real[2] + 0.75 * fake[2]])
    norms = autograd_input_gradient(critic, between).flatten(1).norm(dim=1)
    torch.testing.assert_close(terms["penalty"], ((norms - 1) ** 2).mean())
    torch.testing.assert_close(terms["wasserstein"], critic(real).mean() - critic(fake).mean())


def test_the_latent_terms_count_the_inactive_block():
    drawn = Latent(*torch.tensor([[[1.0, 0.0]], [[0.5, 0.0]], [[1.0, -1.0]]]))
    encoded = Latent(*torch.tensor([[[math.log(3), 0.0]], [[0.5, 2.0]], [[0.0, 2.0]]]))
    terms = {name: term.item() for name, term in latent_terms(encoded, drawn).items()}
    assert terms == pytest.approx(
        {"mechanism": -math.log(3 / 4), "generating": 4 / 2, "transforming": (1 + 9) / 2}
    )
