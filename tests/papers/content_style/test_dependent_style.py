"""Each suspect for the gap in section 5.1 changes what it names, and nothing else."""

import pytest
import torch

from blockid.data.numerical import PROCESSES, RedrawnProcess
from blockid.errors import UserError
from blockid.experiments.registry import get_table
from blockid.experiments.tables import Table
from blockid.papers.content_style.experiments.numerical import EXPERIMENT, Simulation, gap
from blockid.results.comparison import Observation


def simulate(**changes):
    config = EXPERIMENT.configure("smoke", **{"process": "causal"} | changes)
    return Simulation(config, torch.device("cpu"))


def seeded():
    return torch.Generator().manual_seed(0)


def regress(z):
    """The weights of style on content and a constant, and the covariance of what is left."""
    x = torch.nn.functional.pad(z[:, :5], (0, 1), value=1.0).double()
    weights = torch.linalg.lstsq(x, z[:, 5:].double()).solution
    return weights, (z[:, 5:] - x @ weights).T.cov().float()


@pytest.mark.parametrize("covariances", ["separate", "shared"])
def test_only_a_shared_covariance_makes_content_vary_as_the_styles_noise_does(covariances):
    z = simulate(covariances=covariances).process.sample(50_000, seeded())
    content, noise = z[:, :5].T.cov(), regress(z)[1]
    assert ((content - noise).norm() < 0.05 * noise.norm()) == (covariances == "shared")


def test_a_shared_covariance_keeps_the_seeds_other_draws():
    usual, shared = (simulate(covariances=c).process for c in ("separate", "shared"))
    assert torch.equal(usual.factor[5:, 5:], shared.factor[5:, 5:])
    assert torch.equal(usual.change_factor, shared.change_factor)
    assert torch.equal(usual.offset, shared.offset)
    thin = simulate(covariances="shared", last_content_scale=0.1).process
    assert torch.equal(usual.factor[5:, 5:], thin.factor[5:, 5:])


@pytest.mark.parametrize("covariances", ["shared", "redrawn"])
def test_a_seed_keeps_its_mixing(covariances):
    weights = simulate(covariances=covariances).mixing.weights
    assert torch.equal(weights, simulate().mixing.weights)
    assert not torch.equal(weights, simulate(seed=1).mixing.weights)


@pytest.mark.parametrize("covariances", ["separate", "redrawn"])
def test_only_redrawn_batches_differ_in_every_part_of_their_law(covariances):
    simulation, generator = simulate(covariances=covariances, batch_size=20_000), seeded()

    def law():
        z, z_tilde = simulation.draw(generator)
        assert torch.equal(z[:, :5], z_tilde[:, :5])
        assert (z != z_tilde)[:, 5:].float().mean() == pytest.approx(0.75, abs=0.01)
        weights, noise = regress(z)
        return z[:, :5].T.cov(), weights[:5], weights[5], noise, (z_tilde - z).T.cov()

    for one, other in zip(law(), law(), strict=True):
        assert ((one - other).norm() > 0.3 * one.norm()) == (covariances == "redrawn")


@pytest.mark.parametrize(
    ("name", "content", "style"), [("some-change", 1, 1), ("statistical", 3, 4), ("causal", 3, 14)]
)
def test_over_many_redrawn_batches_nothing_is_correlated(name, content, style):
    """A Wishart draw has mean n I, and a + Bc adds 1 + 3 × 3 to a style coordinate's variance."""
    z = RedrawnProcess(3, 4, PROCESSES[name], batch_size=7).sample(40_000, seeded())
    assert z.var(0).tolist() == pytest.approx([content] * 3 + [style] * 4, rel=0.07)
    assert (z.T.corrcoef() - torch.eye(7)).abs().max() < 0.05


def test_a_probe_is_fitted_on_five_redrawn_batches_and_scored_on_ten_others():
    sizes = {"batch_size": 6_144, "fit_rows": 20_480, "test_rows": 40_960}
    (z,) = simulate(covariances="redrawn", **sizes).test_latents()
    halves = torch.stack([half.T.cov() for half in z.split(2_048)])
    jumps = halves.diff(dim=0).norm(dim=(1, 2)) > 0.25 * halves[1:].norm(dim=(1, 2))
    assert jumps.tolist() == [False, True] * 14 + [False]
    (z,) = simulate(covariances="redrawn", fit_rows=13, test_rows=17).test_latents()
    assert len(z) == 30


