import copy
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import InputError, Scorecard, StrongClassifier, StrongRegressor, load, make_report, monitor
from strongvar.model import dumps, loads
from tests.applicants import applicants, named

X, y = applicants(4000)
KINDS = [Scorecard, StrongClassifier]
pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


@cache
def _fitted(kind):
    return kind(special={"score": [-9]}).fit(X, y)


def fitted(kind=Scorecard):
    return copy.copy(_fitted(kind))


def bins(estimator):
    return {v.name: v.cells.labels() for v in estimator.variables_}


def points(card, name):
    return {row["bin"]: row["points"] for row in card.card().to_pylist() if row["variable"] == name}


@pytest.mark.parametrize("kind", KINDS)
def test_dropping_keeps_the_other_bins_and_logs_the_cost(kind):
    model, before = fitted(kind), bins(fitted(kind))
    assert model.edit(X, y, drop=["region"]) is model
    assert bins(model) == {name: labels for name, labels in before.items() if name != "region"}
    (entry,), (fresh, truth) = model.model_.edits, applicants(20_000, 1)
    real = np.subtract(*(roc_auc_score(truth, m.margin(fresh)) for m in (model, fitted(kind))))
    assert (entry["edit"], entry["sample"]) == ("dropped region", "training")
    assert real < -0.01 and abs(entry["after"] - entry["before"] - real) < entry["reach"]
    assert model.predict_proba(X.drop(columns="region"))[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)


def test_given_validation_rows_measure_the_very_models():
    fresh, truth = applicants(2000, 1)
    card = fitted().edit(X, y, drop=["region"], X_val=fresh, y_val=truth)
    (entry,) = card.model_.edits
    wanted = [roc_auc_score(truth, -m.points(fresh)) for m in (fitted(), card)]
    assert [entry["before"], entry["after"]] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_variable_that_is_added_back_is_as_good(kind):
    model = fitted(kind).edit(X, y, drop=["debt/income"]).edit(X, y, add=["debt/income"])
    assert bins(model).keys() == bins(fitted(kind)).keys()
    assert np.corrcoef(model.margin(X), fitted(kind).margin(X))[0, 1] > 0.98


def test_dropping_a_column_drops_the_formulas_that_read_it():
    assert "income" not in fitted().edit(X, y, drop=["income"]).model_.column_importances


@pytest.mark.parametrize("kind", KINDS)
def test_bins_move_and_merge(kind):
    model = fitted(kind).edit(X, y, bins={"age": [30, 65], "region": [["coast", "hills"]]})
    assert bins(model)["age"] == ["[-inf, 30)", "[30, 65)", "[65, inf)", "missing"]
    assert bins(model)["region"][:2] == ["coast, hills", "east, north, south, west"]
    assert bins(model)["score"] == bins(fitted(kind))["score"]


def test_a_file_of_bins_changes_just_what_was_changed_in_it(tmp_path):
    card, path = fitted(), tmp_path / "bins.toml"
    card.write_bins(path)
    assert dumps(card.edit(X, y, bins=path).model_) == dumps(fitted().model_)
    lines = [line for line in path.read_text().splitlines() if not line.startswith('"score"')]
    path.write_text("\n".join('"age" = [40]' if line.startswith('"age"') else line for line in lines))
    edits = [entry["edit"] for entry in card.edit(X, y, bins=path).model_.edits]
    assert (
        edits[0] == "dropped score" and edits[1].startswith("gave age the bins [-inf, 40); [40, inf)") and not edits[2:]
    )


def test_points_by_hand_change_nothing_else():
    card = fitted().edit(X, y, points={"score": {"missing": -5, -9: "neutral"}, "region": {"coast": -30}})
    assert (
        points(card, "score")["missing"],
        points(card, "score")["= -9"],
        points(card, "region")["coast, hills"],
    ) == (-5, 0, -30)
    others = (X.score > 0) & ~X.region.isin(["coast", "hills"])
    assert (card.points(X[others]) == fitted().points(X[others])).all()
    assert not monitor(card, applicants(4000, 1)[0]).summary["alarm"]


