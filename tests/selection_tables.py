"""Small tables with a known structure, for the selectors' tests."""

import numpy as np
import pandas as pd

from strongvar.table import Hints
from strongvar.training.preparation import Roles, prepare


def family(rows=3000, seed=0):
    """grandparent → parent → y → child ← spouse, parent → sibling, and noise apart from all."""
    rng = np.random.default_rng(seed)

    def noisy(bits, flip):
        return bits ^ (rng.random(rows) < flip)

    grandparent, spouse = rng.random((2, rows)) < 0.5
    parent = noisy(grandparent, 0.2)
    y = noisy(parent, 0.2)
    child = noisy(y, 0.1).astype(int) + noisy(spouse, 0.1)
    columns = {"grandparent": grandparent, "parent": parent, "sibling": noisy(parent, 0.2), "child": child}
    X = pd.DataFrame(columns | {"spouse": spouse}).astype(int).astype(str).radd("v")
    return X.assign(noise=rng.normal(size=rows)), pd.Series(y.astype(int), name="y")


def linear(rows=2000, seed=0, task="binary"):
    """a matters most, then b, then c; the other two are noise. b is correlated with a, and c has its own scale."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["a", "b", "c", "n1", "n2"])
    X["b"] += 0.5 * X.a
    score = 2 * X.a + 0.9 * X.b - 0.6 * X.c + rng.logistic(size=rows)
    X["c"] = 3 * X.c + 5
    return X, {"binary": (score > 0.5).astype(int), "multiclass": np.digitize(score, [-1, 1]), "number": score}[task]


def labelled(X, y, weight=None, **roles):
    return prepare(X, y, weight, "auto", None, Hints(), Roles(**roles), 5, 0).rows
