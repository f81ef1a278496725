import time
from concurrent.futures import ThreadPoolExecutor

from blockid.files import locked, scratch_folder, tidy


def test_a_lock_that_removes_its_file_still_admits_one_at_a_time(tmp_path):
    inside = []

    def enter(_):
        with locked(tmp_path / "a.lock"):
            inside.append(None)
            time.sleep(0.002)
            alone = len(inside) == 1
            inside.pop()
        return alone

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(enter, range(60)))
    assert not list(tmp_path.iterdir())


def test_tidying_removes_what_is_abandoned_and_spares_what_is_in_use(tmp_path):
    (tmp_path / ".dead-r1.2.partial").mkdir()
    (tmp_path / "dead.lock").touch()
    with scratch_folder(tmp_path, "live-r1.2") as scratch:
        tidy(tmp_path)
        assert set(tmp_path.iterdir()) == {scratch, tmp_path / ".live-r1.2.lock"}
    assert not list(tmp_path.iterdir())
