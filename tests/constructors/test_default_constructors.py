import numpy as np
import pandas as pd
import pytest

from strongvar import tuning
from strongvar.constructors import Arithmetic, CategoryCrosses, Columns, Grids, Rules
from strongvar.formula import Bins
from tests.planted import events, noise
from tests.states import after_columns, state_of, surplus


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def best(constructor, state):
    return max(constructor.propose(state), key=lambda candidate: surplus(candidate, state))


def test_columns_come_best_first_and_a_date_brings_its_parts(rng):
    X = noise(rng, 3000).assign(day=pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 700, 3000), "D"))
    found = Columns().propose(state_of(X, events(rng, 2 * X.n3 + (X.day.dt.weekday > 4))))
    assert [candidate.text for candidate in found[:2]] == ["n3", "weekday(day)"]
    assert {candidate.text for candidate in found} >= set(X)


def test_a_column_costs_more_where_none_matters(rng):
    X = noise(rng, 2000)
    costs = [Columns().propose(state_of(X, events(rng, m)))[0].term.cost for m in (0 * X.n0, X.iloc[:, :8].sum(axis=1))]
    assert costs[0] > 3 and costs[1] == tuning.CHOICE_COST


def test_arithmetic_finds_a_ratio(rng):
    X = noise(rng, 4000).assign(debt=rng.lognormal(8, 1, 4000), income=rng.lognormal(8, 1, 4000))
    state = after_columns(X, events(rng, 3 * (np.abs(np.log(X.debt / X.income)) < 0.5) - 1.5))
    assert best(Arithmetic(), state).text in ("debt / income", "income / debt")


def test_arithmetic_adds_only_numbers_of_like_size(rng):
    X = pd.DataFrame({"p": rng.normal(40, 10, 3000), "q": rng.normal(4e4, 1e4, 3000)})
    found = Arithmetic().propose(after_columns(X, events(rng, np.sign((X.p - 40) * (X.q - 4e4)))))
    assert found and all("+" not in candidate.text and "-" not in candidate.text for candidate in found)


@pytest.mark.parametrize("order", [2, 3])
def test_categories_that_are_useless_alone_are_crossed(rng, order):
    codes = rng.integers(0, 4, (6, 5000))
    X = pd.DataFrame({f"c{at}": np.char.add("v", row.astype(str)) for at, row in enumerate(codes)})
    state = after_columns(X, events(rng, 2 * (codes[:order].sum(axis=0) % 2) - 1))
    assert not state.selected and best(CategoryCrosses(), state).columns == tuple(X.columns[:order])
    assert all(len(c.columns) <= 2 for c in CategoryCrosses(order=2).propose(after_columns(X, state.rows.y)))


def test_a_grid_is_cut_where_the_signal_turns(rng):
    X = noise(rng, 6000)
    state = after_columns(X, events(rng, 1.5 * np.sign((X.n1 - 0.3) * (X.n4 + 0.2))))
    grid = best(Grids(order=2), state)
    cuts = {axis.columns[0]: axis.cuts for axis in grid.cells.args if isinstance(axis, Bins)}
    assert set(cuts) == {"n1", "n4"}
    assert np.abs(cuts["n1"] - 0.3).min() < 0.05 and np.abs(cuts["n4"] + 0.2).min() < 0.05
    assert (grid.codes == state.evaluate(grid.cells)).all()


def test_no_grid_reads_a_constrained_column(rng):
    X = noise(rng, 3000)
    found = Grids().propose(
        after_columns(X, events(rng, X.n1 + np.sign(X.n1 * X.n4) + np.sign(X.n2 * X.n4)), monotone={"n1": 1})
    )
    assert found and all("n1" not in candidate.columns for candidate in found)


@pytest.mark.parametrize("constructor", [Arithmetic(), CategoryCrosses(), Rules(), Grids()])
def test_on_noise_nothing_covers_its_cost(rng, constructor):
    state = after_columns(noise(rng, 3000), rng.integers(0, 2, 3000))
    assert [c.text for c in constructor.propose(state) if surplus(c, state) > 0] == [] and state.screened