def test_caps_merges_and_lists():
    before = points(fitted(), "score")
    first, *_ = before
    after = points(
        fitted().edit(X, y, points={"score": {"at most": 5, "missing": f"with {first}", "= -9": "worst"}}), "score"
    )
    assert max(before.values()) > 5 == max(after.values())
    assert (
        min(before[first], before["missing"])
        <= after[first]
        == after["missing"]
        <= max(before[first], before["missing"])
    )
    assert after["= -9"] == min(after.values())
    listed = fitted().edit(X, y, bins={"age": [30, 65]}, points={"age": [-7, 9, -3]})
    assert list(points(listed, "age").values())[:3] == [-7, 9, -3]


@pytest.mark.parametrize("kind", KINDS)
def test_points_by_hand_outlast_a_file_further_edits_and_a_refit_with_new_levels(kind):
    value = 3 if kind is Scorecard else 0.25
    model = fitted(kind).edit(X, y, points={"score": {"missing": value}, "region": {"coast": value}})
    fresh, truth = applicants(4000, 1)
    fresh.loc[:500, "region"] = "abroad"
    model = kind().edit(X, y, drop=["age"], bins={"score": [600]}, model=loads(dumps(model.model_))).refit(fresh, truth)
    parts = model.contributions(X.assign(score=np.nan, region="coast"))[["score", "region"]]
    assert np.allclose(parts * (-20 / np.log(2) if kind is Scorecard else 1), value)


@pytest.mark.parametrize("kind", KINDS)
def test_a_blank_that_pays_is_flagged_until_it_is_capped(kind):
    rows = X.assign(age=X.age.mask((y == 0) & (np.arange(len(y)) % 6 == 0)))
    model = kind(columns_only=True).fit(rows, y)

    def flags():
        return [flag["text"] for flag in make_report(model, rows, y).summary["flags"] if flag["kind"] == "blank"]

    assert len(flags()) == 1 and flags()[0].startswith("age gives its best")
    model.edit(rows, y, blanks="capped")
    assert not flags() and (model.contributions(rows.assign(age=np.nan))["age"] == 0).all()
    model.edit(rows, y, blanks="worst")
    assert (model.margin(rows.assign(age=np.nan)) >= model.margin(rows) - 1e-9).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_formula_takes_a_direction_in_an_edit_and_in_a_fit(kind):
    edited = fitted(kind).edit(X, y, add=["age / 10"], drop=["age"], monotone={"age/10": 1}).refit(*applicants(4000, 1))
    anew = kind(formulas=["age / 10"], ban=["age"], monotone={"age/10": 1}).fit(X, y)
    for variable in (named(edited, "age / 10"), named(anew, "age / 10")):
        steps = np.diff(variable.values[0, : variable.cells.intervals])
        assert steps.min() >= 0 < steps.max()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"drop": ["region", "agee"]}, "cannot drop 'agee': it is no variable of the model.*'age'"),
        ({"add": ["age"]}, "has it already"),
        ({"add": ["wealth"]}, "wealth"),
        ({"add": ["woe(region)"]}, "cannot be on a scorecard"),
        ({"bins": {"age": [5, 40]}}, r"no training row falls in \[-inf, 5\)"),
        ({"points": {"age": {"young": 3}}}, "it has no bin 'young'"),
        ({"points": {"age": {30: 2.5}}}, "points are whole"),
        ({"points": {"age": {"at most": 1, "at least": 2}}}, "cannot both hold"),
        ({"points": {"age": 3}}, "give a mapping"),
        ({"monotone": {"debt": 1}}, "no table over debt / income is sure"),
        ({"monotone": {"region": 1}}, "no table over region is sure"),
        ({"monotone": {"score": -1}, "points": {"score": {700: -90}}}, "would break its monotone constraint"),
        ({"blanks": "zero"}, "blanks must be one of"),
    ],
)
def test_an_edit_that_cannot_be_made_names_its_cause_and_changes_nothing(edit, message):
    card = fitted()
    with pytest.raises(InputError, match=message):
        card.edit(X, y, **edit)
    assert card.model_ is fitted().model_


