"""What Live takes, refuses, keeps and saves."""

import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pandas as pd
import pytest

from strongvar import History, InputError, Live, ModelFileError, StrongClassifier, StrongFeatures, StrongvarWarning
from strongvar.history import opening
from strongvar.live.window import Window
from tests.event_logs import card_log, late_case, spells

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
COUNT, FRAUDS, BY_CHANNEL = "count(own, 1d)", "sum(own.fraud, 5d)", "count(by_channel, 1h)"


@cache
def log():
    return card_log(cards=80)


@cache
def model_of(*formulas):
    X = log().drop(columns="fraud")
    history = {"own": History(log(), "card", "at"), "by_channel": History(X, "channel", "at")}
    features = StrongFeatures(
        output="value",
        formulas=list(formulas),
        max_variables=len(formulas),
        max_rounds=1,
        time_column="at",
        label_delay="3d",
    )
    return features.fit(X, log().fraud, history=history).model_


def payment(hour, card=1, **more):
    at = datetime(2024, 6, 1) + timedelta(hours=hour)
    return {"card": card, "at": at, "amount": 10.0, "channel": "web"} | more


def running(*formulas, **settings):
    """Ten cards have paid at hour 0."""
    live = Live(model_of(*formulas or [COUNT]), lateness="1d", **settings)
    for card in range(10):
        live.add(live.histories, payment(0, card))
    return live


def count(live, hour, card=1):
    return live.aggregates(payment(hour, card))[COUNT]


def test_only_an_id_makes_a_repeat():
    live = running()
    assert [live.add("own", payment(1)) for _ in range(2)] == [True, True]
    assert [live.add("own", payment(1), id=id) for id in (7, "7", "007")] == [True, False, True]
    assert [live.add("own", payment(1, **{name: 7})) for name in ("id", "event_id")] == [False, False]
    assert [live.add("own", event, id=7) for event in (payment(1.5), payment(1, card=2))] == [True, True]
    assert count(live, 2) == 6


def test_a_key_that_is_called_id_is_no_events_id():
    rows = log().rename(columns={"card": "id"}).drop(columns="fraud")
    features = StrongFeatures(output="value", formulas=[COUNT], max_variables=1, max_rounds=1, time_column="at")
    live = Live(features.fit(rows, log().fraud, history={"own": History(rows, "id", "at")}))
    assert [live.add("own", payment(1, id=1)) for _ in range(2)] == [True, True]


def test_an_outcome_comes_later_and_survives_its_payment_coming_again():
    live = running(COUNT, FRAUDS)
    live.add("own", payment(1, id="p"))
    for hour in range(2, 90):
        live.add("own", payment(hour, card=2))
    assert live.add("own", payment(1, id="p", fraud=1))
    assert not live.add("own", payment(1, id="p"))
    assert [live.aggregates(payment(hour))[FRAUDS] for hour in (72, 90)] == [0, 1]
    assert live.add("own", payment(1, id="p", fraud=None))
    assert live.aggregates(payment(90))[FRAUDS] == 0


def test_an_old_event_is_on_time_if_it_has_just_become_known():
    case = late_case("known_at")
    live, now = Live(case.model, {"e": case.events}, lateness="1d"), case.events.when.max()
    old = case.events.to_dict("records")[0] | {"customer": "k1", "when": now - pd.Timedelta("90D")}
    row = case.rows.to_dict("records")[0] | {"who": "k1", "at": now + pd.Timedelta("1h")}
    before = live.aggregates(row)["count(e)"]
    with pytest.raises(InputError, match="too late"):
        live.add("e", old | {"told": now - pd.Timedelta("2D")})
    live.add("e", old | {"told": now})
    assert live.aggregates(row)["count(e)"] == before + 1


