from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from strongvar import InputError
from strongvar.gam.metrics import ClassLosses, Errors
from strongvar.selection.lofo.aggregator import Counts, Report

SHAPES = {
    "log-odds": lambda x: x,
    "probabilities": lambda x: 1 / (1 + np.exp(-x)),
    "narrow": lambda x: 0.3 + 1e-7 * x,
    "heavy tails": lambda x: np.sinh(5 * x),
    "ties": np.round,
}


def scored(rows, rate=0.3, seed=0):
    rng = np.random.default_rng(seed)
    y = (np.arange(rows) < max(1, rate * rows)) * 1.0
    return rng.normal(size=rows) + y, y, rng.random(rows) + 0.1


def sharded(columns, shards, seed=0):
    rng = np.random.default_rng(seed)
    order, cuts = rng.permutation(len(columns[0])), np.unique(rng.integers(1, len(columns[0]), shards - 1))
    return [[column[part] for column in columns] for part in np.split(order, cuts)]


@given(
    st.sampled_from([20, 500, 9000, 60_000]),
    st.sampled_from([0.01, 0.5]),
    st.sampled_from(list(SHAPES)),
    st.integers(1, 40),
    st.integers(0, 99),
)
def test_the_auc_is_scikit_learns_however_the_rows_are_sharded(rows, rate, shape, shards, seed):
    scores, y, weight = scored(rows, rate, seed)
    columns = SHAPES[shape](scores), y, weight
    total, whole = reduce(add, (Counts.of(*part) for part in sharded(columns, shards, seed))), Counts.of(*columns)
    assert total.metrics()["auc"] == pytest.approx(metrics.roc_auc_score(y, columns[0], sample_weight=weight), abs=1e-4)
    np.testing.assert_array_equal(total.keys, whole.keys)
    assert len(total.keys) <= 8192


def test_the_same_counts_give_the_other_metrics():
    scores, y, weight = scored(2000)
    false, true, _ = metrics.roc_curve(y, scores, sample_weight=weight)
    precision, recall, _ = metrics.precision_recall_curve(y, scores, sample_weight=weight)
    found = Counts.of(scores, y, weight).metrics()
    assert found["ks"] == pytest.approx(np.abs(true - false).max())
    assert found["f1"] == pytest.approx((2 * precision * recall / (precision + recall + 1e-300)).max())
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(y, scores, sample_weight=weight))


def test_a_shard_reported_twice_counts_once():
    a, b, c = (Report({(0, 0): Counts.of(*part)}, frozenset({at})) for at, part in enumerate(sharded(scored(900), 3)))
    once = (a + b + c).tallies[0, 0].positives
    for retried in (a + b + a + c + c, a + (a + b) + c):
        np.testing.assert_array_equal(retried.tallies[0, 0].positives, once)
    with pytest.raises(InputError, match="share some of their shards"):
        (a + b) + (b + c)


def test_two_shards_with_equal_rows_both_count():
    counts = Counts.of(*scored(50))
    total = Report({(0, 0): counts}, frozenset({0})) + Report({(0, 0): counts}, frozenset({1}))
    np.testing.assert_allclose(total.tallies[0, 0].positives, 2 * counts.positives)


def test_regression_losses_add_up_far_from_zero():
    predicted, y, weight = scored(500)
    predicted, y = predicted + 1e9, y + 1e9
    total = reduce(add, (Errors.of(*part, 1e9) for part in sharded((predicted, y, weight), 4)))
    scorers = metrics.r2_score, metrics.mean_squared_error, metrics.mean_absolute_error
    assert list(total.metrics().values()) == pytest.approx([f(y, predicted, sample_weight=weight) for f in scorers])


def test_multiclass_losses_add_up():
    rng = np.random.default_rng(0)
    p, y, weight = rng.dirichlet([1, 1, 1], 300), rng.integers(0, 3, 300), rng.random(300)
    total = reduce(add, (ClassLosses.of(np.log(q).T, t, w) for q, t, w in sharded((p, y, weight), 4))).metrics()
    assert total["log_loss"] == pytest.approx(metrics.log_loss(y, p, sample_weight=weight))
    assert total["accuracy"] == pytest.approx(metrics.accuracy_score(y, p.argmax(axis=1), sample_weight=weight))
