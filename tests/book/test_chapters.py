import subprocess
import sys

import nbformat
import pytest

from blockid.book.chapters import Parameter, export_notebooks, find_chapters
from blockid.book.toolchain import BuildError
from blockid.errors import UserError


def test_parameters_are_read_with_their_comments(project):
    project.chapter("demo")
    assert find_chapters(project.root)[0].parameters() == [
        Parameter("profile", '"laptop"', "smoke, laptop or paper"),
        Parameter("seed", "0", "seed of the run, #1 is fine too"),
    ]


def test_malformed_cell_metadata_is_an_error_and_not_a_lost_caption(project):
    project.chapter("demo", '1\n\n# %% mystnb={"image": {"alt": "unclosed"}\n2')
    with pytest.raises(BuildError, match="not valid JSON"):
        find_chapters(project.root)[0].notebook()


def test_an_export_runs_under_plain_papermill_in_another_folder(project, tmp_path):
    project.chapter("demo", "print(seed + 1)")
    (path,) = export_notebooks(find_chapters(project.root), tmp_path / "exported")
    command = [sys.executable, "-m", "papermill", path, "out.ipynb", "-p", "seed", "7"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs[0].text == "8\n"


def test_an_export_replaces_a_readers_work_only_when_forced(project, tmp_path):
    project.chapter("demo")
    chapters = find_chapters(project.root)
    (path,) = export_notebooks(chapters, tmp_path)
    export_notebooks(chapters, tmp_path)
    path.write_text("my notes")
    with pytest.raises(UserError, match="--force"):
        export_notebooks(chapters, tmp_path)
    assert path.read_text() == "my notes"
    export_notebooks(chapters, tmp_path, force=True)
    nbformat.validate(nbformat.read(path, 4))
