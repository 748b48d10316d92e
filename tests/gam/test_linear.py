from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from strongvar.gam.families import Logistic, Squared
from strongvar.gam.linear import lbfgs_direction, minimise, newton_sums, without
from tests.planted import events

RNG = np.random.default_rng(0)
DESIGN, WEIGHT = RNG.normal(size=(4, 500)), RNG.uniform(0.5, 2, 500)
MARGIN = np.array([1.0, -0.5, 0.3, 0.0]) @ DESIGN
NUMBER = MARGIN + RNG.normal(size=500)


def test_a_logistic_fit_is_scikit_learns():
    y = events(np.random.default_rng(1), MARGIN)
    found, _ = minimise(partial(newton_sums, Logistic(), DESIGN, y, WEIGHT), np.full(4, 5.0), np.full(4, 2.0))
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(DESIGN.T, y, WEIGHT)
    assert found == pytest.approx(peer.coef_[0], abs=1e-4)


def test_bounds_give_non_negative_least_squares():
    found, _ = minimise(partial(newton_sums, Squared(), DESIGN, NUMBER, WEIGHT), np.zeros(4), np.zeros(4), 0.0)
    peer = LinearRegression(fit_intercept=False, positive=True).fit(DESIGN.T, NUMBER, WEIGHT)
    assert found == pytest.approx(peer.coef_) and found[1] == 0


def test_dropping_a_coefficient_is_a_refit_without_it():
    def fit(design):
        zeros = np.zeros(len(design))
        return minimise(partial(newton_sums, Squared(), design, NUMBER, WEIGHT), zeros, zeros)

    (whole, hessian), (less, smaller) = fit(DESIGN), fit(DESIGN[1:])
    coefficients, inverse = without(whole, np.linalg.inv(hessian), 0)
    assert coefficients == pytest.approx([0, *less]) and inverse[1:, 1:] == pytest.approx(np.linalg.inv(smaller))


def test_conjugate_steps_teach_lbfgs_the_whole_hessian():
    hessian = DESIGN @ DESIGN.T
    history = [(step, hessian @ step) for step in np.linalg.eigh(hessian)[1].T]
    assert lbfgs_direction(np.ones(4), history, lambda g: g) == pytest.approx(np.linalg.solve(hessian, np.ones(4)))
