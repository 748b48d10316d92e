import numpy as np
import pandas as pd

from strongvar.selection.blanket import BlanketSettings, select_by_blanket
from strongvar.selection.predictor import Problem
from strongvar.training.passes import Unsharded
from strongvar.training.splits import bounded
from tests.selection_tables import labelled
from tests.source_of_shards import StatelessShards


def test_all_rows_find_an_edge_that_the_sample_cannot():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (30_000, 3)), columns=["plain", "faint", "noise"])
    rows = labelled(X, rng.random(30_000) < 0.2 + 0.5 * X.plain + 0.04 * X.faint)
    sample, source = bounded(rows, 500), StatelessShards(rows)
    settings = BlanketSettings(Problem((False, True)), form="quick")
    assert select_by_blanket(sample, Unsharded(sample), settings).strong == ["plain"]
    assert select_by_blanket(sample, source, settings).strong == ["plain", "faint"]
    assert source.passes <= 24
