"""StrategyEncoder before a logistic regression, beside WOE for every column; and its speed beside optbinning.

python benchmarks/strategy_encoder.py DATA_FOLDER
python benchmarks/strategy_encoder.py --timed
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import CREDIT, about, peak_gigabytes, print_table, sized_splits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from textbook import woe_columns

from strongvar import StrategyEncoder

# These chose none of the encoder's constants, though online_shoppers showed the need to judge log-odds.
OTHERS = ["online_shoppers", "hr_job_change", "vehicle_claim_fraud", "spambase"]


def accuracy(folder: Path, tables: list[str], rows: int) -> None:
    results, chosen = {}, Counter()
    for name in tables:
        special, scores = about(folder, name).get("special_codes"), []
        for X, X_test, y, y_test in sized_splits(folder, name, rows):
            encoders = {
                "all WOE": StrategyEncoder(strategy="woe", special=special, n_jobs=1),
                "rules alone": StrategyEncoder(min_evidence_kept=0, special=special, n_jobs=1),
                "default": StrategyEncoder(special=special, n_jobs=1),
            }
            outputs = {"textbook WOE": woe_columns(X, y, X_test, special)}
            outputs |= {label: [e.fit_transform(X, y), e.transform(X_test)] for label, e in encoders.items()}
            scores.append({})
            for label, (training, test) in outputs.items():
                model = LogisticRegression(max_iter=2000).fit(training, y)
                scores[-1][label] = roc_auc_score(y_test, model.predict_proba(test)[:, 1])
            chosen.update(encoders["default"].strategies_.values())
        results[f"{name}, {len(X):,} rows"] = pd.DataFrame(scores).mean()
    print_table(results)
    print("Chosen:", ", ".join(f"{name} {count / chosen.total():.0%}" for name, count in chosen.most_common()))


def speed(rows: int, columns: int, peer_columns: int = 50) -> None:
    from optbinning import BinningProcess

    rng = np.random.default_rng(0)
    X = rng.standard_normal((columns, rows)).T
    y = rng.random(rows) < 0.1 + 0.1 * (X[:, 0] > 0) + 0.2 * (np.abs(X[:, 1]) > 1)
    for column in range(2, columns):
        # Trends, steps, U shapes and noise, in turn.
        x = X[:, column]
        X[:, column] = (x + 0.2 * y + 5, x + 0.5 * (y & (x > 0)), x * (1 + 0.2 * y), x)[column % 4]
    X = pd.DataFrame(X, copy=False).add_prefix("x")
    StrategyEncoder().fit(X.iloc[:1000, :4], y[:1000])  # Loads the kernels.
    fits = {
        "StrategyEncoder": (StrategyEncoder(n_jobs=1), X),
        "BinningProcess": (BinningProcess(list(X)[:peer_columns]), X.iloc[:, :peer_columns]),
    }
    results = {}
    for label, (encoder, table) in fits.items():
        start = time.process_time()
        encoder.fit(table, y)
        seconds = time.process_time() - start
        results[label] = {"columns": table.shape[1], "CPU s": seconds, "ms per column": 1e3 * seconds / table.shape[1]}
    print_table(results, 1, mean=False)
    ratio = results["BinningProcess"]["ms per column"] / results["StrategyEncoder"]["ms per column"]
    print(
        f"{ratio:.0f} times faster per column. Input {rows * columns * 8 / 1e9:.1f} GB, peak {peak_gigabytes():.1f} GB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tables", nargs="+", default=CREDIT + OTHERS)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 25_000], help="The most to train on.")
    parser.add_argument("--timed", action="store_true")
    parser.add_argument("--columns", type=int, default=5000)
    arguments = parser.parse_args()
    for most in arguments.rows if arguments.folder else ():
        accuracy(arguments.folder, arguments.tables, most)
    if arguments.timed:
        speed(100_000, arguments.columns)
