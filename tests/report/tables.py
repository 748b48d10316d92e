"""Small seeded tables with a known truth."""

import numpy as np
import pandas as pd


def loans(rows=2000, seed=0, kind="binary"):
    """The target follows debt / income and the job; `sex` and `noise` say nothing."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": rng.lognormal(size=rows).round(3),
            "income": rng.lognormal(size=rows).round(3),
            "job": rng.choice(["clerk", "nurse", "pilot", "smith"], rows),
            "sex": rng.choice(["f", "m"], rows),
            "noise": rng.normal(size=rows),
        }
    )
    margin = np.log(X.debt / X.income) + 1.5 * (X.job == "smith") - 1.5 + rng.logistic(size=rows)
    targets = {"binary": margin > 0, "regression": 1000 * margin, "multiclass": np.digitize(margin, [-2, 0.5])}
    return X, pd.Series(targets[kind], name="bad")


def clicks(rows=4000, seed=0):
    """A few users have many rows and many have one, so new rows bring new users."""
    rng = np.random.default_rng(seed)
    user = (30 * rng.pareto(0.5, rows)).astype(np.int64) % 50_000
    taste = np.random.default_rng(0).normal(0, 2, 50_000)
    X = pd.DataFrame({"user": [f"u{number}" for number in user], "hour": rng.integers(0, 24, rows)})
    return X, pd.Series(taste[user] + X.hour / 12 + rng.logistic(size=rows) > 2, name="click")
