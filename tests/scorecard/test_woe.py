from functools import partial

import numpy as np
import pytest
from scipy.optimize import isotonic_regression
from sklearn.linear_model import LogisticRegression

from strongvar.gam.families import Logistic
from strongvar.gam.linear import newton_sums
from strongvar.scorecard.woe import in_order, regress, smoothed_woe
from tests.applicants import draw


def test_woe_is_finite_without_events_and_zero_without_rows():
    woe = smoothed_woe(np.array([500.0, 500, 0]), np.array([0.0, 100, 0]))
    assert -5 < woe[0] < -3 and woe[2] == 0


@pytest.mark.parametrize("seed", range(5))
def test_a_chain_is_pooled_as_by_isotonic_regression(seed):
    rng = np.random.default_rng(seed)
    values, weight = rng.normal(size=8), rng.uniform(1, 5, 8)
    pooled = in_order(values, weight, [(at, at + 1) for at in range(7)])
    assert (np.diff(pooled) >= 0).all()
    assert np.allclose(pooled, isotonic_regression(values, weights=weight).x, atol=1e-4)


def test_a_negative_coefficient_stops_at_zero_and_the_rest_are_refitted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 20_000))
    y = draw(x[0] + 0.5 * x[1] - x[2] - 1, rng)
    found, _ = regress(
        partial(newton_sums, Logistic(), np.vstack([np.ones(20_000), x]), y, np.ones(20_000)), np.zeros(4)
    )
    peer = LogisticRegression().fit(x[:2].T, y)
    assert found == pytest.approx([*peer.intercept_, *peer.coef_[0], 0], abs=0.005)
