"""Accuracy beside lines and recurrence, at plain and at fine detail.

    python benchmarks/readability.py DATA [--tables A B] [--fits 3]

A line is a table cell that holds training rows. A variable over several columns recurs if another fit has one over the
same columns: under another seed on the same rows, or on another random three quarters of the table.
"""

import argparse
import json
import warnings
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from real_tables import print_table, splits
from sklearn.metrics import r2_score, roc_auc_score

from strongvar import StrongClassifier, StrongRegressor


def recurring(models: list[Any]) -> float:
    found = [{frozenset(v.columns) for v in model.variables_ if len(v.columns) > 1} for model in models]
    shares = [len(ours & theirs) / len(ours) for ours, theirs in permutations(found, 2) if ours]
    return float(np.mean(shares)) if shares else np.nan


def measure(folder: Path, name: str, facts: dict[str, Any], fits: int) -> dict[str, float]:
    binary = facts["task"] == "binary"
    estimator, metric = (StrongClassifier, roc_auc_score) if binary else (StrongRegressor, r2_score)
    # The splits are random, so a date is a feature, as it is for the peers.
    kind = partial(estimator, numeric=[facts["time_column"]] if "time_column" in facts else None)
    (X, X_test, y, y_test), *others = splits(folder, name, fits)
    plain, fine = ([kind(detail=d, random_state=seed).fit(X, y) for seed in range(fits)] for d in ("plain", "fine"))

    def figures(models: list[Any]) -> np.ndarray:
        sizes = [(len(m.variables_), sum(len(v.lines()) for v in m.variables_)) for m in models]
        scores = [metric(y_test, (model.margin if binary else model.predict)(X_test)) for model in models]
        return np.array([np.mean(scores), *np.mean(sizes, axis=0)])

    resampled = [plain[0], *(kind().fit(parts[0], parts[2]) for parts in others)]
    names = ("score", "variables", "lines", "fine score", "fine variables", "fine lines", "by seed", "by rows")
    return dict(zip(names, (*figures(plain), *figures(fine), recurring(plain), recurring(resampled)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--fits", type=int, default=3)
    args = parser.parse_args()
    tables = json.loads((args.data / "tables.json").read_text())
    names = args.tables or [name for name in tables if tables[name]["scored"]]
    warnings.simplefilter("ignore")
    print_table({name: measure(args.data, name, tables[name], args.fits) for name in names}, mean=False)


if __name__ == "__main__":
    main()
