"""What the default recipe finds, and what it does not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import CompositeTargetEncoder, Stage, StrongClassifier, StrongRegressor
from strongvar.constructors import Grids
from strongvar.formula import walk
from strongvar.screeners import Evidence
from tests.planted import events, mixed, noise, reads, target


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_planted_ratio_is_found(rng):
    X = noise(rng, 8000, 20).assign(debt=rng.lognormal(8, 1, 8000), income=rng.lognormal(9, 1, 8000))
    model = StrongClassifier().fit(X, events(rng, np.where(X.debt / X.income > 0.4, 1.5, -1.5)))
    assert model.variables_[0].formula in ("debt / income", "income / debt")
    assert model.variables_[0].importance > 0.8


def test_a_ratio_is_found_where_its_two_columns_explain_as_much(rng):
    X = noise(rng, 8000).assign(debt=rng.lognormal(8, 1, 8000), income=rng.lognormal(9, 1, 8000))
    model = StrongClassifier().fit(X, events(rng, 1.5 * np.log(X.debt / X.income) + 1))
    assert model.variables_[0].formula in ("debt / income", "income / debt")


@pytest.mark.parametrize("kind", ["numbers", "categories", "many levels", "both"])
def test_a_three_way_cross_of_columns_that_are_useless_alone_is_found(rng, kind):
    rows, levels = 30_000 if kind == "many levels" else 8000, {"many levels": 12}.get(kind, 4)
    X, codes = noise(rng, rows, 15, 10), rng.integers(0, levels, (3, rows))
    if kind in ("numbers", "both"):
        X = X.assign(a=rng.normal(size=rows), b=rng.normal(size=rows), c=rng.normal(size=rows))
        truth = (X.a > 0) ^ (X.b > 0) ^ (X.c > 0)
        X = X.assign(c=np.where(X.c > 0, "web", "shop")) if kind == "both" else X
    else:
        X = X.assign(**{name: [f"v{i}" for i in code] for name, code in zip("abc", codes, strict=True)})
        truth = codes.sum(axis=0) % levels < levels // 2
    model = StrongClassifier().fit(X, events(rng, np.where(truth, 1.5, -1.5)))
    assert set(model.variables_[0].columns) == {"a", "b", "c"}
    assert roc_auc_score(truth, model.margin(X)) > 0.97


def test_a_corner_of_four_columns_is_one_rule(rng):
    X = noise(rng, 12_000)
    corner = (X.n0 > 0) & (X.n1 > -0.5) & (X.n2 < 0.5) & (X.c0 != "a")
    model = StrongClassifier().fit(X, events(rng, np.where(corner, 2.5, -2)))
    assert [(v.columns, v.cells.intervals) for v in model.variables_] == [(("c0", "n0", "n1", "n2"), 2)]
    assert roc_auc_score(corner, model.margin(X)) > 0.999


def test_how_often_a_level_occurs_is_found_and_holds_for_new_rows(rng):
    activity = rng.choice([4, 16], 2000)
    user = rng.permutation(np.repeat(np.arange(2000), activity))
    X = noise(rng, len(user), 2, 0).assign(user=[f"u{i}" for i in user])
    y = events(rng, np.where(activity[user] == 4, 1.5, -1.5))
    model = StrongClassifier().fit(X[:14_000], y[:14_000])
    assert "count(user)" in [v.formula for v in model.variables_]
    assert model.predict_proba(X[14_000:])[:, 1].mean() == pytest.approx(y[14_000:].mean(), abs=0.02)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_shuffled_target_yields_next_to_nothing(task):
    X, margin = mixed()
    estimator = StrongRegressor() if task == "regression" else StrongClassifier()
    shuffled = (np.random.default_rng(seed).permutation(target(task, margin)) for seed in range(6))
    counts = [len(estimator.fit(X, y).variables_) for y in shuffled]
    assert max(counts) <= 2 and sum(counts) <= 3


def test_noise_beside_a_signal_gets_little_say():
    X, margin = mixed(8000)
    model = StrongClassifier().fit(X, target("binary", margin))
    assert reads(model, "n0", "n1") > 0.2 and reads(model, "debt", "income") > 0.2 and reads(model, "site") > 0.15
    assert sum(v.importance for v in model.variables_ if {"n2", "n3", "c0"} >= set(v.columns)) < 0.04


def test_a_smooth_trend_becomes_a_curve_of_few_knots(rng):
    X = pd.DataFrame({"x": rng.uniform(-3, 3, 5000)})
    model = StrongRegressor().fit(X, np.abs(X.x) + rng.normal(0, 0.3, 5000))
    (variable,) = model.variables_
    assert variable.origin is not None and variable.cells.size < 25
    grid = pd.DataFrame({"x": np.linspace(-2.9, 2.9, 50)})
    assert model.predict(grid) == pytest.approx(np.abs(grid.x), abs=0.12)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*gives the target away")
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_a_target_may_have_any_unit(rng, unit):
    X = noise(rng, 1000, 2, 0)
    assert StrongRegressor().fit(X, X.n0 * unit).score(X, X.n0 * unit) > 0.99


def test_a_spike_keeps_its_own_step(rng):
    X = pd.DataFrame({"x": rng.integers(0, 60, 20_000) * 10.0})
    model = StrongClassifier(numeric=["x"]).fit(X, events(rng, np.where(X.x == 250, 2, -2)))
    low, spike, high = model.predict_proba(pd.DataFrame({"x": [240.0, 250, 260]}))[:, 1]
    assert spike > 0.75 and max(low, high) < 0.2


def test_a_lookup_holds_at_most_max_levels():
    X, margin = mixed()
    model = StrongClassifier(max_levels=200).fit(X, target("binary", margin))
    assert max(len(getattr(node, "levels", ())) for node in walk(model.model_.formulas)) == 200


def test_no_grid_sets_an_encoding_beside_its_own_column():
    """Within a level, the out-of-fold encoding differs only by the fold, and so by the fold's own events."""
    rng = np.random.default_rng(0)
    shop, item, x = rng.integers(30, size=30_000), rng.integers(8, size=30_000), rng.normal(size=30_000)
    margin = rng.normal(0, 0.7, (30, 8))[shop, item] * (1 + np.sign(x)) + rng.normal(0, 0.7, 30)[shop] + x
    X = pd.DataFrame({"shop": shop, "item": item, "x": x})
    fitted = StrongClassifier(categorical=["shop", "item"]).fit(X, rng.random(len(X)) < 1 / (1 + np.exp(-margin)))
    tried = [trial.formula for step in fitted.trace_.rounds for trial in step.trials]
    grids = [text for text in tried if text.startswith("cross(") and "woe(item, shop)" in text]
    assert grids
    assert all(text.count("item") == text.count("shop") == 1 for text in grids)


