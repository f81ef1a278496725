import os
import shutil
import subprocess
import sys
import warnings

import pytest
import torch

from blockid.book import pipeline
from blockid.book.chapters import find_chapters
from blockid.book.execute import execute
from blockid.book.notices import is_about_the_machine
from blockid.errors import MachineWarning
from blockid.paths import project_root

OLD_DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12020; return 0; }
"""
NOISY = """
import logging, os, warnings
from blockid.errors import MachineWarning
warnings.warn("no\\ncompiler", MachineWarning)
logging.getLogger("matplotlib").warning("no font")
os.write(2, b"[W CUDAGraph.cpp] deprecated")
print(device)
"""


@pytest.fixture
def old_driver(tmp_path, monkeypatch):
    """A libcuda from the days of CUDA 12.2, first on the library path of any new process."""
    if sys.platform != "linux" or not shutil.which("gcc") or (torch.version.cuda or "") < "13":
        pytest.skip("needs Linux, gcc and a PyTorch for CUDA 13")
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=OLD_DRIVER, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)


def test_a_chapter_builds_with_an_old_driver(old_driver, tmp_path, monkeypatch, capsys):
    def typeset(source, out, preview):
        return shutil.copytree(source, out / "html")

    monkeypatch.setattr(pipeline, "_typeset", typeset)
    site = pipeline.build(project_root(), tmp_path, profile="smoke", only=["numerical"]).parent
    assert capsys.readouterr().err.count("driver on your system is too old") == 1
    page = (site / "notebooks/numerical.ipynb").read_text("utf-8")
    assert "image/png" in page and "NVIDIA" not in page


@pytest.mark.parametrize(("device", "cells"), [("cpu", 3), ("mps", 4)])
def test_notices_stay_out_of_a_chapter_which_gets_the_device(project, monkeypatch, device, cells):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # under pytest, ipykernel leaves native output alone
    project.chapter("demo", NOISY)
    (chapter,) = find_chapters(project.root)
    chapter.source.write_text(chapter.source.read_text().replace("seed:", 'device = "auto"\nseed:'))
    notebook = execute(chapter, "laptop", {}, device)
    assert [output.text for output in notebook.cells[-1].outputs] == [f"{device}\n"]
    assert notebook.metadata["notices"] == ["no compiler"]
    assert len(notebook.cells) == cells


@pytest.mark.parametrize(
    ("message", "category", "filename", "expected"),
    [
        ("slower", MachineWarning, "/src/blockid/devices.py", True),
        ("sm_61", UserWarning, "/env/site-packages/torch/cuda/__init__.py", True),
        ("cores", UserWarning, "/usr/lib/python3/dist-packages/joblib/context.py", True),
        ("x (Triggered internally at aten/mps/MPSFallback.mm:9.)", UserWarning, "cell.py", True),
        ("x (Triggered internally at aten/native/ReduceOps.cpp:9.)", UserWarning, "cell.py", False),
        ("empty", RuntimeWarning, "/home/torch/env/site-packages/numpy/_methods.py", False),
        ("divide by zero", RuntimeWarning, "/src/blockid/theory/cube.py", False),
    ],
)
def test_only_the_machine_is_excused(message, category, filename, expected):
    assert is_about_the_machine(message, category, filename) == expected


@pytest.mark.parametrize("category", [RuntimeWarning, UserWarning])
def test_a_notice_obeys_filters_on_either_standard_category(category):
    with warnings.catch_warnings(action="error", category=category), pytest.raises(MachineWarning):
        warnings.warn("slower", MachineWarning, stacklevel=1)
