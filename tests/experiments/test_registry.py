import shlex

from blockid.experiments.registry import get_experiment, get_table
from blockid.report.provenance import command_for


def test_tables_are_found_in_subpackages():
    assert get_table("mechanisms/count").plan("smoke")[0].experiment is get_experiment("icm")


def test_a_command_sets_the_selectors_but_not_the_values_that_they_select():
    vae = get_experiment("vae")
    record = vae.lookup(vae.configure("laptop", dataset="fashion-mnist", method="beta-vae"))
    words = shlex.split(command_for(record))
    assert {word for word in words if "=" in word} == {"dataset=fashion-mnist", "method=beta-vae"}
