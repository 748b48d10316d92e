"""The dictionary feeds the other settings, and gives sentences and reasons their words."""

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier, StrongRegressor, make_report
from strongvar.fitting import pipeline
from strongvar.model import dumps, loads
from tests.event_logs import borrowers, payments_history
from tests.planted import events

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")

ROWS = [
    ("debt", "total debt", "money", "up", None, "feature"),
    ("income", "yearly income", "Money", None, None, None),
    ("bureau", "the bureau's score", "score", -1, "-9; -8", "feature"),
    ("sex", None, None, None, None, "protected"),
    ("arrears", "days late in the first year", "duration", None, None, "later"),
    ("note", None, None, None, None, "exclude"),
    ("bad", "the target", "flag", None, None, None),
]
DICTIONARY = pd.DataFrame(ROWS, columns=["column", "description", "unit", "direction", "special", "use"])


def loans(rows=2000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.lognormal(8, 1, rows), "income": rng.lognormal(9, 1, rows)})
    X["bureau"] = np.where(rng.random(rows) < 0.1, -9, rng.normal(600, 50, rows).round())
    X = X.assign(sex=rng.choice(["f", "m"], rows), note=rng.normal(size=rows), branch=rng.integers(1, 9, rows))
    margin = np.log(X.debt / X.income) + np.where(X.bureau < 0, 2, (600 - X.bureau) / 50) + X.branch % 2
    y = pd.Series(events(rng, margin), name="bad")
    return X.assign(arrears=y * rng.integers(0, 90, rows)), y


@pytest.mark.parametrize("make", [StrongClassifier, StrongRegressor, Scorecard])
def test_it_gives_the_model_that_the_settings_would(make):
    X, y = loans()
    direct = {"monotone": {"debt": 1, "bureau": -1}, "special": {"bureau": [-9, -8]}, "protected": ["sex"]}
    expected, fitted = make(**direct, exclude=["arrears", "note"]).fit(X, y), make(dictionary=DICTIONARY).fit(X, y)
    np.testing.assert_array_equal(fitted.margin(X), expected.margin(X))
    assert fitted.model_.record.spec.protected == ("sex",)
    assert fitted.left_out_ == expected.left_out_ | {"arrears": "not known when the decision is made"}
    np.testing.assert_array_equal(make(**direct, dictionary=DICTIONARY).fit(X, y).margin(X), expected.margin(X))


@pytest.mark.parametrize("form", ["csv", "xlsx", "mapping"])
def test_every_form_reads_alike(form, tmp_path):
    X, y = loans(300)
    given, more = tmp_path / f"columns.{form}", DICTIONARY.rename(columns=str.title).assign(Owner="risk")
    if form == "mapping":
        given = DICTIONARY.set_index("column").to_dict("index")
    else:
        more.to_csv(given, sep=";", index=False) if form == "csv" else more.to_excel(given, index=False)
    first, second = (Scorecard(dictionary=own).fit(X, y).model_ for own in (DICTIONARY, given))
    assert dumps(first) == dumps(second)


def test_the_search_and_the_report_get_its_units_and_guesses_for_the_rest(monkeypatch):
    X, y = loans(500)
    told, fit = [], pipeline.fit
    monkeypatch.setattr(pipeline, "fit", lambda *given: told.append(given[2].units) or fit(*given))
    fitted = StrongClassifier(dictionary={"debt": {"unit": "count"}}, exclude=["arrears"]).fit(X, y)
    shown = {row["column"]: row["unit"] for row in make_report(fitted, X, y).summary["dictionary"]}
    for units in (told[0], shown):
        assert (units["debt"], units["income"], units["sex"]) == ("count", "money", "code")


