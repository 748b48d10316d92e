"""Windows of the last events, deviations, and conditions that compare an event with the row."""

import pandas as pd
import pytest
from scipy.special import expit

from strongvar import History, InputError, StrongClassifier
from strongvar.formula.aggregates import aggregate_named
from tests.event_logs import RECENT, START, assert_same, late_case, naive, tied_tables, with_every_aggregate

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
KEY = {"who": "customer"}


@pytest.mark.parametrize("seed", range(3))
def test_each_equals_a_naive_filter(seed):
    X, y, log = tied_tables(seed)
    history = History(log, KEY, "when", [None, "12h"][seed % 2])
    found = with_every_aggregate(X, y, history, RECENT).aggregates(X, history={"e": history})
    for text in RECENT:
        assert_same(found[text], naive(text, X, history), text)


@pytest.mark.parametrize("kind", ["known_at", "known_on", "day", "month", "outcome"])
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
