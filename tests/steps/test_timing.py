"""Nothing that is unknown at a row's time is used to fit, to measure or to score it."""

from dataclasses import replace

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import (
    CompositeTargetEncoder,
    History,
    InputError,
    LofoSelector,
    MarkovBlanketSelector,
    Scorecard,
    StrongClassifier,
    StrongFeatures,
    StrongRegressor,
    StrongvarWarning,
    fit_job,
    load,
    make_report,
    monitor,
)
from strongvar.datasets.streaming import ParquetDataset
from strongvar.model.storage import as_saved
from strongvar.steps import reading
from strongvar.steps.reading import Reader
from strongvar.steps.tables import Data, unflattered
from strongvar.training.splits import three_parts
from tests.applicants import draw
from tests.cli.running import run
from tests.event_logs import START
from tests.policies import purposes
from tests.states import training_of

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")

KINDS = [Scorecard, StrongClassifier]


def spells(seed, rows=40_000, days=150):
    """A merchant is compromised for 12 days at a time, so a label that takes 20 says nothing of it. The amount does."""
    rng = np.random.default_rng(seed)
    day, merchant, amount = np.sort(rng.uniform(0, days, rows)), rng.integers(0, 300, rows), rng.lognormal(3, 1, rows)
    compromised = rng.random((300, days)) < 0.08
    risk = compromised[merchant, (day / 12 + rng.random(300)[merchant]).astype(int)]
    X = pd.DataFrame(
        {"at": START + pd.to_timedelta((day * 86_400).round(), "s"), "merchant": [f"m{k}x" for k in merchant]}
    )
    return (
        X.assign(amount=amount.round(2)),
        draw(-4.5 + 0.6 * np.log(amount / 20) + 4 * risk, rng),
        day,
    )


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_the_headline_is_that_of_a_true_replay(seed, streamed, tmp_path):
    X, y, day = spells(seed)
    known, live = day < 100, (day >= 120) & (day < 135)
    X[known].assign(y=y[known]).to_parquet(tmp_path / "rows.parquet")
    table = (ParquetDataset(tmp_path / "rows.parquet"), "y") if streamed else (X[known], y[known])
    model = fit_job(StrongClassifier(time_column="at", label_delay="20d", search_rows=15_000), *table, tmp_path).model
    replayed = roc_auc_score(y[live], model.margin(X[live]))
    for sample in ("out-of-time", "held-out"):
        assert model.record.figures[sample]["AUC"] == pytest.approx(
            replayed, abs=0.02 + 3 * model.record.errors[sample]
        )
    assert sum(figures["rows"] for figures in model.record.figures.values()) < 0.85 * (
        18_000 if streamed else known.sum()
    )


@pytest.mark.parametrize("seed", range(4))
def test_outcomes_that_were_not_in_change_no_lookup_of_a_row(seed):
    rng, (X, y, day) = np.random.default_rng(seed), spells(seed, 4000)
    X, delay, now = X.assign(purpose=purposes(4000, seed)[0].purpose), rng.integers(1, 40), rng.uniform(60, 140)
    estimator = StrongClassifier(time_column="at", label_delay=f"{delay}d", formulas=["woe(merchant)"], max_rounds=1)
    model, rows = as_saved(estimator.fit(X, y).model_), training_of(estimator, X, y).rows
    lookup = next(at for at, variable in enumerate(model.variables) if variable.formula == "woe(merchant)")
    values = []
    for labels in (
        rows.y,
        np.where(
            day > now - delay, rng.permutation(rows.y[day > now - delay]).take(np.arange(4000), mode="wrap"), rows.y
        ),
    ):
        data = Data(replace(rows, y=labels), None, model.record.spec, 1)
        node = unflattered(model.head, data).variables[lookup].cells.args[0]
        values.append(data.rows.evaluator()(node)[day <= now])
    # Only the smoothing, which is one number for all levels, is learned from all rows.
    assert (np.isnan(values[0]) == np.isnan(values[1])).all()
    assert np.corrcoef(*np.nan_to_num(values))[0, 1] > 0.97
    masks, periods = rows.folds.train_masks().astype(bool), rows.fold
    for fold in np.unique(periods):
        taught = day[masks[fold][periods]]
        assert not len(taught) or taught.max() + delay <= day[periods == fold].min() + 1e-4


