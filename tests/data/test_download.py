import errno
import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

import pytest

from blockid.data.download import fetch
from blockid.errors import UserError
from blockid.paths import data_dir

BODY = bytes(range(256)) * 40
CHECKSUM = f"md5:{hashlib.md5(BODY).hexdigest()}"


@pytest.fixture
def get(mirror):
    mirror.files["set/a.bin"] = BODY
    origin = f"{mirror.url}/origin/a.bin"
    return lambda checksum=CHECKSUM, **options: fetch("set/a.bin", origin, checksum, **options)


def visible():
    return sorted(p.name for p in (data_dir() / "set").glob("[!.]*"))


def test_a_file_is_fetched_once_from_the_mirror(get, mirror):
    with ThreadPoolExecutor(3) as pool:
        paths = set(pool.map(lambda _: get(), range(3)))
    assert paths == {data_dir() / "set/a.bin"} and get().read_bytes() == BODY
    assert mirror.requests == [("/set/a.bin", None)]


def test_without_a_mirror_the_origin_is_used(get, mirror, monkeypatch):
    monkeypatch.delenv("BLOCKID_MIRROR")
    mirror.files["origin/a.bin"] = BODY
    get(f"sha256:{hashlib.sha256(BODY).hexdigest()}")
    assert mirror.requests == [("/origin/a.bin", None)]


def test_a_mirror_may_be_a_folder(get, tmp_path, monkeypatch):
    (tmp_path / "my mirror/set").mkdir(parents=True)
    (tmp_path / "my mirror/set/a.bin").write_bytes(BODY)
    monkeypatch.setenv("BLOCKID_MIRROR", str(tmp_path / "my mirror"))
    assert get().read_bytes() == BODY


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_connection_is_resumed(get, mirror, ranges):
    mirror.cuts, mirror.ranges = [3000, 4000], ranges
    assert get().read_bytes() == BODY
    last = "bytes=7000-" if ranges else "bytes=4000-"
    assert [wanted for _, wanted in mirror.requests] == [None, "bytes=3000-", last]


def test_the_next_call_resumes_a_stalled_download(get, mirror):
    mirror.cuts = [3000, 0, 0, 0]
    with pytest.raises(UserError, match="resume"):
        get()
    assert visible() == ["a.bin.part"]
    assert get().read_bytes() == BODY
    assert mirror.requests[-1][1] == "bytes=3000-" and visible() == ["a.bin"]


@pytest.mark.parametrize(("asked", "pause"), [("7", 7), (60, 60), (-60, 0), ("soon", 0), (None, 0)])
def test_a_busy_server_is_asked_again_when_it_says(get, mirror, monkeypatch, asked, pause):
    if isinstance(asked, int):
        asked = formatdate(time.time() + asked, usegmt=True)
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    mirror.replies = [(429, {"Retry-After": asked} if asked else {}, b"")]
    assert get().read_bytes() == BODY
    assert pauses == [pytest.approx(pause, rel=0.3)]


@pytest.mark.parametrize(
    ("headers", "cause", "requests"), [({}, "429", 3), ({"Retry-After": "3600"}, "60 minutes", 1)]
)
def test_a_server_that_stays_busy_is_reported(get, mirror, headers, cause, requests):
    mirror.replies = [(429, headers, b"")] * 9
    with pytest.raises(UserError, match=cause):
        get()
    assert len(mirror.requests) == requests


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {"Content-Type": "text/html; charset=utf-8"}, b"<html>Sign in"), "web page"),
        ((206, {"Content-Type": "text/html"}, b"<html>Sign in"), "web page"),
        ((200, {}, b"<html>Sign in" * 1000), "does not continue"),
        ((200, {}, b""), "does not continue"),
    ],
)
def test_another_reply_leaves_a_partial_file_as_it_is(get, mirror, reply, cause):
    part = data_dir() / "set/a.bin.part"
    part.parent.mkdir(parents=True)
    part.write_bytes(BODY[:3000])
    mirror.replies = [reply]
    with pytest.raises(UserError, match=cause):
        get()
    assert part.read_bytes() == BODY[:3000]
    assert get().read_bytes() == BODY


def test_a_restart_that_breaks_off_sooner_loses_nothing(get, mirror):
    mirror.cuts, mirror.ranges = [3000, 100], False
    assert get().read_bytes() == BODY
    assert mirror.requests[-1][1] == "bytes=3000-"


def test_a_web_page_is_never_taken_for_the_file(get, mirror):
    mirror.replies = [(200, {"Content-Type": "text/html"}, b"<html>Quota exceeded")]
    with pytest.raises(UserError, match="web page"):
        get(checksum=None)
    assert visible() == []


def test_a_complete_part_is_accepted(get):
    (data_dir() / "set").mkdir(parents=True)
    (data_dir() / "set/a.bin.part").write_bytes(BODY)
    assert get().read_bytes() == BODY


def test_a_wrong_download_is_discarded(get):
    with pytest.raises(UserError, match="checksum"):
        get("md5:" + "0" * 32)
    assert visible() == []


def test_a_wrong_local_file_is_reported_and_kept(get):
    path = get()
    path.write_bytes(b"mine")
    with pytest.raises(UserError, match="checksum"):
        get()
    assert path.read_bytes() == b"mine"


def test_a_missing_file_says_where_to_put_it(get, mirror):
    with pytest.raises(UserError, match="BLOCKID_DATA"):
        get(download=False)
    assert not mirror.requests
    mirror.files.clear()
    with pytest.raises(UserError, match=r"404.*BLOCKID_MIRROR"):
        get()
    assert len(mirror.requests) == 1


def test_a_full_disk_is_reported(get, mirror, monkeypatch):
    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(Path, "open", full)
        get()
    assert visible() == [] and len(mirror.requests) == 1
