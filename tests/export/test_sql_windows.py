"""The query for batches and the one for few rows give the library's aggregates, and do no needless work."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from strongvar import History
from strongvar.export.program import Program
from strongvar.export.sql import to_sql
from strongvar.formula.aggregates import aggregate_named
from strongvar.formula.scalar import Term
from strongvar.history.joining import aggregates
from strongvar.history.moments import KeyRule
from strongvar.history.opening import open_for
from strongvar.history.stamps import DAY, HOUR, Stamps
from strongvar.table import Column, Frame
from tests.event_logs import DATED, RECENT, assert_same, counting_model, late_case, tied_tables, with_every_aggregate
from tests.export import engines
from tests.export.test_histories import arrow

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
FUNCTIONS = ["count(e", "days_since(e", "days_since_first(e", "distinct(e.status", "last(e.status", "last(e.amount"]
FUNCTIONS += [f"{name}(e.amount" for name in ("sum", "std", "min", "max", "distinct", "trend")]
CONDITIONS = ["", "", " where rate > 1", " where status = this.state", " where rate < 2 and shop = this.shop"]


def plain_times(frame):
    """In days, with one decimal, so that a window's ends are rounded."""
    times = frame.select_dtypes("datetime")
    return frame.assign(**{name: ((times[name] - pd.Timestamp("2024-01-04")).dt.days * 0.3).round(1) for name in times})


@cache
def relationship(kind):
    if not kind.startswith("plain"):
        late = late_case(kind, recent=True)
        return late.model.histories[0], late.rows, late.events
    late = late_case("known_at", recent=True)
    X, log = plain_times(late.rows), plain_times(late.events)
    history = History(log, {"who": "customer"}, "when", known_at="told" if kind == "plain_known" else None)
    formulas = ["std(e.amount where rate > 1 and status = this.state and shop = this.shop)"]
    return with_every_aggregate(X, X.x > 0, history, formulas).histories[0], X, log


def random_aggregates(rng, dated):
    windows = [", 12h", ", 2d", ", 45d"] if dated else [", 0.3", ", 1", ", 1.5"]
    for function in FUNCTIONS:
        window = rng.choice(windows if "trend" in function else [*windows, "", ", last 1", ", last 4"])
        yield f"{function if dated else function.replace('days', 'time')}{rng.choice(CONDITIONS)}{window})"


def query(known, dialect, few_rows):
    outputs = {f"a{at}": Term("column", data=known.result(a)) for at, a in enumerate(known.aggregates)}
    return to_sql(Program((), outputs), "r", dialect, ["place"], [known], few_rows=few_rows)


def assert_as_the_library(database, known, rows, events):
    expected = aggregates(known, open_for([known], {"e": events})["e"], Frame(rows), checked=False)
    database.store(arrow(rows.assign(place=range(len(rows)))), "r")
    database.store(arrow(events), "e")
    for few_rows in (False, True):
        found = pd.DataFrame(database.query(query(known, database.name, few_rows))).sort_values("place")
        for at, (text, values) in enumerate(expected.items()):
            assert_same(found[f"a{at}"], values, f"{text}, few_rows={few_rows}")


