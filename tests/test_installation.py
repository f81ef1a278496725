"""What a fresh machine meets first: the pinned versions and the workflow."""

import re
from importlib import metadata

import yaml
from packaging.specifiers import SpecifierSet

from blockid.paths import project_root

ROOT = project_root()
#: The first major version of each action that runs on Node 24.
ON_NODE_24 = {"checkout": 5, "setup-python": 6, "upload-pages-artifact": 5, "deploy-pages": 5}


def test_every_pin_installs_on_the_oldest_python_that_we_accept():
    pins = dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / "constraints.txt").read_text()))
    pinned = [d for d in metadata.distributions() if pins.get(d.name) == d.version]
    needs = {d.name: SpecifierSet(d.metadata.get("Requires-Python") or "") for d in pinned}
    assert needs and not [name for name, pythons in needs.items() if "3.11.0" not in pythons]


def test_the_workflow_uses_current_actions_and_refuses_paper_on_a_hosted_runner():
    text = (ROOT / ".github/workflows/book.yml").read_text()
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", text)
    assert used and all(int(major) >= ON_NODE_24[name] for name, major in used)
    guard = yaml.safe_load(text)["jobs"]["book"]["steps"][0]
    assert "'paper'" in guard["if"] and "'github-hosted'" in guard["if"]
    assert guard["run"].strip().endswith("exit 1")
