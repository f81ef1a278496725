import numpy as np
import pytest
import torch

from blockid.papers.icm.evaluation.clusters import cluster_scores
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.networks import Critic
from blockid.papers.icm.models.priors import DegeneratePrior
from blockid.papers.icm.models.vae import VAE
from blockid.papers.icm.training.icm import ICMRecipe, ICMTrainer
from blockid.papers.icm.training.pseudo_labels import spectral_clusters
from blockid.papers.icm.training.vae import ClassPartners, VAERecipe, VAETrainer
from blockid.papers.icm.training.warm_start import WarmStart
from blockid.training.loop import Context, Loop

CPU = torch.device("cpu")


def trainers(device, shape=(1, 28, 28), kind=DegeneratePrior, **plugins):
    loop, labels = Loop(1, 0, Context(CPU)), torch.arange(8) % 3
    images = torch.randint(256, (8, *shape), generator=loop.generator).byte().to(device)
    model, critic = ICM(kind(3, 2, 2), shape, 2, 4).to(device), Critic(shape, 2, 4).to(device)
    recipe = ICMRecipe(batch_size=4, **plugins)
    paired = VAERecipe(batch_size=4, method="ada-gvae", **plugins)
    return (
        ICMTrainer(model, critic, images, recipe, loop),
        WarmStart(model, images, labels.to(device), recipe, loop),
        VAETrainer(VAE(3, shape, 2, 4).to(device), images, labels, paired, loop),
    )


def test_the_papers_schedule_is_200_epochs_of_critic_updates():
    assert VAERecipe().step_count(60_000) == 200 * 938
    assert ICMRecipe().step_count(60_000) == 200 * 938 // 5


def test_a_step_updates_the_model_twice_and_the_critic_five_times():
    trainer = trainers(CPU, (3, 64, 64))[0]
    trainer.step()
    for optimiser, network, updates in (
        (trainer.optimiser, trainer.model, 2),
        (trainer.critic_optimiser, trainer.critic, 5),
    ):
        assert {int(optimiser.state[p]["step"]) for p in network.parameters()} == {updates}


class Counting:
    """An augmentation or a loss that prints how often it has been called."""

    calls = 0

    def __call__(self, first, *rest):
        self.calls += 1
        print(self.calls)
        return first if isinstance(rest[0], torch.Generator) else first[0].sum()


@pytest.mark.parametrize(
    ("part", "index"),
    [("augmentation", 0), ("augmentation", 1), ("augmentation", 2), ("loss", 0), ("loss", 2)],
)
def test_a_plug_in_keeps_its_state_between_steps(part, index, capsys):
    trainer = trainers(CPU, **{part: Counting()})[index]
    trainer.step()
    trainer.step()
    assert capsys.readouterr().out.split()[:2] == ["1", "2"]


def test_partners_cover_the_class_and_never_leave_it():
    labels = torch.tensor([2, 0, 2, 0, 2, 3])
    rows = torch.arange(6).repeat(50)
    partners = ClassPartners(labels, CPU).draw(rows, torch.Generator().manual_seed(0))
    assert torch.equal(labels[partners], labels[rows])
    assert set(partners[rows == 0].tolist()) == {0, 2, 4}


def test_spectral_clusters_find_every_component_of_a_disconnected_graph():
    rng, labels = np.random.default_rng(0), np.arange(600) % 6
    images = 0.9 * rng.random((6, 64))[labels] + 0.1 * rng.random((600, 64))
    assert cluster_scores(spectral_clusters(images, 6, 0), labels)["matched_accuracy"] == 1