def test_validation_rows_count_from_when_the_model_could_be_live(tmp_path):
    X, y, day = spells(0, 20_000)
    estimator, later = StrongClassifier(time_column="at", label_delay="20d", formulas=["woe(merchant)"]), day >= 100
    outcome = fit_job(estimator, X[~later], y[~later], tmp_path, validation=(X[later], y[later]))
    assert outcome.metrics["validation"]["rows"] == pytest.approx((day >= 120).sum(), abs=5)
    assert load(tmp_path / "model.json").record.spec.label_delay == "20d"


@pytest.mark.parametrize("estimator", [StrongFeatures(), CompositeTargetEncoder(max_groups=0), LofoSelector()])
def test_other_estimators_take_the_delay(estimator):
    X, y, _ = spells(0, 4000)
    estimator.set_params(time_column="at", label_delay=pd.Timedelta(days=20)).fit(X, y)
    assert estimator.spec_.folds.delay == 20 * 86_400


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time_column": "amount"}, "is a plain number"),
        ({"exclude": ["at"]}, "name that in `time_column`"),
        ({"label_delay": "2 months"}, "no length of time"),
    ],
)
def test_a_delay_that_cannot_be_names_its_cause(settings, message):
    with pytest.raises(InputError, match=message):
        StrongClassifier(**{"label_delay": "20d"} | settings).fit(*spells(0, 500)[:2])


def loans(seed, first, days, rows=8000):
    """Risk follows the debt and the age of the credit file."""
    rng = np.random.default_rng(seed)
    issued, age = pd.Timestamp(first) + pd.to_timedelta(rng.integers(0, days, rows), "D"), rng.integers(100, 6000, rows)
    X = pd.DataFrame(
        {"opened": issued - pd.to_timedelta(age, "D"), "day": issued, "dti": rng.uniform(0, 40, rows).round(1)}
    )
    return X, draw(-1 + (X.dti - 20) / 20 - age / 3000, rng), rng


@pytest.mark.parametrize("kind", KINDS)
def test_the_rows_own_date_is_its_time_and_others_are_ages(kind):
    X, y, _ = loans(0, "2021-01-01", 1460)
    X.loc[:40, "day"] = None
    model, (later, truth, _) = kind().fit(X, y), loans(1, "2030-01-01", 90)
    assert {variable.formula for variable in model.variables_} == {"dti", "days(day - opened)"}
    assert model.predict_proba(later)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.015)
    assert "'day' is taken for the row's time" in model.notices_[0] and model.model_.record.spec.time_column == "day"


@pytest.mark.parametrize("kind", KINDS)
def test_immature_outcomes_are_flagged_and_make_no_variable_of_the_date(kind, tmp_path):
    X, ever, rng = loans(0, "2021-01-01", 1460, 16_000)
    X, y = (
        X.drop(columns="opened"),
        ever * ((pd.Timestamp("2025-01-01") - X.day).dt.days > rng.uniform(120, 1080, len(X))),
    )
    with pytest.warns(StrongvarWarning, match="by 'day', the event rate falls.*immature"):
        outcome = fit_job(kind(), X, y, tmp_path)
    assert [variable["formula"] for variable in outcome.variables] == ["dti"] and "out-of-time" in outcome.metrics
    assert "immature" in make_report(load(tmp_path / "model.json"), X, y).summary["warnings"][0]
    assert kind(numeric=["day"]).fit(X, y).variables_[0].formula == "day"


