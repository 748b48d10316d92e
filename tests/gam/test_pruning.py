import numpy as np
import pytest

from strongvar.gam.pruning import gram
from tests.planted import events, noise
from tests.states import state_of


def holding(names, forced=()):
    """A model that was made to take these columns."""
    rng = np.random.default_rng(0)
    X = noise(rng, 4000, 4, 0).assign(twin=lambda X: X.n0 + 0.01 * rng.normal(size=4000))
    state = state_of(X, events(rng, 1.5 * X.n0 + 0.7 * X.n1 + 0.3 * X.n2))
    for name in names:
        state.column(name).term.cost = -np.inf if name in forced else 3.0
        state.add(state.column(name))
    for _ in range(3):
        state.model.sweep(retune=True)
    return state.model


def left(model):
    return sorted(term.cells.columns[0] for term in model.codes)


def test_noise_and_one_of_two_twins_go():
    model = holding(["n0", "twin", "n1", "n2", "n3"])
    model.rescale(10)
    assert left(model) in (["n0", "n1", "n2"], ["n1", "n2", "twin"])


def test_a_budget_drops_the_weakest_but_nothing_forced():
    model = holding(["n0", "n1", "n2", "n3"], forced=["n3"])
    model.rescale(2)
    assert left(model) == ["n0", "n3"]


def test_without_a_budget_nothing_goes():
    model = holding(["n0", "n3"])
    evidence = list(model.rescale().values())
    assert left(model) == ["n0", "n3"] and evidence[0] > 100 and evidence[1] < 3


def test_the_backfitter_keeps_its_margins_in_step_with_its_tables():
    model = holding(["n0", "twin", "n1", "n3"])
    model.rescale(10)
    model.sweep()
    summed = model.intercept[:, None] + sum(term.values[:, codes] for term, codes in model.codes.items())
    assert model.margins == pytest.approx(summed) and model.derivatives[0].sum() == pytest.approx(0, abs=1e-6)


def test_gram_matches_a_naive_version():
    rng = np.random.default_rng(0)
    codes, tables, h = rng.integers(0, 5, (3, 5000), np.uint8), rng.normal(size=(3, 2, 5)), rng.random((2, 5000))
    columns = np.array([*(table[:, code] for table, code in zip(tables, codes, strict=True)), np.ones_like(h)])
    naive = np.einsum("akn,bkn,kn->ab", columns, columns, h)
    assert gram(list(codes), list(tables), h) == pytest.approx(naive, rel=1e-4, abs=1e-2)
