"""The shipped records of the ICM paper are complete, and agree with each other."""

import dataclasses
import io

import numpy as np
import pytest
from PIL import Image

from blockid.experiments.tables import Table
from blockid.papers.icm import plans, summaries
from blockid.papers.icm.experiments import icm, vae
from blockid.papers.icm.experiments.pictures import STEPS
from blockid.papers.icm.reading import pixel_accuracy, trials
from blockid.papers.icm.tables import TABLES
from blockid.results.comparison import Observation

BY_NAME = {table.name.removeprefix("mechanisms/"): table for table in TABLES}


@pytest.mark.parametrize("name", ["table-4", "table-5", "table-6", "ablation"])
def test_every_published_cell_has_three_seeds(name):
    frame = BY_NAME[name].load("laptop").frame
    assert set(frame.dropna(subset="published_mean")["seeds"]) == {3}


def test_the_baselines_use_the_winners_of_their_search():
    result, best = BY_NAME["search"].load("laptop"), {}
    assert not result.missing
    for record in result.records:
        config = record.config
        assert (record.seed, config["split"]) == (1000, "validation")
        entry = pixel_accuracy(record)["shifted"], config["beta"], config["latent_size"]
        key = config["dataset"], config["method"]
        best[key] = max(entry, best.get(key, entry))
    assert {key: entry[1:] for key, entry in best.items()} == vae.CHOSEN


@pytest.mark.parametrize(("name", "kind"), [("table-4", "latent"), ("ablation", "style")])
def test_all_methods_of_a_seed_were_tested_on_the_same_bands(name, kind):
    """This fails if a reference run is recomputed without the runs that depend on it."""
    first = {}
    for trial in trials(BY_NAME[name].load("laptop").runs, kind):
        totals = np.array([curve.total for curve in trial.curves])
        np.testing.assert_array_equal(totals, first.setdefault((trial.column, trial.seed), totals))
    assert len({totals.tobytes() for totals in first.values()}) == len(first) >= 3


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("clusters", "mnist: icm"),
        ("clusters", "fashion-mnist: icm"),
        ("clusters", "glyphs: icm"),
        ("warm-start", "ICM objective only"),
        ("separation", "ICM objective only"),
    ],
)
def test_a_row_called_icms_own_has_three_seeds_of_the_papers_objective(name, row):
    paper = icm.EXPERIMENT.configure("paper").model_dump()
    objective = ["warm_steps", "loss", "augmentation", *(n for n in paper if n.endswith("_weight"))]
    records = [run.record for run in BY_NAME[name].load("laptop").runs if run.row == row]
    assert [record.seed for record in records] == [0, 1, 2]
    for record in records:
        assert [record.config[n] for n in objective] == [paper[n] for n in objective]


def test_the_full_run_has_the_papers_settings_and_reached_its_last_step():
    (record,) = BY_NAME["paper-run"].load("laptop").records
    assert icm.EXPERIMENT.config(**record.config) == icm.EXPERIMENT.configure("paper")
    batches_of_real_images = summaries.full_run(record)["full_steps"] * 5
    assert batches_of_real_images * 64 == pytest.approx(200 * 60_000, rel=0.001)


def test_a_run_is_summarised_by_its_last_weights_and_not_its_best():
    planted = {
        "scores": {"purity": 0.55},
        "curves": {"probe_step": [10, 20, 30], "purity": [0.4, 0.9, 0.6]},
        "details": {"counts": [[30, 30], [40, 0], [0, 0]]},
    }
    record = BY_NAME["clusters"].load("laptop").records[0].model_copy(update=planted)
    assert list(summaries.full_run(record).values()) == [0.55, 30, 0.6, 0.4, 0.9, 0.6]


def test_the_vae_with_guesses_has_the_warm_starts_networks_steps_and_images():
    result = BY_NAME["warm-start"].load("laptop")
    ours, other = (
        summaries.record_of(result, summaries.STAGES[row]).config for row in ("warm", "guided")
    )
    shared = ["width", "hidden", "batch_size", "train_size", "shifts"]
    assert [other[n] for n in (*shared, "steps", "clusters", "cluster_images")] == [
        ours[n] for n in (*shared, "warm_steps", "mechanisms", "warm_images")
    ]


