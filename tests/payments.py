"""Generated payments, of which about 2% are frauds."""

import numpy as np
import pandas as pd


def payments(rows=8000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"amount": rng.lognormal(3, 1, rows).round(2), "distance": rng.lognormal(3, 1, rows).round(1)})
    X["channel"] = rng.choice(["shop", "web", "phone"], rows)
    margin = 1.5 * np.log(X.amount) + 1.5 * np.log(X.distance) + (X.channel == "web") - 15
    return X, pd.Series(rng.logistic(size=rows) < margin, name="fraud").astype(int)