@pytest.mark.parametrize(
    ("name", "event", "message"),
    [
        ("own", payment(-25), r"the event, at 2024-05-30 23:00:00, is too late.*`lateness` goes back to 2024-05-31"),
        ("own", payment(1, card=0), "the key '0' would hold more than 3 events.*`max_events`"),
        ("own", payment(1, amount="much"), "'amount'.*no number"),
        ("own", payment(1, at=None), "has no time"),
        ("own", payment(1, at=datetime(2024, 6, 1, tzinfo=UTC)), "has a zone"),
        ("own", payment(1, card=[1]), "no single value"),
        ("own", payment(1, id={}), "no single value"),
        ("own", {"at": "2024-06-01", "amount": 1}, "'card' is missing"),
        ("own", {"card": 1, "at": "2024-06-01"}, "'amount' is missing"),
        ("own", [1], "must map each column"),
        ("onw", payment(1), "reads no history 'onw'"),
        (["by_channel", "own"], payment(1, amount="much", channel="shop"), "no number"),
    ],
)
def test_a_refused_event_changes_nothing(name, event, message):
    live = Live(model_of(COUNT, "mean(own.amount, 1d)", BY_CHANNEL), lateness="1d", max_events=3)
    for card in (0, 0, 0, 1, 2, 3, 4):
        live.add("own", payment(0, card))
    before = live.state()
    for method in (live.check, live.add):
        with pytest.raises(InputError, match=message):
            method(name, event)
    assert live.state() == before


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (payment(-25), "older than the state can answer"),
        (payment(1, at="2024-06-01T01:00:00Z"), "has a zone"),
        ({"at": "2024-06-01"}, "'card' is missing"),
        (payment(1, own=[]), "brings its own events"),
        ("text", "must map each column"),
    ],
)
def test_refused_records(record, message):
    with pytest.raises(InputError, match=message):
        running().score(record)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lateness": 5}, "needs a unit"),
        ({"lateness": "soon"}, "`lateness` is a length of time"),
        ({"max_events": 0}, "`max_events`"),
        ({"history": {"onw": []}}, "reads no history"),
        ({"history": {"own": History([payment(0)], "channel", "at")}}, "was fitted with"),
        ({"history": {"own": [payment(0)] * 3}, "max_events": 2}, "more than 2 events"),
        ({"model": StrongClassifier()}, "needs a fitted estimator"),
    ],
)
def test_refused_settings(settings, message):
    with pytest.raises(InputError, match=message):
        Live(**{"model": model_of(COUNT)} | settings)


def test_checking_and_scoring_change_nothing():
    live = running(COUNT, "distinct(own.channel)")
    before = live.state()
    assert live.check("own", payment(5, card=99))
    for card in (1, 98, None):
        live.score(payment(1e5, card))
    assert live.state() == before


@pytest.mark.parametrize("place", ["first", "later", "table"])
def test_a_wild_time_costs_no_key_its_state(place):
    wild, usual = payment(90_000), [payment(hour / 10, hour % 10) for hour in range(200)]
    events = [wild, *usual] if place == "first" else [*usual[:100], *[wild] * 20, *usual[100:]]
    live = Live(model_of(COUNT), {"own": [*usual, wild] if place == "table" else []}, lateness="1d")
    for event in events * (place != "table"):
        live.add("own", event)
    assert live.add("own", payment(-3))
    assert count(live, 20) == 21


def test_the_clock_follows_a_true_jump():
    live = running()
    for card in range(20, 120):
        live.add("own", payment(1000, card))
    with pytest.raises(InputError, match="too late"):
        live.add("own", payment(1))
    assert sorted(map(int, live.state()["histories"]["own"]["keys"])) == list(range(20, 120))


@pytest.mark.parametrize(
    "formulas", [[COUNT], [COUNT, "max(own.amount)", "mean(own.amount, last 5)", "days_since(own)"]]
)
def test_a_keys_state_does_not_grow_with_its_past(formulas):
    live = running(*formulas, max_events=60)
    for hour in range(2000):
        live.score(payment(hour))
        live.add("own", payment(hour, amount=float(hour), id=hour))
    ledger = live._books["own"].ledgers["1"]
    assert len(ledger.events) == len(ledger.ids) <= 60
    assert len(json.dumps([window.plain() for window in ledger.windows.values()])) < 3000


def test_idle_keys_are_dropped():
    live = running()
    for hour in range(3000):
        live.add("own", payment(hour, card=hour))
    assert live.sizes()["own"]["keys"] < 150


def test_remembered_values_count_towards_the_size():
    live = running("distinct(own.amount)", max_events=100)
    with pytest.raises(InputError, match="more than 100 events and remembered values"):
        for hour in range(200):
            live.add("own", payment(hour, amount=float(hour)))


def test_the_work_does_not_grow_with_the_past(monkeypatch):
    model = model_of(COUNT, "min(own.amount, 1d)", "distinct(own.amount)", "max(own.amount, last 3)")
    past = pd.DataFrame(payment(0) | {"amount": np.arange(20_000.0)})
    past["at"] += pd.to_timedelta(np.arange(-20_000, 0) * 4, "s")
    live, moved, enter = Live(model, {"own": past}), [], Window.enter
    monkeypatch.setattr(Window, "enter", lambda self, events: (moved.extend(events), enter(self, events)))
    for second in range(100):
        live.score(payment(second / 3600))
        live.add("own", payment(second / 3600))
    assert len(moved) <= 3 * 101
    assert count(live, 0.1) == 20_100


def test_one_event_serves_several_histories():
    live = running(COUNT, BY_CHANNEL)
    assert [live.add(live.histories, payment(0.5, id=1)) for _ in range(2)] == [True, False]
    assert live.aggregates(payment(0.9)) == {COUNT: 2, BY_CHANNEL: 11}