def test_the_baselines_have_icms_networks_and_as_many_real_images():
    result = BY_NAME["shifted-pixel"].load("laptop")
    ours = summaries.record_of(result, "icm").config
    shared = ["width", "hidden", "batch_size", "train_size", "tree_images", "tree_rounds"]
    for method in plans.BASELINES:
        other = summaries.record_of(result, method).config
        assert [other[n] for n in shared] == [ours[n] for n in shared]
        assert other["steps"] == ours["steps"] * ours["critic_steps"]


def test_classes_are_mixed_by_sharing_a_mechanism_and_not_by_their_size():
    record = BY_NAME["clusters"].load("laptop").records[0]
    counts = [[900, 2, 0], [0, 30, 20], [0, 0, 700], [1, 10, 15]]
    assert summaries.most_mixed(record.model_copy(update={"details": {"counts": counts}})) == (1, 2)


def test_mechanisms_that_follow_the_direction_are_pure_for_it_and_not_for_the_motion():
    record = BY_NAME["clusters"].load("laptop").records[0]
    counts = np.tile(np.eye(3, dtype=int), 3).tolist()
    found = summaries.action_purities(record.model_copy(update={"details": {"counts": counts}}))
    assert found == {"motion": 1 / 3, "direction": 1}


@pytest.mark.parametrize("colours", [(), (3,)])
def test_a_shared_effect_compares_the_ends_of_the_strongest_traversals(colours):
    result = BY_NAME["clusters"].load("laptop")
    run = next(run for run in result.runs if run.row == "fashion-mnist: icm")
    frames = np.full((2, 7, STEPS, 2, *colours), 100, np.uint8)  # row, coordinate, step, column
    frames[:, :, STEPS // 2] = 255
    for coordinate, end in enumerate([120, 20, 100, 80, 110, 100, 100]):
        frames[:, coordinate, -1] = end
    sheet = io.BytesIO()
    Image.fromarray(frames.reshape(2, -1, *colours)).save(sheet, "PNG")
    record = run.record.model_copy(update={"files": {"traversals.png": sheet.getvalue()}})
    planted = dataclasses.replace(result, runs=[run._replace(record=record)])
    assert summaries.shared_effects(planted, run.row) == [20 / 80]


def test_the_gain_from_doubling_compares_each_baselines_two_longest_runs():
    curves = {"vae": (0.5, 0.7, 0.71), "ada-gvae": (0.6, 0.9, 0.8), "beta-vae": (0.4,)}
    seen = [
        Observation(row, f"{steps:,} steps", 1000, value)
        for row, values in curves.items()
        for steps, value in zip((6_000, 24_000, 48_000), values, strict=False)
    ]
    length = Table("mechanisms/length", "", lambda _: [], lambda _: seen).load()
    assert summaries.doubling_gains(length) == pytest.approx([0.01, -0.1])


def test_a_size_gains_only_what_its_worse_seed_does():
    scores = {20: (0.5, 0.6), 10: (0.9, 0.55), 30: (0.53, 0.62)}
    seen = [
        Observation(row=f"vae, size {size}", column=f"mnist:{column}", seed=seed, value=value)
        for size, values in scores.items()
        for seed, value in enumerate(values)
        for column in ("shifted", "in_range")
    ]
    sizes = Table("mechanisms/sizes", "", lambda _: [], lambda _: seen).load()
    assert list(summaries.size_gains(sizes).values()) == pytest.approx([0.02])


def test_the_sizes_repeat_the_search_at_its_chosen_beta_with_a_second_seed():
    sizes, search = (BY_NAME[name].load("laptop") for name in ("sizes", "search"))
    assert not sizes.missing and set(sizes.frame["seeds"]) == {2}
    first = {record.key for record in sizes.records if record.seed == plans.DEVELOPMENT_SEED}
    assert first < {record.key for record in search.records}
    for config in (record.config for record in sizes.records):
        assert config["beta"] == vae.CHOSEN[config["dataset"], config["method"]][0]
