import re
import typing

import pytest
import torch

from blockid import limits, paths
from blockid.cli import main
from blockid.config import Config
from blockid.data.images import load_images
from blockid.errors import UserError
from blockid.experiments.base import Experiment
from blockid.experiments.registry import experiments, get_experiment


def is_whole(annotation):
    return annotation is int or any(map(is_whole, typing.get_args(annotation)))


@pytest.mark.parametrize("name", experiments())
def test_every_size_has_a_limit(name):
    experiment = get_experiment(name)
    fields = experiment.config.model_fields
    sizes = [size for size in fields if is_whole(fields[size].annotation) and "seed" not in size]
    assert sizes
    for size in sizes:
        is_list = typing.get_origin(fields[size].annotation) is tuple
        with pytest.raises(UserError, match=f"{size}=.*(at most|less than)"):
            experiment.configure("smoke", **{size: (8, 10**9) if is_list else 10**9})


@pytest.mark.parametrize(
    "command",
    [
        "run numerical --set batch_size=1e9",
        "run numerical --set steps=1e12",
        f"run numerical --set hidden={','.join('8' * 101)}",
        "run causal3dident --set train_images=1e10",
        "render --out scenes --per-class 1000000000",
        "render --out scenes --per-class 1 --test-per-class 1000000000",
    ],
)
def test_a_huge_size_is_one_line_and_status_two(command, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert re.fullmatch(r"blockid: error: .* at most \d.*\n", capsys.readouterr().err)
    assert not list(tmp_path.iterdir())


def test_a_huge_count_of_images_is_refused():
    with pytest.raises(UserError, match="3,500,000"):
        load_images("causal3dident", count=10**10)


def test_what_users_ask_for_is_accepted():
    numerical, images = get_experiment("numerical"), get_experiment("mpi3d")
    assert numerical.configure("paper", steps=3e6, batch_size=65_536, seed=2**62, content_size=100)
    assert images.configure("paper", train_images=986_400, output_size=8192, batch_size=8192)

    class Mine(Config):
        width: int = 10**9

    assert Mine().width == 10**9


@pytest.mark.parametrize("allocate", [bytearray, torch.empty])
def test_running_out_of_memory_is_a_users_error(allocate):
    greedy = Experiment("greedy", 1, Config, {}, lambda *_: allocate(2**55))
    with pytest.raises(UserError, match="more memory"):
        greedy.run(Config(), "cpu")


def test_the_manual_states_the_limits():
    text = (paths.project_root() / "book/manual/records.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| (.*) \| ([\d,]+) \|$", text)
    stated = {
        name: int(limit.replace(",", ""))
        for names, limit in rows
        for name in re.findall(r"`(\w+)`", names)
    }
    assert stated == limits.LIMITS | {"steps": limits.OTHER}
