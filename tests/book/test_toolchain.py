import subprocess
import sys

WITHOUT_THE_EXTRA = """
import importlib, importlib.machinery, pkgutil, sys

ABSENT = {"IPython", "ipykernel", "jupyter_book", "jupytext", "nbformat", "papermill", "sphinx"}

class Finder(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ABSENT else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = Finder

import blockid, blockid.cli
for module in pkgutil.walk_packages(blockid.__path__, "blockid."):
    if module.name.split(".")[1] not in ("__main__", "book", "report"):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:
            assert error.name == "triton", error
assert blockid.cli.main(["table"]) == 0
sys.exit(blockid.cli.main(["build"]))
"""


def test_the_library_works_without_the_toolchain_and_a_build_asks_for_it(tmp_path):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 2, process.stderr
    assert "'book' extra" in process.stderr
