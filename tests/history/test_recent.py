"""Windows of the last events, deviations, and conditions that compare an event with the row."""

import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from strongvar import History, InputError, Live, StrongClassifier, StrongvarWarning
from strongvar.formula.aggregates import aggregate_named
from tests.event_logs import RECENT, START, assert_same, late_case, naive, spells, tied_tables, with_every_aggregate

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
KEY = {"who": "customer"}


@pytest.mark.parametrize("seed", range(3))
def test_each_equals_a_naive_filter(seed):
    X, y, log = tied_tables(seed)
    history = History(log, KEY, "when", [None, "12h"][seed % 2])
    found = with_every_aggregate(X, y, history, RECENT).aggregates(X, history={"e": history})
    for text in RECENT:
        assert_same(found[text], naive(text, X, history), text)


@pytest.mark.parametrize("kind", ["known_at", "known_on", "day", "month", "outcome", "mixed", "mixed_known"])
def test_only_what_is_known_counts_in_a_batch_and_for_a_record(kind):
    case = late_case(kind, recent=True)
    model, exported = case.model, {}
    found = model.aggregates(case.rows, history={"e": case.events})
    for text in found:
        assert_same(found[text], case.naive(text), text)
    exec(model.to_python(), exported)
    rows, events = (
        frame.astype(object).where(frame.notna(), None).to_dict("records") for frame in (case.rows[:12], case.events)
    )
    expected = model.margin(case.rows[:12], history={"e": case.events})
    for score in (model.predict_record, exported["predict_record"]):
        assert_same([score(row, history={"e": events})["probability"] for row in rows], expit(expected))


def test_equal_amounts_have_no_deviation_at_all():
    X, y, log = tied_tables(0)
    model = with_every_aggregate(X, y, History(log, KEY, "when"), ["std(e.rate)"])
    events = log[:8].assign(customer=[*"aaaaaaab"], when=START, rate=1 / 3)
    rows = pd.DataFrame({"who": ["a", "b"], "at": START + pd.Timedelta("1D")})
    assert_same(model.aggregates(rows, history={"e": events})["std(e.rate)"], [0.0, None])


def test_each_prints_as_it_is_written():
    assert [str(aggregate_named(text)) for text in RECENT] == RECENT


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("count(e, last 0)", "from 1 to 1,000"),
        ("count(e, last 30d)", "a length of time alone"),
        ("trend(e.amount, last 4)", "needs a length of time"),
        ("count(e where status != this.state)", "only = compares"),
        ("count(e where status = this.stat)", "no column of the rows"),
        ("count(e where status = this.x)", "'x' is left out"),
        ("std(e.status)", "status"),
    ],
)
def test_what_cannot_be_meant_is_refused(formula, words):
    X, y, log = tied_tables(0)
    with pytest.raises(InputError, match=words):
        estimator = StrongClassifier(formulas=[formula], time_column="at", exclude=["x"])
        estimator.fit(X, y, history={"e": History(log, KEY, "when")})


def test_a_sentence_says_that_a_late_window_ends_earlier():
    X, y, log = tied_tables(0)
    estimator = StrongClassifier(formulas=["count(e where status = this.state, 3d)"], time_column="at", max_variables=1)
    (variable,) = estimator.fit(X, y, history={"e": History(log, KEY, "when", "12h")}).variables_
    assert "is this row's state over the last 3 days, as of 12 hours before" in variable.sentence


def scores_by_every_route(model, rows, log):
    exported, history = {}, {"e": log.to_dict("records")}
    exec(model.to_python(), exported)
    connection, live = duckdb.connect(), Live(model, {"e": log}, lateness="1y")
    connection.register("e", log), connection.register("t", rows)
    records = rows.to_dict("records")
    return [
        connection.sql(model.to_sql("t")).df().probability,
        [model.predict_record(row, history=history)["probability"] for row in records],
        [exported["predict_record"](row, history)["probability"] for row in records],
        [live.score(row)["probability"] for row in records],
    ]


@pytest.mark.parametrize("text", ["count(e where country = this.land)", "std(e.stamp)"])
def test_the_code_na_matches_and_a_narrow_number_keeps_its_deviation(text):
    (X, _, log), rng = tied_tables(0), np.random.default_rng(0)
    X, log = X.dropna()[["who", "at"]], log.dropna()[["customer", "when"]]
    X["land"], log["country"] = (rng.choice(["NL", "NA", "DE"], len(frame)) for frame in (X, log))
    log["stamp"] = 1.7e9 + rng.integers(0, 100, len(log))
    history = History(log, KEY, "when")
    expected = pd.Series(naive(text, X, history), dtype=float)
    model = with_every_aggregate(X, (expected > expected.median()).to_numpy(), history, [text])
    assert_same(model.aggregates(X, history={"e": log})[text], expected)
    for scores in scores_by_every_route(model, X[:15], log):
        assert_same(scores, expit(model.margin(X[:15], history={"e": log})))


@pytest.mark.parametrize("written", ["is {}".format, len, lambda state: None])
def test_a_compared_column_that_is_written_otherwise_is_named(written):
    X, y, log = tied_tables(0)
    model = with_every_aggregate(X, y, History(log, KEY, "when"), ["count(e where status = this.state)"])
    with warnings.catch_warnings(action="error"):
        found = [model.aggregates(rows, history={"e": log}) for rows in (X, X.assign(state=X.state.str.upper()))]
    assert found[0].equals(found[1])
    with pytest.warns(StrongvarWarning, match="match an earlier event in count"):
        model.aggregates(X.assign(state=X.state.map(written, na_action="ignore")), history={"e": log})


def test_a_chargeback_counts_from_when_it_is_known_whatever_the_label_delay():
    X, y = spells()
    chargebacks = X[y == 1].assign(told=X["at"] + pd.Timedelta("1h"))
    history = {"cb": History(chargebacks, "shop", "at", known_at="told")}
    estimator = StrongClassifier(time_column="at", label_delay="10d", formulas=["count(cb, 3d)"], max_variables=1)
    model = estimator.fit(X, y, history=history).model_
    soon = chargebacks.assign(at=chargebacks["at"] + pd.Timedelta("2h"))
    assert model.aggregates(soon, history=history)["count(cb, 3d)"].min() >= 1
    assert estimator.refit(X, y, history=history).model_.histories[0].lag() == 0
