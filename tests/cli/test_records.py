import json
import os

import pytest

from blockid.cli import main
from blockid.data.images import load_images
from blockid.experiments.registry import get_experiment
from blockid.results import store


@pytest.fixture
def record(monkeypatch):
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    numerical = get_experiment("numerical")
    return numerical.run(numerical.configure("smoke", steps=3, controls=False), "cpu")


def test_the_list_has_the_users_records_of_any_revision_and_the_shipped(
    record, capsys, monkeypatch
):
    store.save(record.model_copy(update={"experiment": "gone", "revision": 0, "key": "0ld"}))
    monkeypatch.delenv("BLOCKID_SHIPPED")
    assert main(["records", "list", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert {row["key"] for row in rows if row["origin"] == "user"} == {record.key, "0ld"}
    shipped = {row["path"] for row in rows if row["origin"] == "shipped"}
    assert shipped == set(map(str, store.shipped_store().glob("*/*.json"))) != set()
    assert main(["records", "show", "gone/0ld"]) == 0
    assert f"{record.scores['content']}" in capsys.readouterr().out


def test_a_record_is_shown_by_the_start_of_its_key(record, capsys):
    assert main(["records", "show", record.key[:5], "--json"]) == 0
    assert capsys.readouterr().out == record.to_json()
    assert main(["records", "list"]) == 0
    assert record.key in capsys.readouterr().out.splitlines()[2]


def test_checking_recomputes_and_compares_without_storing(record, capsys):
    assert main(["records", "check", record.key, "--device", "cpu", "--tolerance", "0"]) == 0
    assert "agrees" in capsys.readouterr().out
    wrong = record.model_copy(update={"scores": {"content": record.scores["content"] + 0.2}})
    store.save(wrong)
    assert main(["records", "check", record.key, "--device", "cpu"]) == 1
    assert "differs: the largest difference is 0.2000" in capsys.readouterr().out
    assert store.find("numerical", record.key) == wrong


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("show", "needs a key"),
        ("show zz", "No record"),
        ("show icm/aa1", "No record"),
        ("show aa", "2 keys"),
        ("clean aa1", "takes no key"),
        ("check aa1", "revision 0"),
        ("check aa2", "another version"),
        ("check aa2 --tolerance nan", "0 or more"),
    ],
)
def test_a_mistake_is_one_line_and_status_two(command, cause, record, capsys):
    store.save(record.model_copy(update={"key": "aa1", "revision": 0}))
    store.save(record.model_copy(update={"key": "aa2"}))
    assert main(["records", *command.split()]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


def test_cleaning_frees_caches_and_leftovers_and_nothing_else(record, home):
    def files():
        return {path for path in home.rglob("*") if path.is_file()}

    def write(*names):
        for name in names:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text("x")

    write("checkpoints/icm-1/training-cpu.pt", "data/mnist/a.gz", "images/holiday-2020/a.png")
    write("checkpoints/icm-1/.training-cpu.11111111.pt")  # still being written
    kept = files()
    load_images("mpi3d", size=8, count=2)
    write("checkpoints/icm-1.lock", "images/.a.partial/images.npy", "surveys/0123456789abcdef.npz")
    write("morphometry/width-1-0123456789abcdef.npy", old := "records/icm/.a.0123abcd.json")
    os.utime(home / old, (0, 0))
    assert main(["records", "clean"]) == 0
    assert files() == kept
    assert store.find("numerical", record.key) == record
