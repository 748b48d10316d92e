"""The single-model form, the cascade and the default recipe side by side; and the PCA stage on 1,000 weak columns.

python benchmarks/loop_forms.py [DATA_FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import CREDIT, LOGS, about, print_table, splits
from sklearn.metrics import roc_auc_score

from strongvar import Stage, StrongClassifier
from strongvar.constructors import (
    Columns,
    Combined,
    DecorrelatedPCA,
    Logarithm,
    Woe,
)
from strongvar.screeners import Evidence, Lasso, Significance, Stepwise

CLASSIC = [
    Stage(Woe(), Lasso()),
    Stage(Combined(Woe(), Logarithm()), Stepwise()),
    Stage(DecorrelatedPCA(m=8), Significance()),
]
FORMS = {
    "classic, single": {"stages": CLASSIC},
    "classic, cascade": {"stages": CLASSIC, "form": "cascade"},
    "default, retire always": {"retire": "always"},
    "default, cascade": {"form": "cascade"},
    "default": {},
}


def side_by_side(folder: Path, count: int) -> None:
    scores = []
    for name in [*CREDIT, *LOGS, "adult", "electricity"]:
        special = about(folder, name).get("special_codes")
        for X, X_test, y, y_test in splits(folder, name, count):
            for form, settings in FORMS.items():
                model = StrongClassifier(special=special, n_jobs=1, **settings).fit(X, y)
                auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
                scores.append({"table": name, "form": form, "auc": auc, "variables": len(model.variables_)})
    table = pd.DataFrame(scores)
    print_table(table.pivot_table("auc", "table", "form", sort=False).to_dict("index"))
    print_table({"variables": table.groupby("form", sort=False)["variables"].mean()}, 1, mean=False)


def weak_columns(seed: int, rows: int = 20_000) -> tuple[np.ndarray, np.ndarray]:
    """1,000 columns, each one of ten hidden factors under twice as much noise. The factors decide the target."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((rows, 10))
    X = factors[:, np.arange(1000) % 10] * rng.choice([-1, 1], 1000) + 2 * rng.standard_normal((rows, 1000))
    return X, factors @ np.geomspace(1, 0.25, 10) + rng.logistic(size=rows) > 0


def components(count: int) -> None:
    settings = {
        "single columns, stepwise": {"stages": [Stage(Columns(), Stepwise(most=20))]},
        "single columns, evidence": {"stages": [Stage(Columns(), Evidence(most=20))]},
        "PCA, m=100": {"stages": [Stage(DecorrelatedPCA(m=100), Stepwise())]},
        "PCA, m=100, delta=0.1": {"stages": [Stage(DecorrelatedPCA(m=100, delta=0.1), Stepwise())]},
    }
    scores = []
    for seed in range(count):
        X, y = weak_columns(seed)
        for budget in (5, 10, 20):
            for label, setting in settings.items():
                model = StrongClassifier(budget, n_jobs=1, **setting).fit(X[:10_000], y[:10_000])
                auc = roc_auc_score(y[10_000:], model.predict_proba(X[10_000:])[:, 1])
                scores.append({"stage": label, "budget": f"at most {budget} variables", "auc": auc})
    print_table(pd.DataFrame(scores).pivot_table("auc", "stage", "budget", sort=False).to_dict("index"), mean=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    components(arguments.splits)
    if arguments.folder:
        side_by_side(arguments.folder, arguments.splits)
