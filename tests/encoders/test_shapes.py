import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strongvar.encoders.shapes import Thresholds, merge, read_shape

# Event rates in percent, bins left, cuts, strategy.
WORKED = [
    ([5, 10, 15, 20, 25, 30, 35, 40, 45, 44], 9, (), "minmax"),
    ([50, 45, 40, 35, 30, 25, 20, 15, 10, 5], 10, (), "minmax"),
    ([10, 10, 10, 10, 10, 50, 50, 50, 50, 50], 2, (5,), "indicator"),
    ([10, 10, 10, 50, 50, 50, 50, 10, 10, 10], 2, (3, 7), "indicator"),
    ([10, 10, 50, 50, 50, 10, 10, 50, 50, 50], 2, (2, 5, 7), "onehot"),
    ([50, 40, 30, 20, 10, 12, 22, 32, 42, 52], 4, (), "woe"),
    ([50, 40, 30, 20, 10, 35, 40, 45, 50, 55], 6, (5,), "indicator"),
]


def shape(percents, cv=0.5, **limits):
    return read_shape(np.array(percents) / 100, np.ones(len(percents)), cv, Thresholds(**limits))


@pytest.mark.parametrize(("percents", "bins_left", "cuts", "strategy"), WORKED)
def test_worked_values(percents, bins_left, cuts, strategy):
    found = shape(percents)
    assert (found.bins_left, found.cuts, found.strategy) == (bins_left, cuts, strategy)
    assert shape(percents, cv=1.01).strategy == ("rank" if strategy == "minmax" else strategy)


def test_enough_bins_with_too_little_variance_are_no_trend():
    assert shape(WORKED[6][0]).variance_kept == pytest.approx(0.45, abs=0.005)


@pytest.mark.parametrize(
    ("row", "limits", "strategy"),
    [
        (6, {"min_variance_kept": 0.4}, "minmax"),
        (0, {"min_bins_kept": 1.0}, "woe"),
        (0, {"merge_threshold": 0.2}, "woe"),
        (0, {"max_cv": 0.4}, "rank"),
        (6, {"jump_factor": 3.0}, "woe"),
        (4, {"max_indicator_cuts": 3}, "indicator"),
    ],
)
def test_every_threshold_has_its_effect(row, limits, strategy):
    assert shape(WORKED[row][0], **limits).strategy == strategy != WORKED[row][3]


def test_merging_from_the_right_mirrors_merging_from_the_left():
    percents = WORKED[0][0]
    assert shape(percents, merge_from="right").bins_left == shape(percents[::-1]).bins_left
    dip = [10, 20, 30, 28, 29, 50]
    assert shape(dip).variance_kept != pytest.approx(shape(dip, merge_from="right").variance_kept)


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(1, 9)), min_size=1, max_size=15))
def test_merging_ends_rising_and_keeps_the_totals(bins):
    rates, weights = np.array(bins, float).T
    merged, merged_weights = merge(rates, weights, 0.0)
    assert (np.diff(merged) > 0).all()
    assert merged_weights.sum() == weights.sum()
    assert merged @ merged_weights == pytest.approx(rates @ weights)
