"""A replay through Live gives what a batch and predict_record give for the events so far."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from strongvar import History, InputError, Live
from strongvar.live import bags, book
from tests.event_logs import DATED, RECENT, START, UNDATED, assert_same, late_case, tied_tables, with_every_aggregate

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
KINDS = ["plain", "outcome", "known_at", "known_on", "day", "month", "mixed", "mixed_known"]


def restored(live):
    return Live.from_state(live.model, json.loads(json.dumps(live.state(), allow_nan=False)))


def assert_scores(live, row, events):
    expected = live.model.predict_record(row, history={"e": events})
    assert live.score(row) == expected
    return expected


def deliveries(case, seed, late):
    """Rows and events by their arrival. Some events come twice, and some first come wrong or without their outcome."""
    rng, stream = np.random.default_rng(seed), []
    for number, event in enumerate(case.events.to_dict("records")):
        event, first = event | {"event_id": number}, event["when"] + late * rng.random()
        final = max(first, event["told"] + late * rng.random()) if pd.notna(event.get("told")) else first
        final += pd.Timedelta("2D") * rng.random() * int("y" in event)
        draft = event | {name: None for name in ("y", "told") if name in event}
        stream += [(first, "event", draft | {"rate": 77.0} if rng.random() < 0.3 else draft), (final, "event", event)]
        stream += [(final, "repeat", event)] * (rng.random() < 0.2)
    rows = tied_tables(seed, rows=80)[0]
    rows["at"] = START + (rows["at"] - START) * (17 if case.kind == "month" else 1)
    stream += [(row["at"] + late * rng.random(), "row", row) for row in rows.to_dict("records")]
    return [item[1:] for item in sorted(stream, key=lambda item: item[0])]


@pytest.mark.parametrize("recent", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_late_repeated_and_replaced_events_score_as_all_at_once(kind, recent, monkeypatch):
    monkeypatch.setattr(bags, "_SHORT", 8)
    monkeypatch.setattr(book, "_BUSY", 30)
    case, events, scored = late_case(kind, recent), {}, 0
    live = Live(case.model, lateness="1d")
    for step, (what, item) in enumerate(deliveries(case, KINDS.index(kind), pd.Timedelta("23h"))):
        if what == "row":
            assert_scores(live, item, [e for e in events.values() if e["customer"] == item["who"]])
            scored += 1
        else:
            assert live.check("e", item) == (new := live.add("e", item))
            assert not new or what != "repeat" or pd.isna(item["customer"])
            events[item["event_id"]] = item
        live = restored(live) if step % 500 == 499 else live
    assert scored == 80
    # With months, a window may be longer than the log.
    assert kind == "month" or any(key["folded"] for key in live.state()["histories"]["e"]["keys"].values())


@pytest.mark.parametrize("recent", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_table_and_then_a_stream_score_as_a_batch(kind, recent):
    case = late_case(kind, recent)
    events = case.events.sort_values("when")
    now = events.when.iloc[500]
    live = Live(case.model, {"e": events[:500].sample(frac=1, random_state=0)}, lateness="0s")
    rows, waiting, found = case.rows[case.rows["at"] >= now].sort_values("at"), events[500:].to_dict("records"), []
    for row in rows.to_dict("records"):
        while waiting and waiting[0]["when"] < row["at"]:
            live.add("e", waiting.pop(0))
        found.append(live.score(row))
    batch = case.model.predict_columns(rows, history={"e": events})
    assert len(found) > 5
    for name, values in batch.items():
        assert_same([one[name] for one in found], values, name)


@pytest.mark.parametrize("kind", ["outcome", "known_at"])
def test_a_table_gives_the_state_that_its_events_give(kind):
    case = late_case(kind)
    events = case.events.assign(id=range(len(case.events))).sort_values("when")
    loaded, added = Live(case.model, {"e": events}, lateness="1y"), Live(case.model, lateness="1y")
    for event in events.to_dict("records"):
        added.add("e", event)
        assert not loaded.add("e", event) or pd.isna(event["customer"])
    assert loaded.state()["histories"]["e"]["keys"] == added.state()["histories"]["e"]["keys"]


@pytest.mark.parametrize("kind", ["plain", "known_at"])
@pytest.mark.parametrize("recent", [False, True])
def test_records_in_any_order_are_scored_rightly_or_refused(kind, recent):
    case, refused = late_case(kind, recent), 0
    live, events = Live(case.model, {"e": case.events}, lateness="6d"), case.events.to_dict("records")
    for row in case.rows.to_dict("records"):
        if row["at"] >= case.events.when.max() - pd.Timedelta("6D"):
            assert_scores(live, row, events)
        else:
            with pytest.raises(InputError, match="older than the state can answer"):
                live.score(row)
            refused += 1
    assert 10 < refused < 40


@cache
def numbered():
    X, y, log = tied_tables(3)
    X["at"], log["when"] = ((times - START) / pd.Timedelta("1h") for times in (X["at"], log.when))
    formulas = ["count(e, 36)", "trend(e.amount, 48)", "time_since(e)", "max(e.rate, last 3)", "distinct(e.status)"]
    return with_every_aggregate(X, y, History(log, {"who": "customer", "shop": "shop"}, "when"), formulas), X, log


@pytest.mark.parametrize("lateness", [None, 0, 12.5])
def test_times_that_are_numbers_and_a_key_of_two_columns(lateness):
    model, X, log = numbered()
    live, events, done = Live(model, lateness=lateness), log.sort_values("when").to_dict("records"), 0
    for row in X.sort_values("at")[::3].to_dict("records"):
        while events[done]["when"] < row["at"]:
            live.add("e", events[done])
            done += 1
        assert_scores(live, row, events)


def test_an_infinite_time_is_refused():
    model, _, log = numbered()
    with pytest.raises(InputError, match="infinite time"):
        Live(model).add("e", log.iloc[0].to_dict() | {"when": np.inf})


def test_a_history_without_a_time():
    X, y, log = tied_tables(4)
    formulas = [*UNDATED, "count(e where status = this.state)"]
    model = with_every_aggregate(X, y, History(log.drop(columns="when"), {"who": "customer"}), formulas)
    live, events = Live(model, {"e": log[:300]}), log.to_dict("records")
    for number, event in enumerate(events[300:]):
        if number % 4:
            live.add("e", event)
        else:
            live.add("e", event | {"amount": 1e6}, id=number)
            live.score(X.iloc[0].to_dict())
            live.add("e", event, id=number)
    for one in (live, restored(live)):
        for row in X[:40].to_dict("records"):
            assert_scores(one, row, events)
    assert sum(len(key["events"]) for key in live.state()["histories"]["e"]["keys"].values()) <= 100


def test_sums_lose_nothing_when_a_huge_value_has_left():
    X, y, log = tied_tables(5)
    model = with_every_aggregate(X, y, History(log, {"who": "customer"}, "when"), [*DATED, *RECENT])
    live, events = Live(model), []
    for day, amount in enumerate([1e90, 0.1, -3e17, 0.2, 0.1, 0.2, 0.1]):
        at = START + pd.Timedelta(days=day)
        events.append({"customer": "k", "shop": 0, "when": at, "amount": amount, "rate": amount, "status": "paid"})
        live.add("e", events[-1])
        assert_scores(live, {"who": "k", "shop": 0, "at": at + pd.Timedelta("1h"), "state": "paid", "x": 0}, events)
