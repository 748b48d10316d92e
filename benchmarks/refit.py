"""What a refit does to a model, on old rows, new rows or both: test AUC and log loss, as means of three splits.

The model is first fitted on half of the training rows.

python benchmarks/refit.py DATA_FOLDER [TABLE ...]
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from real_tables import print_table, splits
from sklearn.metrics import log_loss, roc_auc_score

from strongvar import Scorecard, StrongClassifier

SPLITS = 3


def measure(make: Any, split: list[Any]) -> pd.DataFrame:
    X, X_test, y, y_test = split
    half = len(X) // 2
    first = make().fit(X[:half], y[:half])
    parts = {
        "the old rows": slice(half),
        "a tenth of them": slice(half // 10),
        "25 new rows": slice(half, half + 25),
        "a tenth as many new": slice(half, half + half // 10),
        "as many new": slice(half, None),
        "old and new": slice(None),
    }
    models = {"no refit": first}
    for name, part in parts.items():
        models[name] = make().refit(X[part], y[part], model=first.model_) if y[part].nunique() > 1 else first
    scores = {name: model.predict_proba(X_test)[:, 1] for name, model in models.items()}
    return pd.DataFrame({name: [roc_auc_score(y_test, p), log_loss(y_test, p)] for name, p in scores.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["hmeq", "heloc", "kick", "amazon_access", "movielens100k"])
    parser.add_argument("--scorecard", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    make = Scorecard if arguments.scorecard else StrongClassifier
    found = {
        name: sum(measure(make, split) for split in splits(arguments.data, name, SPLITS)) / SPLITS
        for name in arguments.names
    }
    for at, figure in enumerate(("AUC", "Log loss")):
        print(figure)
        print_table({name: table.iloc[at].to_dict() for name, table in found.items()})


if __name__ == "__main__":
    main()
