"""Fits with histories: their accuracy on three splits in time, their time beside Featuretools', and their growth.

    python benchmarks/histories.py accuracy FOLDER
    python benchmarks/histories.py featuretools FOLDER --python PYTHON
    python benchmarks/histories.py scale

FOLDER has the tasks' Parquet files and tables.json. PYTHON is an interpreter that has Featuretools and pyarrow: it
needs an older pandas than this project's tests do.

The peer's figures come with the tasks. It is LightGBM on count, sum, mean, extremes, distinct values and level shares
over five windows, the last value, and the days since the first and last event; for fraud, on hand-built features.
Featuretools builds nine aggregates over five windows at the same cutoff times, and fits no model. Its time grows with
the number of distinct cutoffs.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

WINDOWS = ["7 days", "30 days", "90 days", "365 days", None]
PRIMITIVES = ["count", "sum", "mean", "min", "max", "num_unique", "last", "time_since_last", "time_since_first"]
# Featuretools works through the distinct cutoff times one by one. Where they are more, both get a sample of the rows.
MOST_CUTOFFS = 500


def tasks(folder: Path) -> dict[str, dict]:
    return json.loads((folder / "tables.json").read_text())


def fitted(folder: Path, about: dict, rows: pd.DataFrame) -> tuple[object, dict, float]:
    """The model, its histories, and the processor's seconds for the whole fit."""
    from strongvar import History, StrongClassifier

    history = {
        name: History(pd.read_parquet(folder / t["file"]), t["key"], t["time"]) for name, t in about["history"].items()
    }
    start = time.process_time()
    model = StrongClassifier(time_column=about["time_column"])
    model.fit(rows.drop(columns=about["target"]), rows[about["target"]], history=history)
    return model, history, time.process_time() - start