def test_new_tables_need_the_training_rows_and_their_weights():
    with pytest.raises(InputError, match="worth 300 where the model had 4,000"):
        fitted().edit(X[:300], y[:300], drop=["age"])
    with pytest.raises(InputError, match="fitted with weights"):
        Scorecard().fit(X, y, 1 + 9 * (y == 0)).edit(X, y, drop=["age"])


def test_a_saved_model_remembers_its_base_rate_weights_and_constraints(tmp_path):
    rows = X.assign(w=1 + (X.visits > 5))
    card = Scorecard(base_rate=0.02, weight_column="w", monotone={"age": 1}, max_bins=3).fit(rows, y)
    card.save(tmp_path / "card.json")
    loaded = Scorecard().edit(rows, y, add=["noise"], model=load(tmp_path / "card.json"))
    assert dumps(loaded.model_) == dumps(card.edit(rows, y, add=["noise"]).model_)
    assert loaded.predict_proba(X)[:, 1].mean() < 0.06


def test_other_targets_can_be_edited():
    number = StrongRegressor(max_rounds=1).fit(X, X.age / 10 + X.visits + y)
    number.edit(X, X.age / 10 + X.visits + y, drop=["age"], points={"visits": {"at most": 2}})
    assert number.contributions(X).visits.max() == pytest.approx(2) and number.model_.edits[0]["metric"] == "R²"
    classes = y + (X.age > 50)
    several = (
        StrongClassifier(max_rounds=1).fit(X, classes).edit(X, classes, drop=["age"]).edit(X, classes, add=["age"])
    )
    first, second = several.model_.edits
    assert first["after"] < first["before"] - 0.1 and second["after"] == pytest.approx(first["before"], abs=0.01)


def test_lookups_flatter_no_edit_and_no_cutoff():
    random = np.random.default_rng(0)
    shop = random.integers(800, size=len(y))
    bad = (random.random(len(y)) < 0.15 + 0.2 * y + 0.3 * (shop % 2)).astype(int)
    rows = X.assign(shop=[f"s{number}" for number in shop])
    model = StrongClassifier(formulas=["woe(shop)"], max_rounds=1).fit(rows, bad)
    model = StrongClassifier().choose_cutoff(rows, bad, bad_rate=0.28, model=loads(dumps(model.model_)))
    fresh, truth = applicants(20_000, 1)
    shop = random.integers(800, size=len(truth))
    approved = model.predict(fresh.assign(shop=[f"s{number}" for number in shop])) == 0
    assert (0.15 + 0.2 * truth + 0.3 * (shop % 2))[approved].mean() == pytest.approx(0.28, abs=0.025)


@pytest.mark.parametrize("kind", KINDS)
def test_a_banned_formula_stays_out_in_any_order_and_inside_others(kind):
    assert "debt / income" in bins(fitted(kind))
    formulas = " ".join(bins(kind(ban=["income/debt", "cross(visits, calls)", "region"]).fit(X, y)))
    assert not any(
        text in formulas for text in ("debt / income", "income / debt", "cross(calls, visits)", "cross(visits, calls)")
    )
    with pytest.raises(InputError, match="both asked for and banned"):
        kind(ban=["age"], force=["age"]).fit(X, y)
    with pytest.raises(InputError, match="ban names 'agee'"):
        kind(ban=["agee"]).fit(X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_one_setting_limits_a_fit_to_plain_columns(kind):
    rows = X.assign(opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * np.arange(len(y)) + y * (X.noise > 0), "D"))
    assert {"age", "score"} <= bins(kind(columns_only=True).fit(rows, y)).keys() <= {*rows.columns}


def test_the_workbook_shows_edits_and_the_review(tmp_path):
    card = fitted().edit(X, y, points={"score": {"missing": 0}}).choose_cutoff(X, y, score=520)
    card.to_excel(
        tmp_path / "card.xlsx", make_report(card, X, y, *applicants(1000, 1), protected=["region"], champion="score")
    )
    book = openpyxl.load_workbook(tmp_path / "card.xlsx")
    assert {"Edits", "Cut-offs", "Comparison", "Swap sets", "Fairness", "Proxies", "Red flags"} <= {*book.sheetnames}
    assert book["Edits"]["A2"].value == "set score: missing is 0"
    assert ("score", "missing", 0, "set by hand") in [(*row[:3], row[-1]) for row in book["Scorecard"].values]
    assert next(row[0] for row in book["Cut-offs"].values if "chosen" in row) == 520


