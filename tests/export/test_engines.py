"""Every export against NumPy, on its real engine."""

import sqlite3
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from strongvar import formula as f
from strongvar.model import Head, Model, Output, Variable, dumps, loads
from strongvar.table import Column
from strongvar.table.levels import Spelling
from tests.export.engines import TABLE, MySQL, SQLite, moderate
from tests.random_models import (
    EXTREME,
    KINDS,
    NUMBERS,
    ORDINARY,
    assert_same_outputs,
    random_model,
    random_rows,
    wide_subscore,
)

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def check(engine, model, rows):
    rows = moderate(rows) if engine.plain else rows
    got, expected = engine.score(model, rows), model.predict_columns(rows, model.includes)
    # PostgreSQL and MariaDB shorten long names.
    assert all(name.startswith(given[:60].rstrip("_")) for name, given in zip(expected, got, strict=True))
    assert_same_outputs(dict(zip(expected, got.values(), strict=True)), expected)


def encoder(columns, formulas):
    outputs = tuple(Output(f"out{at}", formula) for at, formula in enumerate(formulas))
    return Model(tuple(column.name for column in columns), tuple(columns), None, outputs)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_random_models(engine, kind, seed):
    seed += 2 * KINDS.index(kind)
    model = random_model(seed, kind)
    check(engine, model, random_rows(seed, 400, model))


@pytest.mark.parametrize("seed", range(2))
def test_every_decline_has_the_same_reason(engine, seed):
    model = random_model(seed)
    model = replace(model, head=replace(model.head, variables=(*model.variables[:2], model.variables[-8])))
    check(engine, model.configure(cutoff=0.01), random_rows(seed, 400, model))


def test_random_models_use_every_operator():
    assert {node.op for node in f.walk(random_model(0).formulas)} == set(f.OPERATORS)


@pytest.mark.parametrize("seed", [2, 3])
def test_labels_of_every_type(engine, seed):
    model = random_model(seed)
    check(engine, replace(model, head=replace(model.head, variables=model.variables[:3])), random_rows(seed, 30))


def test_large_lookups(engine):
    model = random_model(4, levels=700)
    if engine.plain:  # No more joins than a fitted model has.
        variables = (model.variables[5], model.variables[-8])
        model = replace(model, head=replace(model.head, variables=variables))
    check(engine, model, random_rows(4, 300, model, levels=800))


@pytest.mark.parametrize("unseen", ["neutral", "worst"])
def test_a_sub_score_of_many_members(engine, unseen):
    model, rows = wide_subscore(900 if unseen == "neutral" else 100)
    check(engine, model.configure(unseen=unseen), rows)


def test_arithmetic_on_every_pair_of_extremes(engine):
    a, b = f.Source((), "a"), f.Source((), "b")
    formulas = [op((a, b)) for op in (f.Add, f.Subtract, f.Multiply, f.Divide)]
    formulas += [f.Linear((a, b), (1e-200, 3.0), 1.0), f.Linear((a, b), (0.0, -1.0)), f.Log((f.Ordinary((a,)),))]
    left, right = np.meshgrid(*[[*ORDINARY, *EXTREME]] * 2)
    rows = pa.table({"a": left.ravel(), "b": right.ravel()})
    check(engine, encoder([Column("a", "number"), Column("b", "number")], formulas), rows)


def test_each_cut_is_read_to_its_last_bit(engine):
    rng = np.random.default_rng(0)
    cuts = np.sort(rng.normal(size=1500) * 10.0 ** rng.choice([-305, -20, 0, 5, 18, 300], 1500))
    bins = f.Bins((f.Source((), "x"),), cuts)
    rows = pa.table({"x": np.concatenate([cuts, np.nextafter(cuts, -np.inf)])})
    check(engine, encoder([Column("x", "number")], [f.Lookup((bins,), np.arange(bins.size, dtype=float))]), rows)


