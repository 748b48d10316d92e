"""A small table with a known signal, and every estimator behind one face."""

from functools import cache

import numpy as np
import pandas as pd

import strongvar

MODELS = {
    "StrongClassifier": {"max_rounds": 3},
    "StrongRegressor": {"max_rounds": 3},
    "StrongFeatures": {"max_rounds": 3},
    "Scorecard": {},
    "StrategyEncoder": {},
    "CompositeTargetEncoder": {"max_groups": 1, "max_order": 3},
}
SELECTORS = {"MarkovBlanketSelector": {"form": "quick"}, "LofoSelector": {}}
ESTIMATORS = MODELS | SELECTORS
ADDITIVE = [name for name in MODELS if not name.endswith("Encoder")]


def loans(rows=1500, seed=0):
    """X and y. Every column matters; `income` is sometimes missing, and `bureau` has the special code -9."""
    rng = np.random.default_rng(seed)
    region, grade, branch = (rng.integers(0, 3, rows) for _ in range(3))
    income, bureau, days = rng.integers(8, 400, rows) / 4, rng.integers(0, 100, rows), rng.integers(0, 700, rows)
    blank, special = rng.random((2, rows)) < 0.15
    margin = region - grade + 1.2 * (branch == 1) + days / 350 - 2
    margin += np.where(blank, 2, (50 - income) / 30) + np.where(special, 2, (bureau - 50) / 35)
    X = pd.DataFrame(
        {
            "region": np.array(["north", "south", "NA"])[region],
            "grade": pd.Categorical(grade),
            "branch": np.array(["01", "02", "10"])[branch],
            "income": np.where(blank, np.nan, income),
            "bureau": np.where(special, -9, bureau),
            "opened": pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    return X, pd.Series(events(margin, rng))


def events(margin, rng):
    return (rng.random(len(margin)) < 1 / (1 + np.exp(-np.asarray(margin)))).astype(int)


def make(name, **settings):
    return getattr(strongvar, name)(**ESTIMATORS[name] | {"n_jobs": 1} | settings)


@cache
def fitted(name):
    return make(name, special={"bureau": [-9]}).fit(*loans())


def scores(fit, X):
    """Every number that an estimator or a loaded model gives for these rows, as a matrix."""
    model = getattr(fit, "model_", fit)
    columns = model.predict_columns(X, ["variables"])
    return np.column_stack([values for name, values in columns.items() if name != "label"])


def learned(fit):
    """All that a fit learned, in a form that can be compared."""
    if hasattr(fit, "model_"):
        return strongvar.model.dumps(fit.model_.recording(notices=()))
    return fit.get_support().tolist(), repr(getattr(fit, "importances_", None))


def used(fit):
    """The columns that a fit reads or selects."""
    if hasattr(fit, "model_"):
        return {column.name for column in fit.model_.needed}
    return set(fit.get_feature_names_out())
