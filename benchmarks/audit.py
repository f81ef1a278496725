"""``blockid audit`` from start to finish on large inputs, beside version 0.1."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness

WIDTH, BLOCK = 512, 50_000
NAMES = [f"f{k}" for k in range(9)]
RELEASE = "a982bf2"
CONTENT = "f0,f1,f2,f3,class"

METHOD = """The whole command in a new process with one thread: processor time, and peak resident
memory, which counts the mapped input file. Embeddings have 512 float32 dimensions: a noisy tanh of
four real factors and a class of seven. Five more factors are absent from them. Factors are in a CSV
file. The audit includes shuffled baselines, intervals, ceilings and the reverse regression. The
baseline is the same command of version 0.1."""


def write_inputs(folder: Path, rows: int) -> list[str]:
    """Write embeddings and factors, and return the two paths."""
    rng = np.random.default_rng(0)
    real, classes = rng.normal(size=(rows, len(NAMES))), rng.integers(7, size=rows)
    factors = pd.DataFrame(real, columns=NAMES).assign(
        **{"class": np.array(list("abcdefg"))[classes]}
    )
    factors.to_csv(folder / "factors.csv", index=False, float_format="%.6f")
    content = np.column_stack([real[:, :4], np.eye(7)[classes]]).astype(np.float32)
    mixing = rng.normal(scale=0.5, size=(content.shape[1], WIDTH)).astype(np.float32)
    with (folder / "codes.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (rows, WIDTH)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, rows, BLOCK):
            block = np.tanh(content[start : start + BLOCK] @ mixing)
            (block + 0.1 * rng.standard_normal(block.shape, dtype=np.float32)).tofile(file)
    return [str(folder / "codes.npy"), str(folder / "factors.csv")]


def run(paths: list[str], source: Path | None = None) -> tuple[float, float, int, str]:
    """Processor seconds, peak megabytes, exit status and output of one command."""
    program = "import sys; from blockid.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "audit", *paths, "--content", CONTENT, "--json"]
    env = os.environ | {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
    env |= {"PYTHONPATH": str(source)} if source else {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return usage.ru_utime + usage.ru_stime, megabytes, os.waitstatus_to_exitcode(status), output


def released_source(folder: Path) -> Path:
    """Unpack the package of version 0.1 from the repository's history, and compile it."""
    command = ["git", "archive", "--format=zip", "-o", folder / "release.zip", RELEASE, "src"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    shutil.unpack_archive(folder / "release.zip", folder)
    compileall.compile_dir(folder / "src", quiet=1)
    return folder / "src"


def right_verdicts(output: str) -> int:
    """Of ten factors and the block."""
    report = json.loads(output)
    found = [finding["verdict"] for finding in [*report["factors"].values(), report["block"]]]
    return int(np.sum(np.array(found) == ["kept"] * 4 + ["discarded"] * 5 + ["kept", "identified"]))


def main() -> None:
    """Measure at the target size, at ten times the rows, and above the limit."""
    report = harness.Report("audit", "Auditing large embeddings", METHOD)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = write_inputs(folder, 100_000)
        released = run(paths, released_source(folder))
        seconds, megabytes, _, output = run(paths)
        report.compare("100,000 rows, time", baseline=released[0], ours=seconds, target=1)
        report.compare(
            "100,000 rows, memory", baseline=released[1], ours=megabytes, target=1, unit="MB"
        )
        report.limit("100,000 rows, right verdicts of 11", ours=right_verdicts(output), at_least=11)

        paths = write_inputs(folder, 1_000_000)
        seconds, megabytes, _, output = run(paths)
        report.limit("1,000,000 rows, time", ours=seconds, unit="s")
        report.limit("1,000,000 rows, memory", ours=megabytes, unit="MB")
        report.limit(
            "1,000,000 rows, right verdicts of 11", ours=right_verdicts(output), at_least=11
        )

        huge = folder / "huge.npy"  # a sparse file, which takes no room
        np.lib.format.open_memmap(huge, "w+", np.float32, (10_000_000, WIDTH))
        refusal, _, status, _ = run([str(huge), paths[1]])
        if status != 2:
            raise SystemExit("An input above the limit was not refused.")
        report.limit("refusing 10,000,000 rows", ours=refusal, unit="s")
    report.save()


if __name__ == "__main__":
    main()
