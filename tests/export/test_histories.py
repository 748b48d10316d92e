"""Every export computes a model's aggregates as the library does."""

import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest

from strongvar import History, InputError, ModelFileError, Scorecard
from strongvar.model import dumps, loads
from tests.event_logs import DATED, UNDATED, assert_same, borrowers, payments_history, tied_tables, with_every_aggregate
from tests.export import engines

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
EVENTS = 'e"vents; --'


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


@pytest.fixture(scope="module", params=["dated", "delayed", "undated", "card"])
def case(request):
    """A model, rows, and the events under their history's name."""
    if request.param == "card":
        X, y, payments = borrowers(rows=800)
        card = Scorecard(time_column="applied_at", formulas=["income / mean(payments.amount, 1y)"])
        model = card.fit(X, y, history=payments_history(payments)).model_
        return model, X[-150:], "payments", payments[payments.customer_id.isin(X.customer_id[-150:])]
    X, y, log = tied_tables(1)
    history = {
        "dated": History(log, {"who": "customer"}, "when"),
        "delayed": History(log, {"who": "customer", "shop": "shop"}, "when", "12h"),
        "undated": History(log, {"who": "customer"}),
    }[request.param]
    X_new, _, new = tied_tables(2)
    # The rows repeat, and the events' keys have passed through floats.
    new = new.astype({"shop": float})
    return (
        loads(dumps(with_every_aggregate(X, y, history, DATED if history.time else UNDATED))),
        pd.concat([X_new, X_new[:9]]),
        "e",
        new,
    )


def assert_same_outputs(found, case):
    model, X, name, events = case
    expected = model.predict_columns(X, model.includes, history={name: events})
    for (output, values), got in zip(expected.items(), found.values(), strict=True):
        assert_same(got, values, output)


def test_sql_computes_the_aggregates_and_keeps_the_rows_in_order(database, case):
    model, X, name, events = case
    database.store(arrow(events), EVENTS)
    assert_same_outputs(database.score(model, arrow(X), history={name: EVENTS}), case)


def test_sql_reads_the_table_of_the_history_s_name_and_refuses_an_event_without_a_time(database):
    X, y, log = tied_tables(3)
    model = with_every_aggregate(X, y, History(log, {"who": "customer"}, "when"), ["count(e, 2d)"])
    database.store(arrow(log), "e")
    assert database.score(model, arrow(X), keep=["who"])["who"] == arrow(X)["who"].to_pylist()
    database.store(arrow(log.assign(when=log.when.where(log.customer != "k1"))), "e")
    with pytest.raises(Exception, match=database.refusal("has no time")):
        database.score(model, arrow(X))


def test_records_take_their_events_in_each_form(case):
    model, X, name, events = case
    module, records, listed = {}, engines.plain_records(arrow(X)), engines.plain_records(arrow(events))
    exec(model.to_python(), module)
    made = arrow(model.aggregates(X, history={name: events})).to_pylist()
    keys = dict(model.histories[0].keys)

    def own(record):
        mine = [e for e in listed if all(record[a] is not None and record[a] == e[b] for a, b in keys.items())]
        return [{column: value for column, value in e.items() if column not in keys.values()} for e in mine]

    for predict in (
        module["predict_record"],
        lambda record, **given: model.predict_record(record, model.includes, **given),
    ):
        assert_same_outputs(engines.by_column([predict(record, history={name: listed}) for record in records]), case)
        assert_same_outputs(engines.by_column([predict(record | {name: own(record)}) for record in records]), case)
        assert_same_outputs(engines.by_column([predict(a | b) for a, b in zip(records, made, strict=True)]), case)
    framed = [model.predict_record(record, model.includes, history={name: events}) for record in records[:12]]
    assert_same_outputs(engines.by_column(framed), (model, X[:12], name, events))


@pytest.mark.pmml
def test_pmml_takes_the_aggregates_ready_made(case):
    model, X, name, events = case
    made = pd.concat([X, model.aggregates(X, history={name: events})], axis=1)
    assert_same_outputs(engines.Pmml().score(model, arrow(made[[column.name for column in model.needed]])), case)


@pytest.fixture(scope="module")
def counting():
    X, y, log = tied_tables(3)
    return with_every_aggregate(X, y, History(log, {"who": "customer"}, "when"), ["count(e, 2d)"])


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"when": None}, "event 1: an event of 'e' has no time in 'when'"),
        ({"when": "2024-01-02T10:00Z"}, "only one of its time and the record's has a zone"),
        ({"when": "2024-01-02", "customer": "k1"}, "the record needs its 'who'"),
        (5, "must map each column's name"),
    ],
)
def test_a_bad_event_is_named(counting, event, message):
    with pytest.raises(InputError, match=message):
        counting.predict_record({"at": "2024-01-03", "e": [event]})


def test_the_python_export_and_scoring_need_little(counting, tmp_path):
    record = {"at": "2024-01-03", "e": [{"when": "2024-01-02"}, {"when": "2024-01-03"}]}
    (tmp_path / "scorer.py").write_text(counting.to_python() + f"\nprint(predict_record({record})['count(e, 2d)'])")
    assert subprocess.check_output([sys.executable, "-I", "-S", tmp_path / "scorer.py"], text=True) == "1.0\n"
    counting.save(tmp_path / "model.json")
    script = (
        f"import strongvar, sys; model = strongvar.load({str(tmp_path / 'model.json')!r});"
        "model.margin({'who': [1], 'at': ['2024-01-03']}, history={'e': {'customer': [1], 'when': ['2024-01-02']}});"
        "print(sorted({'numba', 'sklearn', 'duckdb'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    "damage",
    [
        {"keys": []},
        {"time": None},
        {"delay": "soon"},
        {"formulas": ["count(f)"]},
        {"formulas": ["sum(e.x)"]},
        {"patience": None},
    ],
)
def test_a_damaged_history_in_a_model_file_is_refused(counting, damage):
    document = json.loads(dumps(counting))
    document["histories"][0] |= damage
    with pytest.raises(ModelFileError, match="history 'e'"):
        loads(json.dumps(document))
