"""What the search finds in histories, and that the rest of the library takes it like any column."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import (
    History,
    LofoSelector,
    MarkovBlanketSelector,
    Scorecard,
    StrategyEncoder,
    StrongClassifier,
    StrongFeatures,
    StrongRegressor,
    fit_job,
    load,
    make_report,
    monitor,
)
from strongvar.datasets.streaming import ParquetDataset
from strongvar.fitting import histories
from strongvar.formula.aggregates import aggregate_named
from strongvar.history import opening
from strongvar.model import dumps
from tests.event_logs import LATE, borrowers, card_log, payments_history

X, y, PAYMENTS = borrowers()
X_NEW, y_new, NEW_PAYMENTS = borrowers(1)
HISTORY, NEW = payments_history(PAYMENTS), {"payments": NEW_PAYMENTS}


@pytest.fixture(scope="module")
def fitted():
    return StrongClassifier(time_column="applied_at").fit(X, y, history=HISTORY)


def test_a_planted_count_is_found_with_its_condition_and_its_window(fitted):
    first = fitted.variables_[0]
    assert {variable.formula for variable in fitted.variables_} == {LATE, "income"}
    assert (first.name, first.columns) == (LATE, ("payments.status",))
    assert (
        first.sentence
        == 'The chance of the event rises with the number of payments where status = "late" over the last 90 days.'
    )
    assert list(fitted.model_.column_importances) == ["payments.status", "income"]
    assert list(fitted.feature_names_in_) == list(X) and fitted.left_out_["customer_id"] == "the key of a history"
    assert "C00" not in dumps(fitted.model_)
    assert fitted.score(X_NEW, y_new, history=NEW) > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_a_burst_and_an_unusual_amount_are_found_in_a_card_log(seed):
    log = card_log(seed)
    rows, early = log.drop(columns="fraud"), log.index < 0.75 * len(log)
    history = {"own": History(rows, "card", "at")}
    model = StrongClassifier(time_column="at").fit(rows[early], log.fraud[early], history=history)
    bursts = [
        a for v in model.variables_ if (a := aggregate_named(v.formula)) and a.window and a.window.ticks <= 1800e6
    ]
    assert "count" in [burst.function for burst in bursts], model.variables_
    assert any(v.formula.startswith("amount / mean(own.amount") for v in model.variables_)
    assert roc_auc_score(log.fraud[~early], model.margin(rows[~early], history=history)) > 0.9


def test_events_that_no_training_row_sees_leave_the_model_as_it_is(fitted):
    later = PAYMENTS.paid_at >= X.applied_at.set_axis(X.customer_id)[PAYMENTS.customer_id].to_numpy()
    leaky = PAYMENTS.copy()
    leaky.loc[later, "amount"] = y.set_axis(X.customer_id)[PAYMENTS.customer_id[later]].to_numpy() * 1e6
    leaky.loc[later, "status"] = "written off"
    again = StrongClassifier(time_column="applied_at", n_jobs=1).fit(X, y, history=payments_history(leaky[::-1]))
    assert dumps(again.model_) == dumps(fitted.model_)


def test_a_history_of_noise_adds_next_to_nothing():
    noise = [payments_history(borrowers(seed)[2]) for seed in range(1, 6)]
    models = [StrongClassifier(time_column="applied_at").fit(X[:2300], y[:2300], history=history) for history in noise]
    assert sum(v.formula != "income" for model in models for v in model.variables_) <= 1


def test_a_lookup_table_gives_its_values_and_a_key_of_few_levels_stays_a_column():
    rng = np.random.default_rng(0)
    districts = pd.DataFrame(
        {"code": range(300), "jobless": rng.normal(size=300), "kind": rng.choice(["town", "farm"], 300)}
    )
    rows = pd.DataFrame({"district": rng.integers(0, 300, 4000), "region": rng.choice(list("abc"), 4000)})
    own = districts.iloc[rows.district]
    target = own.jobless.to_numpy() + (own.kind == "farm").to_numpy() + (rows.region == "a") + rng.normal(size=4000)
    history = {
        "districts": History(districts, {"district": "code"}),
        "regions": History({"region": ["a", "b"]}, "region"),
    }
    model = StrongRegressor().fit(rows, target, history=history)
    assert {"value(districts.jobless)", "value(districts.kind)"} < {variable.formula for variable in model.variables_}
    assert "region" in model.columns_ and model.score(rows, target, history=history) > 0.5


def test_a_thin_table_gets_the_plainest_aggregates():
    model = StrongClassifier(time_column="applied_at").fit(X[:150], y[:150], history=HISTORY)
    assert roc_auc_score(y_new, model.margin(X_NEW, history=NEW)) > 0.7


def test_rows_that_differ_only_in_their_key_are_no_copies():
    rows = X[["customer_id"]].assign(applied_at=X.applied_at, serial=np.arange(len(X)) / 7)
    rows.iloc[1:20, 1:] = rows.iloc[0, 1:]
    model = StrongClassifier(time_column="applied_at").fit(rows, y.where(y.index >= 20, 0), history=HISTORY)
    assert model.model_.record.rows == len(X)


def test_settings_reach_the_events_columns():
    events = PAYMENTS.assign(income=PAYMENTS.amount, amount=PAYMENTS.amount.where(PAYMENTS.index % 5 > 0, -9))
    events["mail"] = [f"user{n % 900}@example.com" for n in range(len(events))]
    formulas = [
        "min(payments.amount)",
        "mean( payments.amount , 30 days) / mean(payments.amount, 1y)",
        "distinct(payments.mail)",
    ]
    settings = {
        "special": {"payments.amount": [-9]},
        "exclude": ["income"],
        "monotone": {LATE: 1},
        "formulas": formulas,
    }
    model = StrongClassifier(time_column="applied_at", **settings).fit(X, y, history=payments_history(events)).model_
    assert "mean(payments.amount, 30d) / mean(payments.amount, 1y)" in [
        variable.formula for variable in model.variables
    ]
    assert model.aggregates(X, history={"payments": events})["min(payments.amount)"].min() > 0
    assert not any("income" in name for name in model.column_importances) and "example.com" not in dumps(model)
    assert (np.diff(model.variables[0].values[0, :-1]) >= 0).all()


def test_a_constraint_on_an_events_column_holds_for_every_score():
    events = PAYMENTS.assign(days_late=np.where(PAYMENTS.status == "late", PAYMENTS.amount % 30, 0)).drop(
        columns="status"
    )
    model = StrongClassifier(time_column="applied_at", monotone={"payments.days_late": 1}).fit(
        X, y, history=payments_history(events)
    )
    worse = events.assign(days_late=events.days_late + np.random.default_rng(0).integers(0, 20, len(events)))
    rise = model.margin(X, history={"payments": worse}) - model.margin(X, history={"payments": events})
    assert rise.min() >= -1e-12 and rise.max() > 0.5


def test_a_scorecard_gives_points_and_reasons_and_its_bins_file_gives_it_again(tmp_path):
    card = Scorecard(time_column="applied_at", wording={LATE: "Recent late payments"}).fit(X, y, history=HISTORY)
    assert "Recent late payments" in set(card.reasons(X_NEW, history=NEW).reason_1)
    card.write_bins(tmp_path / "bins.toml")
    card.to_excel(tmp_path / "card.xlsx")
    again = Scorecard(time_column="applied_at", bins=tmp_path / "bins.toml").fit(X, y, history=HISTORY)
    np.testing.assert_array_equal(again.points(X_NEW, history=NEW), card.points(X_NEW, history=NEW))


def test_a_saved_model_scores_refits_and_is_monitored(fitted, tmp_path):
    fitted.save(tmp_path / "model.json")
    model, expected = load(tmp_path / "model.json"), fitted.margin(X_NEW, history=NEW)
    np.testing.assert_array_equal(model.margin(X_NEW, history=NEW), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).margin(X_NEW, history=NEW), expected)
    np.testing.assert_array_equal(model.margin(X_NEW.join(model.aggregates(X_NEW, history=NEW))), expected)
    refitted = StrongClassifier(time_column="applied_at").refit(X_NEW, y_new, model=model, history=NEW)
    assert (
        0 < abs(refitted.intercept_ - fitted.intercept_) < 0.2
        and np.corrcoef(refitted.margin(X_NEW, history=NEW), expected)[0, 1] > 0.98
    )
    assert not monitor(model, X_NEW, y_new, history=NEW).summary["alarm"]
    assert LATE in str(
        monitor(model, X_NEW, history={"payments": NEW_PAYMENTS.assign(status="late")}).summary["alarms"]
    )


@pytest.mark.parametrize("saved", [False, True])
def test_the_report_says_what_a_row_sees(fitted, saved):
    report = make_report(fitted.model_ if saved else fitted, X, y, X[:500], y[:500], history=HISTORY)
    assert report.summary["histories"][0]["aggregates"] == [LATE]
    assert "strictly" in report.html and "Without such events it is 0" in report.html
    assert saved or "training" in report.summary["metrics"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("kind", [StrongFeatures, LofoSelector, MarkovBlanketSelector, StrategyEncoder])
def test_transformers_give_the_aggregate(kind, frame):
    transformer = kind(time_column="applied_at")
    trained = transformer.fit_transform(frame(X), y, history=HISTORY)
    new = transformer.transform(frame(X_NEW), history=NEW)
    assert list(trained.columns) == list(new.columns) == list(transformer.get_feature_names_out())
    assert type(new) is type(frame(X))
    assert max(abs(roc_auc_score(y_new, new[name]) - 0.5) for name in new.columns if LATE in name) > 0.15


def test_the_search_takes_some_of_the_keys_where_events_are_many(monkeypatch):
    monkeypatch.setattr(histories, "_EVENTS", 15_000)
    monkeypatch.setattr(histories, "_LEAST_ROWS", 100)
    heavy = pd.concat([PAYMENTS, PAYMENTS.assign(customer_id="C00001")])
    model = StrongClassifier(time_column="applied_at").fit(X, y, history=payments_history(heavy))
    assert model.variables_[0].formula == LATE


@pytest.mark.parametrize("validation", [None, (X[:600], y[:600])])
def test_the_fit_job_measures_out_of_time_and_saves_a_model_of_all_rows(tmp_path, validation):
    outcome = fit_job(
        StrongClassifier(time_column="applied_at"), X[600:], y[600:], tmp_path, history=HISTORY, validation=validation
    )
    assert 0.75 < outcome.metrics["validation" if validation else "out-of-time"]["AUC"] < 0.9
    assert roc_auc_score(y_new, load(tmp_path / "model.json").margin(X_NEW, history=NEW)) > 0.78


def test_rows_and_events_may_both_be_beyond_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "MEMORY_BYTES", 0)
    X.assign(bad=y).to_parquet(tmp_path / "rows.parquet")
    PAYMENTS.to_parquet(tmp_path / "payments.parquet")
    rows, history = ParquetDataset(tmp_path / "rows.parquet"), payments_history(tmp_path / "payments.parquet")
    estimator = StrongClassifier(time_column="applied_at", search_rows=1500)
    outcome = fit_job(estimator, rows, "bad", tmp_path, history=history)
    for model in (
        outcome.model,
        estimator.fit(rows, "bad", history=history).refit(rows, "bad", history=history).model_,
    ):
        assert model.variables[0].formula == LATE and model.record.rows >= len(X) - 1
        assert roc_auc_score(y_new, model.margin(X_NEW, history=NEW)) > 0.78


@pytest.mark.parametrize("snapshots", [["2025-06-01"], ["2025-06-01", "2025-06-02"]])
def test_the_rows_may_be_a_snapshot_or_two(tmp_path, snapshots):
    rows = X.assign(applied_at=pd.to_datetime(np.resize(snapshots, len(X))))
    recent = PAYMENTS[PAYMENTS.paid_at.between("2025-03-03", "2025-05-31") & (PAYMENTS.status == "late")]
    target = rows.customer_id.isin(recent.customer_id) & (np.arange(len(X)) % 3 > 0)
    estimator = StrongClassifier(time_column="applied_at")
    outcome = fit_job(estimator, rows, target, tmp_path, history=HISTORY)
    assert outcome.model.variables[0].columns == ("payments.status",)
    assert min(figures["AUC"] for figures in outcome.metrics.values()) > 0.8
    assert (
        estimator.refit(rows, target, model=outcome.model, history=HISTORY).score(rows, target, history=HISTORY) > 0.75
    )
