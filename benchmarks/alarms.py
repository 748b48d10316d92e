"""How often monitoring and the red flags cry wolf on real tables, and how often they see a bad year.

    python benchmarks/alarms.py DATA [--splits 3]

Each binary table is split at random, so nothing has changed between training and test. A bad year is made by keeping
half of the non-events, which doubles the odds. The protected column is a coin, and the two rival scores are the model's
own with different noise, so any difference between groups or scores is chance.
"""

import argparse
import json
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from real_tables import print_table, splits

from strongvar import Scorecard, StrongClassifier, make_report
from strongvar.fitting.samples import Sample
from strongvar.gam.comparing import headline_error
from strongvar.report import Monitor

BATCHES, SIZES = 10, (200, 2000)
KINDS = ("calibration", "shift", "support", "vif", "blank", "fairness", "proxy")


def off(model: object, X: object, y: object, rows: np.ndarray) -> bool:
    watcher = Monitor(model)
    watcher.add(X.iloc[rows], y.iloc[rows])
    return bool(watcher.summary()["calibration"]["alarms"])


def measure(kind: type, parts: list, random: np.random.Generator, found: dict[str, list]) -> None:
    X, X_test, y, y_test = parts
    model, everything = kind().fit(X, y), np.arange(len(y_test))
    worse = everything[(y_test == 1) | (random.random(len(y_test)) < 0.5)]
    found["false alarm, the whole test quarter"].append(off(model, X_test, y_test, everything))
    for size in (size for size in SIZES if size <= len(worse)):
        for name, rows in (("false alarm", everything), ("bad year seen", worse)):
            batches = (random.choice(rows, size, replace=False) for _ in range(BATCHES))
            found[f"{name}, {size:,} rows"] += [off(model, X_test, y_test, batch) for batch in batches]
    coin = random.choice(["a", "b"], len(y_test), p=[0.8, 0.2])
    flags = make_report(model, X, y, X_test.assign(coin=coin), y_test, protected=["coin"]).summary["flags"]
    for name in KINDS:
        found[f"a red flag: {name}"].append(any(flag["kind"] == name for flag in flags))
    rows = model.spec_.rows(X_test, y_test)
    scored = Sample(model.model_.head, rows, train=False).scored
    for _ in range(BATCHES):
        a, b = (replace(scored, margins=scored.margins + random.normal(size=len(rows)) / 2) for _ in "ab")
        found["the interval of equal scores misses 0"].append(
            abs(a.headline - b.headline) > 1.96 * headline_error(a, rows, b)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tables, random = json.loads((args.data / "tables.json").read_text()), np.random.default_rng(0)
    found = {kind: defaultdict(list) for kind in (StrongClassifier, Scorecard)}
    for name in (name for name, about in tables.items() if about["task"] == "binary" and about["scored"]):
        for parts in splits(args.data, name, args.splits):
            for kind in found:
                measure(kind, parts, random, found[kind])
    print_table(
        {
            case: {"trials": len(trials)}
            | {f"{kind.__name__}, %": 100 * np.mean(own[case]) for kind, own in found.items()}
            for case, trials in found[Scorecard].items()
        },
        digits=1,
        mean=False,
    )


if __name__ == "__main__":
    main()