def test_a_unit_overrules_whether_numbers_are_codes():
    X, y = loans(500)
    X = X.assign(zip_code=10001 + np.arange(500) % 7 * 13, row_id=np.arange(500), note=np.arange(500) % 11 / 2)
    plain = Scorecard().fit(X, y)
    assert (plain.columns_["zip_code"].kind, plain.columns_["note"].kind) == ("category", "number")
    units = {"zip_code": "count", "row_id": "count", "note": "code", "sex": "score"}
    columns = Scorecard(dictionary={name: {"unit": unit} for name, unit in units.items()}).fit(X, y).columns_
    assert "row_id" in plain.left_out_
    assert [columns[name].kind for name in units] == ["number", "number", "category", "category"]


def test_descriptions_word_sentences_and_reasons_unless_a_wording_does():
    X, y = loans()
    given, rule = DICTIONARY.drop(columns="direction"), "debt > 5000 and branch = 1"
    fitted = StrongClassifier(3, dictionary=given, formulas=["debt / income", "bureau", rule]).fit(X, y)
    model = loads(dumps(fitted.model_))
    sentences = " ".join(variable.sentence for variable in model.variables)
    assert "rises with the ratio of total debt to yearly income" in sentences
    assert "where total debt is above 5000 and branch is 1" in sentences
    said = {"the ratio of total debt to yearly income", "the bureau's score has the special code -9"}
    assert {*model.reasons(X).stack()} >= {*said, "the bureau's score"}
    worded = {*model.configure(wording={"bureau": "Low score"}).reasons(X).stack()}
    assert worded >= {*said, "Low score"} and "the bureau's score" not in worded


@pytest.mark.parametrize(
    ("entry", "settings", "message"),
    [
        ({"incom": {}}, {}, "in the dictionary, 'incom' is no column; the nearest name is 'income'"),
        ({"debt": {"unit": "euros"}}, {}, "row for 'debt', 'euros' is no unit; there are money"),
        ({"debt": {"use": "drop"}}, {}, "'drop' is no use; there are feature, exclude, protected, later"),
        ({"debt": {"direction": "left"}}, {}, "'left' is no direction"),
        ({"debt": {"special": "none"}}, {}, "'none' is neither a number nor a date"),
        ({"debt": {"units": "money"}}, {}, "not 'units'"),
        ({"debt": {}, "Debt": {}}, {}, "two rows for 'debt'"),
        ({"column": ["debt"], "units": ["money"]}, {}, "heading 'units': call it 'unit'"),
        ({"name": ["debt"], "unit": ["money"]}, {}, "has the heading 'column'"),
        (3, {}, "must be a file or a frame"),
        ({"debt": {"direction": "up"}}, {"monotone": {0: -1}}, "`monotone` contradicts the dictionary"),
        ({"debt": {"special": -8}}, {"special": [-9]}, "`special` contradicts"),
        ({"debt": {"special": -8}}, {"special": {"debt": -9}}, "`special` contradicts"),
        ({"debt": {"use": "feature"}}, {"exclude": ["debt"]}, "`exclude` contradicts"),
        ({"debt": {"use": "feature"}}, {"protected": [0]}, "`protected` contradicts"),
        ({"branch": {"unit": "code"}}, {"numeric": ["branch"]}, "`numeric` contradicts"),
        ({"branch": {"unit": "money"}}, {"categorical": ["branch"]}, "`categorical` contradicts"),
        ({"debt": {"use": "later"}}, {"force": ["debt"]}, "not known when the decision is made"),
    ],
)
def test_faults_and_contradictions_are_errors(entry, settings, message):
    with pytest.raises(InputError, match=message):
        Scorecard(dictionary=entry, **settings).fit(*loans(200))


def test_it_may_speak_of_a_historys_columns():
    X, y, payments = borrowers()[:3]
    history, formula = payments_history(payments), "sum(payments.amount)"
    settings = {"time_column": "applied_at", "formulas": [formula]}
    fitted = Scorecard(1, dictionary={"payments.amount": {"description": "sum paid"}}, **settings)
    assert "the total sum paid of payments" in fitted.fit(X, y, history=history).variables_[0].sentence
    with pytest.raises(InputError, match="amount"):
        Scorecard(1, dictionary={"payments.amount": {"use": "later"}}, **settings).fit(X, y, history=history)
