"""What each heuristic of the search buys: the change when it alone is switched off.

    python benchmarks/ablation.py DATA [--tables A B] [--only NAME ...] [--splits 3] [--rows 20000] [--search-rows N]

A table with a time column counts once more, whole, with its last quarter as the test.
`found` is the change in the share of planted formulas that are found, as in `true_variables.py`, in points.
Each result is added to OUT/ablation.csv as it comes, and one that is there already is not measured again.
"""

import argparse
import json
import time
import warnings
from math import inf
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers import IN_TIME_ORDER, cases
from real_tables import print_table
from sklearn.metrics import r2_score, roc_auc_score
from true_variables import planted

from strongvar import StrongClassifier, StrongRegressor, tuning

# The values in `strongvar.tuning` under which each heuristic does nothing.
SEARCH: dict[str, dict[str, Any]] = {
    "cap on λ": {"MAX_LAMBDA_SHARE": 1e6},
    "stiffer boxes": {"BOX_LAMBDA_SCALE": 1.0},
    "holding in most parts": {"HOLDING_SHARE": 0.0},
    "no idle turns": {"TURN_PRICE": 0.0},
    "shared prior": {"POOLED_INFORMATION": 0},
    "boxes": {"GRID_COST": inf},
    "few weak columns per clear one": {"WEAK_PER_CLEAR": 1e9},
    "worth of a line": {"LINE_WORTH": 0.0},
    "worth of a further term": {"TERM_WORTH": 0.0},
    "worth of odd forms": {"ODD_WORTH": 0.0},
    "sums of like sizes only": {"LIKE_SIZE": 1e100},
    "guard on encoded axes": {"ENCODED_AXIS_BINS": 256},
    "discount on crosses": {"MIN_COST_SHARE": 1.0},
}
NOTHING = "nothing"


def measure(job: tuple[str, argparse.Namespace]) -> pd.DataFrame:
    """Runs in a process of its own."""
    heuristic, args = job
    for name, value in (pair for part in heuristic.split(" + ") for pair in SEARCH.get(part, {}).items()):
        assert hasattr(tuning, name), name
        setattr(tuning, name, value)
    warnings.simplefilter("ignore")
    results = []
    for table, split, (X, X_test, y, y_test) in cases(args.data, args.tables, args.splits):
        facts, timed = args.tables[table], split == IN_TIME_ORDER
        binary, rows = facts["task"] == "binary", slice(None if timed else args.rows)
        settings = {"search_rows": args.search_rows, "time_column": facts["time_column"] if timed else None}
        model, start = (StrongClassifier if binary else StrongRegressor)(n_jobs=1, **settings), time.process_time()
        model.fit(X[rows], y[rows])
        seconds = time.process_time() - start
        score = (roc_auc_score if binary else r2_score)(y_test, (model.margin if binary else model.predict)(X_test))
        lines = sum(len(variable.lines()) for variable in model.variables_)
        results.append(
            (heuristic, f"{table} later" if timed else table, split, score, len(model.variables_), lines, seconds)
        )
    found = planted(args.data, StrongClassifier, 1, show=False)["found"]
    names = ["off", "table", "split", "score", "variables", "lines", "seconds"]
    return pd.DataFrame(results, columns=names).assign(found=found)


def changes(off: pd.DataFrame, on: pd.DataFrame) -> dict[str, float]:
    """Of AUC or R², in thousandths. The standard error is over the tables."""
    gaps = 1000 * (off.score - on.score).groupby("table").mean()
    ratios = {f"{name}, ratio": float(np.exp(np.log(off[name] / on[name]).mean())) for name in ("lines", "seconds")}
    more = (off.variables - on.variables).mean()
    scores = {"mean": gaps.mean(), "error": gaps.sem(), "worst table": gaps.min()}
    return scores | {"found": 100 * (off.found - on.found).mean(), "variables": more} | ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--only", nargs="+", help=f"each may join several with ' + ', of: {', '.join(SEARCH)}")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--search-rows", type=int, default=200_000)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("out"))
    args = parser.parse_args()
    tables = json.loads((args.data / "tables.json").read_text())
    args.tables = {name: tables[name] for name in args.tables or tables if args.tables or tables[name]["scored"]}
    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / "ablation.csv"
    done = set(pd.read_csv(path).off) if path.exists() else set()
    wanted = args.only or list(SEARCH)
    with Pool(args.processes, maxtasksperchild=1) as pool:
        for results in pool.imap_unordered(measure, [(name, args) for name in (NOTHING, *wanted) if name not in done]):
            results.to_csv(path, mode="a", header=not path.exists(), index=False)
    found = pd.read_csv(path, index_col=["off", "table", "split"]).sort_index()
    print_table({name: changes(found.loc[name], found.loc[NOTHING]) for name in wanted}, 2, mean=False)


if __name__ == "__main__":
    main()