def test_no_grid_reads_the_fold_from_a_composite_encoding():
    rng = np.random.default_rng(0)
    shop, item = rng.integers(0, 30, (2, 20_000))
    X = pd.DataFrame({"shop": shop.astype(str), "item": item.astype(str), "x": rng.normal(size=20_000)})
    y = rng.random(20_000) < 1 / (1 + np.exp(-rng.normal(size=(30, 30))[shop, item] * 2 * (X.x > 0) - X.x))
    seen = []

    class Noting(Grids):
        def propose(self, state):
            seen.extend(found := super().propose(state))
            return found

    stages = [Stage(CompositeTargetEncoder(), Evidence()), Stage(Noting(), Evidence())]
    StrongClassifier(stages=stages, retire="formula", max_rounds=3, categorical=["shop", "item"]).fit(X, y)
    encoded = [(axis, grid) for grid in seen for axis in grid.cells.args if "mean(" in axis.text()]
    assert encoded
    for axis, grid in encoded:
        assert axis.intervals <= 6
        assert all(set(axis.columns).isdisjoint(other.columns) for other in grid.cells.args if other is not axis)


def test_hundreds_of_classes_take_their_columns_in_one_round():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 200, 3000)
    fit = StrongClassifier().fit(rng.normal(size=(3000, 3)) + rng.normal(size=(200, 3))[y], y)
    assert sorted(variable.formula for variable in fit.variables_) == ["x0", "x1", "x2"]
    assert len(fit.trace_.rounds) <= 3
