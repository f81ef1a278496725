import functools
import os

# One thread a process: the tests run on several workers.
for _library in ("OMP", "MKL", "OPENBLAS"):
    os.environ.setdefault(f"{_library}_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
# The tests compute on the CPU whatever the machine has, unless they name another device.
os.environ["BLOCKID_DEVICE"] = "cpu"

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile(
    "blockid", derandomize=True, deadline=None, database=None, max_examples=25
)
settings.load_profile("blockid")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test starts with an empty store, and never touches the user's."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BLOCKID_HOME", str(folder))
    monkeypatch.delenv("BLOCKID_DATA", raising=False)
    return folder


def pytest_runtest_setup(item):
    if marker := item.get_closest_marker("gpu"):
        from blockid.devices import resolve_device
        from blockid.errors import UserError

        try:
            resolve_device(*marker.args or ["cuda"])
        except UserError as error:
            pytest.skip(str(error))


@pytest.fixture
def loader():
    """Given `score`, a loader of tables whose every cell is `score` of the published one."""
    from blockid.experiments.tables import Table
    from blockid.results import published
    from blockid.results.comparison import Observation

    def load(score, name):
        cells = published.cells(name).itertuples()
        seen = [Observation(cell.row, cell.column, 0, score(cell.mean)) for cell in cells]
        return Table(name, "", lambda _: [], lambda _: seen).load()

    return lambda score: functools.partial(load, score)