@pytest.mark.parametrize(
    "training",
    [["1", "2", "-3", "0", "2.5"], ["001", "020"], ["True", "False"], ["1", "01", "1.10", "1.1", "7", "NA", "v1.0"]],
)
def test_codes_meet_however_they_are_spelled(engine, training):
    column = Column("code", "category", spelling=Spelling.learn(pa.array(training)))
    levels = f.Levels((f.Source((), "code"),), tuple(map(column.read_value, training)))
    model = encoder([column], [f.Lookup((levels,), np.arange(levels.size, dtype=float))])
    texts = [*training, "1.0", " 20 ", "007.00", "2.50", "-03", "-0.0", "0.", "n/a", "v1", "1-1", "1.1.0", "", None]
    check(engine, model, pa.table({"code": texts}))
    if "01" not in training and engine.name not in ("pmml", "c"):
        for values in ([1, 20, 0, None], [1.0, 2.5, -3.0, None], [True, False]):
            check(engine, model, pa.table({"code": values}))


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("s"), pa.timestamp("s", "-03:30"), pa.string()], ids=str)
def test_dates_do_not_depend_on_the_sessions_zone(engine, kind):
    moment = f.Source((), "moment")
    model = encoder([Column("moment", "date")], [moment, f.DatePart((moment,), "hour")])
    moments = pa.array([0, 1_709_164_800, -86_400, None], pa.timestamp("s"))
    rows = pa.table({"moment": moments.cast(kind)})
    if engine.name == "standard" and getattr(kind, "tz", None) and not isinstance(engine, MySQL):
        with pytest.raises(Exception, match=engine.refusal("")):
            check(engine, model, rows)
    else:
        check(engine, model, rows)


@pytest.mark.parametrize(
    "database",
    [pytest.param("mysql", marks=pytest.mark.mysql), pytest.param("mariadb-mysql", marks=pytest.mark.mariadb)],
    indirect=True,
)
def test_a_mysql_timestamp_is_one_instant_in_every_session(database, request):
    execute = database.connection.execute
    request.addfinalizer(lambda: execute("SET time_zone = '+00:00'"))
    execute("SET time_zone = '+00:00'")
    execute("CREATE TABLE stamped (instant TIMESTAMP(6) NULL, clock DATETIME(6), day DATE)")
    execute("INSERT INTO stamped VALUES ('1970-01-02 03:00:00.25', '1970-01-02 03:00:00.25', '1970-01-02')")

    def read(name, local=False):
        model = encoder([Column(name, "date", local=local)], [f.Source((), name)])
        return database.query(model.to_sql("stamped", "mysql"))["out0"][0]

    assert read("instant") == read("clock") == 97_200.25
    execute("SET time_zone = '+08:00'")
    assert (read("clock", local=True), read("day")) == (97_200.25, 86_400)
    if "MariaDB" in database.query("SELECT version() AS v")["v"][0]:  # It cannot tell the two types apart.
        with pytest.raises(Exception, match="out of range"):
            read("instant")
    else:
        assert read("instant") == read("clock") == 97_200.25


def test_a_cross_whose_keys_would_overflow(engine):
    axes = tuple(f.Levels((f.Source((), name),), tuple(f"L{at}" for at in range(2000))) for name in "abcdef")
    listed = np.unique(np.random.default_rng(0).choice([0, 7, 1999], (60, 6)), axis=0)
    cross = f.Cross(axes, listed[::2])
    model = encoder([Column(name, "category") for name in "abcdef"], [f.Lookup((cross,), np.arange(cross.size) / 2)])
    check(engine, model, pa.table({name: [f"L{at}" for at in listed[:, axis]] for axis, name in enumerate("abcdef")}))


def test_hundreds_of_columns(engine):
    """More than an engine's limits on a call's arguments, a query's joins and an expression's depth."""
    rng, names = np.random.default_rng(0), [f"x{at}" for at in range(140)]
    numbers = [f.Source((), name) for name in names]
    cells = [f.Bins((x,), np.array([0.0])) for x in (*numbers, f.Linear(tuple(numbers), (0.5,) * len(numbers)))]
    cells += [f.Levels((f.Source((), "site"),), tuple(f"L{at + n}" for n in range(30))) for at in range(70)]
    variables = [
        Variable(f"t{at}", cell, rng.normal(0, 0.1, (1, cell.size)), np.full(cell.size, 1 / cell.size))
        for at, cell in enumerate(cells)
    ]
    columns = (*(Column(name, "number") for name in names), Column("site", "category"))
    model = Model((*names, "site"), columns, Head("logit", np.zeros(1), tuple(variables), (0, 1)))
    sites = [f"L{at * 5}" for at in range(20)]
    check(engine, model, pa.table({name: rng.normal(size=20) for name in names} | {"site": sites}))


@pytest.mark.parametrize("kind", ["scorecard", "multiclass"])
def test_a_model_without_variables(engine, kind):
    model = random_model(0, kind)
    check(engine, replace(model, head=replace(model.head, variables=())), random_rows(0, 3))


