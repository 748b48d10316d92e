"""Every export computes a model's aggregates as the library does."""

import json
import math
import subprocess
import sys
from functools import partial
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from strongvar import History, InputError, Live, ModelFileError, Scorecard
from strongvar.model import dumps, loads
from tests.event_logs import (
    DATED,
    UNDATED,
    assert_same,
    borrowers,
    counting_model,
    late_case,
    payments_history,
    tied_tables,
    with_every_aggregate,
)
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
        "undated": History(log.drop(columns="when"), {"who": "customer"}),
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


@pytest.fixture(params=["known_at", "known_on", "day", "month", "outcome", "mixed"])
def rewritten(request):
    """A case, and pairs of its rows up to some time and its events, changed where they were unknown by then."""
    late = late_case(request.param)
    times = [late.rows["at"].sample(random_state=seed).iloc[0] for seed in range(2)]
    return late, [(late.rows[late.rows["at"] <= now], late.rewritten(now, seed)) for seed, now in enumerate(times)]


def test_changing_what_was_unknown_at_a_row_s_time_changes_nothing_for_it(rewritten):
    (late, pairs), module = rewritten, {}
    exec(late.model.to_python(), module)
    for rows, events in pairs:
        margins = [late.model.predict_frame(rows, late.model.includes, history={"e": e}) for e in (events, late.events)]
        pd.testing.assert_frame_equal(*margins, check_exact=True)
        records, history = engines.plain_records(arrow(rows[:3])), {"e": engines.plain_records(arrow(events))}
        for predict in (module["predict_record"], partial(late.model.predict_record, include=late.model.includes)):
            found = engines.by_column([predict(record, history=history) for record in records])
            assert_same_outputs(found, (late.model, rows[:3], "e", late.events))


def test_what_was_unknown_at_a_row_s_time_changes_nothing_in_sql(database, rewritten):
    late, pairs = rewritten
    for rows, events in pairs:
        database.store(arrow(events), "e")
        assert_same_outputs(database.score(late.model, arrow(rows)), (late.model, rows, "e", late.events))


@pytest.mark.parametrize("kind", ["instant", "known_at", "known_on", "day", "month", "outcome"])
def test_sql_has_the_last_events_deviations_and_matches(database, kind):
    late = late_case(kind, recent=True)
    database.store(arrow(late.events), "e")
    assert_same_outputs(database.score(late.model, arrow(late.rows)), (late.model, late.rows, "e", late.events))


@pytest.mark.parametrize(
    ("own", "theirs", "expected"),
    [
        (["000042", "0042.0", "A042", "420"], [42, 42, 7], [2, 2, 0, 0]),
        (["042", "0", "A042"], ["42", "00042", "000", "A42"], [2, 1, 0]),
        ([math.nan, 1.0, None], [math.nan, 1.0, None], [0, 1, 0]),
        (["NULL", "nan", " n/a", "x"], ["NULL", "nan", "n/a", "x"], [0, 0, 0, 1]),
        ([4e15 + 7, 4e15, 1e15 + 1], [4 * 10**15 + 7, 4 * 10**15, 4 * 10**15], [1, 2, 0]),
    ],
)
def test_keys_match_by_one_rule_everywhere(database, own, theirs, expected):
    model, rows, events = counting_model(range(200), range(200)), pa.table({"id": own}), pa.table({"id": theirs})
    database.store(events, "e")
    if database.name == "standard" and own[0] == 4e15 + 7:  # It cannot ask for a column's type.
        with pytest.raises(Exception, match=database.refusal("lost the last digits")):
            database.score(model, pa.table({"id": [4.5e16]}))
    else:
        assert database.score(model, rows)["count(e)"] == expected
    records = [model.joined_record({"id": key, "e": events.to_pylist()}) for key in own]
    assert [record["count(e)"] for record in records] == expected
    if "A042" not in own or isinstance(theirs[0], str):  # A batch is refused where only one side has words.
        assert model.aggregates(rows, history={"e": events})["count(e)"].to_pylist() == expected


