"""Rare events keep their evidence, whether all rows are given or the others were thinned and weighted."""

import numpy as np
import pandas as pd
import pytest

from strongvar import MarkovBlanketSelector, Scorecard, StrongClassifier
from strongvar.gam.families import Logistic, Softmax
from strongvar.gam.objective import Objective
from strongvar.table import Table
from strongvar.training.class_weights import ClassWeights
from strongvar.training.rows import Rows

USEFUL = {"a", "b", "c"}


def thinned(rows=4000, strength=0.3):
    """Events and as many others, which each stand for 100."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    y = rng.random(rows) < 1 / (1 + np.exp(-strength * (X.a + X.b - X.c)))
    return X, y, np.where(y, 1.0, 100.0)


FITS = {
    "default": StrongClassifier,
    "significance": lambda: StrongClassifier(stages=["columns:significance"]),
    "lasso": lambda: StrongClassifier(stages=["columns:lasso"]),
    "stepwise": lambda: StrongClassifier(stages=["columns:stepwise"]),
    "scorecard": Scorecard,
}


@pytest.mark.parametrize("kind", FITS)
def test_weights_that_undo_a_thinning_hide_no_evidence(kind):
    X, y, weight = thinned()
    fitted = FITS[kind]().fit(X, y, sample_weight=weight)
    assert {name for variable in fitted.variables_[:3] for name in variable.columns} >= USEFUL
    assert fitted.margin(X).std() == pytest.approx(0.3 * 3**0.5, rel=0.25)
    assert np.average(fitted.predict_proba(X)[:, 1], weights=weight) == pytest.approx(y.sum() / weight.sum(), rel=0.05)


@pytest.mark.parametrize("kind", FITS)
def test_nor_do_they_make_evidence_of_noise(kind):
    X, y, weight = thinned(strength=0)
    assert FITS[kind]().fit(X, y, sample_weight=weight).margin(X).std() < 0.08


def test_they_leave_the_blanket_as_it_is():
    X, y, weight = thinned()
    plain, weighted = (MarkovBlanketSelector(form="quick").fit(X, y, sample_weight=w) for w in (None, weight))
    assert set(weighted.strong_) == set(plain.strong_) == USEFUL


@pytest.mark.parametrize(("loss", "by_class"), [(Logistic(), [50, 1]), (Softmax(3), [40, 1, 4])])
def test_a_gradients_variance_is_what_its_squares_show(loss, by_class):
    y = np.repeat(np.arange(len(by_class)), 500).astype(float)
    weight = np.array(by_class, float)[y.astype(int)]
    rows = Rows(Table({}, {}, len(y)), y, weight, np.zeros(len(y)))
    objective = Objective.on(rows, loss)
    g, h, v = objective.derivatives(rows, objective.margins(rows, loss.start(y, weight)))
    np.testing.assert_allclose(v.sum(axis=1), (g**2).sum(axis=1), rtol=1e-4)
    assert h.sum() == pytest.approx(v.sum(), rel=1e-4)
    halves = [ClassWeights.of(len(by_class), rows.take(part)) for part in (slice(600), slice(600, None))]
    assert (halves[0] + halves[1]).dispersion == pytest.approx(objective.dispersion)


@pytest.mark.parametrize("search_rows", [200_000, 12_000])
def test_a_hidden_cross_is_found_from_a_few_hundred_events_among_many_rows(search_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150_000, 10)), columns=list("abcdefghij"))
    y = rng.random(len(X)) < 0.003 * np.exp(0.6 * np.sign(X.a * X.b * X.c))
    top, *others = StrongClassifier(search_rows=search_rows).fit(X, y).variables_
    assert set(top.columns) >= USEFUL and len(others) <= 2


def test_a_few_held_out_events_have_no_say():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    model = StrongClassifier().fit(X, rng.random(len(X)) < 0.0004 * np.exp(X[:, 0]))
    assert model.trace_.held_out_rows == 0 and model.variables_[0].formula == "x0"