def test_unseen_values_can_be_refused(engine):
    levels = f.Levels((f.Source((), "site"),), ("a", "b"))
    variable = Variable("effect", levels, np.array([[-1.0, 1, 0, 0]]), np.array([0.5, 0.5, 0, 0]))
    head = Head("logit", np.zeros(1), (variable,), (0, 1))
    model = Model(("site",), (Column("site", "category"),), head, unseen="error")
    check(engine, model, pa.table({"site": ["a", "b"]}))
    rows = pa.table({"site": ["a", "c"]})
    if engine.name == "pmml":
        assert {values[1] for values in engine.score(model, rows).values()} == {None}
    else:
        with pytest.raises(
            Exception, match=engine.refusal("site has a missing value or a level that training never saw")
        ):
            engine.score(model, rows)


def test_kept_columns_come_first_and_give_way_to_outputs(database):
    model, rows = random_model(0), moderate(random_rows(0, 20)).append_column("row id", pa.array(range(20)))
    got = database.score(model, rows, keep=["row id", "label"], include=[])
    assert list(got) == ["row id", "label_input", "probability", "label"]
    assert (got["row id"], got["label_input"]) == (list(range(20)), rows["label"].to_pylist())


def test_the_query_serves_as_a_subquery(database):
    model = random_model(0, "regression")
    database.store(moderate(random_rows(0, 7)))
    assert database.query(f"SELECT count(*) AS n FROM ({model.to_sql(TABLE, database.name)}) AS scored") == {"n": [7]}


def test_an_absent_column_is_an_error(database):
    with pytest.raises(Exception, match="debt"):
        database.score(random_model(0), moderate(random_rows(0, 3)).drop_columns([NUMBERS[0]]))


def test_the_users_words_for_missing_stay_missing(engine):
    columns = [Column("x", "number", missing=("-999",)), Column("c", "category", missing=("-999", "unknown"))]
    cells = [f.Bins((f.Source((), "x"),), np.array([0.0])), f.Levels((f.Source((), "c"),), ("a",))]
    model = loads(dumps(encoder(columns, [f.Lookup((node,), np.arange(3.0)) for node in cells])))
    rows = pa.table({"x": [-999.0, -998.0, None], "c": ["unknown ", "b", "-999"]})
    assert [x.tolist() for x in model.predict_columns(rows).values()] == [[2, 0, 2], [1, 2, 1]]
    assert model.predict_record({"x": -999.0, "c": -999}) == {"out0": 2, "out1": 1}
    check(engine, model, rows)


@pytest.mark.parametrize(("kind", "text"), [("number", "1,234.50"), ("date", "31/01/2024"), ("date", "2460000")])
def test_sqlite_fails_on_text_that_it_cannot_read(kind, text):
    model, database = encoder([Column("x", kind)], [f.Source((), "x")]), SQLite()
    assert database.score(model, pa.table({"x": ["", " N/A ", None]})) == {"out0": [None] * 3}
    with pytest.raises(sqlite3.OperationalError, match=f"{text} is no"):
        database.score(model, pa.table({"x": [text]}))


def test_reasons_that_try_zero_inside_arithmetic(engine):
    a, b = f.Source((), "a"), f.Source((), "b")
    numbers = [a, b, *(op((a, b)) for op in (f.Divide, f.Multiply)), f.Divide((b, a), (-3.0, 3.0))]
    table, shares = np.array([[0.5, -0.5, 0.25, 0]]), np.array([0.1, 0.8, 0.1, 0])
    cells = [f.Bins((number,), np.array([-0.5, 0.5])) for number in numbers]
    head = Head("logit", np.zeros(1), tuple(Variable(c.text(), c, table, shares) for c in cells), (0, 1))
    left, right = np.meshgrid(*[[-2.0, 0.0, 0.1, 3.0, np.nan]] * 2)
    model = Model(("a", "b"), (Column("a", "number"), Column("b", "number")), head)
    check(engine, model, pa.table({"a": left.ravel(), "b": right.ravel()}))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (Column("x", "number"), ["1.5", " ", "True", "false", "1e3"]),
        (Column("x", "number"), [True, False, None]),
        (Column("x", "number"), ["1,234.50", "12%", "(3)"]),
        (Column("x", "number", decimal=","), ["1.234", "2.500", "2,5"]),
        (Column("x", "date"), ["2024-01-02T03:04:05.25+05:30", "2024-01-02 03:04:05Z", "2024-01-02", ""]),
        (Column("x", "date", date_order="dmy"), ["01/02/2024", "20240201", "45000"]),
    ],
    ids=str,
)
def test_a_query_reads_what_the_model_reads_or_fails(database, column, values):
    model, read = encoder([column], [f.Source((), "x")]), 0
    # MariaDB reads any text as a number, which only its own dialect guards against.
    for value in values * (column.kind == "date" or database.name != "standard" or not isinstance(database, MySQL)):
        rows = pa.table({"x": pa.array([value], pa.array(values).type)})
        try:
            got = database.score(model, rows)
        except Exception:
            continue
        assert_same_outputs(got, model.predict_columns(rows))
        read += 1
    if not database.plain and not (column.decimal or column.date_order or "12%" in values):
        assert read == len(values)


