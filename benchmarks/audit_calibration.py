"""How often ``blockid audit`` is wrong where the truth is known, beside scikit-learn's plain probe.

Finished data sets are cached under ``BLOCKID_HOME``, so a stopped run resumes.
"""

import argparse
import hashlib
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

import blockid
from benchmarks import audit_cases, harness
from benchmarks.audit_cases import CONTENT, Case
from blockid import evaluation, paths

DEVELOPMENT = 10_000  # the first of the seeds on which the audit's thresholds were settled

METHOD = """{cases} simulated data sets (seeds from {first}), each with a verdict on seven factors
and one on the block. They have 120 to 2,000 rows and 8 to 768 dimensions; linear, tanh or
leaky-ReLU mixing; classes as rare as one in thirty; and, in a quarter, four views of each object,
for which the audit is given --group. Half are sound, some of them with sparse or dead units. The
others lose or blur content, merge classes, or hold style or junk. Two factors of each have a true
skill anywhere from 0 to 1, so some lie next to a threshold. A rate of false verdicts is taken over
the cases in which that verdict would be false. An interval covers if, printed to two decimals, it
holds the best score that the embedding allows. The thresholds were settled on seeds from 10,000.
The baseline is scikit-learn's Ridge or LogisticRegression on standardised inputs and a random
split, with a bootstrap interval, the same two thresholds, and a block that is identified if the
content is kept and no style score exceeds the content's own by 0.1."""


def _plain_score(x: np.ndarray, y: pd.Series) -> tuple[float, float, np.ndarray]:
    """Score, skill and interval of the usual probe."""
    x, x_test, y, truth = train_test_split(x, y.to_numpy(), test_size=1 / 3, random_state=0)
    real = y.dtype.kind == "f"
    if len(set(y)) == 1:
        guess = np.repeat(y[:1], len(truth))
    else:
        model = make_pipeline(StandardScaler(), Ridge() if real else LogisticRegression())
        with warnings.catch_warnings(action="ignore"):
            guess = model.fit(x, y).predict(x_test)
    draws = np.random.default_rng(0).integers(len(truth), size=(200, len(truth)))
    draws[0] = np.arange(len(truth))
    if real:
        scores = 1 - np.square(truth - guess)[draws].mean(1) / truth[draws].var(1)
    else:
        scores = (truth == guess)[draws].mean(1)
    chance = 0 if real else min(pd.Series(truth).value_counts(normalize=True).max(), 0.999)
    return scores[0], (scores[0] - chance) / (1 - chance), np.quantile(scores, [0.025, 0.975])


def plain_probe(case: Case) -> dict:
    """The baseline's findings, in the form of the audit's JSON."""
    content = pd.get_dummies(case.factors[CONTENT]).to_numpy(float)
    found, sound = {}, True
    for name in case.truths:
        score, skill, interval = _plain_score(case.embedding, case.factors[name])
        verdict = "kept" if skill >= 0.75 else "discarded" if skill <= 0.1 else "partial"
        found[name] = {"verdict": verdict, "interval": interval}
        if name in CONTENT:
            sound &= verdict == "kept"
        else:
            sound &= score <= _plain_score(content, case.factors[name])[0] + 0.1
    return {"factors": found, "block": {"verdict": "identified" if sound else "not identified"}}


def verdicts(seed: int, code: str = "") -> list[dict]:
    """A row for each verdict of each method. ``code`` only tells cached results apart."""
    case = audit_cases.draw(seed)
    group = "object" if "object" in case.factors else None
    ours = blockid.audit(case.embedding, case.factors, CONTENT, group=group).to_dict()
    about = {"seed": seed, "variant": case.variant, "mixing": case.mixing, "group": bool(group)}
    about |= dict(zip(("rows", "width"), case.embedding.shape, strict=True))
    rows = []
    for method, report in (("ours", ours), ("baseline", plain_probe(case))):
        truth = "identified" if case.identified else "not identified"
        rows.append({**about, **report["block"], "method": method, "item": "block", "truth": truth})
        for name, best in case.truths.items():
            row = {**about, **report["factors"][name], "method": method, "item": name}
            row |= {"truth": best.verdict, "best": best.score, "best_skill": best.skill}
            for key, value in (("interval", best.score), ("skill_interval", best.skill)):
                if row.get(key) is not None:
                    lower, middle, upper = np.round([row[key][0], value, row[key][1]], 2)
                    row[f"{key}_covers"] = float(lower <= middle <= upper)
            rows.append(row)
    return rows


def run(first: int, cases: int) -> pd.DataFrame:
    """Every verdict on these seeds."""
    sources = [*Path(evaluation.__file__).parent.rglob("*.py"), Path(audit_cases.__file__)]
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()
    cached = joblib.Memory(paths.home() / "cache" / "audit-calibration", verbose=0).cache(verdicts)
    seeds = tqdm(range(first, first + cases), disable=None)
    return pd.DataFrame([row for seed in seeds for row in cached(seed, code)])


def summarise(frame: pd.DataFrame, report: harness.Report) -> None:
    """Add each rate to ``report``, in percent."""
    block, large, ours = frame["item"] == "block", frame["rows"] >= 1000, frame["method"] == "ours"

    def rate(case: str, events: pd.Series, among: pd.Series, **target: float) -> None:
        ours_, baseline = (100 * events[among & side].mean() for side in (ours, ~ours))
        case = f"{case} (of {events[among & ours].count():,})"
        baseline = None if np.isnan(baseline) else baseline
        report.limit(case, ours=ours_, baseline=baseline, unit="%", **target)

    for verdict, among, target in (
        ("kept", ~block, {"at_most": 1}),
        ("identified", block, {"at_most": 1}),
        ("discarded", ~block, {"at_most": 5}),
        ("partial", ~block, {}),
        ("not identified", block, {}),
    ):
        wrong = among & (frame["truth"] != verdict)
        rate(f'false "{verdict}"', frame["verdict"] == verdict, wrong, **target)
    graded = frame["best_skill"].between(0, 1, inclusive="neither")
    rate("score's interval covers", frame["interval_covers"], ~block, at_least=90)
    rate(
        "the same, where the true skill is not 0 or 1",
        frame["interval_covers"],
        graded,
        at_least=90,
    )
    rate("skill's interval covers", frame["skill_interval_covers"], ~block, at_least=90)
    undefined = frame["verdict"] == "undefined"
    rate("undefined factors, from 1,000 rows", undefined, large & ~block, at_most=15)
    rate("undefined blocks, from 1,000 rows", undefined, large & block, at_most=15)
    some = undefined.groupby([frame["method"], frame["seed"]]).transform("any")
    rate("data sets with any of eight verdicts undefined, from 1,000 rows", some, large & block)
    rate("undefined verdicts, below 1,000 rows", undefined, ~large)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300, help="data sets to draw")
    parser.add_argument("--development", action="store_true", help="use other seeds; save nothing")
    args = parser.parse_args()
    first = DEVELOPMENT if args.development else 0
    method = METHOD.format(cases=args.cases, first=first)
    report = harness.Report("audit_calibration", "The audit's error rates", method)
    summarise(run(first, args.cases), report)
    if not args.development:
        report.save()


if __name__ == "__main__":
    main()
