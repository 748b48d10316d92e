"""`strongvar fit` on Parquet that is over its memory."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from strongvar import load
from strongvar.cli import app
from strongvar.datasets.streaming import ParquetDataset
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
