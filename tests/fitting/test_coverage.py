"""What a model does with values that its training rows lacked."""

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier, StrongvarWarning, fit_job
from strongvar.model import dumps, loads
from tests.planted import events

BOTH = [StrongClassifier, Scorecard]


def borrowers(rows=6000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.lognormal(8, 1, rows), "income": rng.lognormal(10, 1, rows)})
    return X, events(rng, 1.5 * np.log(X.debt / X.income) + 1)


def with_incomes(*incomes, debt=50_000.0):
    return pd.DataFrame({"debt": debt, "income": incomes})


@pytest.mark.parametrize("zeros", [0, 3])
@pytest.mark.parametrize("make", BOTH)
def test_an_amount_over_zero_is_in_the_top_interval(make, zeros):
    X, y = borrowers()
    X.iloc[:zeros, 1] = 0
    model = loads(dumps(make(1, formulas=["debt / income"]).fit(X, y).model_)).configure(unseen="error")
    tiny, zero, negative_zero = model.margin(with_incomes(0.01, 0, -0.0))
    assert tiny == zero == negative_zero > 0
    assert model.margin(with_incomes(0, debt=-5.0)) == model.margin(with_incomes(1e12))
    assert model.predict_record({"debt": 1, "income": 0}, ["margin"])["margin"] == pytest.approx(zero)


@pytest.mark.parametrize("make", BOTH)
def test_zero_denominators_that_training_had_keep_what_they_taught(make):
    X, y = borrowers()
    X.iloc[:400, 1], y[:400] = 0, np.arange(400) % 50 == 0
    assert make(1, formulas=["debt / income"]).fit(X, y).predict_proba(with_incomes(0))[0, 1] < 0.06


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("make", BOTH)
def test_a_denominator_of_the_other_sign_is_unseen(make, sign):
    X, y = borrowers()
    model = make(1, formulas=["debt / income"]).fit(X.assign(income=sign * X.income), y).model_
    rows = with_incomes(*[-1.0 * sign] * 3)
    with pytest.warns(StrongvarWarning, match=r"income \(3 of 3 rows\)"):
        assert not model.contributions(rows).to_numpy().any()
    worst = model.configure(unseen="worst").margin(rows[:1])
    assert worst == model.margin(with_incomes(0.0)) == model.margin(with_incomes(1e-9 * sign))
    with pytest.raises(InputError, match=r"denominator of debt / income is .* never saw, in row 0"):
        model.configure(unseen="error").predict(rows)


def shops(rows=6000):
    """The shop matters only beside x, and ten shops have one row each."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=rows), "shop": rng.choice(list("abcd"), rows).astype(object)})
    y = events(rng, 3 * (X.x > 0) * X.shop.isin(["a", "b"]) - 2)
    X.iloc[:10, 1] = [f"rare{k}" for k in range(10)]
    return X, y


@pytest.mark.parametrize("route", ["fit", "job", "sample", "refit"])
@pytest.mark.parametrize("make", BOTH)
def test_the_policy_holds_for_every_variable_that_reads_a_new_level(make, route, tmp_path):
    (X, y), estimator = shops(), make(search_rows=2000 if route == "sample" else 200_000)
    model = fit_job(estimator, X, y, tmp_path).model if route == "job" else estimator.fit(X, y).model_
    model = estimator.refit(X[:3000], y[:3000]).model_ if route == "refit" else model
    readers = [variable for variable in model.variables if "shop" in variable.columns]
    assert any(len(variable.columns) > 1 for variable in readers)
    model.configure(unseen="error").predict(X)
    for value in ("never seen", None):
        row = pd.DataFrame({"x": [1.0], "shop": [value]})
        parts = model.configure(unseen="worst").contributions(row)
        assert [parts[v.name][0] for v in readers] == [v.learned_values.max() for v in readers]
        with pytest.raises(InputError, match="shop"):
            model.configure(unseen="error").predict(row)


@pytest.mark.parametrize("make", BOTH)
def test_a_ratios_learned_missing_bin_does_not_hide_a_first_blank_or_code(make):
    X, y = borrowers()
    X.iloc[:300, 0] = np.nan
    model = make(1, formulas=["debt / income"], special=[-9], unseen="error").fit(X, y).model_
    model.predict(with_incomes(100.0, debt=np.nan))
    for income in (np.nan, -9):
        with pytest.raises(InputError, match="income has a missing or special value"):
            model.predict(with_incomes(income))
