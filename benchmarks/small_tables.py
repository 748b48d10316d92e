"""Few rows and few events, beside a ridge logistic regression; and what a shuffled target gives.

    python benchmarks/small_tables.py DATA [--splits 4]

Each training set is drawn from a table's training rows, and measured on up to 4,000 of its test rows.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from real_tables import CREDIT, print_table, splits
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from strongvar import StrongClassifier

TABLES = [*CREDIT, "adult", "avazu_15k", "electricity", "kick"]
ROWS, EVENTS, OTHERS, TEST_ROWS = (80, 150, 300), 25, 100_000, 4000


def ridge(X: pd.DataFrame, y: Any, X_test: pd.DataFrame) -> np.ndarray:
    """Standardised numbers with flags for missing, one-hot categories, and a penalty by three-fold log loss."""
    numbers, words = list(X.select_dtypes("number")), list(X.select_dtypes(exclude=["number", "datetime"]))
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer((scaled, numbers), (OneHotEncoder(handle_unknown="ignore"), words))
    model = make_pipeline(columns, LogisticRegressionCV(Cs=np.logspace(-3, 1, 7), cv=3, scoring="neg_log_loss"))
    X, X_test = (part[numbers].astype(float).join(part[words].astype(str)) for part in (X, X_test))
    return model.fit(X, y).decision_function(X_test)


def training_sets(X: pd.DataFrame, y: pd.Series, seed: int) -> dict[str, np.ndarray]:
    places, rare = np.arange(len(y)), (y == y.value_counts().idxmin()).to_numpy()
    sets = {f"{n} rows": train_test_split(places, train_size=n, random_state=seed, stratify=y)[0] for n in ROWS}
    if len(y) > 15_000:
        sets[f"{EVENTS} events"] = np.append(places[rare][:EVENTS], places[~rare][:OTHERS])
    return sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=4)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = []
    for name in TABLES:
        for seed, (X, X_test, y, y_test) in enumerate(splits(args.data, name, args.splits)):
            X_test, y_test = X_test[:TEST_ROWS], y_test[:TEST_ROWS]
            for size, rows in training_sets(X, y, seed).items():
                few, target = X.iloc[rows], y.iloc[rows].to_numpy()
                model = StrongClassifier().fit(few, target)
                shuffled = StrongClassifier().fit(few, np.random.default_rng(seed).permutation(target))
                aucs = (roc_auc_score(y_test, m) for m in (model.margin(X_test), ridge(few, target, X_test)))
                results.append((size, *aucs, len(model.variables_), not model.variables_, len(shuffled.variables_)))
    columns = ["size", "strongvar", "ridge", "variables", "share empty", "variables, shuffled"]
    print_table(
        pd.DataFrame(results, columns=columns).groupby("size", sort=False).mean().to_dict("index"), 3, mean=False
    )


if __name__ == "__main__":
    main()
