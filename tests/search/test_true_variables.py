"""Targets drawn from known formulas of a generated loan book, whose columns move together as real ones do."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from strongvar import Scorecard, StrongClassifier, StrongRegressor, tuning
from strongvar.constructors.grammar import Expression, Grammar
from strongvar.search.bans import turn_between
from tests.planted import events
from tests.states import after_columns


def book(rows=9000, seed=0):
    rng = np.random.default_rng(seed)
    wealth = rng.lognormal(0, 0.5, rows)

    def amount(size, spread=0.5):
        return (size * wealth * rng.lognormal(0, spread, rows)).round()

    return pd.DataFrame(
        {
            "income": amount(40_000),
            "loan_amount": amount(20_000),
            "mortgage_balance": amount(30_000),
            "house_value": amount(90_000, 0.4),
            "card_limit": amount(6000),
            "card_balance": amount(2500, 0.7),
            "term_months": rng.choice([12, 24, 36, 48, 60], rows),
            "num_late": rng.poisson(1.2, rows),
            "num_defaults": rng.poisson(0.8, rows),
            "age": rng.integers(18, 75, rows),
            "hours_worked": rng.integers(10, 60, rows),
            "job": rng.choice(["clerk", "cook", "driver", "nurse", "teacher"], rows),
        }
    )


def margin_of(X, formulas):
    ranks = [X.eval(formula).rank(pct=True) for formula in formulas]
    return sum(0.8 * (rank - rank.mean()) / rank.std() for rank in ranks).to_numpy() - 1


X = book()
TRUE = {
    "ratios": ["card_balance / card_limit", "loan_amount / term_months", "age"],
    "sums": ["(loan_amount + mortgage_balance) / house_value", "num_late + num_defaults"],
    "a rule": ["age < 45 and hours_worked >= 30 and job in ('clerk', 'cook', 'nurse')", "card_limit - card_balance"],
    "columns": ["income", "card_balance", "num_late", "age"],
}
TARGETS = {
    "classifier": (StrongClassifier(), events),
    "scorecard": (Scorecard(), events),
    "squared": (StrongRegressor(), lambda rng, margin: 50 + 10 * (margin + 2 * rng.normal(size=len(margin)))),
    "poisson": (StrongRegressor(loss="poisson"), lambda rng, margin: rng.poisson(np.exp(margin / 2 - 0.5))),
}


@pytest.mark.parametrize("case", TRUE)
@pytest.mark.parametrize("kind", TARGETS)
def test_a_fit_has_the_true_variables_and_hardly_another(kind, case):
    estimator, draw = TARGETS[kind]
    model = estimator.fit(X, draw(np.random.default_rng(1), margin_of(X, TRUE[case])))
    found = [frozenset(variable.columns) for variable in model.variables_]
    true = {frozenset(re.findall(r"\w+", formula)) & {*X} for formula in TRUE[case]}
    assert true <= {*found} and len(found) <= len(true) + 1


@pytest.mark.parametrize("seed", range(3))
def test_two_shares_of_one_whole_are_found_where_a_difference_and_a_column_come_close(seed):
    rng = np.random.default_rng(seed)
    income, burden, size = rng.lognormal(10.6, 0.45, 20_000), rng.beta(2, 5, 20_000), rng.lognormal(-1.5, 0.5, 20_000)
    amounts = pd.DataFrame({"income": income, "debt": income * burden, "loan_amount": income * size}).round()
    model = StrongClassifier().fit(amounts, events(rng, 3 * burden + 1.6 * size - 3.8))
    assert [variable.formula for variable in model.variables_] == ["debt / income", "loan_amount / income"]


def test_a_rule_is_found_with_its_cuts_and_its_levels():
    model = StrongClassifier().fit(X, events(np.random.default_rng(2), 2 * margin_of(X, TRUE["a rule"][:1])))
    assert model.variables_[0].formula == 'age < 45 and hours_worked >= 30 and job not in ("driver", "teacher")'


def test_no_formula_adds_money_to_a_count_or_divides_it_by_an_age_unless_a_dictionary_allows():
    y = events(np.random.default_rng(3), 2 * margin_of(X, ["income / age"]))
    assert not any("/" in v.formula or "*" in v.formula for v in StrongClassifier().fit(X, y).variables_)
    units = pd.DataFrame({"column": ["age"], "unit": ["duration"]})
    assert StrongClassifier(dictionary=units).fit(X, y).variables_[0].formula == "income / age"


def test_the_seed_decides_no_variable():
    y = events(np.random.default_rng(4), margin_of(X, TRUE["sums"]))
    first, second = ({v.formula for v in StrongClassifier(random_state=s).fit(X, y).variables_} for s in (0, 1))
    assert first == second


@pytest.mark.parametrize("related", [True, False])
def test_many_weak_columns_become_a_few_subscores_as_good_as_a_ridge_regression(related):
    rng = np.random.default_rng(5)
    weak, factors = rng.normal(size=(8000, 60)), rng.normal(size=(8000, 3))
    weak = 2 * weak + np.repeat(factors, 20, axis=1) if related else weak
    y = rng.random(8000) < expit(factors.sum(axis=1) if related else weak @ rng.normal(0, 0.2, 60))
    model, ridge = (kind.fit(weak[:4000], y[:4000]) for kind in (StrongClassifier(), LogisticRegression(C=0.01)))
    ours, theirs = (roc_auc_score(y[4000:], fitted.predict_proba(weak[4000:])[:, 1]) for fitted in (model, ridge))
    assert ours > theirs - 0.01 and len(model.variables_) <= 10
    assert model.variables_[0].formula.startswith("subscore(")


def test_a_subscore_can_be_asked_for_and_its_noise_flatters_nothing():
    rng = np.random.default_rng(6)
    noise, y = pd.DataFrame(rng.normal(size=(600, 80))).add_prefix("x"), rng.integers(0, 2, 600)
    model = StrongClassifier(formulas=[f"subscore({', '.join(noise)})"], max_variables=1).fit(noise, y)
    assert len(model.variables_[0].columns) == 80 and np.std(model.margin(noise)) < 0.15


def test_a_code_of_pure_noise_stays_off_a_card():
    rng = np.random.default_rng(7)
    for _ in range(4):
        rows = X[["age", "num_late"]][:4000].assign(dealer=[f"D{at}" for at in rng.integers(0, 150, 4000)])
        card = Scorecard().fit(rows, events(rng, 0.4 * margin_of(rows, ["age", "num_late"]) - 1))
        assert {v.formula for v in card.variables_} == {"age", "num_late"}


RULE = "age < 45 and hours_worked >= 30"


@pytest.fixture(scope="module")
def ruled():
    return events(np.random.default_rng(8), margin_of(X, [RULE, "age * -1", "num_late + num_defaults"]))


@pytest.mark.parametrize("kind", [StrongClassifier, Scorecard])
def test_a_banned_column_gets_no_table_when_a_formula_is_split(kind, ruled):
    assert "age" not in {v.formula for v in kind(ban=["age"]).fit(X, ruled).variables_}


def test_a_banned_rule_does_not_return_with_a_further_condition(ruled):
    model = StrongClassifier(ban=["hours_worked >= 30 and age < 45"]).fit(X, ruled)
    assert not any("age <" in v.formula and "hours_worked >" in v.formula for v in model.variables_)


def test_a_rule_that_keeps_a_constraint_is_found(ruled):
    model = StrongClassifier(monotone={"age": -1, "hours_worked": 1}).fit(X, ruled)
    assert RULE in {v.formula for v in model.variables_}


def test_a_constraint_on_a_formula_holds_in_any_order_of_its_parts(ruled):
    for text in ("num_late + num_defaults", "num_defaults + num_late"):
        for variable in StrongClassifier(monotone={text: -1}).fit(X, ruled).variables_:
            if {*variable.formula.split(" + ")} == {"num_late", "num_defaults"}:
                assert (np.diff(variable.values[0, : variable.cells.intervals]) <= 0).all()
    assert [turn_between("a / b", other) for other in ("a / b", "b / a")] == [1, -1]


def test_no_amount_is_often_divided_by_zero_and_huge_numbers_do_no_harm():
    y = events(np.random.default_rng(9), margin_of(X.assign(n=X.num_defaults + 0.5), ["income / n"]))
    assert not any("/ num_defaults" in v.formula for v in StrongClassifier().fit(X, y).variables_)
    assert StrongClassifier().fit(X.assign(income=X.income * 1e150), y).variables_


def test_of_too_many_columns_a_subscore_takes_none_for_its_luck():
    rng = np.random.default_rng(10)
    noise, y = rng.normal(size=(1000, 400)), rng.integers(0, 2, 1000)
    assert not StrongClassifier(stages=["indices(columns=40):evidence"], validation_fraction=0).fit(noise, y).variables_


@pytest.mark.parametrize(
    ("mean", "loss"),
    [
        (lambda X: np.exp(X.age / 20 + (X.job == "cook") + X.hours_worked / 30), "poisson"),
        (lambda X: X.age * 2.0 + 60 * (X.job == "cook") + X.hours_worked, "squared"),
        (lambda X: 10 + X.loan_amount / X.term_months / 10, "squared"),
    ],
)
def test_a_positive_target_gets_a_log_link_only_where_its_effects_multiply(mean, loss):
    y = (mean(X) + np.random.default_rng(0).normal(0, 3, len(X))).clip(0)
    model = StrongRegressor().fit(X, y)
    assert model.model_.head.loss.name == loss and model.score(X, y) > 0.95
    assert any("multiply" in notice for notice in model.notices_) == (loss == "poisson")
    assert StrongRegressor(loss="squared").fit(X, y).model_.head.link == "identity"
    assert StrongRegressor().fit(X, y.where(X.index > 0, -1.0)).model_.head.link == "identity"


@pytest.mark.parametrize("seed", range(3))
def test_twin_columns_with_a_rare_strong_cell_do_not_each_take_its_effect(seed):
    rng, rows = np.random.default_rng(seed), 50_000
    wheel, auction = rng.choice(4, rows, p=[0.48, 0.46, 0.02, 0.04]), rng.choice(3, rows, p=[0.55, 0.25, 0.2])
    X = pd.DataFrame({f"c{at}": rng.choice(list("ab"), rows, p=[0.96, 0.04]) for at in range(3)})
    X = X.assign(wheel=wheel.astype(str), auction=auction.astype(str), age=rng.integers(0, 9, rows))
    X["wheel_type"] = np.where(rng.random(rows) < 0.0005, "x", X.wheel + "t")
    margin = -3.2 + X.age / 5 + (wheel == 3) * np.where(auction == 0, 1.0, 5.0)
    y = rng.random(rows) < expit(margin)
    model = StrongClassifier().fit(X, y)
    assert max(len(step.variables) for step in model.trace_.rounds) <= 5
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > roc_auc_score(y, margin) - 0.003


def test_two_shares_of_one_income_are_found_on_a_small_book():
    """Their rivals are `debt` beside `income - amount`, which fit nearly as well."""
    found = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        income = rng.lognormal(10.6, 0.45, 3000)
        X = pd.DataFrame(rng.normal(size=(3000, 6))).add_prefix("bureau_")
        X = X.assign(income=income, debt=income * rng.beta(2, 5, 3000), amount=income * rng.lognormal(-1.5, 0.5, 3000))
        y = events(rng, 3 * X.debt / income + 2 * X.amount / income - 3.3)
        found.append({"debt / income", "amount / income"} <= {v.formula for v in Scorecard().fit(X, y).variables_})
    assert np.mean(found) > 2 / 3


@pytest.mark.parametrize(
    ("first", "second", "sign", "sensible"),
    [
        ("pct_paid_late", "pct_paid_never", 1, True),
        ("pct_paid_early", "pct_paid_by_card", 1, False),
        ("loan_amount", "mortgage_balance", 1, True),
        ("house_value", "house_value_surveyed", 1, False),
        ("house_value", "house_value_surveyed", -1, True),
        ("num_defaults", "num_late", -1, True),
    ],
)
def test_terms_must_make_sense_together(first, second, sign, sensible):
    rng, rows = np.random.default_rng(0), len(X)
    shares = {name: rng.uniform(0, 45, rows) for name in ("pct_paid_late", "pct_paid_never")}
    shares |= {name: rng.uniform(30, 100, rows) for name in ("pct_paid_early", "pct_paid_by_card")}
    wide = X.assign(**shares, house_value_surveyed=X.house_value * rng.lognormal(0, 0.1, rows))
    state = after_columns(wide[[first, second]], events(rng, np.zeros(rows)))
    assert (Grammar([first, second], state).cost(Expression((1, 2 * sign))) < tuning.CLEAR) == sensible


def test_a_run_of_columns_is_summarised_though_its_members_weigh_a_little_differently():
    rng = np.random.default_rng(0)
    paid = pd.DataFrame(rng.normal(size=(30_000, 1)) + rng.normal(size=(30_000, 4)), columns=[*"1234"]).add_prefix(
        "paid_"
    )
    y = events(rng, paid @ np.array([0.33, 0.27, 0.23, 0.17]))
    assert len(StrongClassifier().fit(paid, y).variables_) == 1


def test_a_rule_names_no_rare_level_for_its_luck():
    rng = np.random.default_rng(0)
    rare = [f"rare {letter}" for letter in "abcdefgh"]
    jobs = rng.choice(["clerk", "cook", "nurse", *rare], len(X), p=[0.36, 0.3, 0.3, *[0.005] * 8])
    y = events(rng, 1.5 * ((jobs == "cook") & (X.age < 45)) - 1)
    (rule,) = StrongClassifier().fit(X[["age"]].assign(job=jobs), y).variables_
    assert rule.formula == 'age < 45 and job = "cook"'


def test_a_loan_is_measured_against_a_smaller_income():
    small = pd.DataFrame({"loan_amount": 9 * X.loan_amount, "income": X.income})
    y = events(np.random.default_rng(0), margin_of(small, ["loan_amount / income"]))
    assert [variable.formula for variable in StrongClassifier().fit(small, y).variables_] == ["loan_amount / income"]
