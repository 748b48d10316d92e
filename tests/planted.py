"""Tables with a known signal among columns of noise."""

import numpy as np
import pandas as pd


def noise(rng, rows, numbers=10, categories=3):
    X = pd.DataFrame({f"n{i}": rng.normal(size=rows) for i in range(numbers)})
    return X.assign(**{f"c{i}": rng.choice(list("abcde"), rows) for i in range(categories)})


def events(rng, margin):
    return (rng.random(len(margin)) < 1 / (1 + np.exp(-np.asarray(margin)))).astype(int)


def mixed(rows=4000, seed=0):
    """A ratio, a cross of numbers, and a category of many levels. Returns X and the true margin."""
    rng = np.random.default_rng(seed)
    X = noise(rng, rows, 4, 1)
    site = rng.integers(0, 300, rows)
    X = X.assign(debt=rng.lognormal(8, 1, rows), income=rng.lognormal(8, 1, rows), site=[f"s{i}" for i in site])
    effects = np.random.default_rng(99).normal(size=300)
    margin = 2.5 * (X.debt > X.income) - 1.25 + np.sign(X.n0 * X.n1) + effects[site]
    X.loc[::17, "n2"] = np.nan
    return X, margin.to_numpy()


def target(task, margin, seed=0):
    rng = np.random.default_rng([seed, 1])
    if task == "binary":
        return events(rng, margin)
    noisy = margin + rng.normal(size=len(margin))
    return 100 + 20 * noisy if task == "regression" else np.array(["low", "middle", "top"])[np.digitize(noisy, [-1, 1])]


def reads(model, *columns):
    """The importance of the variables that read all these columns."""
    return sum(v.importance for v in model.variables_ if set(columns) <= set(v.columns))
