"""Scores on a cluster, from the model and from its SQL, against NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from strongvar import InputError
from tests.export.test_fitted import case
from tests.random_models import KINDS, assert_same_outputs, random_model, random_rows

pytestmark = [pytest.mark.spark, pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")]


def framed(spark, rows):
    """With each row's number, and with dates that have no time zone, as the SQL's header declares them."""
    from pyspark.sql.pandas.types import from_arrow_schema

    rows = rows.append_column("row", pa.array(range(len(rows))))
    return spark.createDataFrame(rows, from_arrow_schema(rows.schema, prefer_timestamp_ntz=True))


def outputs(frame, names):
    table = frame.toArrow().sort_by("row")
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
