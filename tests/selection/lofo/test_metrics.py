import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from strongvar import InputError
from strongvar.selection.lofo import LofoSettings, make_groups, measure_groups
from strongvar.selection.predictor import Problem
from strongvar.training.passes import Unsharded
from strongvar.training.splits import bounded
from tests.selection_tables import labelled, linear
from tests.source_of_shards import StatelessShards

ROWS = labelled(*linear(3000))


def falls(sample, source, estimator, mode="refit"):
    settings = LofoSettings(Problem((0, 1)), estimator, mode=mode, n_jobs=1)
    return measure_groups(sample, source, make_groups(sample), settings).falls().mean(axis=1)


@pytest.mark.parametrize(
    ("estimator", "mode", "gap"),
    [
        (LogisticRegression(), "refit", 1e-5),
        (LogisticRegression(), "mask", 1e-3),
        (LogisticRegression(), "shard", 5e-3),
        (GaussianNB(), "shard", 1e-2),
        (GaussianNB(), "mask", 2e-2),
        (None, "refit", 5e-3),
    ],
)
def test_workers_without_state_give_the_result_in_memory_in_few_passes(estimator, mode, gap):
    source = StatelessShards(ROWS)
    expected = falls(ROWS, Unsharded(ROWS), estimator, mode)
    np.testing.assert_allclose(falls(bounded(ROWS, 1000), source, estimator, mode), expected, atol=gap)
    assert source.passes <= 60


def test_a_refit_on_a_sample_is_refused():
    with pytest.raises(InputError, match="'shard' or 'mask'"):
        falls(bounded(ROWS, 1000), Unsharded(ROWS), GaussianNB())
