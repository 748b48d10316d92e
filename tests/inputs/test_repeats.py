"""Copies of a row, and several rows of one customer, are no new evidence."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import Scorecard, StrongClassifier, StrongRegressor, fit_job, make_report
from strongvar.datasets.streaming import ParquetDataset
from strongvar.model import dumps
from tests.click_logs import click_log, split
from tests.inputs.loans import ESTIMATORS, learned, loans, make, used
from tests.planted import events
from tests.states import training_of


def people(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 6))).add_prefix("x")
    return X, events(rng, X.x0 - 1)


def visits(X, y, key, name="who", seed=0):
    """One to nine rows a person, which differ in one column."""
    rng = np.random.default_rng(seed)
    at = rng.permutation(np.arange(len(X)).repeat(rng.integers(1, 10, len(X))))
    rows = X.iloc[at].assign(spend=rng.normal(size=len(at)))
    return rows if key is None else rows.assign(**{name: key(at)}), np.asarray(y)[at]


FRESH_X, FRESH_Y = people(8000, 99)
FRESH_X = FRESH_X.assign(spend=0.0)
BEST = roc_auc_score(FRESH_Y, FRESH_X.x0)
KEYS = {
    "text": lambda at: [f"c{k}" for k in at],
    "counter": lambda at: at + 1000,
    "mail": lambda at: [f"p{k}@mail.test" for k in at],
    "none": None,
}


def assert_honest(outcome):
    fresh = roc_auc_score(FRESH_Y, outcome.model.margin(FRESH_X))
    error = outcome.report.summary["performance"]["held-out"]["auc_error"]
    assert fresh > BEST - 0.015 and len(outcome.variables) <= 3
    assert abs(outcome.metrics["held-out"]["AUC"] - fresh) < 3 * error
    return error


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_row_three_times_gives_the_clean_result(name):
    X, y = loans()
    at = np.random.default_rng(0).permutation(np.tile(np.arange(len(X)), 3))
    fit, clean = make(name).fit(X.iloc[at], y.iloc[at]), make(name).fit(X.iloc[pd.unique(at)], y.iloc[pd.unique(at)])
    assert learned(fit) == learned(clean)
    assert f"{2 * len(X):,} rows are copies of others: each row counts once" in fit.notices_


@pytest.mark.parametrize("name", ["StrongFeatures", "StrategyEncoder", "CompositeTargetEncoder"])
def test_copies_get_the_out_of_fold_values_of_their_original(name):
    X, y = loans()
    twice = make(name).fit_transform(pd.concat([X, X]), pd.concat([y, y]))
    np.testing.assert_array_equal(twice, np.tile(make(name).fit_transform(X, y), (2, 1)))


@pytest.mark.parametrize("how", ["bootstrap", "events", "new ids"])
def test_uneven_copies_count_once(how):
    X, y = people(1000, 0)
    rows, rng = np.arange(1000), np.random.default_rng(1)
    at = np.append(rows, rows[y == 1].repeat(9) if how == "events" else rng.choice(rows, 1500))
    copied = X.iloc[at].assign(row_id=np.arange(len(at))) if how == "new ids" else X.iloc[at]
    found = StrongClassifier().fit(copied, y[at])
    np.testing.assert_allclose(found.margin(FRESH_X), StrongClassifier().fit(X, y).margin(FRESH_X))


@pytest.mark.parametrize("key", [lambda at: [f"c{k}" for k in at], lambda at: at])
@pytest.mark.parametrize("whole_row", [True, False])
def test_one_repeat_leaves_an_id_an_id(key, whole_row):
    X, y = people(300, 0)
    at = np.append(np.arange(300), 7)
    X = X.iloc[at if whole_row else np.append(np.arange(300), 8)].assign(case=key(at))
    assert StrongClassifier().fit(X, y[at]).left_out_["case"].startswith("row id")


@pytest.mark.parametrize("make_model", [StrongClassifier, Scorecard])
@pytest.mark.parametrize("key", KEYS)
def test_a_customers_rows_are_one_group(key, make_model, tmp_path):
    X, y = people(1500, 0)
    outcome = fit_job(make_model(), *visits(X, y, KEYS[key]), tmp_path)
    # The interval is that of 300 customers, not of their 1,500 rows.
    assert assert_honest(outcome) > 0.025
    assert "who" not in {column.name for column in outcome.model.columns}
    assert any("hardly differ in their target" in notice for notice in outcome.notices)


def test_an_excluded_id_is_still_the_group_and_later_rows_need_none(tmp_path):
    rows = visits(*people(1500, 0), KEYS["text"], "customer_id")
    fit = StrongClassifier(exclude=["customer_id"]).fit(*rows, X_val=FRESH_X[:500], y_val=FRESH_Y[:500])
    assert [column.name for column in fit.spec_.repeats.columns] == ["customer_id"]
    assert list(make_report(fit, *rows, FRESH_X, FRESH_Y).summary["metrics"]) == ["training", "held-out"]
    assert roc_auc_score(FRESH_Y, fit.refit(FRESH_X[:500], FRESH_Y[:500]).margin(FRESH_X)) > BEST - 0.01


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_estimator_learns_a_customers_target_from_the_key(name):
    rows, y = visits(*people(600, 0), KEYS["text"])
    fit = make(name).fit(rows, y)
    assert fit.left_out_["who"].startswith("the group")
    assert "who" not in used(fit) and "x0" in used(fit)


def test_a_key_that_is_declared_categorical_is_a_feature():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 200, 2000)
    X, y = pd.DataFrame({"shop": [f"s{k}" for k in shop]}), rng.normal(size=200)[shop] + rng.normal(0, 0.1, 2000)
    assert StrongRegressor(categorical=["shop"]).fit(X, y).score(X, y) > 0.9


def test_rows_that_recur_by_nature_all_count():
    X, y = split(click_log(20_000).drop_columns(["price", "noise"]))
    few = pd.DataFrame(np.random.default_rng(0).integers(0, 8, (4000, 3))).astype(str).add_prefix("c")
    amounts = pd.DataFrame({"amount": np.random.default_rng(0).integers(0, 800, 4000)})
    for rows, labels in [(X, y), (few, few.c0 > few.c1), (amounts, amounts.amount > 500)]:
        training = training_of(StrongClassifier(), rows, labels)
        assert len(training.rows) == len(labels) and not training.rows.grouped


def test_a_heap_of_empty_records_keeps_its_weight_among_copies():
    X, y = people(1000, 0)
    X.iloc[:200], y[:200] = 0.0, 0
    at = np.append(np.arange(1000), np.random.default_rng(0).integers(200, 1000, 800))
    assert len(training_of(StrongClassifier(), X.iloc[at], y[at]).rows) == 1000


@pytest.mark.parametrize("search_rows", [3000, 200_000])
@pytest.mark.parametrize("how", ["copies", "customers"])
def test_a_streamed_table_keeps_them_on_one_side(how, search_rows, tmp_path):
    X, y = people(3000, 0)
    X, y = (pd.concat([X] * 4), np.tile(y, 4)) if how == "copies" else visits(X, y, KEYS["text"])
    pq.write_table(pa.Table.from_pandas(X.assign(y=y), preserve_index=False), tmp_path / "rows.parquet")
    estimator, dataset = StrongClassifier(search_rows=search_rows), ParquetDataset(tmp_path / "rows.parquet")
    outcome = fit_job(estimator, dataset, "y", tmp_path)
    assert_honest(outcome)
    assert 2000 < outcome.model.record.rows < 3500


def test_a_refit_counts_copies_once():
    first = StrongClassifier().fit(*people(2000, 0)).model_
    X, y = people(100, 1)
    once, often = (StrongClassifier().refit(pd.concat([X] * n), np.tile(y, n), model=first).model_ for n in (1, 50))
    assert dumps(once) == dumps(often)


@pytest.mark.parametrize("how", ["copies", "customers"])
def test_the_example_with_repeats_is_as_good_as_without(how, tmp_path):
    X = pd.read_parquet(Path(__file__).parents[2] / "examples" / "taiwan_credit.parquet").sample(frac=1, random_state=0)
    y = X.pop("default.payment.next.month").to_numpy()
    X, fresh, y, fresh_y = X[:10_000], X[10_000:].assign(spend=0.0), y[:10_000], y[10_000:]
    rows = (pd.concat([X] * 3), np.tile(y, 3)) if how == "copies" else visits(X, y, KEYS["counter"], "customer_id")
    clean, outcome = (fit_job(StrongClassifier(), *table, tmp_path) for table in ((X, y), rows))
    auc = roc_auc_score(fresh_y, outcome.model.margin(fresh))
    assert auc > roc_auc_score(fresh_y, clean.model.margin(fresh)) - 0.01
    error = outcome.report.summary["performance"]["held-out"]["auc_error"]
    assert abs(outcome.metrics["held-out"]["AUC"] - auc) < 2.5 * error


def test_copies_are_found_under_fresh_group_ids(tmp_path):
    X, y = people(1000, 0)
    rows = pd.concat([X] * 3).assign(batch=np.arange(3000))
    outcome = fit_job(StrongClassifier(group_column="batch"), rows, np.tile(y, 3), tmp_path)
    assert "2,000 rows are copies of others: each row counts once" in outcome.notices
    assert_honest(outcome)


@pytest.mark.parametrize("name", ["customer_id", "cust", "borrowerNo"])
def test_a_named_customer_is_the_group_though_some_of_their_labels_differ(name, tmp_path):
    X, y = visits(*people(1500, 0), KEYS["counter"], name)
    y = np.where(np.random.default_rng(1).random(len(y)) < 0.1, 1 - y, y)
    outcome = fit_job(StrongClassifier(), X, y, tmp_path)
    assert any(notice.startswith(f"Rows that share '{name}'") for notice in outcome.notices)
    assert outcome.metrics["held-out"]["AUC"] < BEST
    assert roc_auc_score(FRESH_Y, outcome.model.margin(FRESH_X)) > BEST - 0.015


@pytest.mark.parametrize("appended", [False, True])
def test_new_rows_are_measured_with_their_copies_whether_or_not_the_old_table_comes_too(appended):
    def bookings(rows, seed, shops):
        """Whether a repeated row could be chance depends on how common its values are in the whole table."""
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.integers(0, 9, (rows, 4))).add_prefix("x").assign(shop=rng.integers(0, shops, rows))
        return X.assign(y=events(rng, X.x0 / 2 - 2)).iloc[np.arange(rows).repeat(rng.choice([1, 1, 3], rows))]

    old, new = bookings(800, 0, 9), bookings(500, 1, 3).eval("x3 = x3 + 9")
    model = Scorecard().fit(old.drop(columns="y"), old.y).model_
    given = pd.concat([old, new]) if appended else new
    card = Scorecard().refit(given.drop(columns="y"), given.y, model=model)
    assert "are copies" in card.notices_[0] and card.before_refit_["rows"] == len(new)
    assert card.before_refit_["AUC"] == pytest.approx(roc_auc_score(new.y, model.margin(new)))


@pytest.mark.parametrize(("times", "rows"), [([3], 500), ([2, 4], 750), ([1, 3], 1000)])
@pytest.mark.parametrize("old_times", [1, 2])
def test_the_new_figure_and_its_error_do_not_depend_on_the_old_table_s_copies(times, rows, old_times):
    old, new = (X.assign(y=y) for X, y in (people(1000, 0), people(500, 1)))
    old, new = pd.concat([old] * old_times), new.iloc[np.arange(500).repeat(np.resize(times, 500))]
    model = StrongClassifier().fit(old.drop(columns="y"), old.y).model_
    alone, appended = (
        StrongClassifier().refit(given.drop(columns="y"), given.y, model=model).model_.record
        for given in (new, pd.concat([old, new]))
    )
    assert alone.figures["new"] == pytest.approx(appended.figures["new"]) and alone.figures["new"]["rows"] == rows
    assert alone.errors["new"] == pytest.approx(appended.errors["new"])
