import numpy as np
import pytest
import torch

from blockid.experiments.numerical import EXPERIMENT, Simulation
from blockid.experiments.registry import get_table
from blockid.report.figures import numerical, output_size, setting


def test_each_half_of_block_identification_catches_its_own_failure():
    scores = setting.both_directions(setting.plane_pairs(0)).iloc[:, :2] > 0.95
    assert scores.to_numpy().tolist() == [[True, True], [False, True], [False] * 2, [False] * 2]


def test_the_linear_bound_is_what_principal_components_score():
    config = EXPERIMENT.configure("smoke", process="statistical", output_size=2, steps=0)
    bound = output_size.linear_bound(EXPERIMENT.run(config, "cpu"))
    content = Simulation(config, torch.device("cpu")).process.sample(50_000)[:, :5].numpy()
    variances = np.linalg.svd(content / content.std(0), compute_uv=False) ** 2
    assert bound == pytest.approx(variances[:2].sum() / variances.sum(), abs=0.01)
    assert bound > 2 / 5 + 0.1


def test_profile_changes_lists_exactly_the_differences():
    paper, laptop = (EXPERIMENT.configure(name).model_dump() for name in ("paper", "laptop"))
    frame = numerical.profile_changes()
    assert len(frame) == sum(paper[name] != laptop[name] for name in paper)
    assert frame.loc["Steps", "paper"] == "300,000"


def test_a_diverged_live_run_is_shown_as_such():
    record = EXPERIMENT.run(EXPERIMENT.configure("smoke", learning_rate=1e30), "cpu")
    assert list(numerical.scores({"live": record}).index) == ["live (diverged)"]
    assert "diverged" in numerical.live_run(record).axes[1].texts[0].get_text()


@pytest.mark.parametrize(
    ("draw", "table"),
    [
        (numerical.controls, "numerical-controls"),
        (output_size.by_size, "figure-10"),
        (output_size.thin_content, "thin-content"),
        (output_size.principal_axes, "leakage-sources"),
    ],
)
def test_a_table_without_records_draws_no_points(draw, table, monkeypatch):
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    figure = draw(get_table(f"content-style/{table}").load("paper"))
    marked = [line for axes in figure.axes for line in axes.lines if line.get_marker() != "None"]
    assert sum(len(line.get_xdata()) for line in marked) == 0
