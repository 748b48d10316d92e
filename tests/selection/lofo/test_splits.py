import numpy as np
import pytest

from strongvar.training.splits import Splits
from tests.selection_tables import labelled, linear


@pytest.mark.parametrize("roles", [{"group": "g"}, {"time": "t"}, {"group": "g", "time": "t"}])
def test_folds_respect_groups_and_time(roles):
    X, y = linear(600)
    rows = labelled(X.assign(g=np.arange(600) % 60, t=np.arange(600.0)), y, **roles)
    splits = Splits.hashed(rows, 4)
    assert len(splits) == 4
    for fold in range(4):
        training, held = splits.training_rows(rows, fold), splits.held_rows(rows, fold)
        assert min(len(training), len(held)) > 0
        assert not set(training.draw) & set(held.draw)
        assert "time" not in roles or training.time.max() < held.time.min()
