"""The limits of a readable model, and the variables that take the place of large grids."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

from strongvar import Scorecard, StrongClassifier, StrongRegressor
from strongvar.formula import Boxes, Groups, SubScore, Summary, walk
from tests.planted import events, noise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tangle(rows=12_000):
    X = noise(np.random.default_rng(0), rows, 8)
    X.loc[::700, "n1"] = np.nan
    waves = np.sin(3 * X.n0 * X.n1.fillna(0)) + np.sin(5 * X.n4) + np.cos(X.n2 * X.n3 + X.n4) * (X.c0 < "c")
    return X, waves + X.n5 * X.n6 * X.n7


@pytest.mark.parametrize("search_rows", [200_000, 3000])
def test_a_plain_model_keeps_the_limits(search_rows):
    X, y = tangle()
    model = StrongRegressor(search_rows=search_rows).fit(X, y)
    assert 5 < len(model.variables_) <= 25
    assert sum(len(variable.lines()) for variable in model.variables_) <= 200
    assert all(len(variable.lines()) <= 36 for variable in model.variables_ if len(variable.columns) > 1)
    crosses = [variable for variable in model.variables_ if isinstance(variable.cells, Boxes)]
    assert any(len(cross.columns) > 2 for cross in crosses)
    for cross in crosses:
        assert cross.cells.size <= (36 if len(cross.columns) == 2 else 12)
        assert cross.shares.min() * len(X) >= 10


def test_fine_detail_buys_accuracy_with_lines():
    X, y = tangle()
    plain, fine = (StrongRegressor(detail=detail).fit(X[:9000], y[:9000]) for detail in ("plain", "fine"))
    assert sum(len(variable.lines()) for variable in fine.variables_) > 200
    assert fine.score(X[9000:], y[9000:]) > plain.score(X[9000:], y[9000:])


def test_more_variables_may_be_forced_than_are_usual(rng):
    X = noise(rng, 1000, 28, 0)
    assert len(StrongRegressor(force=list(X)).fit(X, X.sum(axis=1)).variables_) == 28


def months(rng, rows=8000):
    level = rng.normal(size=(rows, 1))
    late = pd.DataFrame(np.maximum(np.round(level + rng.normal(size=(rows, 6))), 0)).add_prefix("late_")
    return late, pd.concat([noise(rng, rows, 4, 1), late], axis=1)


@pytest.mark.parametrize("make", [StrongClassifier, Scorecard])
@pytest.mark.parametrize(
    ("start", "truth"),
    [
        ("count_above(0, late_0", lambda late: 0.8 * (late > 0).sum(axis=1) - 2),
        ("max(late_0", lambda late: 1.5 * late.max(axis=1) - 2),
        ("trend(late_0", lambda late: late @ np.arange(-2.5, 3) / 2),
    ],
)
def test_a_summary_of_monthly_columns_leads(rng, make, start, truth):
    late, X = months(rng)
    top = make(numeric=list(late)).fit(X, events(rng, truth(late))).variables_[0]
    assert top.formula.startswith(start) and top.columns == tuple(late) and top.importance > 0.6


def test_a_single_round_gives_single_columns(rng):
    late, X = months(rng)
    model = StrongClassifier(max_rounds=1).fit(X, events(rng, late.max(axis=1) - 1))
    assert model.variables_ and all(len(variable.columns) == 1 for variable in model.variables_)


def test_months_by_name_are_taken_in_their_order(rng):
    names = ["spend_mar", "spend_jan", "spend_apr", "spend_feb"]
    X = pd.DataFrame(rng.normal(100, 10, (5000, 4)), columns=names)
    model = StrongClassifier().fit(X, events(rng, X @ np.array([0.5, -1.5, 1.5, -0.5]) / 10))
    assert model.variables_[0].formula == "trend(spend_jan, spend_feb, spend_mar, spend_apr)"


def test_how_many_answers_are_missing_is_found(rng):
    X = pd.DataFrame(rng.normal(size=(6000, 5)), columns=["age", "rent", "tenure", "debt", "cards"])
    X = X.mask(rng.random(X.shape) < 0.3)
    top = StrongClassifier().fit(X, events(rng, 3 * (X.isna().sum(axis=1) >= 3) - 2)).variables_[0]
    assert top.formula == "count_missing(age, rent, tenure, debt, cards)"


def test_columns_of_other_units_share_no_summary(rng):
    X = pd.DataFrame(rng.normal(size=(4000, 3)) * [1, 1e3, 1e6], columns=["part_1", "part_2", "part_3"])
    model = StrongClassifier().fit(X, events(rng, (X / X.std()).sum(axis=1)))
    assert not any(isinstance(node, Summary) for node in walk(model.model_.formulas))


def test_columns_that_are_merely_numbered_share_no_summary(rng):
    X = rng.normal(size=(4000, 5))
    assert all(len(v.columns) == 1 for v in StrongClassifier().fit(X, events(rng, X.sum(axis=1))).variables_)


def test_a_subscore_takes_the_place_of_near_copies(rng):
    risk, units = rng.normal(size=(8000, 1)), np.array([1, 100, -10, 0.1, -1000])
    copies = pd.DataFrame((risk + rng.normal(0, 0.7, (8000, 5))) * units, columns=["ash", "birch", "elm", "fir", "oak"])
    X = pd.concat([copies, noise(rng, 8000, 3, 0)], axis=1)
    model = StrongClassifier().fit(X, events(rng, 2 * risk[:, 0]))
    (index,) = (variable for variable in model.variables_ if {*variable.columns} & {*copies})
    formula = index.cells.args[0]
    assert isinstance(formula, SubScore) and set(index.columns) == set(copies)
    assert all(float(f"{weight:.3g}") == weight for weight in formula.weights)
    evenly = np.array(formula.weights) * pd.Series(units, list(copies))[list(index.columns)]
    assert 0.5 < (evenly / evenly.mean()).min() < (evenly / evenly.mean()).max() < 1.6


def test_a_step_in_two_columns_is_a_rule_beside_the_table_that_still_pays(rng):
    X = pd.DataFrame(rng.uniform(-1, 1, (20_000, 2)), columns=["a", "b"])
    model = StrongRegressor().fit(X, X.a + 3 * ((X.a > 0.4) & (X.b > 0)) + rng.normal(0, 0.5, len(X)))
    assert [v.columns for v in model.variables_] == [("a", "b"), ("a",)]
    assert np.std(model.contributions(X)["a"] - X.a) < 0.05


def test_a_rising_effect_does_not_wiggle():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"x": rng.normal(size=3000)})
        (variable,) = StrongClassifier().fit(X, events(rng, 2 * np.tanh(3 * X.x))).variables_
        assert (np.diff([line.value for line in variable.lines()]) > -0.02).all()


def test_levels_of_one_effect_are_one_line(rng):
    shop = rng.integers(0, 60, 30_000)
    X = pd.DataFrame({"shop": [f"s{at}" for at in shop]})
    (variable,) = StrongRegressor().fit(X, shop % 3 + rng.normal(0, 0.3, len(X))).variables_
    assert isinstance(variable.cells, Groups) and len(variable.lines()) < 10


def test_a_cross_that_held_in_one_period_alone_is_refused(rng):
    X = noise(rng, 20_000, 3, 0).assign(month=np.arange(20_000) // 1000)
    y = events(rng, X.n2 + np.sign(X.n0 * X.n1) * np.where(X.month < 4, 3, -0.2))
    model = StrongClassifier(time_column="month").fit(X, y)
    assert not any({"n0", "n1"} <= {*variable.columns} for variable in model.variables_)
    assert any("does not hold" in trial.reason for step in model.trace_.rounds for trial in step.trials)


def test_coordinates_enter_no_arithmetic(rng):
    X = pd.DataFrame({"pickup_lat": rng.uniform(30, 40, 5000), "pickup_lon": rng.uniform(30, 40, 5000)})
    model = StrongRegressor().fit(X, np.abs(X.pickup_lat - X.pickup_lon))
    assert not any(
        f"pickup_l{end} {sign}" in v.formula for v in model.variables_ for end in ("at", "on") for sign in "+-*/"
    )


@pytest.mark.parametrize(("rows", "base"), [(150, 0.0), (50_000, -8.3)])
def test_few_rows_or_events_come_near_a_ridge_regression(rows, base):
    gaps = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        weights, X, new = rng.normal(0, 0.35, 14), rng.normal(size=(rows, 14)), rng.normal(size=(4000, 14))
        y, truth = events(rng, X @ weights + base), events(rng, new @ weights)
        ridge = LogisticRegressionCV(Cs=5, cv=3, scoring="neg_log_loss").fit(X, y).decision_function(new)
        gaps.append(roc_auc_score(truth, StrongClassifier().fit(X, y).margin(new)) - roc_auc_score(truth, ridge))
    assert np.median(gaps) > -0.03


def test_a_table_too_small_to_decide_gets_a_slight_model(rng):
    X = noise(rng, 60, 5, 0)
    models = [StrongClassifier().fit(X, rng.permutation(60) < 8) for _ in range(9)]
    assert all(1 <= len(model.variables_) <= 5 for model in models)
    assert np.median([model.margin(X).std() for model in models]) < 0.1


def test_no_cut_parts_results_that_differ_by_rounding_alone(rng):
    X = pd.DataFrame(rng.integers(0, 10, (5000, 2)) / 10, columns=["a", "b"])
    (variable,) = StrongRegressor(1, formulas=["a + b"]).fit(X, 3 * X.b + X.a + rng.normal(0, 0.1, 5000)).variables_
    assert all(len(line.label) < 18 for line in variable.lines())
    assert np.ptp(variable.cells.compute(np.array([0.1 + 0.2, 0.3]))) == 0
