"""How a fit's time and memory follow rows, columns and threads, and what compiling costs.

    python benchmarks/speed.py [compile] [threads] [rows] [columns]

The table is generated: numbers, of which some carry a ratio, a three-way cross and smooth trends. Each fit runs in a
process of its own, on Linux. Peak memory is that whole process's, with the input in it.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from real_tables import fitted_lightgbm, peak_gigabytes, print_table

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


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


def commands() -> dict[str, dict[str, float]]:
    """Wall seconds of whole processes on the example: the least of three. The peer is a script that fits LightGBM."""
    table = str(EXAMPLES / "taiwan_credit.parquet")
    peer = f"import pandas, real_tables; X = pandas.read_parquet({table!r}); y = X.pop(X.columns[-1])"
    peer += "; real_tables.fitted_lightgbm(X.astype(dict.fromkeys(real_tables.categories(X), 'category')), y)"
    fit = ["-m", "strongvar", "fit", table, "--config", EXAMPLES / "taiwan_credit.toml", "--out"]
    seconds: dict[str, list[float]] = {"first command": [], "later command": [], "LightGBM": []}
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            caches = os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "MPLCONFIGDIR"), folder)
            for name, times in seconds.items():
                command, start = ["-c", peer] if name == "LightGBM" else [*fit, f"{folder}/out"], time.perf_counter()
                subprocess.run(
                    [sys.executable, *command], cwd=Path(__file__).parent, env=caches, check=True, capture_output=True
                )
                times.append(time.perf_counter() - start)
    return {name: {"seconds": min(x), "/ LightGBM's": min(x) / min(seconds["LightGBM"])} for name, x in seconds.items()}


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
        print_table(commands(), 1, mean=False)


if __name__ == "__main__":
    main(sys.argv[1:] or ["threads", "rows", "columns", "compile"])
