"""Penalised tables, against the same mathematics in dense matrices."""

from functools import reduce
from itertools import product

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from strongvar import tuning
from strongvar.formula import Bins, Cross, Levels, Source
from strongvar.gam.terms import Term
from strongvar.kernels.smoothing import grid_band

X = (Source((), "x"),)
CELLS = {
    "bins": Bins(X, np.arange(11.0) ** 2, (-7.0,)),
    "levels": Levels(X, tuple("abcd")),
    "grid": Cross(
        (Bins(X, np.arange(3.0)), Bins(X, np.arange(2.0)), Levels(X, ("a", "b"))),
        np.array(list(product(range(5), range(3), range(2)))),
    ),
}


def dense(band):
    lower = sum(np.diag(band[back:, -1 - back], -back) for back in range(band.shape[1]))
    return lower + np.tril(lower, -1).T


def test_a_grids_prior_is_the_product_of_its_axes():
    ordered, sizes, links = np.array([4, 0, 3]), np.array([5, 2, 3]), np.array([0.7, 0.5, 0.2])
    axes = [np.eye(size) for size in sizes]
    for axis, chain, link in zip(axes, ordered, links, strict=True):
        axis[:chain, :chain] = link ** np.abs(np.subtract.outer(range(chain), range(chain)))
    band, logdet = grid_band(ordered, sizes, links, 31)
    assert np.linalg.inv(dense(band))[:30, :30] == pytest.approx(reduce(np.kron, axes))
    assert logdet == pytest.approx(np.linalg.slogdet(dense(band))[1])


@pytest.mark.parametrize("kind", CELLS)
def test_the_table_its_penalty_and_its_evidence(kind):
    rng, size = np.random.default_rng(0), CELLS[kind].size
    H = rng.uniform(0, 30, size) * (np.arange(size) != 2)
    G = H * np.linspace(-1, 1, size) + np.sqrt(H) * rng.normal(size=size)
    G -= H * G.sum() / H.sum()
    term = Term(CELLS[kind], np.zeros((1, size)))
    evidence = term.tune(np.array([G, H, H])[:, None])

    def prior(lambda_):
        trend = term.trend
        return np.linalg.inv(lambda_ * dense(term.prior.band)) + term.trend_variances[0] * np.outer(trend, trend)

    free = np.diag(H) - np.outer(H, H) / H.sum()  # What is known about the table once the intercept is free.
    tuned = prior(term.lambda_ / term.prior.lambda_scale)
    fit, charge = G @ np.linalg.solve(free + np.linalg.inv(tuned), G), np.linalg.slogdet(np.eye(size) + tuned @ free)[1]
    chosen = 0 if (term.trend == term.prior.trends[0]).all() else tuning.FORM_COST
    assert evidence == pytest.approx((fit - charge) / 2 - chosen)

    precision = np.linalg.inv(prior(term.lambda_))
    expected = np.linalg.solve(free + precision, G)
    table = term.solve(term.factors(H[None]), G[None], H[None])
    assert table[0] == pytest.approx(expected - expected @ H / H.sum())
    penalty, force = term.penalty(table)
    assert penalty == pytest.approx(expected @ precision @ expected / 2)
    assert force[0] == pytest.approx(G - H * table[0], abs=1e-8)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_direction_pools_the_intervals_and_leaves_the_other_cells(direction):
    rng = np.random.default_rng(0)
    values, H = rng.normal(size=(1, 14)), rng.uniform(1, 5, (1, 14))
    (found,) = Term(CELLS["bins"], values, direction).constrain(values, H)
    assert found[:12] == pytest.approx(
        isotonic_regression(values[0, :12], weights=H[0, :12], increasing=direction > 0).x
    )
    assert (found[12:] == values[0, 12:]).all()