def test_a_refit_first_measures_the_old_model():
    fresh, truth = applicants(1000, 1)
    before = fitted().refit(fresh, truth).before_refit_
    assert before["AUC"] == pytest.approx(roc_auc_score(truth, -fitted().points(fresh)), abs=1e-6)
    assert before["observed"] == pytest.approx(truth.mean())
    assert fitted().refit(X, y).before_refit_ is None


def test_reasons_take_words_and_codes_from_a_file(tmp_path):
    card, path = fitted(), tmp_path / "reasons.csv"
    plain = card.reasons(X).reason_1
    card.write_reasons(path)
    table = pd.read_csv(path, index_col="input", dtype=str)
    last = next(key for key in table.index if key.startswith("age in [") and key.endswith(" inf)"))
    table.loc["age"], table.loc[last] = ["Age", "07"], ["Too old", None]
    table.loc["score has the special code -9"], table.loc["region is coast"] = ["No credit file", "X1"], ["=Coast", "R"]
    table.to_csv(path, sep=";", encoding="utf-8-sig")
    found = card.reword(path).reasons(X)
    old = X.age >= float(last.removeprefix("age in [").split(",")[0])
    said = found.reason_1.fillna("") + "/" + found.reason_code_1.fillna("")
    assert set(said[(plain == "age") & old]) == {"Too old/07"} and set(said[(plain == "age") & ~old]) == {"Age/07"}
    assert set(said[plain == "score has the special code -9"]) == {"No credit file/X1"}
    assert set(said[plain == "region"]) == {"=Coast/R", "region/"}
    card.write_reasons(tmp_path / "again.xlsx")
    anew = Scorecard(special={"score": [-9]}, wording=tmp_path / "again.xlsx").fit(X, y)
    pd.testing.assert_frame_equal(anew.reasons(X), found)
    with pytest.raises(InputError, match="overlap"):
        card.reword({"age in [18, 30)": "Young", "age in [25, 40)": "Youngish"})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("visits >= 6 and calls >= 600", "calls >= 600 and visits >= 6"),
        ("debt + income", "income + debt"),
        ("cross(visits, calls)", "cross(calls, visits)"),
    ],
)
def test_a_formula_in_another_order_is_the_same_variable(kind, text, swapped):
    model = kind(2, formulas=[text, "age", swapped]).fit(X, y)
    for given in (text, swapped):
        with pytest.raises(InputError, match="the model has it already"):
            model.edit(X, y, add=[given])
    assert [variable.name for variable in model.edit(X, y, drop=[text]).variables_] == ["age"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("debt / incme", "'incme' is no column; the nearest name is 'income'"),
        ('noise * "incme"', "'incme' is no column"),
        ('region in ("north") and vists > 3', "'vists' is no column"),
        ("cross(age, regoin)", "'regoin' is no column"),
        ("count(regoin)", "'regoin' is no column"),
        ("crss(age, region)", "'crss' is no function"),
        ("count(payments, 30d)", "no history 'payments' was given"),
    ],
)
def test_a_ban_with_a_misspelt_name_is_an_error(text, cause):
    with pytest.raises(InputError, match=cause):
        StrongClassifier(ban=[text], exclude=["noise"]).fit(X, y)


def test_a_ban_may_read_an_excluded_column_and_be_as_the_search_prints_it():
    bans = ["noise / age", 'region not in ("north", "east") and score is missing', 'contains(region, "th")']
    bans += ["subscore(class 1 by age, debt, calls)", "0.5 * curve(age) - 0.25 * curve(debt)", "mean(age by region)"]
    assert StrongClassifier(1, ban=bans, exclude=["noise"]).fit(X, y).model_.record.spec.ban == tuple(bans)
