"""`strongvar fit` on Parquet that is over its memory."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from strongvar import Scorecard, fit_job, load
from strongvar.cli import app
from strongvar.datasets.streaming import ParquetDataset
from strongvar.jobs.revising import Revision
from strongvar.steps.rows import Labelled, read_rows
from tests.click_logs import click_log, split


def fit(folder, *options):
    return CliRunner().invoke(app, ["fit", str(folder / "log"), "--target", "click", "--out", str(folder), *options])


@pytest.fixture
def folder(tmp_path):
    table = click_log(40_000).append_column("time", pa.array(np.arange(40_000)))
    pq.write_to_dataset(
        table, tmp_path / "log", partition_cols=["device"], basename_template="{i}.parquet", use_threads=False
    )
    return tmp_path


@pytest.mark.parametrize(
    ("options", "unseen"),
    [
        (["--exclude", "time,noise", "--segment", "noise"], ["held-out"]),
        (["--time-column", "time", "--group-column", "user"], ["held-out", "out-of-time"]),
    ],
)
def test_the_held_out_figures_are_those_of_new_rows(folder, options, unseen):
    result = fit(folder, "--memory", "700", "--search-rows", "12000", *options)
    assert result.exit_code == 0, result.output
    assert "Read 40,000 rows" in result.output
    assert "All 40,000 rows fitted the tables" in (folder / "report.html").read_text()
    X, y = split(click_log(20_000, seed=1))
    fresh = roc_auc_score(y, load(folder / "model.json").predict_proba(X)[:, 1])
    for name in unseen:
        rows, auc = re.search(rf"^{name} +([\d,]+) +([\d.]+)", result.output, re.MULTILINE).groups()
        assert float(auc) == pytest.approx(fresh, abs=1.5 / int(rows.replace(",", "")) ** 0.5)


def test_only_a_table_over_the_memory_is_streamed(folder):
    assert ParquetDataset(folder / "log", 700).outgrows_memory
    assert not ParquetDataset(folder / "log").outgrows_memory
    assert "at least 700 megabytes" in fit(folder, "--memory", "100").output


def streamed_book(folder, customers, **settings):
    """A streamed fit of 24,000 loans in the order of time, and that table as a later step takes it."""
    rng, rows = np.random.default_rng(0), 24_000
    X = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows), "day": np.arange(rows) // 24})
    X["customer"] = rng.integers(customers, size=rows)
    y = pd.Series(rng.random(rows) < 1 / (1 + np.exp(1 - X.a - X.b))).astype(int)
    X.assign(bad=y).to_parquet(folder / "book.parquet")
    card = Scorecard(group_column="customer", time_column="day", search_rows=5000, **settings)
    with pytest.warns(UserWarning, match="search_rows"):
        outcome = fit_job(card, ParquetDataset(folder / "book.parquet"), "bad", folder / "fit", target="bad")
    return outcome, Labelled(X, y)


def test_the_groups_that_began_last_are_out_of_time_as_in_memory(tmp_path):
    outcome, table = streamed_book(tmp_path, customers=10_000)
    sizes = {name: figures["rows"] for name, figures in outcome.metrics.items()}
    assert sizes["out-of-time"] / sum(sizes.values()) == pytest.approx(0.15, abs=0.01)
    assert "No sample has" not in outcome.note
    given = read_rows(outcome.model, table)
    assert (sum(given.parts.values()) == 1).all()
    assert (given.parts["out-of-time"] == given.rows.last(given.parts["out-of-time"].mean() - 1e-4)).all()
    assert sum(table.X.customer[marks].nunique() for marks in given.parts.values()) == table.X.customer.nunique()


def test_groups_that_were_all_there_from_the_start_are_cut_by_time_and_the_rest_is_stated(tmp_path):
    outcome, table = streamed_book(tmp_path, customers=1000)
    parts, day = read_rows(outcome.model, table).parts, table.X.day
    assert day[parts["training"]].max() < day[parts["out-of-time"]].min()
    assert not {*table.X.customer[parts["training"]]} & {*table.X.customer[parts["out-of-time"]]}
    edited = Revision.of(outcome.model, table, {}).edit({"bins": {"a": [0.0]}}).summary()
    missing = 1 - sum(figures["rows"] for figures in edited["metrics"].values()) / len(day)
    for note in (outcome.note, edited["note"]):
        stated = re.search(r"No sample has the other (\d+)% of the rows, which are late rows of groups", note)
        assert int(stated[1]) / 100 == pytest.approx(missing, abs=0.015)


def test_no_training_outcome_is_awaited_when_the_first_new_group_begins(tmp_path):
    outcome, table = streamed_book(tmp_path, customers=10_000, label_delay="30")
    parts, day = read_rows(outcome.model, table).parts, table.X.day
    assert day[parts["training"]].max() + 30 <= day[parts["out-of-time"]].min()
    assert "had no outcome yet" in outcome.note


def test_the_notice_of_the_sample_lasts_as_long_as_its_figures(tmp_path):
    outcome, table = streamed_book(tmp_path, customers=10_000)
    sampled = sum(figures["rows"] for figures in outcome.metrics.values())
    notice = f"The training, out-of-time and held-out figures are of a sample of {sampled:,}."
    assert f"on a sample of {sampled:,} rows" in outcome.report.html
    job = Revision.of(outcome.model, table, {})
    cut = job.edit({"cutoff": {"approval_rate": 0.8}}).summary()
    assert cut["metrics"] == outcome.metrics and notice in " ".join(cut["notices"])
    edited = job.edit({"drop": ["b"]}).summary()
    assert sum(figures["rows"] for figures in edited["metrics"].values()) == 24_000
    assert "rows fitted the tables" not in " ".join(edited["notices"])


def test_without_rows_set_aside_a_cost_is_of_a_fifth_of_the_rows_only_if_points_are_fitted_again():
    X, y = split(click_log(5000))
    card = Scorecard(force=["noise"]).fit(X, y)
    card.edit(X, y, drop=["noise"]).edit(X, y, points={"price": {"at most": 2}})
    assert [(edit["sample"], edit["rows"]) for edit in card.model_.edits] == [("training", 1000), ("training", 5000)]
