"""Generated insurance policies, loan purposes and homes."""

import numpy as np
import pandas as pd
from scipy.special import expit

LOSSES = ("poisson", "gamma", "tweedie", "fraction")
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def policies(loss, rows=6000, seed=0):
    """X, the total over each row's years, and its true mean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": rng.uniform(20, 70, rows), "region": rng.choice(list("abc"), rows), "noise": rng.normal(size=rows)}
    )
    X["years"] = rng.uniform(0.2, 2, rows)
    margin = ((X.age - 45) / 30 + X.region.map({"a": 0, "b": 0.5, "c": -0.4})).to_numpy()
    mean = X.years.to_numpy() * (
        expit(margin) if loss == "fraction" else np.exp(margin) * {"poisson": 0.8}.get(loss, 300)
    )
    claims = rng.poisson(X.years * np.exp(margin / 2))
    totals = {
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.gamma(2 * X.years, mean / (2 * X.years)),
        "tweedie": lambda: rng.gamma(claims, 300 * np.exp(margin / 2)),
        "fraction": lambda: X.years * rng.beta(3 * expit(margin), 3 * expit(-margin)),
    }
    return X, np.array(totals[loss](), float), mean


FILLERS = [
    first + second
    for first in ("ba", "ke", "lo", "mi", "nu", "ra", "so", "tu", "vi", "we")
    for second in "bdfgklmnprst"
]
WEIGHTS = {"gambling": 1.5, "überfällig": 1.2, "wedding": -1.0, "school fees": -1.2, "赌博": 1.5, "装修": -1.0}


def purposes(rows=4000, seed=0, weights=WEIGHTS):
    """X, y and the true log-odds. Each text has a few words that mean nothing, and some that do."""
    rng = np.random.default_rng(seed)
    has = rng.random((rows, len(weights))) < 0.15
    texts = []
    for row in has:
        words = [
            *rng.choice(FILLERS, rng.integers(3, 8)),
            *(term for term, held in zip(weights, row, strict=True) if held),
        ]
        rng.shuffle(words)
        texts.append(
            rng.choice([" ", ", ", " / "]).join(rng.choice([word, word.upper(), word.title()]) for word in words) + "!"
        )
    X = pd.DataFrame({"purpose": texts, "income": rng.normal(size=rows)})
    margin = has @ np.array(list(weights.values())) - X.income.to_numpy() / 2 - 0.5
    return X, rng.logistic(size=rows) < margin, margin


def homes(rows=5000, seed=0):
    """X, y and its true mean: two dear quarters, which no sum of a latitude's and a longitude's curve could draw."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"lat": rng.normal(52.5, 0.1, rows), "lon": rng.normal(13.4, 0.16, rows), "rooms": rng.integers(1, 7, rows)}
    )
    quarters = sum(
        np.exp(-(((X.lat - a) / 0.05) ** 2 + ((X.lon - b) / 0.08) ** 2)) for a, b in ((52.43, 13.28), (52.57, 13.52))
    )
    mean = (2 * quarters + X.rooms / 3).to_numpy()
    return X, mean + rng.normal(0, 0.4, rows), mean
