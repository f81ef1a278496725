"""The shipped records of the ICM paper are complete, and agree with each other."""

import numpy as np
import pytest

from blockid.papers.icm.experiments import vae
from blockid.papers.icm.reading import trials
from blockid.papers.icm.tables import TABLES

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
        entry = (
            record.scores[f"{config['shifts'][0]}/in_range"],
            config["beta"],
            config["latent_size"],
        )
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
