"""Rules that a modeller writes: in a fit, on a card, in edits and refits, and in words."""

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier, make_report
from strongvar import formula as f
from strongvar.model import dumps, loads
from strongvar.model.reasons_file import reason_rows
from tests.model.test_reasons import assert_true_reasons
from tests.planted import events

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")

RULE = 'age < 35 and hours > 40 and job in ("cook", "pilot")'
JOBS = ("clerk", "cook", "nurse", "pilot")


def workers(rows=3000, seed=0, jobs=JOBS, sign=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(18, 60, rows), "hours": rng.uniform(20, 70, rows)})
    X = X.assign(job=rng.choice(jobs, rows), pay=np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(8, 1, rows)))
    holds = (X.age < 35) & (X.hours > 40) & X.job.isin(["cook", "pilot"])
    return X, events(rng, sign * (2.5 * holds - 1) + X.pay.isna()), holds.to_numpy()


def values_of(model, X):
    return f.Evaluator(model.read(X))(model.variables[0].cells.args[0])


@pytest.mark.parametrize("make", [StrongClassifier, Scorecard])
@pytest.mark.parametrize("setting", [{"formulas": [RULE]}, {"bins": {RULE: [0.5]}}])
def test_a_rule_is_one_variable_whose_bins_are_no_and_yes(make, setting):
    X, y, holds = workers()
    model = loads(dumps(make(1, **setting).fit(X, y).model_))
    (variable,) = model.variables
    assert variable.formula == RULE and [line.label for line in variable.lines()] == ["no", "yes"]
    assert variable.sentence == (
        'The chance of the event is higher where age is below 35 and hours is above 40 and job is one of "cook", '
        '"pilot".'
    )
    np.testing.assert_array_equal(values_of(model, X), holds)
    (summary,) = make_report(model, X, y).summary["variables"]
    assert summary["kind"] == "rule" and [entry["label"] for entry in summary["bins"]] == ["no", "yes"]


def test_a_card_lists_a_rule_and_a_sum_over_a_column_and_its_bins_file_gives_it_again(tmp_path):
    X, y, _ = workers()
    card = Scorecard(3, formulas=[RULE, "pay is missing", "(age + hours) / pay"]).fit(X, y)
    rows = card.card().to_pandas().groupby("variable").bin.agg(list)
    assert rows[RULE] == rows["pay is missing"] == ["no", "yes"] and "(age + hours) / pay" in rows
    card.to_excel(tmp_path / "card.xlsx")
    card.write_bins(tmp_path / "bins.toml")
    np.testing.assert_array_equal(Scorecard(bins=tmp_path / "bins.toml").fit(X, y).points(X), card.points(X))


@pytest.mark.parametrize(("sign", "reason"), [(1, RULE), (-1, f"not ({RULE})")])
def test_a_reason_is_that_the_rule_holds_or_that_it_does_not(sign, reason):
    X, y, holds = workers(sign=sign)
    model = StrongClassifier(2, formulas=[RULE, "pay is missing"]).fit(X, y).model_
    said = model.reasons(X)
    np.testing.assert_array_equal((said == reason).any(axis=1), holds == (sign > 0))
    np.testing.assert_array_equal((said == "pay is missing").any(axis=1), X.pay.isna())
    assert_true_reasons(model, X[:20])
    assert {row["input"] for row in reason_rows(model)} >= {reason, "pay is missing", "pay is not missing"}
    assert "Long hours" in {*model.configure(wording={reason: "Long hours"}).reasons(X).reason_1}


@pytest.mark.parametrize("text", ['age < 35 and job in ("cook", "pilto")', 'job != "pilto"'])
@pytest.mark.parametrize("setting", ["formulas", "ban", "bins", "monotone", "add"])
def test_a_level_that_does_not_exist_is_an_error(setting, text):
    X, y, _ = workers(300)
    given = {setting: {"bins": {text: [0.5]}, "monotone": {text: 1}}.get(setting, [text])}
    with pytest.raises(InputError, match="'pilto' is no level; the nearest name is 'pilot'"):
        Scorecard().fit(X, y).edit(X, y, **given) if setting == "add" else Scorecard(**given).fit(X, y)


def test_a_rule_can_be_banned_and_held_to_a_direction():
    X, y, _ = workers()
    with pytest.raises(InputError, match="both asked for and banned"):
        StrongClassifier(formulas=["age >= 18 and age < 25"], ban=["18 <= age < 25"]).fit(X, y)
    assert StrongClassifier(1, ban=["pay is missing"]).fit(X, y).model_.record.spec.ban == ("pay is missing",)
    held = StrongClassifier(1, formulas=["pay is missing"], monotone={"pay is missing": -1}).fit(X, y)
    no, yes = held.variables_[0].values[0, :2]
    assert yes <= no + 1e-9


@pytest.mark.parametrize("make", [StrongClassifier, Scorecard])
def test_edits_take_rules(make):
    X, y, _ = workers()
    fitted = make(1, force=["pay"]).fit(X, y).edit(X, y, add=[RULE, "18 <= age < 25"])
    fitted.edit(X, y, drop=["18 <= age < 25"], monotone={RULE: 1}, points={RULE: {"no": "neutral"}})
    assert {variable.formula for variable in fitted.variables_} == {RULE, "pay"}
    no, yes = next(variable for variable in fitted.variables_ if variable.formula == RULE).values[0, :2]
    assert no == 0 and yes > 1


@pytest.mark.parametrize("make", [StrongClassifier, Scorecard])
@pytest.mark.parametrize("rule", ['job not in ("pilot", "cook") and age > 0', 'job != "pilot" and job != "cook"'])
def test_new_levels_do_not_change_what_a_condition_means(make, rule):
    fitted = make(1, formulas=[rule]).fit(*workers()[:2])
    X, y, _ = workers(seed=1, jobs=("actor", *JOBS))
    with pytest.raises(InputError, match="job has a missing value or a level that training never saw"):
        fitted.model_.configure(unseen="error").predict(X)
    model = fitted.refit(X, y).model_.configure(unseen="error")
    assert model.variables[0].formula == rule and len(model.predict(X)) == len(X)
    np.testing.assert_array_equal(values_of(model, X), ~X.job.isin(["cook", "pilot"]))


def test_a_level_is_not_taken_for_one_in_another_letter_case():
    X, y, _ = workers(jobs=("a", "A", "Ab", "aB"))
    model = StrongClassifier(1, formulas=['job in ("a", "Ab") and age > 0']).fit(X, y).model_
    read = model.read(X).values["job"]
    np.testing.assert_array_equal(values_of(model, X), np.isin(np.array(read.levels)[read.codes], ["a", "Ab"]))


def test_a_first_missing_value_in_a_rule_is_unseen():
    X, y, _ = workers()
    model, blank = StrongClassifier(1, formulas=[RULE]).fit(X, y).model_, X[:1].assign(age=np.nan)
    assert model.contributions(blank).iloc[0, 0] == 0
    assert model.configure(unseen="worst").reasons(blank).reason_1[0] == "age is missing"
