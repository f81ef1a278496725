"""``blockid audit`` from start to finish on large inputs, beside scikit-learn's probes."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from benchmarks import harness

WIDTH, BLOCK = 512, 50_000
NAMES = [f"f{k}" for k in range(9)]
CONTENT = "f0,f1,f2,f3,class"

METHOD = """The whole command in a new process with one thread: processor time, and peak resident
memory, which counts the mapped input file. Embeddings have 512 float32 dimensions: a noisy tanh of
four real factors and a class of seven. Five more factors are absent from them. Factors are in a CSV
file. The audit includes shuffled baselines, intervals, ceilings and the reverse regression. For
scale, the last row times scikit-learn on one real factor alone, without any of those: Ridge, and a
grid search of KernelRidge with the audit's 25 settings on its 5,000 rows."""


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


def run(paths: list[str]) -> tuple[float, float, int, str]:
    """Processor seconds, peak megabytes, exit status and output of one command."""
    program = "import sys; from blockid.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "audit", *paths, "--content", CONTENT, "--json"]
    one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | one_thread) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return usage.ru_utime + usage.ru_stime, megabytes, os.waitstatus_to_exitcode(status), output


def one_factor_with_scikit_learn(paths: list[str]) -> None:
    """A small part of an audit, written the usual way."""
    x, y = np.load(paths[0]), pd.read_csv(paths[1])["f0"].to_numpy()
    x = (x - x.mean(0)) / x.std(0)
    Ridge().fit(x[:-10_000], y[:-10_000]).score(x[-10_000:], y[-10_000:])
    grid = {"alpha": [10, 1, 0.1, 0.01, 0.001], "gamma": np.array([0.1, 0.5, 2.5, 12, 60]) / WIDTH}
    search = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=3).fit(x[:5000], y[:5000])
    search.score(x[-10_000:], y[-10_000:])


def main() -> None:
    """Measure at the target size, at ten times the rows, and above the limit."""
    report = harness.Report("audit", "Auditing large embeddings", METHOD)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows, most_seconds, most_megabytes in ((1_000_000, None, None), (100_000, 120, 4000)):
            paths = write_inputs(folder, rows)
            seconds, megabytes, _, output = run(paths)
            verdicts = [factor["verdict"] for factor in json.loads(output)["factors"].values()]
            right = np.sum(np.array(verdicts) == ["kept"] * 4 + ["discarded"] * 5 + ["kept"])
            report.limit(f"{rows:,} rows, time", ours=seconds, unit="s", at_most=most_seconds)
            report.limit(
                f"{rows:,} rows, memory", ours=megabytes, unit="MB", at_most=most_megabytes
            )
            report.limit(f"{rows:,} rows, right verdicts of ten", ours=right, at_least=10)

        huge = folder / "huge.npy"  # a sparse file, which takes no room
        np.lib.format.open_memmap(huge, "w+", np.float32, (10_000_000, WIDTH))
        refusal, _, status, _ = run([str(huge), paths[1]])
        if status != 2:
            raise SystemExit("An input above the limit was not refused.")
        report.limit("refusing 10,000,000 rows", ours=refusal, unit="s")
        usual, _ = harness.timed(lambda: one_factor_with_scikit_learn(paths))
        report.compare(
            "100,000 rows, against one factor in scikit-learn", baseline=usual, ours=seconds
        )
    report.save()


if __name__ == "__main__":
    main()
