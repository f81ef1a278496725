from dataclasses import replace

import pytest

from blockid.cli import main
from blockid.experiments.registry import get_experiment, get_table, tables
from blockid.experiments.tables import Table
from blockid.papers.content_style.images.earlier_scene import LABEL
from blockid.report.provenance import provenance_html
from blockid.results import store

EXPERIMENT = "causal3dident"
TABLE = "content-style/table-10"


def test_every_earlier_record_is_shown_labelled_and_never_returned_for_a_run():
    shown = set()
    for table in tables().values():
        jobs = [job for job in table.plan("laptop") if job.experiment.name == EXPERIMENT]
        if not jobs or type(table) is Table:  # a later table has nothing to fall back on
            continue
        result = table.load("laptop")
        assert not result.missing and LABEL in " ".join(result.warnings())
        assert LABEL in provenance_html("laptop", result.records, [])
        assert len({(run.row, run.record.seed) for run in result.runs}) == len(result.runs)
        returned = filter(None, (job.experiment.lookup(job.config) for job in jobs))
        assert not {record.key for record in returned} & {r.key for r in result.records}
        shown |= {record.key for record in result.records}
    shipped = {
        path.stem
        for path in (store.shipped_store() / EXPERIMENT).glob("*.json")
        if store.read(path).revision < get_experiment(EXPERIMENT).revision
    }
    assert shown == shipped


def test_they_outlive_a_change_of_the_profile(monkeypatch):
    table = get_table(TABLE)
    before = table.load().frame
    monkeypatch.setitem(get_experiment("causal3dident").profiles["laptop"], "steps", 7)
    result = table.load()
    assert result.frame.equals(before)
    assert result.table.plan("laptop")[0].config.steps == 1_200


def test_a_table_moves_to_new_records_only_when_they_are_complete():
    experiment, whole = get_experiment(EXPERIMENT), get_table(TABLE)
    table = replace(whole, plan=lambda _: whole.plan("smoke")[:2])
    experiment.run(table.plan("laptop")[0].config, "cpu")
    halfway = table.load()
    assert {record.revision for record in halfway.records} == {1}
    assert "1 of 2 so far" in " ".join(halfway.warnings())
    for result in (table.load(train=True, device="cpu"), table.load()):
        assert {record.revision for record in result.records} == {experiment.revision}
        assert LABEL not in " ".join(result.warnings())


def test_other_profiles_and_hidden_shipped_records_do_not_fall_back(monkeypatch):
    assert not get_table(TABLE).load("paper").runs
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    assert not get_table(TABLE).load("laptop").runs


@pytest.mark.parametrize("form", ["text", "csv", "latex", "markdown"])
def test_the_command_says_so_in_every_format(form, capsys):
    assert main(["table", TABLE, "--format", form]) == 0
    assert LABEL in "".join(capsys.readouterr())
