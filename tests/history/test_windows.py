"""Each aggregate against a naive filter, wherever the events are kept."""

import numpy as np
import pandas as pd
import pytest

from strongvar import History
from strongvar.history import joining, opening
from tests.event_logs import DATED, START, UNDATED, assert_same, naive, tied_tables, with_every_aggregate

KEYS = [{"who": "customer"}, {"who": "customer", "shop": "shop"}]
pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


@pytest.mark.parametrize("seed", range(4))
def test_each_aggregate_equals_a_naive_filter(seed):
    X, y, log = tied_tables(seed)
    history = History(log, KEYS[seed % 2], "when", [None, "12h"][seed // 2])
    found = with_every_aggregate(X, y, history, DATED).aggregates(X, history={"e": history})
    for text in DATED:
        assert_same(found[text], naive(text, X, history), text)


@pytest.mark.parametrize("key", KEYS)
def test_without_a_time_all_events_count(key):
    X, y, log = tied_tables(5)
    history = History(log.drop(columns="when"), key)
    found = with_every_aggregate(X, y, history, UNDATED).aggregates(X, history={"e": history})
    for text in UNDATED:
        assert_same(found[text], naive(text, X, history), text)


@pytest.fixture(scope="module")
def fitted():
    X, y, log = tied_tables(6)
    model = with_every_aggregate(X, y, History(log, KEYS[0], "when", "12h"), DATED)
    return X, log, model, model.aggregates(X, history={"e": log})


@pytest.mark.parametrize("seed", range(5))
def test_changing_later_events_changes_no_bit_of_a_score(fitted, seed):
    X, log, model, _ = fitted
    now = X["at"].sample(random_state=seed).iloc[0]
    rows, other = X[X["at"] <= now], tied_tables(100 + seed)[2].assign(rate=lambda log: log.rate * 1e12)
    seen = now - pd.Timedelta("12h")
    changed = pd.concat([log[log.when < seen], other[other.when >= seen]]).sample(frac=1, random_state=seed)
    np.testing.assert_array_equal(model.margin(rows, history={"e": changed}), model.margin(rows, history={"e": log}))


def test_a_row_gets_the_same_bits_in_any_batch_and_any_chunk(fitted, monkeypatch):
    X, log, model, expected = fitted
    pd.testing.assert_frame_equal(model.aggregates(X[5::7], history={"e": log}), expected[5::7], check_exact=True)
    monkeypatch.setattr(joining, "CHUNK_EVENTS", 25)
    pd.testing.assert_frame_equal(model.aggregates(X, history={"e": log}), expected, check_exact=True)


@pytest.mark.parametrize("name", ["e.parquet", "e.csv", "e.jsonl"])
@pytest.mark.parametrize("memory", [0, 10**9])
def test_files_give_the_same_in_memory_and_through_duckdb(fitted, tmp_path, monkeypatch, name, memory):
    X, log, model, expected = fitted
    writers = {"e.parquet": log.to_parquet, "e.csv": lambda path: log.to_csv(path, index=False)}
    plain = log.assign(when=log.when.astype(str), rate=log.rate.map(repr))
    writers.get(name, lambda path: plain.to_json(path, orient="records", lines=True))(tmp_path / name)
    monkeypatch.setattr(opening, "MEMORY_BYTES", memory)
    monkeypatch.setattr("strongvar.files.options.BATCH_CELLS", 100)
    logs = opening.open_for(model.histories, {"e": tmp_path / name})
    assert type(logs["e"]).__name__ == ("MemoryLog" if memory else "SpilledLog")
    pd.testing.assert_frame_equal(model.aggregates(X, history=logs), expected, check_exact=True)


def test_no_events_and_no_rows_are_defined(fitted):
    X, log, model, expected = fitted
    for nothing in (log[:0], []):
        found = model.aggregates(X, history={"e": nothing})
        assert (found["count(e)"] == 0).all() and (found["sum(e.amount, 2d)"] == 0).all()
        assert found["days_since(e)"].isna().all() and found["last(e.status)"].isna().all()
    assert model.aggregates(X[:0], history={"e": log}).shape == (0, expected.shape[1])


def test_sums_of_decimals_are_exact_and_an_outlier_stays_with_its_key(fitted):
    _, log, model, _ = fitted
    events = log[:5].assign(customer=["a", "b", "b", "b", "c"], when=START, amount=[1e30, 0.1, 0.2, -0.3, 0.7])
    rows = pd.DataFrame({"who": ["a", "b", "c"], "at": START + pd.Timedelta("1D")})
    assert model.aggregates(rows, history={"e": events})["sum(e.amount)"].tolist() == [pytest.approx(1e30), 0.0, 0.7]


def test_times_may_be_plain_numbers():
    X, y, log = tied_tables(7)
    history = History(log, KEYS[0], "when", "12h")
    X_hours, hours = (
        frame.assign(**{name: (frame[name] - START) // pd.Timedelta("1h")})
        for frame, name in ((X, "at"), (log, "when"))
    )
    X["at"], log["when"] = X["at"].dt.floor("h"), log["when"].dt.floor("h")
    pairs = {"sum(e.amount, 36)": "sum(e.amount, 36h)", "time_since(e)": "hours_since(e)"}
    model = with_every_aggregate(X_hours, y, History(hours, KEYS[0], "when", 12), list(pairs))
    for text, values in model.aggregates(X_hours, history={"e": hours}).items():
        assert_same(values, naive(pairs[text], X, history), text)
