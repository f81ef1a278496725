"""Run the shell and Python examples of the README and the manual, at small sizes.

Every line of a shell example is run unless `NOT_RUN` lists it. The examples that are small already
are run as written, by `book/test_manual.py`.
"""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trimesh

from blockid import cli
from blockid.book.generated import option_table
from blockid.experiments.registry import experiments
from blockid.results.store import user_store
from blockid.sweep import cluster as sweep_cluster
from tests.book.test_manual import EXAMPLES, ROOT, blocks
from tests.papers.content_style.photos import write_photos

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("book/manual/*.md"))]

#: The start of each command that is not run, and why.
NOT_RUN = {
    "blockid run numerical --profile paper --device cuda": "needs a GPU",
    "blockid sweep content-style/figure-10 --profile paper --per-gpu 8": "needs a GPU",
    "python -m benchmarks.paper_steps": "times full-size steps, and is meant for a GPU",
    "blockid run pretrained --set model=resnet50.a1_in1k": "downloads 100 MB of weights",
    "dask scheduler": "starts a cluster; the `scheduler` fixture takes its place",
    "OMP_NUM_THREADS=1 dask worker": "joins that cluster",
    "blockid scoreboard": "is slow, and `book/test_manual.py` runs the commands page's",
    "make book": "downloads 7 GB of packages",
    "blockid sweep byol.yaml": "`test_objectives.py` runs it at a smaller size, then its table",
    "make test": "runs these tests",
    "make gpu": "needs a GPU; `benchmarks/test_gpu.py` tests its logic",
    "conda": "downloads packages",
}

#: What is replaced in a page's Python examples to make them small.
SMALLER = {
    "README": {"range(1000)": "range(10)"},
    "data": {"count=7_000": "count=140"},
    # With these shifts the run has a shipped record.
    "mechanisms": {"**W": 'shifts=("pixel:thickness", "pixel:width", "pixel:slant"), **W'},
    "photographs": {'"laptop"': '"smoke"'},
    "process": {"steps=300": "steps=3"},  # `test_own_process.py` runs it as written
    "rendering": {"sample_latents(1000": "sample_latents(7"},
    "sweeps": {'"laptop"': '"smoke"', "range(5)": "range(1)"},
}


def smaller(args):
    """The arguments that are appended to a command to make it small. A later option wins."""
    command = args.handler.__module__.removeprefix("blockid.cli.")
    if (command == "run" and not args.settings) or (command == "sweep" and not args.dry_run):
        return ["--profile", "smoke"]
    if command == "render":
        return ["--per-class", "1", "--test-per-class", "1", "--size", "16"]
    if command == "verify" and not args.names:
        return ["helix"]
    return []


def is_listed(words, start):
    return words[: len(start.split())] == start.split()


def fenced(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


AS_WRITTEN = [example.values[0] for example in EXAMPLES]
SHOWN = [
    (page, words)
    for page in PAGES
    for block in blocks(page)
    if block not in AS_WRITTEN
    for words in block
]


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """Enter a folder with the files that the examples read, and return their variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))  # a plug-in adds the working folder to it
    monkeypatch.setenv("BLOCKID_MIRROR", str(tmp_path / "empty"))  # so that a download fails
    for page in PAGES:
        for text in [*fenced(page, "yaml"), *fenced(page, "python")]:
            if name := re.match(r"# (\S+\.(?:yaml|py))\n", text):
                Path(name[1]).write_text(text, "utf-8")
    latents = np.random.default_rng(0).normal(size=(240, 3))
    factors = pd.DataFrame(latents, columns=["shape", "size", "hue"])
    factors.to_csv("factors.csv", index=False)
    embeddings = np.tanh(latents[:, :2])
    np.save("embeddings.npy", embeddings)
    write_photos(tmp_path, objects=12, views=3)
    Path("my-meshes").mkdir()
    trimesh.creation.box().export("my-meshes/hare.obj")
    return {"embeddings": embeddings, "factors": factors}


@pytest.fixture
def scheduler(monkeypatch):
    """The address of a Dask scheduler with one worker, both in this process.

    Local sweeps use it too, because a worker process takes longer to start than their runs take.
    """
    from distributed import Scheduler, SpecCluster, Worker

    options = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}
    worker = {"cls": Worker, "options": {**options, "nthreads": 1, "memory_limit": 0}}
    with SpecCluster({0: worker}, {"cls": Scheduler, "options": options}) as cluster:
        address = cluster.scheduler_address
        monkeypatch.setattr(sweep_cluster, "local", lambda _: sweep_cluster.existing(address))
        yield address


def with_own_scheduler(text, request):
    return re.sub(r"tcp://[\w.:-]+", lambda _: request.getfixturevalue("scheduler"), text)


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(words, id=f"{page.stem}: {shlex.join(words)}")
        for page, words in SHOWN
        if not any(is_listed(words, start) for start in NOT_RUN)
    ],
)
def test_the_command_runs(words, inputs, request, capsys):
    program, *arguments = (with_own_scheduler(word, request) for word in words)
    assert program == "blockid", "Run this command here, or give a reason in NOT_RUN."
    extra = smaller(cli.build_parser().parse_args(arguments))
    trains = "--profile" in extra
    if trains and arguments[0] == "sweep":
        request.getfixturevalue("scheduler")
    if trains:  # another profile may take other settings, so validate those of the page too
        assert cli.main([*arguments, {"run": "--settings", "sweep": "--dry-run"}[words[1]]]) == 0
        capsys.readouterr()
    assert cli.main([*arguments, *extra]) == 0
    assert capsys.readouterr().out
    assert any(user_store().glob("*/*.json")) == trains


@pytest.mark.parametrize("start", NOT_RUN)
def test_a_command_that_is_not_run_is_still_shown(start):
    assert any(is_listed(words, start) for _, words in SHOWN)


# The grid of the notebooks page needs exported chapters, so `book/test_manual.py` runs it.
WITH_PYTHON = [page for page in PAGES if fenced(page, "python") and page.stem != "notebooks"]


@pytest.mark.parametrize("page", WITH_PYTHON, ids=lambda page: page.stem)
def test_the_python_examples_run(page, inputs, request, capsys):
    examples = fenced(page, "python")
    for old, new in SMALLER.get(page.stem, {}).items():
        assert any(old in example for example in examples)
        examples = [example.replace(old, new) for example in examples]
    variables = {"__name__": "__main__", **inputs}
    for example in examples:
        exec(with_own_scheduler(example, request), variables)
        if "print(" in example:
            assert re.search(r"\d\.\d", capsys.readouterr().out)


def test_commands_within_sentences_have_the_options_that_they_name():
    parser = cli.build_parser()
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    mentions = re.findall(r"`blockid (\w+)([^`]*)`", text)
    assert mentions
    for command, rest in mentions:
        known = re.findall(r"--[\w-]+", option_table(parser, command))
        assert set(re.findall(r"--[\w-]+", rest)) <= set(known), command + rest


def test_the_commands_page_lists_every_experiment():
    text = (ROOT / "book/manual/commands.md").read_text("utf-8")
    rows = text.partition("| Experiment |")[2].partition("\n\n")[0]
    assert set(re.findall(r"(?<!})`(\w+)`", rows)) == set(experiments())
