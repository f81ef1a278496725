import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from blockid import paths
from blockid.errors import UserError
from blockid.files import atomic_path
from blockid.results import store
from blockid.results.record import Record, pack_arrays, plain


def make_record(key="a", score=0.5):
    return Record(
        experiment="demo",
        revision=1,
        key=key,
        config={"seed": 0},
        seed=0,
        status="ok",
        scores={"r2": score},
        details={},
        curves={"loss": [1.0, None]},
        wall_seconds=1,
        cpu_seconds=1,
        device="cpu",
        hardware="abacus",
        versions={},
        commit=None,
        files={"arrays.npz": pack_arrays(x=[score])},
    )


def test_a_record_comes_back_whole():
    record = make_record()
    store.save(record)
    assert store.find("demo", "a") == record
    assert store.find("demo", "a").arrays()["x"] == [0.5]
    assert store.find("demo", "b") is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:50]),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\xff\x00\xfe"),
        lambda path: path.write_text("[]"),
        lambda path: path.write_text(path.read_text().replace("0.5", "0.9")),
        lambda path: path.write_text(path.with_name("b.json").read_text()),
        lambda path: next(path.parent.glob("a.*.npz")).write_bytes(b"x"),
    ],
)
def test_a_damaged_record_is_named_and_set_aside_alone(damage):
    path, other = store.save(make_record()), make_record("b")
    store.save(other)
    damage(path)
    with pytest.warns(UserWarning, match=r"a\.json is damaged"):
        assert store.find("demo", "a") is None
    assert len(list(path.parent.glob("a.json.damaged-*"))) == 1
    assert store.find("demo", "b") == other


def test_reformatting_is_no_damage():
    path = store.save(make_record())
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert store.find("demo", "a") == make_record()


def test_a_newer_format_is_refused_and_left_alone():
    path = store.save(make_record().model_copy(update={"format_version": 99}))
    with pytest.raises(UserError, match="Upgrade"):
        store.find("demo", "a")
    assert path.exists()


def test_the_users_store_comes_before_the_shipped_one(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "shipped_store", lambda: tmp_path)
    store.save(make_record(score=0.1), tmp_path)
    assert store.find("demo", "a").scores == {"r2": 0.1}
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    assert store.find("demo", "a") is None
    monkeypatch.delenv("BLOCKID_SHIPPED")
    store.save(make_record(score=0.2))
    assert store.find("demo", "a").scores == {"r2": 0.2}


def test_readers_never_see_a_mixture_of_concurrent_writers():
    def write_and_read(index):
        store.save(make_record(score=float(index)))
        found = store.find("demo", "a")
        return found.scores["r2"] == found.arrays()["x"][0]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(24)))


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(RuntimeError), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_values_become_strict_json():
    values = {"a": np.array([1.5, np.nan]), "b": (np.int64(2), float("inf"))}
    assert plain(values) == {"a": [1.5, None], "b": [2, None]}


@pytest.fixture
def platform(tmp_path, monkeypatch):
    """The platform's data and cache folders, as they are used without BLOCKID_HOME."""
    monkeypatch.delenv("BLOCKID_HOME")
    for kind in ("data", "cache"):
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", lambda _, kind=kind: tmp_path / kind)
    return tmp_path / "data", tmp_path / "cache"


def test_records_go_to_the_data_folder_and_those_in_the_cache_are_found(platform):
    data, cache = platform
    store.save(make_record("old"), cache / "records")
    assert store.save(make_record("new")).is_relative_to(data)
    assert [store.find("demo", key) for key in ("old", "new")] == [
        make_record("old"),
        make_record("new"),
    ]
    assert paths.home() == cache  # checkpoints and caches stay where the release has them


def test_gathering_empties_the_cache_and_replaces_no_record(platform):
    _, cache = platform
    store.save(make_record("a", 0.1), cache / "records")
    store.save(make_record("b", 0.2), cache / "records")
    store.save(make_record("a", 0.3))
    assert store.gather() == 2
    assert not list(cache.glob("records/*/*"))
    assert [found.record.scores["r2"] for found in store.candidates("demo", "a")] == [0.3, 0.1]
    assert store.find("demo", "b") == make_record("b", 0.2)
