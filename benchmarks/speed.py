"""How a fit's time and memory follow rows, columns and threads, and what compiling costs.

    python benchmarks/speed.py [compile] [threads] [rows] [columns]

The table is generated: numbers, of which some carry a ratio, a three-way cross and smooth trends. Each fit runs in a
process of its own, on Linux. Peak memory is that whole process's, with the input in it.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from real_tables import fitted_lightgbm, peak_gigabytes, print_table


def table(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((columns, rows)).T
    X[:, :2] = np.exp(X[:, :2])
    margin = np.sign(X[:, 0] / X[:, 1] - 1.5) + 0.6 * np.sign(X[:, 2] * X[:, 3] * X[:, 4]) - 1
    for column in range(5, 20):
        margin += np.sin(X[:, column] * (1 + column % 3)) * 2 / column
    return X, rng.random(rows) < 1 / (1 + np.exp(-margin))


def fit(rows: int, columns: int, threads: int, with_peer: bool = False) -> dict[str, float]:
    from strongvar import StrongClassifier

    StrongClassifier(search_rows=1000).fit(*table(3000, 20))  # Loads the kernels.
    X, y = table(rows, columns)
    start = time.perf_counter()
    model = StrongClassifier(n_jobs=threads).fit(X, y)
    found = {"seconds": time.perf_counter() - start, "variables": len(model.variables_)}
    found |= {
        "input GB": X.nbytes / 1e9,
        "peak GB": peak_gigabytes(),
        "peak / input": peak_gigabytes() * 1e9 / X.nbytes,
    }
    if with_peer:
        start = time.perf_counter()
        fitted_lightgbm(X, y)
        found["seconds / LightGBM's"] = found["seconds"] / (time.perf_counter() - start)
    return found


def first_and_second_fit() -> dict[str, float]:
    """With categories of many levels, so that every kernel of the default recipe is needed."""
    import pandas as pd

    from strongvar import StrongClassifier

    X, y = table(5000, 20)
    frame = pd.DataFrame(X).assign(site=(X[:, 5] * 100).astype(int).astype(str), kind=np.where(X[:, 6] > 0, "a", "b"))
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        StrongClassifier(n_jobs=1, categorical=["site"]).fit(frame, y)
        seconds.append(time.perf_counter() - start)
    return {"first fit, s": seconds[0], "second fit, s": seconds[1]}


def apart(function: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(function, arguments)


def compared(cases: dict[str, tuple[Any, ...]], turns: int = 1) -> None:
    """The cases take turns, and each one's fastest counts."""
    runs = [{name: apart(fit, *case) for name, case in cases.items()} for _ in range(turns)]
    rows = {name: min((run[name] for run in runs), key=lambda row: row["seconds"]) for name in cases}
    first = next(iter(rows.values()))["seconds"]
    print_table(
        {name: row | {"seconds / first row's": row["seconds"] / first} for name, row in rows.items()}, 2, mean=False
    )


def main(parts: list[str]) -> None:
    for rows in (500_000, 5_000_000) if "threads" in parts else ():
        compared({f"{rows:,} x 50, {n} threads": (rows, 50, n) for n in (2, 1)}, turns=3)
    if "rows" in parts:
        compared({f"{rows:,} x 50": (rows, 50, 1, rows < 10**6) for rows in (50_000, 500_000, 5_000_000)})
    if "columns" in parts:
        compared({f"50,000 x {columns:,}": (50_000, columns, 1) for columns in (50, 500, 5000)})
    if "compile" in parts:
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            print_table({name: apart(first_and_second_fit) for name in ("empty cache", "filled cache")}, 1, mean=False)


if __name__ == "__main__":
    main(sys.argv[1:] or ["threads", "rows", "columns", "compile"])