DATABASES = [
    *("duckdb", "sqlite", "sqlite-standard"),
    pytest.param("postgresql", marks=pytest.mark.postgres),
    pytest.param("mariadb-mysql", marks=pytest.mark.mariadb),
    pytest.param("mysql", marks=pytest.mark.mysql),
]
KINDS = ["instant", "known_at", "known_on", "day", "month", "outcome", "mixed", "mixed_known", "plain", "plain_known"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("database", DATABASES, indirect=True)
def test_random_aggregates_are_the_library_s_in_both_forms(database, kind, request):
    rng = np.random.default_rng(list(request.node.name.encode()))
    known, rows, events = relationship(kind)
    known = known.giving(map(aggregate_named, random_aggregates(rng, known.dated)))
    if known.dated and rng.random() < 0.5:
        known = replace(known, delay="36h", outcomes=())
    assert_as_the_library(database, known, rows, events)


JANUARY = pd.Timestamp("2024-01-01").value / 1e3
SUMMERS = tuple(JANUARY + day * DAY + 11 * HOUR for day in range(2, 80, 2))


@pytest.mark.parametrize(
    ("kind", "stamps"),
    [
        ("day", Stamps("day", HOUR, DAY - 1, summers=SUMMERS)),
        ("day", Stamps("week")),
        ("month", Stamps("quarter", HOUR, 14 * HOUR, summers=SUMMERS, rolling=True)),
    ],
)
@pytest.mark.parametrize("database", DATABASES, indirect=True)
def test_summer_time_weeks_and_fiscal_periods_are_the_library_s(database, kind, stamps):
    known, rows, events = relationship(kind)
    known = known.giving(map(aggregate_named, ["count(e)", "sum(e.amount, 45d)", "mean(e.amount, last 4)"]))
    assert_as_the_library(database, replace(known, stamps=stamps, delay="36h"), rows, events)


@pytest.mark.parametrize("kind", ["instant", "known_at"])
def test_sums_stay_exact_after_many_events_and_huge_ones(kind):
    known, rows, events = relationship(kind)
    known = known.giving(map(aggregate_named, ["std(e.amount, 2d)", "sum(e.amount, 2d)", "std(e.amount, 45d)"]))
    events = pd.concat([events] * 40).assign(customer="k1", amount=12_345.678_901_23)
    events.loc[events.when == events.when.min(), "amount"] = 3e17
    rows = rows[rows["at"] > "2024-01-04"].assign(who="k1")
    assert_as_the_library(engines.DuckDB(), known, rows, events)


def test_a_batch_pairs_no_row_with_events_unless_they_are_known_out_of_order():
    known = late_case("day", recent=True).model.histories[0]
    known = known.giving(map(aggregate_named, [*DATED, *RECENT]))
    assert ") pairs" not in query(known, "duckdb", False)
    adding = ["count(e, 2d)", "std(e.amount, 2d)", "distinct(e.status, 2d)", "trend(e.amount, 4d)", "max(e.amount)"]
    known = relationship("known_at")[0].giving(map(aggregate_named, adding))
    assert ") pairs" not in query(known, "duckdb", False)


def test_sqlite_s_work_grows_with_one_key_s_events():
    known, database, steps = relationship("instant")[0], engines.SQLite(), []
    database.connection.set_progress_handler(lambda: steps.append(0), 1000)

    def work(size):
        X, _, log = tied_tables(0, size, size)
        spread = pd.to_timedelta(np.arange(size) * 1e6 // size, "s")
        database.store(arrow(X.assign(who="k", at=X["at"].min() + spread, place=0)), "r")
        database.store(arrow(log.assign(customer="k", when=X["at"].min() + spread)), "e")
        steps.clear()
        database.query(query(known, "sqlite", False))
        return len(steps)

    assert work(1000) < 12 * work(100)


@pytest.mark.parametrize("few_rows", [False, True])
def test_one_row_is_scored_through_the_index_of_the_header(database, few_rows):
    known, rows, events = relationship("instant")
    text = query(known.giving([aggregate_named("sum(e.amount, 2d)")]), database.name, few_rows)
    indexes = re.findall("(?m)^--   (CREATE INDEX .*)", text)
    assert len(indexes) == (database.name in ("postgresql", "sqlite") or (database.name == "mysql" and few_rows))
    if not indexes:
        return
    database.store(arrow(rows[:1].assign(place=0, who=7)), "r")
    database.store(arrow(pd.concat([events] * 8).assign(customer=np.arange(len(events) * 8) // 10)), "e")
    before = database.query(text)
    database.connection.execute(indexes[0])
    if database.name == "mysql":
        assert "strongvar_e_customer" in database.query(f"EXPLAIN FORMAT=TRADITIONAL {text}")["key"]
    else:
        database.connection.execute("ANALYZE")
        plan = str(database.query(f"EXPLAIN {'QUERY PLAN ' * (database.name == 'sqlite')}{text}"))
        assert "strongvar_e_customer" in plan
        assert bool(re.search(r'when>\?|Index Cond: ((?!Filter|->).)*"when" [<>]', plan)) == few_rows
    assert database.query(text) == before


@pytest.mark.parametrize("own", [["042", " 42.0", "-07", "0.50", "NULL", ""], [42.0, -7.0, 0.5, 4e15, None]])
def test_the_index_finds_keys_by_the_key_rule(database, own):
    if database.name not in ("postgresql", "sqlite"):
        return
    model, rows = counting_model(range(200), range(200)), pa.table({"id": own})
    events = pa.table({"id": ["42", "0042", "42.00\t", "-7", "0.5", "4000000000000000", "420", "NULL", ""]})
    database.store(events, "e")
    expected = [model.joined_record({"id": key, "e": events.to_pylist()})["count(e)"] for key in own]
    for few_rows in (False, True):
        assert database.score(model, rows, few_rows=few_rows)["count(e)"] == expected


def test_a_table_s_name_cannot_end_the_header():
    text = counting_model(range(200), range(200)).to_sql("r", "postgresql", history={"e": "a\nDROP TABLE r"})
    assert all(line.startswith("-- ") for line in text[: text.index("WITH ")].splitlines())


def test_a_placeholder_time_is_refused_within_64_steps(database):
    late = late_case("month", recent=True)
    model = replace(late.model, histories=(replace(late.model.histories[0], stamps=Stamps("quarter")),))
    assert len(re.findall(r"(?m)^(?:WITH )?strongvar\w+(?:\(.*?\))? AS \(", model.to_sql("r", database.name))) <= 64
    database.store(arrow(late.events.assign(when=pd.Timestamp("1900-01-01"))), "e")
    with pytest.raises(Exception, match=database.refusal("has no time")):
        database.score(model, arrow(late.rows))


@pytest.mark.parametrize("database", DATABASES, indirect=True)
@pytest.mark.parametrize("formulas", [["value(e.x)"], ["count(e)", "sum(e.x)", "value(e.x)"]])
@pytest.mark.parametrize("zeros", [False, True])
def test_a_history_without_a_time_is_the_library_s_in_both_forms(database, formulas, zeros):
    (known,) = counting_model(range(200), range(200)).histories
    known = replace(known, columns=(Column("x", "number"),), decimals={"x": 2}, key_rule=KeyRule(zeros=zeros))
    events = pd.DataFrame({"id": ["7", "007", "7", "a", None], "x": [1.0, 2.0, 4.0, None, 8.0]})
    rows = pd.DataFrame({"id": ["007", "7", "a", "b", None]})
    if not zeros and database.name == "mysql":  # There, `few_rows` takes keys as they are stored.
        events, rows = events.replace("007", "7"), rows.replace("007", "7")
    assert_as_the_library(database, known.giving(map(aggregate_named, formulas)), rows, events)


@pytest.mark.parametrize("few_rows", [False, True])
@pytest.mark.parametrize("database", ["duckdb", "sqlite", DATABASES[3]], indirect=True)
def test_a_bare_date_cannot_stand_for_a_day_of_another_zone(database, few_rows):
    known, rows, events = relationship("day")
    known = replace(known.giving([aggregate_named("count(e)")]), stamps=Stamps("day", -4 * 3600e6))
    assert_as_the_library(database, known, rows, events.assign(when=events.when + pd.Timedelta("4h")))
    database.store(arrow(events.assign(when=events.when.dt.date)), "e")
    with pytest.raises(Exception, match="holds dates"):
        database.query(query(known, database.name, few_rows))


def test_the_header_lists_a_column_that_only_a_comparison_reads():
    known = relationship("instant")[0].giving([aggregate_named("count(e where status = this.state)")])
    assert '--   "state" TEXT' in query(known, "postgresql", False).split("History")[0]
