import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from strongvar import StrongClassifier
from strongvar.kernels.ahead import LATER


def test_the_listed_kernels_are_those_that_a_default_fit_calls():
    X = pd.read_parquet(Path(__file__).parents[2] / "examples" / "taiwan_credit.parquet")
    StrongClassifier().fit(X.iloc[:, :-1], X.iloc[:, -1])
    for name, signature in (pair for group in LATER for pair in group.items()):
        module, function = name.split(".")
        assert signature in getattr(import_module(f"strongvar.kernels.{module}"), function).signatures, name


def test_what_a_helper_compiles_is_found_in_the_cache(tmp_path):
    script = """
import numpy as np
from strongvar.kernels.partitions import best_boxes
best_boxes(np.ones((2, 3)), np.array([2]), 1.0, np.ones(2), 1, np.zeros((2, 1, 2), np.int64))
print(sum(best_boxes.stats.cache_hits.values()))"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "strongvar.kernels.ahead", "2"], env=environment, check=True)
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