def test_a_birth_date_in_a_lookup_table_is_used(database):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 75, 1200)
    people = pd.DataFrame({"id": range(1200), "born": pd.Timestamp("2024-01-01") - pd.to_timedelta(age * 365, "D")})
    X = pd.DataFrame({"id": range(1200), "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1200), "h")})
    y, history = rng.logistic(size=1200) > 0.1 * (age - 45), {"e": History(people[20:], "id")}
    model = loads(dumps(Scorecard(time_column="at", n_jobs=1).fit(X, y, history=history).model_))
    assert "e.born" in model.variables[0].columns
    case, module = (model, X[:40], "e", people[20:40]), {}
    database.store(arrow(people[20:40]), "e")
    assert_same_outputs(database.score(model, arrow(X[:40])), case)
    exec(model.to_python(), module)
    listed = {"e": engines.plain_records(arrow(people[20:40]))}
    found = [module["predict_record"](record, listed) for record in engines.plain_records(arrow(X[:40]))]
    assert_same_outputs(engines.by_column(found), case)


@pytest.mark.parametrize(
    "engine",
    [pytest.param("pypmml", marks=pytest.mark.pmml), pytest.param("java", marks=pytest.mark.java)],
    indirect=True,
)
def test_pmml_and_java_take_the_aggregates_ready_made(engine, case):
    model, X, name, events = case
    made = pd.concat([X, model.aggregates(X, history={name: events})], axis=1)
    assert_same_outputs(engine.score(model, arrow(made[[column.name for column in model.needed]])), case)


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


@pytest.fixture(scope="module", params=["few", "many"])
def respelled(request):
    """A case whose towns are written in several ways, and the same with one way for each."""
    rng, towns = np.random.default_rng(0), {"Lyon": ["LYON", "Lyon."], "Évry": ["évry", "ÉVRY"], "Nice": []}
    if request.param == "many":
        towns = {(town := f"Mü{a}{b}"): [town.upper()] for a in ascii_lowercase for b in ascii_lowercase}
    usual = {written: town for town, others in towns.items() for written in (*others, town.upper())}
    X, log = (
        pd.DataFrame({"who": rng.integers(60, size=300), "at": rng.permutation(300) + 200 * late}).assign(
            town=rng.choice([*towns, *towns, *towns, *usual], 300)
        )
        for late in (1, 0)
    )
    log.loc[:99, ["who", "town"]] = X[["who"]][:100].assign(town=X.town.replace(usual).str.upper())
    log.loc[100:149, ["who", "town"]] = X[["who", "town"]][:50].replace(usual).to_numpy()
    formulas = ["distinct(e.town)", "count(e where town = this.town)"]
    model = loads(dumps(with_every_aggregate(X, rng.random(300) < 0.4, History(log, "who", "at"), formulas)))
    return (model, X, "e", log), (model, X.replace(usual), "e", log.replace(usual))


@pytest.mark.parametrize("few_rows", [False, True])
def test_sql_counts_a_levels_spellings_as_one(database, respelled, few_rows):
    (model, X, _, log), clean = respelled
    database.store(arrow(log), "e")
    assert_same_outputs(database.score(model, arrow(X), few_rows=few_rows), clean)


def test_every_other_route_counts_a_levels_spellings_as_one(respelled):
    ((model, X, _, log), clean), module = respelled, {}
    assert_same_outputs(model.predict_columns(X, model.includes, history={"e": log}), clean)
    exec(model.to_python(), module)
    history = {"e": log.to_dict("records")}
    found = [module["predict_record"](record, history) for record in X.to_dict("records")]
    assert_same_outputs(engines.by_column(found), clean)
    live, late = Live(model, history={"e": log[:150]}, lateness=1000), X["at"] > 300
    for event in log[150:].to_dict("records"):
        live.add("e", event)
    found = [live.score(record, model.includes) for record in X[late].sort_values("at").to_dict("records")]
    assert_same_outputs(engines.by_column(found), (model, clean[1][late].sort_values("at"), "e", clean[3]))