def test_the_hour_and_a_true_season_of_the_time_are_offered():
    rng = np.random.default_rng(0)
    at = START + pd.to_timedelta(rng.integers(0, 3 * 365 * 86_400, 6000), "s")
    y = 2.0 * (at.hour < 4) + (at.month == 12) + rng.normal(size=6000)
    model = StrongRegressor(time_column="at").fit(pd.DataFrame({"at": at, "x": rng.normal(size=6000)}), y)
    assert {variable.formula for variable in model.variables_} == {"hour(at)", "month(at)"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_leak_through_a_formula_is_warned_of_until_it_is_dropped(kind):
    rng = np.random.default_rng(1)
    amount, dti = rng.lognormal(9, 0.7, 5000).round(), rng.uniform(0, 40, 5000)
    y = draw(-1.6 + (dti - 20) / 20, rng)
    X = pd.DataFrame(
        {"amount": amount, "dti": dti, "repaid": np.where(y, amount * rng.uniform(0.05, 0.9, 5000), amount).round()}
    )
    with pytest.warns(StrongvarWarning, match="repaid.*suspected leak"):
        model = kind(force=["dti"]).fit(X, y)
    assert make_report(model, X, y).summary["leaks"]
    model.edit(X, y, drop=[variable.name for variable in model.variables_ if "repaid" in variable.columns])
    assert not make_report(model, X, y).summary["leaks"]
    # No bins of the ratio keep a card's rules, so the card's own warning is of the column.
    named = "repaid" if kind is Scorecard else "repaid / amount"
    assert make_report(model.edit(X, y, add=["repaid / amount"]), X, y).summary["leaks"] == [named]


@pytest.mark.parametrize("flag", ["balanced", "1=3"])
def test_the_command_takes_class_weights(flag, tmp_path):
    X, y, _ = loans(0, "2021-01-01", 300, 2000)
    X.assign(bad=y).to_csv(tmp_path / "loans.csv", index=False)
    run("fit", tmp_path / "loans.csv", "--target", "bad", "--class-weight", flag, "--out", tmp_path / "out")
    low, high = load(tmp_path / "out/model.json").record.spec.class_weights
    assert high / low == pytest.approx(3 if "=" in flag else (1 - y.mean()) / y.mean())


@pytest.mark.parametrize(
    ("dates", "time"),
    [
        ({"geburtsdatum": (-70, -20)}, None),
        ({"as_of": (0, 0), "opened": (-8, 0)}, None),
        ({"claim_date": (-2, 0), "policy_issue_date": (-8, -2)}, "claim_date"),
        ({"day": (-2, 0), "extract_date": (0, 0.01)}, "day"),
    ],
)
def test_only_a_likely_date_is_taken_for_the_rows_own(dates, time):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {n: START + pd.to_timedelta((365 * rng.uniform(*years, 900)).round(), "D") for n, years in dates.items()}
    )
    model = Scorecard().fit(X.assign(x=rng.normal(size=900)), rng.random(900) < 0.3).model_
    assert model.record.spec.time_column == time


@pytest.mark.parametrize("placeholder", ["2099-12-31", "1900-01-01"])
def test_a_placeholder_for_the_rows_own_date_is_missing(placeholder):
    X, y, _ = loans(0, "2021-01-01", 1460)
    model, record = Scorecard().fit(X, y).model_, {"opened": "2024-10-01", "dti": 20}
    assert model.predict_record(record | {"day": placeholder}) == model.predict_record(record | {"day": None})
    X.loc[:400, "day"] = pd.Timestamp(placeholder)
    with pytest.raises(InputError, match="'day' has no time in row"):
        Scorecard(time_column="day").fit(X, y)


def test_a_delay_says_why_a_sample_is_lacking(tmp_path):
    X, y, _ = spells(0, 6000)
    estimator, aside = (
        StrongClassifier(time_column="at", label_delay="20d", formulas=["woe(merchant)"]),
        X.index % 4 == 0,
    )
    with pytest.warns(StrongvarWarning, match="validation rows are from before its outcomes were all in"):
        fit_job(estimator, X[~aside], y[~aside], tmp_path, validation=(X[aside], y[aside]))
    with pytest.warns(StrongvarWarning, match="too little beside `label_delay`"):
        fit_job(estimator.set_params(label_delay="200d", formulas=None), X, y, tmp_path)


