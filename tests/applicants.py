"""A seeded table of applicants whose risk has a known form."""

import numpy as np
import pandas as pd

REGIONS = {"north": -0.7, "south": -0.7, "east": 0.0, "west": 0.0, "coast": 0.8, "hills": 0.8}


def applicants(rows=6000, seed=0):
    """Risk rises with debt / income, falls with score, turns in age, and jumps where both visits and calls are high."""
    rng = np.random.default_rng(seed)
    income = np.exp(rng.normal(10, 0.9, rows))
    ratio = np.exp(rng.normal(-1, 0.4, rows))
    X = pd.DataFrame(
        {
            "income": income,
            "debt": income * ratio,
            "score": rng.normal(600, 50, rows),
            "age": rng.uniform(18, 80, rows),
            "visits": rng.uniform(0, 10, rows),
            "calls": rng.uniform(0, 1000, rows),
            "region": rng.choice(list(REGIONS), rows),
            "noise": rng.normal(size=rows),
        }
    )
    absent, coded = rng.random(rows) < 0.08, rng.random(rows) < 0.03
    margin = -2.2 + 2 * (np.log(ratio) + 1) + 1.3 * ((X.age - 49) / 31) ** 2 + X.region.map(REGIONS)
    margin += np.where(coded, 1.5, np.where(absent, 0.7, (600 - X.score) / 70))
    margin += 2.2 * ((X.visits > 6) & (X.calls > 600))
    X["score"] = np.where(coded, -9, np.where(absent, np.nan, X.score))
    return X, draw(margin, rng)


def draw(margin, rng):
    return (rng.random(len(margin)) < 1 / (1 + np.exp(-np.asarray(margin)))).astype(int)


def named(estimator, name):
    return next(variable for variable in estimator.variables_ if variable.name == name)