def accuracy(folder: Path) -> None:
    """The task's own split, and then twice the latest quarter of what was left to train on."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    for name, about in tasks(folder).items():
        rows, start, figures = pd.read_parquet(folder / f"{name}.parquet"), pd.Timestamp(about["test_from"]), []
        metric, measure = ("AP", average_precision_score) if about.get("metric") else ("AUC", roc_auc_score)
        for _ in range(3 if about["scored"] else 1):
            test, rows = (rows[(rows[about["time_column"]] >= start) == later] for later in (True, False))
            model, history, _ = fitted(folder, about, rows)
            score = measure(test[about["target"]], model.margin(test, history=history))
            figures.append(f"{metric} {score:.4f}, {len(model.variables_)} variables")
            start = rows[about["time_column"]].quantile(0.75, interpolation="higher")
        print(f"{name:14}", " | ".join(figures), flush=True)


def featuretools(folder: Path, python: str) -> None:
    for name, about in tasks(folder).items():
        rows = pd.read_parquet(folder / f"{name}.parquet")
        rows = rows[rows[about["time_column"]] < pd.Timestamp(about["test_from"])]
        if rows[about["time_column"]].nunique() > MOST_CUTOFFS:
            rows = rows.sample(MOST_CUTOFFS, random_state=0)
        ours = min(fitted(folder, about, rows)[2] for _ in range(2))  # The first may compile.
        with tempfile.TemporaryDirectory() as scratch:
            rows.to_parquet(path := Path(scratch, f"{name}.parquet"))
            theirs = float(subprocess.check_output([python, __file__, "peer", folder, "--rows", path]))
        print(
            f"{name:14} {len(rows):6,} rows  {ours:6.2f} s  Featuretools {theirs:7.1f} s  {theirs / ours:5.0f} times",
            flush=True,
        )


def peer(folder: Path, path: Path) -> None:
    """Prints the seconds that Featuretools takes for the features alone: it fits no model."""
    import featuretools as ft

    about, rows, seconds = tasks(folder)[path.stem], pd.read_parquet(path), 0.0
    for table in about["history"].values():
        events, key, start = pd.read_parquet(folder / table["file"]), table["key"], time.process_time()
        events = events[events[key].isin(rows[key])].astype({table["time"]: "datetime64[ns]"})
        texts = dict.fromkeys(events.select_dtypes(["string", "object"]), "Categorical")
        entities = ft.EntitySet()
        entities.add_dataframe(rows[[key]].drop_duplicates(), "keys", key, logical_types={key: "Categorical"})
        entities.add_dataframe(
            events, "events", "event", make_index=True, time_index=table["time"], logical_types=texts
        )
        entities.add_relationship("keys", key, "events", key)
        cutoffs = pd.DataFrame(
            {key: rows[key], "time": rows[about["time_column"]].astype("datetime64[ns]")}
        ).drop_duplicates()
        for window in WINDOWS:
            ft.dfs(
                entityset=entities,
                target_dataframe_name="keys",
                cutoff_time=cutoffs,
                include_cutoff_time=False,
                training_window=window,
                agg_primitives=PRIMITIVES,
                trans_primitives=[],
                max_depth=1,
            )
        seconds += time.process_time() - start
    print(seconds)


def generated(rows: int, events: int, heavy: bool) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Risk follows the late payments of the last 30 days. With `heavy`, one key has half of the events and a tenth of
    the rows.
    """
    rng, keys, day = np.random.default_rng(0), rows // 4, 86_400

    def table(count: int, first: int, share: float) -> pd.DataFrame:
        key = rng.integers(0, keys, count, np.int32) * (rng.random(count, np.float32) >= share * heavy)
        return pd.DataFrame(
            {"key": key, "at": (rng.integers(first * day, 365 * day, count) + 54 * 365 * day).view("M8[s]")}
        )

    X, log = table(rows, 100, 0.1), table(events, 0, 0.5)
    X["income"], log["amount"] = rng.normal(size=rows), rng.lognormal(3, 1, events).round(2)
    log["status"] = pd.Categorical.from_codes(rng.integers(0, 4, events, np.int8), ["late", "paid", "early", "partial"])
    late, asked = (
        frame.key.to_numpy(np.int64) << 32 | frame["at"].to_numpy().view(np.int64)
        for frame in (log[log.status == "late"], X)
    )
    late.sort()
    count = late.searchsorted(asked) - late.searchsorted(asked - 30 * day)
    return X, rng.logistic(size=rows) < np.minimum(count, 4) + X.income.to_numpy() - 3, log


def one_size(rows: int, events: int, heavy: bool) -> None:
    from strongvar import History, StrongClassifier

    for size in ((3000, 30_000), (rows, events)):  # The first loads the kernels.
        X, y, log = generated(*size, heavy)
        start = time.perf_counter()
        model = StrongClassifier(time_column="at").fit(X, y, history={"payments": History(log, "key", "at")})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps([time.perf_counter() - start, peak, [variable.formula for variable in model.variables_]]))


def scale(rows: int, events: int) -> None:
    """Each fit has a process of its own, whose peak includes the generated tables."""
    for heavy in ([], ["--heavy"]):
        times = []
        for count in (events // 10, events):
            command = [sys.executable, __file__, "one", "--size", str(rows), str(count), *heavy]
            seconds, peak, formulas = json.loads(subprocess.check_output(command))
            times.append(seconds)
            print(
                f"{count:11,} events{', one heavy key' * bool(heavy)}: {seconds:5.1f} s, {peak:.2f} GB, {formulas}",
                flush=True,
            )
        print(f"ten times the events: {times[1] / times[0]:.1f} times the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "featuretools", "scale", "peer", "one"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--size", type=int, nargs=2, default=[1_000_000, 20_000_000], metavar=("ROWS", "EVENTS"))
    parser.add_argument("--rows", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--heavy", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    {
        "accuracy": lambda: accuracy(args.folder),
        "featuretools": lambda: featuretools(args.folder, args.python),
        "peer": lambda: peer(args.folder, args.rows),
        "scale": lambda: scale(*args.size),
        "one": lambda: one_size(*args.size, args.heavy),
    }[args.what]()


if __name__ == "__main__":
    main()