@pytest.mark.parametrize("settings", [{}, {"time_column": "as_of", "label_delay": "1y"}], ids=["found", "named"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_snapshot_s_other_dates_are_ages_at_its_own(kind, settings, tmp_path):
    rng = np.random.default_rng(0)
    age = rng.integers(0, 3000, 3000)
    X = pd.DataFrame({"as_of": START, "opened": START - pd.to_timedelta(age, "D")})
    y = rng.logistic(size=3000) < 1 - age / 700
    outcome = fit_job(kind(**settings), X, y, tmp_path)
    model = load(tmp_path / "model.json")
    assert [variable.formula for variable in model.variables] == ["days(as_of - opened)"]
    assert "held-out" in outcome.metrics and "out-of-time" not in outcome.metrics
    np.testing.assert_array_equal(model.margin(later := X + pd.Timedelta("400D")), model.margin(X))
    assert kind().refit(later, y, model=model).model_.record.figures["new"]["AUC"] > 0.7


@pytest.mark.parametrize("kind", KINDS)
def test_an_age_below_zero_is_unseen_by_every_route(kind):
    rng = np.random.default_rng(0)
    age, day = rng.integers(0, 3000, 3000), START + pd.to_timedelta(rng.integers(0, 300, 3000), "D")
    X = pd.DataFrame({"applied_at": day, "opened": day - pd.to_timedelta(age, "D")})
    model = as_saved(kind(max_variables=1).fit(X, rng.logistic(size=3000) < 1 - age / 700).model_)
    rows = X[:9].assign(opened=pd.Timestamp("2060-01-01"))
    with pytest.warns(StrongvarWarning, match=r"never had .* days\(applied_at - opened\) \(9 of 9"):
        np.testing.assert_array_equal(model.margin(rows), model.head.intercept[0])
    np.testing.assert_allclose(duckdb.sql(model.to_sql("rows")).df().margin, model.head.intercept[0])
    with pytest.raises(InputError, match=r"days\(applied_at - opened\) is negative"):
        model.configure(unseen="error").predict_record(rows.iloc[0].to_dict())


def test_a_history_s_warm_up_is_no_drift():
    rng = np.random.default_rng(0)
    busy, day = rng.lognormal(0, 0.5, 200), np.sort(rng.uniform(0, 300, 12_000))
    card = rng.choice(200, len(day), p=busy / busy.sum())
    log = pd.DataFrame({"card": card, "at": START + pd.to_timedelta(day, "D")})
    y, early, history = rng.random(len(day)) < 0.1 * busy[card], day < 150, {"own": History(log, "card", "at")}
    estimator = StrongClassifier(time_column="at", formulas=["count(own, 90d)"], max_variables=1)
    model = estimator.fit(log[early], y[early], history=history).model_
    for rows in (log[~early], log[early]):
        assert monitor(model, rows, history=history).summary["alarms"] == []
    assert monitor(model, log[~early], history={"own": log[::2]}).summary["alarm"]


def test_the_blanket_s_parts_and_the_trees_stopping_rows_lie_a_delay_apart(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(4000) / 40, "shop": rng.choice(list("abcdef"), 4000)})
    y = rng.random(4000) < np.where(X.shop < "c", 0.6, 0.1)
    encoder = CompositeTargetEncoder(time_column="day", label_delay=10)
    rows, parts = three_parts(Reader(encoder.options(), X, y).plain.rows, (0.6, 0.2, 0.2), 0)
    assert all(rows.time[parts == at].max() + 10 <= rows.time[parts == at + 1].min() for at in (0, 1))
    assert MarkovBlanketSelector(time_column="day", label_delay=10).fit(X, y).get_feature_names_out() == ["shop"]
    sizes, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *a, **k: sizes.append(len(a[1].label)) or train(*a, **k))
    encoder.fit(X, y)
    assert sizes[0] == pytest.approx(2800, abs=2)


def test_a_date_that_is_found_gives_the_rows_of_one_that_is_named_and_is_typed_once(monkeypatch):
    X, y = loans(0, 0, 700, 1000)[:2]
    named = Reader(StrongClassifier(time_column="day", label_delay="9d").options(), X, y).plain
    calls, prepare = [], reading.prepare
    monkeypatch.setattr(reading, "prepare", lambda *terms: calls.append(1) or prepare(*terms))
    found = Reader(StrongClassifier(label_delay="9d").options(), X, y).plain
    assert len(calls) == 1 and (found.spec.columns, found.rows.folds) == (named.spec.columns, named.rows.folds)
    np.testing.assert_array_equal([found.rows.time, found.rows.draw], [named.rows.time, named.rows.draw])


def test_groups_that_were_there_from_the_start_still_teach_under_a_delay():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"at": pd.date_range("2023-01-01", periods=6000, freq="2h"), "card": rng.integers(0, 300, 6000)}
    )
    rows["a"], rows["b"] = rng.normal(size=(2, 6000))
    bad = rng.logistic(size=6000) < rows.a + 0.7 * rows.b - 1
    settings = {"time_column": "at", "label_delay": "30d", "group_column": "card"}
    recipes = CompositeTargetEncoder(**settings).fit(rows, bad).recipes_
    assert {"a", "b"} <= {name for recipe in recipes for name in recipe["left"]}
    assert {"a", "b"} <= {*MarkovBlanketSelector(**settings).fit(rows, bad).selected_}


def test_one_months_rows_of_two_zones_are_in_one_fold():
    rng = np.random.default_rng(0)
    months = pd.Series(pd.date_range("2022-01-01", periods=23, freq="MS")).sample(3000, replace=True, random_state=0)
    east, west = (months.dt.tz_localize(zone).dt.tz_convert("UTC") for zone in ("Europe/Berlin", "America/New_York"))
    rows = pd.DataFrame({"at": east.where(rng.random(3000) < 0.5, west), "x": rng.normal(size=3000)})
    bad = rng.random(3000) < 0.3
    folds = StrongClassifier(time_column="at", max_rounds=1).fit(rows, bad).spec_.rows(rows, bad).fold
    assert pd.Series(folds).groupby(months.to_numpy()).nunique().max() == 1
