"""The selector, against refits of least squares."""

import numpy as np
import pandas as pd
import pytest

from strongvar.formula import Add
from strongvar.kernels.sweeping import WIDTH, sweep, worth
from strongvar.screeners import Evidence
from tests.planted import noise
from tests.states import after_columns


def test_sweeping_blocks_in_and_out_gives_their_regression():
    rng = np.random.default_rng(0)
    design, y = rng.normal(size=(200, 3 * WIDTH)), rng.normal(size=200)
    whole = np.column_stack([design, y])
    matrix = (whole.T @ whole)[None]
    for block, sign in ((0, 1.0), (1, 1.0), (2, 1.0), (1, -1.0)):
        sweep(matrix, block, sign)

    def misfit(columns):
        return np.linalg.lstsq(design[:, columns], y)[:2]

    kept = np.r_[:WIDTH, 2 * WIDTH : 3 * WIDTH]
    assert matrix[0, kept, -1] == pytest.approx(misfit(kept)[0])
    assert worth(matrix, 2, False) == pytest.approx((misfit(kept[:WIDTH])[1] - misfit(kept)[1])[0] / 2)


@pytest.fixture
def summed():
    rng = np.random.default_rng(1)
    X = noise(rng, 5000, 4, 0)
    state = after_columns(X, np.tanh(X.n0 + X.n1) + X.n2 / 2 + rng.normal(size=5000))
    return state, state.candidate(Add((state.number("n0"), state.number("n1"))), 3.0)


def test_a_formula_takes_the_place_of_its_columns_and_judging_it_changes_nothing(summed):
    state, total = summed
    before = state.model.margins.copy(), [c.term.values.copy() for c in state.selected]
    picks = Evidence().screen([total], state)
    assert {c.text for c in state.selected} == {"n0", "n1", "n2"} and {c.text for c in picks} == {"n0 + n1", "n2"}
    np.testing.assert_equal((state.model.margins, [c.term.values for c in state.selected]), before)
    assert not total.term.values.any()


def test_the_promised_rise_is_about_what_a_refit_gains(summed):
    state, total = summed
    objective = state.model.objective

    def score():
        prices = sum(c.term.penalty(c.term.values)[0] + c.term.complexity + c.term.cost for c in state.selected)
        return -objective.values(state.rows, state.model.margins).sum() - prices

    before = score()
    state.select(Evidence().screen([total], state))
    assert state.rise > 20 and score() - before == pytest.approx(state.rise, rel=0.25)


def test_a_wrong_formula_gives_way_to_its_columns():
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"])
    state = after_columns(X, X.a + np.abs(X.b) + X.b + rng.normal(size=4000))
    wrong = state.candidate(Add((state.number("a"), state.number("b"))))
    wrong.parts = tuple(state.selected)
    state.select({wrong: 1.0})
    assert {c.text for c in Evidence().screen([], state)} == {"a", "b"}
