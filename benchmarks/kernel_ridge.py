"""Kernel R² with the paper's grid, beside scikit-learn's grid search."""

import json
from functools import partial

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

from benchmarks import harness
from blockid.evaluation import class_accuracy, r2_scores
from blockid.evaluation.kernel_ridge import ALPHAS, FOLDS, GAMMAS

TEST_ROWS = 4096
TARGETS = {"smooth": (5, 0.3), "rough": (8, 0.8)}  # input dimensions, frequency

METHOD = """Search of 16 settings on three folds, final fit, and R² on 4,096 new rows; one timing
each. Inputs are standard normal. Each of five targets is sin(w·x + 1) plus noise of deviation 0.1,
with normal w: of deviation 0.3 in five dimensions ("smooth") or 0.8 in eight ("rough"). The
baseline is scikit-learn's GridSearchCV(KernelRidge) on one core; it is not run at 20,480 rows."""

GPU_METHOD = """The probes of the image experiments, after a warm-up call: 10,240 rows to fit and
4,096 to score, ten noisy sine targets that each choose their own setting, and seven classes."""


def problem(rows: int, dims: int, frequency: float, targets: int = 5) -> list[np.ndarray]:
    """Training inputs and targets, then test inputs and targets, standardised."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows + TEST_ROWS, dims))
    y = np.sin(frequency * x @ rng.normal(size=(dims, targets)) + 1)
    y += 0.1 * rng.normal(size=y.shape)
    x, y = ((a - a[:rows].mean(0)) / a[:rows].std(0) for a in (x, y))
    return [x[:rows], y[:rows], x[rows:], y[rows:]]


def grid_search(x: np.ndarray, y: np.ndarray, x_test: np.ndarray, y_test: np.ndarray) -> float:
    """The usual way."""
    model = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": ALPHAS, "gamma": GAMMAS}, cv=FOLDS)
    return float(model.fit(x, y).score(x_test, y_test))


def stored_baselines() -> dict[str, float]:
    """scikit-learn's figures from the last run, by case."""
    stored = json.loads((harness.RESULTS / "kernel_ridge.json").read_text(encoding="utf-8"))
    if stored["hardware"] != harness.hardware():
        raise SystemExit("The stored baseline is from other hardware; leave out --reuse-baseline.")
    return {row["case"]: row["baseline"] for row in stored["rows"]}


def on_cpu(reuse_baseline: bool) -> harness.Report:
    """Speed and agreement at 8,192 rows; time and memory at 20,480."""
    report = harness.Report("kernel_ridge", "Kernel ridge regression with a grid search", METHOD)
    if reuse_baseline:
        stored = stored_baselines()
        report.method += " Its time and score are from an earlier run on the same hardware."
    large = partial(r2_scores, *problem(20_480, *TARGETS["rough"]))
    timings = []
    memory = harness.extra_memory(lambda: timings.append(harness.timed(large)[0]))
    for kind, shape in TARGETS.items():
        data = problem(8192, *shape)
        ours, scores = harness.timed(partial(r2_scores, *data))
        if reuse_baseline:
            usual, score = stored[f"8,192 rows, {kind}"], stored[f"R², {kind}"]
        else:
            usual, score = harness.timed(partial(grid_search, *data))
        report.compare(f"8,192 rows, {kind}", baseline=usual, ours=ours, target=15)
        report.limit(f"R², {kind}", baseline=score, ours=scores.mean())
        report.limit(f"difference in R², {kind}", ours=abs(scores.mean() - score), at_most=0.01)
    report.limit("20,480 rows, rough", ours=timings[0], unit="s")
    report.limit("extra memory at 20,480 rows", ours=memory, unit="MB", at_most=4000)
    return report


def on_gpu(device: str) -> harness.Report:
    """Time one call of each probe."""
    report = harness.Report("kernel_ridge", "Probes on a GPU", GPU_METHOD, device)
    for dims in (9, 100):
        x, y, x_test, y_test = problem(10_240, dims, 1.5 / dims**0.5, targets=10)
        labelled = (x, y[:, :7].argmax(1), x_test, y_test[:, :7].argmax(1))
        for name, probe in {
            "kernel R²": partial(r2_scores, x, y, x_test, y_test, per_target=True, device=device),
            "class accuracy": partial(class_accuracy, *labelled, device=device),
        }.items():
            seconds = harness.measure(probe, device, repeats=3)
            report.limit(f"{name}, {dims} inputs", ours=seconds, unit="s")
    return report


def main() -> None:
    """Measure on the device asked for."""
    parser = harness.parser(__doc__)
    parser.add_argument("--reuse-baseline", action="store_true", help="skip scikit-learn's minutes")
    args = parser.parse_args()
    (on_gpu(str(args.device)) if args.device.type == "cuda" else on_cpu(args.reuse_baseline)).save()


if __name__ == "__main__":
    main()
