import json
import sqlite3
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from strongvar import load
from tests.cli.running import refusal, run
from tests.event_logs import LATE, borrowers, card_log

X, y, PAYMENTS = borrowers(rows=1500)
FIT = ["fit", "loans.csv", "--target", "bad", "--time-column", "applied_at", "--out", "out"]
FLAGS = ["--history", "payments.csv", "--history-key", "customer_id", "--history-time", "paid_at"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("histories"))
        X.assign(bad=y).to_csv("loans.csv", index=False)
        PAYMENTS.to_csv("payments.csv", index=False)
        run(*FIT[:-1], "fitted", *FLAGS)
    return folder


@pytest.fixture(autouse=True)
def model(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return load("fitted/model.json")


def test_fit_predict_export_and_monitor(model):
    assert model.variables[0].formula == LATE
    expected = model.predict_proba(X, history={"payments": PAYMENTS})[:, 1]
    PAYMENTS.to_parquet("new.parquet")
    run("predict", "fitted", "loans.csv", "--history", "payments=new.parquet", "--out", "scores.csv")
    np.testing.assert_allclose(pd.read_csv("scores.csv").probability, expected, 1e-12)
    run("export", "fitted", "--table", "loans", "--history", "payments=paid", "--out", "score.sql")
    with duckdb.connect() as database:
        database.execute("CREATE TABLE loans AS FROM 'loans.csv'; CREATE TABLE paid AS FROM 'payments.csv'")
        np.testing.assert_allclose(
            database.sql(Path("score.sql").read_text()).fetchnumpy()["probability"], expected, 1e-9
        )
    run("monitor", "fitted", "loans.csv", "--history", "payments.csv", "--out", "watch.json")
    assert LATE in [variable["name"] for variable in json.loads(Path("watch.json").read_text())["variables"]]


def test_a_toml_file_names_a_table_of_a_database_with_another_key(model):
    with sqlite3.connect("bank.sqlite") as database:
        PAYMENTS.rename(columns={"customer_id": "cust"}).to_sql("payments", database, index=False)
        X.to_sql("other", database, index=False)
    Path("fit.toml").write_text(
        'exclude = ["payments.amount"]\n[history.payments]\nfile = "bank.sqlite"\n'
        'key = {customer_id = "cust"}\ntime = "paid_at"\n'
    )
    run(*FIT, "--config", "fit.toml", "--history-delay", "1s", "--monotone", f"{LATE}=up", "--wording", f"{LATE}=Late")
    (known,) = (fitted := load("out/model.json")).histories
    assert (known.keys, known.delay, fitted.wording) == ((("customer_id", "cust"),), "1s", {LATE: "Late"})
    run("predict", "out", "loans.csv", "--config", "fit.toml", "--out", "bank.sqlite")
    assert "also the input" in refusal(
        "predict", "out", "loans.csv", "--config", "fit.toml", "--out", "bank.sqlite", "--out-table", "payments"
    )


def test_known_at_is_a_flag_that_the_model_remembers_and_the_events_columns_are_listed(folder):
    events = PAYMENTS.assign(booked=PAYMENTS.paid_at + pd.to_timedelta(PAYMENTS.index % 9, "D"), source="bank")
    events.to_csv("booked.csv", index=False)
    said = run(*FIT, "--history", "payments=booked.csv", *FLAGS[2:], "--history-known-at", "booked").output
    for words in ("after the day of its 'booked'", "category: status", "left out (constant): source"):
        assert words in said
    run("predict", "out", "loans.csv", "--history", "payments=booked.csv", "--out", "scores.csv")
    expected = load("out/model.json").predict_proba(X, history={"payments": events})[:, 1]
    np.testing.assert_allclose(pd.read_csv("scores.csv").probability, expected, 1e-12)


def test_select_writes_the_aggregates_that_it_keeps(model):
    run("select", *FIT[1:-1], "selected.csv", *FLAGS)
    expected = model.aggregates(X, history={"payments": PAYMENTS})[LATE]
    np.testing.assert_array_equal(pd.read_csv("selected.csv")[LATE], expected)


def test_mistakes_are_named():
    assert "the history 'payments' is missing" in refusal("predict", "fitted", "loans.csv", "--out", "scores.csv")
    assert "--history-key" in refusal(*FIT, *FLAGS[:2])
    assert "is for no history" in refusal(*FIT, *FLAGS, "--history-delay", "payment=3d")
    assert "input" in refusal("predict", "fitted", "loans.csv", *FLAGS[:2], "--out", "payments.csv")
    log = card_log(cards=100)
    log[1500:].to_csv("recent.csv", index=False)
    log[:1500].to_csv("earlier.csv", index=False)
    own = ["--history", "own=earlier.csv", "--history-key", "card", "--history-time", "at"]
    assert "holds the target" in refusal(
        "fit", "recent.csv", "--target", "fraud", "--time-column", "at", "--out", "out", *own
    )
