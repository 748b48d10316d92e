"""What the variables add to LightGBM as features, beside the table's own columns.

python benchmarks/features.py DATA [SPLITS]
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS, measure
from real_tables import about, print_table, splits

from strongvar import StrongFeatures

TABLES = ["hmeq", "california_housing", "electricity", "amazon_access", "taiwan_credit"]


def gains(folder: Path, name: str, count: int) -> dict[str, float]:
    binary, rows = about(folder, name)["task"] == "binary", []
    for X, X_test, y, y_test in splits(folder, name, count):
        row = {"LightGBM": measure(PEERS["lightgbm"], [X, X_test, y, y_test], binary, None)["score"]}
        for output in ("contribution", "value"):
            features = StrongFeatures(output=output, task="classification" if binary else "regression", n_jobs=1)
            start = time.process_time()
            training = features.fit_transform(X, y)
            row[f"{output}: CPU s"] = time.process_time() - start
            wider = [
                pd.concat([X, training.add_prefix("new ")], axis=1),
                pd.concat([X_test, features.transform(X_test).add_prefix("new ")], axis=1),
            ]
            row[f"{output}: gain"] = (
                measure(PEERS["lightgbm"], [*wider, y, y_test], binary, None)["score"] - row["LightGBM"]
            )
        rows.append(row)
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data, count = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1
    StrongFeatures().fit(*next(splits(data, "hmeq", 1))[::2])  # Loads the kernels.
    print_table({name: gains(data, name, count) for name in TABLES})
