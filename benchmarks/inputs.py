"""How well integer codes are told from quantities, and what reading a table costs.

Usage: python benchmarks/inputs.py DATA_FOLDER

The folder has tables.json and a Parquet file per table, in which the publishers' integer-coded categories are text.
"""

import argparse
import json
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from strongvar import StrongClassifier
from strongvar.files import read_table
from strongvar.table import Hints, infer_schema, read_target

# With fewer values, a code loses little as a number.
MANY_VALUES = 24


def as_numbers(X: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with its digit-only text columns as numbers, and their names."""
    coded = [name for name in X.select_dtypes("str") if X[name].dropna().str.fullmatch(r"-?\d+(\.0)?").all()]
    return X.astype(dict.fromkeys(coded, float)), coded


def guesses(tables: dict[str, tuple[pd.DataFrame, pd.Series]]) -> None:
    print("| Column names | Codes found | Missed | Quantities kept | Taken for codes |\n|---|---|---|---|---|")
    for named in (True, False):
        codes, quantities = {}, {}
        for X, y in tables.values():
            X, coded = as_numbers(X)
            seen = infer_schema(
                X if named else X.set_axis(range(X.shape[1]), axis=1), Hints(), read_target(y, X, "auto")
            )
            for name, alias in zip(X, seen.names, strict=True):
                whole = X[name].dtype.kind in "if" and not (X[name] % 1).any() and X[name].nunique() > MANY_VALUES
                if whole and alias in seen.table.columns:
                    found = codes if name in coded else quantities
                    found[name, len(X)] = (seen.table.columns[alias].kind == "category") == (name in coded)
        cells = [
            f"{sum(found.values())} of {len(found)} | {', '.join(name for (name, _), ok in found.items() if not ok)}"
            for found in (codes, quantities)
        ]
        print(f"| {'as published' if named else 'hidden'} | {' | '.join(cells)} |")


def accuracy(tables: dict[str, tuple[pd.DataFrame, pd.Series]]) -> None:
    print("\n| Table | AUC, declared | From CSV, guessed | All integers as numbers |\n|---|---|---|---|")
    for name in ("amazon_access", "avazu_15k", "kick", "movielens100k"):
        X, y = tables[name]
        numbers, coded = as_numbers(X)
        train, test = train_test_split(np.arange(len(X)), test_size=0.25, random_state=0, stratify=y)
        with tempfile.TemporaryDirectory() as folder:
            X.to_csv(Path(folder, "table.csv"), index=False)
            text = read_table(Path(folder, "table.csv"))
        scores = []
        for table, settings in ((X, {"categorical": coded}), (text, {}), (numbers, {"numeric": coded})):
            fit = StrongClassifier(n_jobs=1, **settings).fit(table.take(train), y.take(train))
            scores.append(roc_auc_score(y.take(test), fit.predict_proba(table.take(test))[:, 1]))
        print(f"| {name} | {' | '.join(f'{score:.4f}' for score in scores)} |", flush=True)


def memory() -> None:
    rng = np.random.default_rng(0)
    X, y = rng.random((50_000, 5_000)), rng.integers(0, 2, 50_000)
    tracemalloc.start()
    infer_schema(X, Hints(), read_target(y, X, "auto"))
    peak = tracemalloc.get_traced_memory()[1]
    print(f"\nTyping a 50,000 x 5,000 float64 array ({X.nbytes / 1e6:,.0f} MB) allocates at most {peak / 1e6:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    tables = {}
    for name, about in json.loads((folder / "tables.json").read_text()).items():
        X = pd.read_parquet(folder / f"{name}.parquet")
        tables[name] = (X.drop(columns=about["target"]), X[about["target"]])
    guesses(tables)
    accuracy(tables)
    memory()


if __name__ == "__main__":
    main()