def test_a_level_in_another_case_and_a_spreadsheets_error(engine):
    cells = f.Levels((f.Source((), "c"),), ("Own home", "Rent", "Öl", "a", "A"))
    model = encoder([Column("c", "category")], [f.Lookup((cells,), np.arange(7.0))])
    rows = pa.table({"c": ["OWN\u00a0HOME", "rent ", "öl", "ÖL", "A", "a", "#N/A", "Rental"]})
    assert model.predict_columns(rows)["out0"].tolist() == [0, 1, 2, 2, 4, 3, 5, 6]
    check(engine, model, rows)


@pytest.mark.parametrize("engine", ["python", pytest.param("java", marks=pytest.mark.java)], indirect=True)
@pytest.mark.parametrize(
    "spelling",
    [
        Spelling(),
        Spelling(width=3, coded=True),
        Spelling(kept=("007", "1.10", "1.1", "True"), errors=True),
        Spelling(alike=(("Süd", "SÜD", "Ｓüd"),)),
    ],
    ids=str,
)
def test_levels_and_texts_are_spelled_as_in_the_library(engine, spelling):
    texts = ["007", "7", "7.0", "07.", "1.10", "1.1", "1.100", "-0.0", "-07", "tRue", "True", "FALSE", "falſe", "NA"]
    texts += ["#N/A", "Ｓüd", "su\u0308d", "Süd", " none\u3000", "-999.0", "true story", "7 days"]
    x = f.Source((), "x")
    column = Column("x", "category", spelling=spelling, missing=("-999",))
    cells = f.Levels((x,), tuple(dict.fromkeys(filter(None, map(column.read_value, texts[::2])))))
    words = f.Words((x,), ("7", "007", "1", "10", "0", "true", "süd", "999", "na"), 2.0 ** np.arange(9))
    model = encoder([column], [f.Lookup((cells,), np.arange(cells.size, dtype=float)), words])
    check(engine, model, pa.table({"x": [*texts, "", None]}))


@pytest.mark.parametrize(
    ("spelling", "first"),
    [
        (Spelling(), [1, 1, 4, 4]),
        (Spelling(width=3), [2, 2, 64, 64]),
        (Spelling(kept=("007", "1.10", "True")), [2, 2, 32, 32]),
        (Spelling(kept=("007", "7", "1.10", "1.1", "1", "True")), [2, 1, 32, 4]),
    ],
    ids=["bare", "padded", "kept", "apart"],
)
def test_a_text_that_is_one_number_or_truth_value_has_the_words_of_its_level(engine, spelling, first):
    texts = ["007", "7", "True", "1", "1.5", "007.0", " 007.00 ", "07.50", "-07", "1.10", "1.100", "-0.0", "0", "FALSE"]
    texts += ["tRue", "agent 007", "true story", "7 days", "word " * 40 + "007", "unknown", "-999.0", "", None]
    x, terms = f.Source((), "x"), ("7", "007", "1", "5", "10", "true", "001", "0", "00", "000", "false", "7 5", "days")
    column = Column("x", "category", spelling=spelling, missing=("unknown", "-999"))
    model = encoder([column], [f.Words((x,), terms, 2.0 ** np.arange(len(terms))), f.Contains((x,), "007")])
    rows = pa.table({"x": texts})
    assert model.predict_columns(rows)["out0"][:4].tolist() == first
    check(engine, model, rows)


def test_percentages_and_dates_that_were_written_as_numbers(engine):
    columns = [Column("rate", "number", percent=True, span=(0.05, 0.3)), Column("month", "date", digits=6)]
    model = encoder(columns, [f.Source((), "rate"), f.Source((), "month")])
    rows = pa.table({"rate": [0.12, 12.0, None], "month": [202003.0, 20200229.0, None]})
    assert model.predict_columns(rows)["out0"][:2].tolist() == [0.12, 0.12]
    check(engine, model, rows)


def test_a_spreadsheets_day_numbers(engine):
    model = encoder([Column("day", "date", digits=5)], [f.Source((), "day")])
    rows = pa.table({"day": [25_570.0, 43_915.75, 0.0, None]})
    assert model.predict_columns(rows)["out0"][:2].tolist() == [86_400, 1_585_159_200]
    check(engine, model, rows)
