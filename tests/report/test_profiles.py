from blockid.experiments.registry import get_table
from blockid.report.profiles import profile_changes, settings_of


def changes(table):
    experiment = get_table(table).plan("laptop")[0].experiment
    return profile_changes(experiment, configure=settings_of(table))


def test_a_setting_without_effect_is_shown_as_absent():
    simclr, barlow = changes("content-style/table-6"), changes("content-style/table-10")
    assert simclr.loc["network", "paper"] == "resnet18"
    assert simclr.loc["widths", "paper"] == "–" != simclr.loc["widths", "laptop"]
    assert "initial_temperature" in simclr.index
    assert "initial_temperature" not in barlow.index
    assert "initial_redundancy_weight" in barlow.index
