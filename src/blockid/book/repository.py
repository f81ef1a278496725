"""Where the book's sources are published, if anywhere: the basis of source and launch links."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from blockid.results.provenance import git

__all__ = ["Repository", "find_repository"]

# Only the owner and name are kept, so a token in a remote's address never reaches a page.
_GITHUB_REMOTE = re.compile(
    r"(?:(?:https|ssh)://)?(?:[^@/]+@)?github\.com[:/](?P<slug>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Repository:
    """A GitHub repository (``owner/name``) at one commit."""

    slug: str
    commit: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.slug}"

    @property
    def pages_url(self) -> str:
        """Where the workflow publishes the book."""
        owner, name = self.slug.split("/")
        host = f"{owner.lower()}.github.io"
        return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"

    def source_url(self, path: str) -> str:
        return f"{self.url}/blob/{self.commit}/{quote(path)}"

    def binder_url(self, path: str) -> str:
        """Opens the committed Jupytext source, not a generated file, as a notebook on Binder."""
        target = quote(f"lab/tree/{path}?factory=Jupytext+Notebook", safe="")
        return f"https://mybinder.org/v2/gh/{self.slug}/{self.commit}?urlpath={target}"


def find_repository(root: Path) -> Repository | None:
    """The GitHub repository of the checkout at ``root``, at the last commit known to be there."""
    if not (root / ".git").exists():
        return None
    if (slug := os.environ.get("GITHUB_REPOSITORY")) and (commit := os.environ.get("GITHUB_SHA")):
        return Repository(slug, commit)
    remote = _GITHUB_REMOTE.fullmatch(git(root, "remote", "get-url", "origin") or "")
    pushed = git(root, "merge-base", "HEAD", "@{upstream}")
    return Repository(remote["slug"], pushed) if remote and pushed else None
