import subprocess

import pytest

from blockid.book.repository import Repository, find_repository


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)

    def run(*arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True)

    run("init", "-q", "-b", "main")
    run("commit", "-q", "--allow-empty", "-m", "Published")
    return run


@pytest.mark.parametrize(
    ("remote", "slug"),
    [
        ("git@github.com:owner/name.git", "owner/name"),
        ("https://user:token@github.com/owner/name", "owner/name"),
        ("/srv/git/name.git", None),
    ],
)
def test_links_lead_to_the_last_published_commit(git, tmp_path, remote, slug):
    published = git("rev-parse", "HEAD").strip()
    git("remote", "add", "origin", remote)
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    git("branch", "-q", "--set-upstream-to", "origin/main")
    git("commit", "-q", "--allow-empty", "-m", "Not pushed")
    assert find_repository(tmp_path) == (slug and Repository(slug, published))


def test_a_workflow_names_the_repository(git, tmp_path, monkeypatch):
    assert find_repository(tmp_path) is None
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name")
    monkeypatch.setenv("GITHUB_SHA", "abc")
    url = find_repository(tmp_path).source_url("notebooks/a.py")
    assert url == "https://github.com/owner/name/blob/abc/notebooks/a.py"
