"""Scores on a cluster, from the model and from its SQL, against NumPy."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from strongvar import InputError, StrongRegressor
from strongvar import formula as f
from strongvar.table import Column
from tests.clusters import as_arrow, on_cluster
from tests.export.engines import moderate
from tests.export.test_engines import encoder
from tests.export.test_fitted import case
from tests.random_models import KINDS, assert_same_outputs, random_model, random_rows

pytestmark = [pytest.mark.spark, pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")]


def framed(spark, rows):
    """With each row's number, and with dates that have no time zone, as the SQL's header declares them."""
    return on_cluster(spark, rows.append_column("row", pa.array(range(len(rows)))))


def outputs(frame, names):
    table = as_arrow(frame).sort_by("row")
    assert table.column_names[-len(names) :] == list(names)
    return {name: column.to_pylist() for name, column in zip(names, table.columns[-len(names) :], strict=True)}


@pytest.mark.parametrize(("kind", "levels"), [*((kind, 0) for kind in KINDS), ("binary", 700)])
def test_every_operator_in_the_model_and_in_its_sql(spark, kind, levels):
    model = random_model(KINDS.index(kind), kind, levels)
    rows = random_rows(1, 300, model, levels)
    frame, expected = framed(spark, rows), model.predict_columns(rows, model.includes)
    assert_same_outputs(outputs(model.predict_frame(frame, model.includes), expected), expected)

    frame.createOrReplaceTempView("applications")
    found = spark.sql(model.to_sql("applications", dialect="spark", keep=["row"], include=model.includes))
    assert_same_outputs(outputs(found, expected), expected)


def test_each_method_adds_its_outputs_and_runs_nothing(spark):
    model, rows = random_model(0), random_rows(0, 20)
    frame = framed(spark, rows)
    spark.sparkContext.setJobGroup("lazy", "")
    probability, predicted, margin = model.predict_proba(frame), model.predict(frame), model.margin(frame)
    transformed = model.transform(frame)
    assert not spark.sparkContext.statusTracker().getJobIdsForGroup("lazy")
    assert probability.columns == [*frame.columns, "probability"]
    assert margin.columns == [*frame.columns, "margin"]
    assert predicted.columns == [name + "_input" * (name == "label") for name in frame.columns] + [
        "probability",
        "label",
    ]
    assert transformed.columns[len(frame.columns) :] == model.transform(rows).column_names
    assert len(set(transformed.columns)) == len(transformed.columns)
    np.testing.assert_array_equal(outputs(margin, ["margin"])["margin"], model.margin(rows))


def test_an_absent_column_is_an_error_at_once(spark):
    with pytest.raises(InputError, match="column 'debt' is missing"):
        random_model(0).predict(framed(spark, random_rows(0, 3).rename_columns({"debt": "debts"})))


@pytest.mark.parametrize("kind", ["texts", "places", "tweedie"])
def test_fitted_texts_places_and_losses_in_the_model_and_in_its_sql(spark, kind):
    model, rows = case(kind)
    frame, expected = framed(spark, rows), model.predict_columns(rows, ["margin"])
    assert_same_outputs(outputs(model.predict_frame(frame, ["margin"]), expected), expected)
    frame.createOrReplaceTempView("applications")
    assert_same_outputs(
        outputs(spark.sql(model.to_sql("applications", "spark", ["row"], ["margin"])), expected), expected
    )


@contextmanager
def settings(spark, **values):
    names = {"spark.sql." + name.replace("_", "."): value for name, value in values.items()}
    before = {name: spark.conf.get(name) for name in names}
    for name, value in names.items():
        spark.conf.set(name, value)
    yield
    for name, value in before.items():
        spark.conf.set(name, value)


def test_the_standard_query(spark):
    model, rows = case("edited card")
    framed(spark, moderate(rows)).createOrReplaceTempView("applications")
    expected = model.predict_columns(moderate(rows), ["points", "variables"])
    with settings(spark, ansi_enabled="true", ansi_doubleQuotedIdentifiers="true"):
        found = spark.sql(model.to_sql("applications", "standard", ["row"], ["points", "variables"]))
        assert_same_outputs(outputs(found, expected), expected)


def test_a_timestamp_has_the_same_hour_on_the_cluster_and_in_pandas(spark):
    seconds = np.random.default_rng(0).integers(1.6e9, 1.7e9, 1500)
    night = ((seconds // 3600 + 8) % 24 < 6).astype(float)
    table = pa.table({"seen": pa.array(seconds * 10**6, pa.timestamp("us", "UTC")), "y": night})
    local = pd.DataFrame({"seen": pd.to_datetime(seconds + 8 * 3600, unit="s")})
    with settings(spark, session_timeZone="Asia/Shanghai"):
        frame = framed(spark, table)
        frame.createOrReplaceTempView("applications")
        settings_ = {"formulas": ["hour(seen)"], "max_rounds": 1}
        for fitted in (
            StrongRegressor(**settings_).fit(frame.drop("row"), "y"),
            StrongRegressor(**settings_).fit(local, night),
        ):
            expected = {"value": fitted.predict(local)}
            assert np.abs(expected["value"] - night).mean() < 0.1
            assert_same_outputs(outputs(fitted.predict(frame), expected), expected)
            found = spark.sql(fitted.model_.to_sql("applications", "spark", ["row"], []))
            assert_same_outputs(outputs(found, expected), expected)


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_the_query_reads_what_the_model_reads_or_fails(spark, ansi):
    code = f.Levels((f.Source((), "code"),), ("10000000", "12345678.5"))
    columns = [Column("x", "number"), Column("t", "date"), Column("code", "category")]
    model = encoder(columns, [f.Source((), "x"), f.Source((), "t"), f.Lookup((code,), np.arange(4.0))])
    rows = {"x": ["True", " ", "1.5"], "t": ["2024-01-02T03:04:05.25+05:30", "", "2024-01-02"]}
    rows["code"] = [1e7, 12345678.5, 3.0]

    def queried(rows):
        framed(spark, pa.table(rows)).createOrReplaceTempView("applications")
        return outputs(spark.sql(model.to_sql("applications", "spark", ["row"])), ["out0", "out1", "out2"])

    with settings(spark, ansi_enabled=ansi, session_timeZone="Asia/Shanghai"):
        assert_same_outputs(queried(rows), model.predict_columns(pa.table(rows)))
        for name, text in (("x", "1,234.50"), ("t", "01/02/2024")):
            with pytest.raises(Exception, match=f"{text} is no"):
                queried(rows | {name: [text] * 3})