@pytest.mark.parametrize("form", ["list", "History", "csv", "parquet", "beyond memory"])
def test_earlier_events_in_every_form_keep_their_ids(form, tmp_path, monkeypatch):
    model, events = model_of(COUNT, FRAUDS, "last(own.channel)"), log().assign(id=range(len(log())))
    events.to_csv(tmp_path / "log.csv", index=False)
    events.to_parquet(tmp_path / "log.parquet")
    monkeypatch.setattr(opening, "MEMORY_BYTES", 1 if form == "beyond memory" else opening.MEMORY_BYTES)
    forms = {"list": events.to_dict("records"), "History": History(events, "card", "at"), "csv": tmp_path / "log.csv"}
    live, last = Live(model, {"own": forms.get(form, tmp_path / "log.parquet")}), forms["list"][-1]
    assert not live.add("own", last)
    assert live.score(last) == model.predict_record(last, history={"own": forms["list"]})


def test_a_table_that_repeats_an_id_is_warned_of():
    with pytest.warns(StrongvarWarning, match="1 of its events repeat"):
        live = Live(model_of("sum(own.amount)"), {"own": [payment(0, id=1), payment(0, id=1, amount=3.0)]})
    assert live.aggregates(payment(1)) == {"sum(own.amount)": 3}


def test_threads_share_one():
    live = running()

    def work(card):
        return [(live.add("own", payment(n / 100, card % 2), id=n), live.score(payment(n / 99)))[0] for n in range(300)]

    with ThreadPoolExecutor(4) as pool:
        assert sum(map(sum, pool.map(work, range(4)))) == 600
    assert count(live, 5) == 301


def test_a_saved_state_scores_with_reasons_and_without_the_fitting_libraries(tmp_path):
    X, history = log().drop(columns="fraud"), {"own": History(log().drop(columns="fraud"), "card", "at")}
    fitted = StrongClassifier(time_column="at", formulas=[COUNT], max_rounds=1).fit(X, log().fraud, history=history)
    live, record = Live(fitted, history), payment(0, at="2024-03-01 12:00")
    expected = fitted.model_.predict_record(record, ["reasons"], history={"own": X.to_dict("records")})
    fitted.model_.configure(cutoff=0.1).save(tmp_path / "model.json")
    live.save(tmp_path / "state.json")
    assert live.score(record, include=["reasons"]) == expected
    code = f"""import sys, strongvar
live = strongvar.Live.load("state.json", strongvar.load("model.json"))
assert live.score({record!r})["probability"] == {expected["probability"]!r}
assert not {{"numba", "sklearn"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_a_state_that_does_not_suit_is_refused(tmp_path):
    live = running()
    state = live.state()
    with pytest.raises(InputError, match="another model's"):
        Live.from_state(model_of(COUNT, FRAUDS), state)
    for change, message in (({"version": 2}, "version 2"), ({"format": ""}, "not the"), ({"histories": {}}, "damaged")):
        with pytest.raises(ModelFileError, match=message):
            Live.from_state(live.model, state | change)
    (tmp_path / "cut.json").write_text(json.dumps(state)[:-9])
    for name, message in (("cut.json", "not valid JSON"), ("absent.json", "cannot read")):
        with pytest.raises(ModelFileError, match=message):
            Live.load(tmp_path / name, live.model)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"amount": None}, "'amount' is blank in 100%"),
        ({"channel": "online"}, "such as 'online'"),
        ({"card": None}, "has a key"),
    ],
)
def test_events_that_have_changed_are_warned_of_once(change, words):
    model = model_of("sum(own.amount, 1d)", 'count(own where channel = "web", 1d)', FRAUDS)
    if "card" not in change:
        with pytest.warns(StrongvarWarning, match=words):
            Live(model, {"own": log().assign(**change)})
    live, events = Live(model), log().drop(columns="fraud").to_dict("records")
    with warnings.catch_warnings(record=True, action="always") as caught:
        for at, event in enumerate(events[:2000]):
            live.add("own", event | (change if 500 <= at < 1500 else {}))
            assert bool(live.doubts) == (999 <= at < 1999)
    assert [words in str(warning.message) for warning in caught] == [True]


def test_a_label_within_its_delay_is_not_too_late_for_a_history_that_reads_none():
    X, y = spells()
    log, formulas = X.assign(bad=y, id=X.index), ["sum(own.bad, 30d)", "count(other, 1d)"]
    history = {"own": History(log, "shop", "at"), "other": History(log, "shop", "at")}
    model = StrongClassifier(time_column="at", label_delay="7d", formulas=formulas, max_variables=2).fit(
        X, y, history=history
    )
    live = Live(model, history=history, lateness="2d")
    event = log[(log["at"] < log["at"].max() - pd.Timedelta("5D")) & (log.bad == 0)].iloc[-1].to_dict() | {"bad": 1}
    assert [live.add(["own", "other"], event) for _ in range(2)] == [True, False]
    with pytest.raises(InputError, match=r"history 'other'.* too late"):
        live.add(["own", "other"], event | {"id": -1})
