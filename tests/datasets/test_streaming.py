"""Whole fits whose search sees a small part of the rows."""

import logging

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from strongvar import StrongClassifier, StrongRegressor
from strongvar.model import dumps, loads
from tests.click_logs import click_log, split

X_TEST, Y_TEST = split(click_log(20_000, seed=1))


def auc(model):
    return roc_auc_score(Y_TEST, model.predict_proba(X_TEST)[:, 1])


def test_a_small_sample_gives_the_accuracy_of_all_rows_in_few_passes(streamed, caplog):
    caplog.set_level(logging.INFO, "strongvar.passes")
    table = click_log(15_000)
    fitted = StrongClassifier(search_rows=600).fit(streamed(table), "click")
    assert len(caplog.records) <= 60
    assert auc(fitted) > auc(StrongClassifier().fit(*split(table))) - 0.002
    # So few rows can neither show all users nor prove that they matter.
    assert dumps(fitted.model_).count('"u') >= 600
    assert any("user" in trial.columns for trial in fitted.trace_.recruited)
    assert not any("noise" in variable.columns for variable in fitted.variables_)


def test_neither_threads_nor_files_change_the_model(streamed):
    table = click_log(8000)
    first = StrongClassifier(search_rows=1000, n_jobs=1).fit(streamed(table, 1), "click")
    second = StrongClassifier(search_rows=1000, n_jobs=3).fit(streamed(table, 7), "click")
    assert dumps(first.model_) == dumps(second.model_)


def test_all_rows_recruit_nothing_from_noise(streamed):
    table = click_log(10_000)
    table = table.set_column(5, "click", pa.array(np.random.default_rng(0).integers(2, size=len(table))))
    assert len(StrongClassifier(search_rows=1000).fit(streamed(table), "click").variables_) <= 1


def test_all_rows_move_a_grids_cuts(streamed):
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 30_000))
    table = pa.table({"a": a, "b": b, "y": (a > 0.437) * (b > 0.712) * 0.6 + rng.normal(size=len(a))})
    fitted = StrongRegressor(search_rows=1500).fit(streamed(table), "y")
    a, b = rng.random((2, 20_000))
    assert r2_score((a > 0.437) * (b > 0.712) * 0.6, fitted.predict(pa.table({"a": a, "b": b}))) > 0.92


def test_all_rows_try_a_cross_too_fine_for_the_sample_to_show(streamed):
    rng = np.random.default_rng(0)
    shop, item, other = rng.integers(70, size=(3, 40_000))
    click = rng.random(len(shop)) < 1 / (1 + np.exp(-rng.normal(0, 0.6, (70, 70))[shop, item]))
    names = {"shop": shop, "item": item, "other": other}
    table = pa.table({name: np.char.add("n", codes.astype(str)) for name, codes in names.items()} | {"click": click})
    fitted = StrongClassifier(search_rows=1000).fit(streamed(table), "click")
    assert fitted.variables_[0].formula == "woe(item, shop)"


def test_a_table_that_the_sample_holds_gives_the_model_of_memory(streamed):
    table = click_log(4000)
    models = StrongClassifier().fit(streamed(table), "click"), StrongClassifier().fit(*split(table))
    assert dumps(models[0].model_) == dumps(models[1].model_)


def test_levels_that_outgrow_a_table_are_encoded(streamed):
    table = click_log(12_000).select(["user", "click"])
    (variable,) = (
        StrongClassifier(search_rows=100, force=["user"], stages=["columns:evidence"])
        .fit(streamed(table), "click")
        .variables_
    )
    assert variable.formula == "woe(user)"
    assert variable.cells.args[0].args[0].size == 602


def test_a_refit_knows_the_rows_that_taught_its_encodings(streamed):
    table = click_log(9000)
    fitted = StrongClassifier().fit(*split(table))
    saved = loads(dumps(fitted.model_))
    refitted = StrongClassifier(search_rows=100).refit(streamed(table), "click", model=saved)
    assert auc(refitted) == pytest.approx(auc(fitted), abs=0.003)
    assert refitted.margin(X_TEST).std() == pytest.approx(fitted.margin(X_TEST).std(), rel=0.05)


@pytest.mark.parametrize("settings", [{}, {"form": "cascade"}, {"time_column": "time"}, {"group_column": "user"}])
def test_regression(streamed, settings):
    table, rng = click_log(8000), np.random.default_rng(0)
    value = np.log(table["price"].to_numpy() + 0.1) + 2 * (table["site"].to_numpy() == "s1") + 50
    table = table.append_column("time", pa.array(range(8000))).append_column("y", pa.array(rng.normal(value)))
    fitted = StrongRegressor(search_rows=1000, **settings).fit(streamed(table), "y")
    assert r2_score(value, fitted.predict(table)) > 0.98


def test_several_classes(streamed):
    table, rng = click_log(6000), np.random.default_rng(0)
    labels = np.where(rng.random(6000) < 0.7, table["device"].to_numpy(), rng.choice(["d0", "d1", "d2", "d3"], 6000))
    fitted = StrongClassifier(search_rows=600).fit(streamed(table.append_column("y", pa.array(labels))), "y")
    assert fitted.predict_proba(table).max(axis=1).mean() == pytest.approx(0.775, abs=0.02)
