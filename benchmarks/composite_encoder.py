"""CompositeTargetEncoder before LightGBM, beside plain target encoding; and its memory on a large log.

python benchmarks/composite_encoder.py DATA_FOLDER
python benchmarks/composite_encoder.py --timed
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import LOGS, categories, lightgbm_probabilities, peak_gigabytes, print_table, sized_splits
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from strongvar import CompositeTargetEncoder


def accuracy(folder: Path, tables: list[str], rows: int, splits: int) -> None:
    results = {}
    for name in tables:
        scores: list[dict[str, float]] = []
        for X, X_test, y, y_test in sized_splits(folder, name, rows, splits):
            target_encoder = TargetEncoder(cv=StratifiedKFold(5, shuffle=True, random_state=0))
            encoders = {
                "TargetEncoder": make_column_transformer((target_encoder, categories(X)), remainder="passthrough"),
                "CompositeTargetEncoder": CompositeTargetEncoder(n_jobs=1),
            }
            scores.append({})
            for label, encoder in encoders.items():
                probabilities = lightgbm_probabilities(encoder.fit_transform(X, y), y, encoder.transform(X_test))
                scores[-1][label] = roc_auc_score(y_test, probabilities)
        results[f"{name}, {len(X):,} rows"] = pd.DataFrame(scores).mean()
    print_table(results)


def large_log(rows: int = 1_000_000) -> None:
    """20 columns of 4 to 200,000 skewed levels. Single columns, two pairs and a triple move the click rate."""
    rng = np.random.default_rng(0)
    sizes = np.geomspace(4, 200_000, 20).astype(int)
    codes = [(size * rng.random(rows) ** 3).astype(int) for size in sizes]
    margin = np.full(rows, -2.0)
    for group in [*((column,) for column in range(0, 20, 2)), (3, 9), (5, 11), (0, 1, 2)]:
        cells = np.ravel_multi_index([codes[column] for column in group], sizes[list(group)])
        margin += rng.normal(0, 0.25 * len(group), cells.max() + 1)[cells]
    y = rng.random(rows) < 1 / (1 + np.exp(-margin))
    X = pd.DataFrame({f"c{i}": pd.Categorical(code).rename_categories("v{}".format) for i, code in enumerate(codes)})
    del codes
    encoder, start = CompositeTargetEncoder(n_jobs=1), time.process_time()
    outputs = encoder.fit_transform(X, y).shape[1]
    print(f"fit_transform of {rows:,} x 20 to {outputs} outputs: {time.process_time() - start:.0f} CPU s,", end=" ")
    print(f"peak {peak_gigabytes():.1f} GB. Best groups: {[group['columns'] for group in encoder.groups_[:3]]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tables", nargs="+", default=LOGS)
    parser.add_argument("--rows", type=int, nargs="+", default=[3000, 25_000], help="The most to train on.")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--timed", action="store_true")
    arguments = parser.parse_args()
    if arguments.timed:
        large_log()
    for most in arguments.rows if arguments.folder else ():
        accuracy(arguments.folder, arguments.tables, most, arguments.splits)