def test_separate_negatives_are_a_third_batch_that_the_loss_reads():
    simulation = simulate(negatives="separate")
    z, _, others = simulation.draw(seeded())
    assert not torch.isin(others, z).any() and len(simulate().draw(seeded())) == 2
    far, tied = (simulation.contrast(z, z, negatives) for negatives in (others + 100, z))
    assert tied - far == pytest.approx(0.693, abs=0.01)  # log 2: one negative ties with the partner


@pytest.mark.parametrize("whiten", [True, False])
def test_only_whitening_gives_the_encoder_inputs_of_unit_covariance(whiten):
    simulation = simulate(whiten=whiten)
    x = simulation.encode(simulation.process.sample(20_000, seeded()), torch.nn.Identity())
    assert ((x.T.cov() - torch.eye(10)).abs().max() < 0.15) == whiten


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"covariances": "shared", "style_size": 3}, "content_size and style_size"),
        ({"covariances": "redrawn", "style_scale": 2}, "would ignore style_scale"),
        ({"covariances": "tied"}, "'separate', 'shared' or 'redrawn'"),
    ],
)
def test_covariances_that_cannot_be_had_are_refused(changes, cause):
    with pytest.raises(UserError, match=cause):
        EXPERIMENT.configure("smoke", **changes)


def test_each_row_is_a_run_of_section_5_1_with_only_its_own_change():
    usual = {job.config for job in get_table("content-style/section-5.1").plan("laptop")}
    found = {}
    for _, config, row in get_table(gap.NAME).plan("laptop"):
        (pair,) = (c for c in usual if (c.process, c.seed) == (config.process, config.seed))
        found.setdefault(row, []).append(dict(set(config) - set(pair) - {("controls", False)}))
    alone = [{"covariances": "shared"}, {"negatives": "separate"}]
    alone += [{"whiten": False}, {"optimiser": "adam"}]
    together = {name: value for change in alone for name, value in change.items()}
    wanted = [{}, alone[0], {"covariances": "redrawn"}, *alone[1:], {"steps": 30_000}, together]
    assert list(found.values()) == [[change] * 6 for change in wanted]


def made_up(errors):
    """A loader whose style scores are the published ones plus, by row and seed, an error."""
    seen = [
        Observation(row, f"style@{process}", seed, mean + error)
        for row, by_seed in errors.items()
        for seed, error in enumerate(by_seed)
        for process, mean in gap.published_style()["mean"].items()
    ]
    table = Table(gap.NAME, "", get_table(gap.NAME).plan, lambda _: seen)
    result = table.load()
    return lambda name: result


def test_a_suspect_explains_the_gap_only_if_every_seed_comes_near(monkeypatch):
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    errors = {
        "baseline": [0.2, 0.1],
        "shared covariance": [0.09, -0.04],
        "redrawn covariances": [-0.3, -0.3],
        "separate negatives": [0.11, 0.06],
        "no whitening": [0.0, 0.1],
        "Adam": [0.0],
    }
    assert gap.verdicts(made_up(errors)) == (
        "In every seed, most of the gap is closed by giving the content the style's covariance. "
        "In no seed is most of the gap closed by redrawing the covariances for every batch or "
        "drawing the negatives from a separate batch. The seeds disagree on leaving the inputs "
        "unwhitened. There are not enough runs to judge training with Adam alone, training ten "
        "times as long, or following the authors' code in covariance, negatives, whitening and "
        "optimiser."
    )
    assert gap.shares_left(made_up(errors)).iloc[0].tolist() == ["0.45, 0.40", "yes"]
    del errors["shared covariance"]
    assert gap.verdicts(made_up(errors)).startswith("No suspect is shown to explain the gap. In no")


def test_style_scores_pair_each_seed_with_its_own_baseline():
    scores = gap.style_scores(made_up({gap.BASELINE: [0.1, 0.3], "Adam": [0.1, 0.0]})(gap.NAME))
    moved = scores["Adam"] - scores[gap.BASELINE]
    assert sorted(moved) == pytest.approx([-0.3, -0.3, 0, 0])
    assert scores["no whitening"].isna().all()
