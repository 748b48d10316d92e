"""The test cases that come with an export, and the query that runs them."""

import re
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from strongvar import History, Scorecard
from strongvar import formula as f
from strongvar.files import read_table
from strongvar.jobs.proving import check_files, write_checks
from strongvar.model.cases import make_cases
from tests.applicants import applicants
from tests.event_logs import UNDATED, borrowers, late_case, payments_history, tied_tables, with_every_aggregate
from tests.export.test_fitted import case
from tests.policies import homes, policies, purposes
from tests.random_models import random_model, random_rows

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


@pytest.mark.parametrize("kind", ["edited card", "edited", "texts", "places", "poisson"])
def test_the_cases_reach_every_bin_that_training_did_and_are_nobodys(kind):
    model = case(kind)[0]
    training = {"texts": purposes, "places": lambda: homes(20_000), "poisson": lambda: policies("poisson")}
    rows = pa.table(training.get(kind, lambda: applicants(3000))()[0])
    cases = make_cases(model, model.read(rows))
    reached = f.Evaluator(model.read(cases.inputs))
    for variable in model.variables:
        assert set(np.flatnonzero(variable.shares)) <= set(reached(variable.cells).tolist()), variable.name
    assert not cases.missed
    assert len(cases.inputs) < 150
    customers = rows.select(cases.inputs.column_names).to_pylist()
    assert not [record for record in cases.inputs.to_pylist() if record in customers]


def test_each_cut_of_a_column_has_a_case_on_it():
    model, rows = case("edited card")
    scores = make_cases(model, model.read(rows)).inputs["score"].to_pylist()
    (variable,) = (v for v in model.variables if v.name == "score")
    assert {*variable.cells.cuts.tolist(), -9.0, None} <= set(scores)


@pytest.mark.parametrize("kind", ["edited card", "texts", "random"])
def test_the_query_returns_only_the_cases_that_disagree(database, tmp_path, kind):
    if kind == "random":
        model, rows = random_model(0), random_rows(0, extreme=0)
        dated = [v for v in model.variables if "opened on" in v.columns or "site" in v.columns][:6]
        model = replace(model, head=replace(model.head, variables=tuple(dated)))
    else:
        model, rows = case(kind)
    write_checks(model, rows, tmp_path / "score.sql", database.name, None)
    listed, query = check_files(tmp_path / "score.sql")
    text = query.read_text("utf-8")
    assert not database.query(text)["case_number"]
    wrong, changes = re.subn(r"<= 1E-9 \* \(", "> 1E-9 * (", text, count=1)
    assert changes == 1
    assert len(database.query(wrong)["case_number"]) == len(read_table(listed))


def test_the_file_of_cases_scores_as_it_says_where_unseen_values_are_refused(tmp_path):
    model, rows = case("edited card")
    model = model.configure(unseen="error")
    write_checks(model, rows, tmp_path / "scorer.py", None, ["points"])
    assert [path.name for path in tmp_path.iterdir()] == ["scorer.cases.csv"]
    cases = read_table(tmp_path / "scorer.cases.csv")
    assert list(map(str, model.points(cases))) == cases["expected_points"].to_pylist()


@pytest.mark.parametrize(("kind", "few_rows"), [("outcome", False), ("known_on", True), ("mixed", True)])
def test_the_query_tests_the_joins_too(database, tmp_path, kind, few_rows):
    late = late_case(kind, recent=True)
    write_checks(late.model, late.rows, tmp_path / "score.sql", database.name, [], few_rows)
    text = (tmp_path / "score.check.sql").read_text("utf-8")
    assert not database.query(text)["case_number"]
    if database.name == "sqlite":  # An engine that let an event count at a window's very end would be found out.
        wrong = text.replace("told < opening", "told <= opening").replace("place, turn ROWS", "place, -turn ROWS")
        if kind == "mixed":  # So would one that left a bare date at the start of its day.
            wrong = text.replace("86399999999", "0")
        assert database.query(wrong)["case_number"]


def test_a_key_may_be_called_as_the_query_s_own_columns_are(tmp_path):
    X, y, log = tied_tables(1)
    X, history = (
        X.rename(columns={"who": "case_number"}),
        History(log.drop(columns="when"), {"case_number": "customer"}),
    )
    write_checks(with_every_aggregate(X, y, history, UNDATED), X, tmp_path / "a.sql", "duckdb", [])
    assert not duckdb.sql((tmp_path / "a.check.sql").read_text("utf-8")).fetchall()


def test_a_model_of_histories_gets_its_aggregates_ready_made(tmp_path):
    X, y, payments = borrowers(rows=800)
    card = Scorecard(time_column="applied_at", formulas=["income / mean(payments.amount, 1y)"])
    said = write_checks(
        card.fit(X, y, history=payments_history(payments)).model_, X, tmp_path / "a.sql", "duckdb", None
    )
    assert len(said) == 3 and "ready made" in said[1]
    assert not duckdb.sql((tmp_path / "a.check.sql").read_text("utf-8")).fetchall()
