"""Every shipped record names a commit of main, with no uncommitted change.

An sdist or a shallow clone has no history to search, so there only the form of the name is checked.
"""

import json
import re
import shutil
import subprocess

import pytest

from blockid.paths import project_root
from blockid.results import store
from blockid.results.provenance import git

SHIPPED = {path.parent.name for path in store.shipped_store().glob("*/*.json")}


def history(root):
    """The commits that lead to the checkout at `root`; None if it does not have them all."""
    if not (root / ".git").exists() or git(root, "rev-parse", "--is-shallow-repository") != "false":
        return None
    return git(root, "rev-list", "HEAD").split()


def is_clean(commit, known):
    if not re.fullmatch(r"[0-9a-f]{12,40}", commit or ""):
        return False
    return known is None or any(full.startswith(commit) for full in known)


def unclean(experiment):
    known = history(project_root())
    paths = sorted((store.shipped_store() / experiment).glob("*.json"))
    commits = {path.name: json.loads(path.read_bytes())["commit"] for path in paths}
    return {name: commit for name, commit in commits.items() if not is_clean(commit, known)}


@pytest.mark.parametrize("experiment", sorted(SHIPPED))
def test_shipped_records_name_a_clean_commit_of_main(experiment):
    assert not unclean(experiment), "Recompute these from a commit of main; see CONTRIBUTING.md."


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_check_in_a_checkout_a_shallow_clone_and_an_sdist(tmp_path):
    def run(*arguments):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *who, *arguments], cwd=tmp_path, text=True).strip()

    def commit(message):
        run("commit", "--quiet", "--allow-empty", "--message", message)
        return run("rev-parse", "--short=12", "HEAD")

    run("init", "--quiet")
    first, dropped = commit("first"), commit("never merged")
    run("reset", "--quiet", "--hard", first)
    commit("last")
    run("clone", "--quiet", "--depth=1", tmp_path.as_uri(), "shallow")
    (tmp_path / "sdist").mkdir()  # unpacked inside another project's checkout
    for folder in (".", "shallow", "sdist"):
        known = history(tmp_path / folder)
        assert is_clean(first, known)
        assert not is_clean(f"{first}+changes", known) and not is_clean(None, known)
        assert is_clean(dropped, known) == (folder != ".")
