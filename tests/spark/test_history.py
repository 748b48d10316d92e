"""Histories on a cluster, from the model and from its SQL, against NumPy."""

import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import History, InputError, StrongClassifier, StrongvarWarning
from tests.event_logs import (
    DATED,
    LATE,
    RECENT,
    assert_same,
    borrowers,
    late_case,
    payments_history,
    tied_tables,
    with_every_aggregate,
)
from tests.spark.test_scoring import framed, outputs

pytestmark = [pytest.mark.spark, pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")]


def on(spark, frame):
    return framed(spark, pa.Table.from_pandas(frame, preserve_index=False))


@pytest.mark.parametrize(("formulas", "more"), [(DATED, {"shop": "shop"}), (RECENT, {})], ids=["dated", "recent"])
def test_every_aggregate_in_the_model_and_in_its_sql(spark, formulas, more):
    X, y, log = tied_tables(1)
    X, log = X.assign(shop=X.shop + 12_345_678), log.assign(shop=log.shop + 12_345_678.0)
    model = with_every_aggregate(X, y, History(log, {"who": "customer", **more}, "when", "12h"), formulas)
    expected, rows, events = model.predict_columns(X, ["variables"], history={"e": log}), on(spark, X), on(spark, log)
    rows.createOrReplaceTempView("applications")
    events.createOrReplaceTempView("e")
    scored = model.predict_frame(rows, ["variables"], history={"e": events})
    assert scored.columns == [*rows.columns, *expected]
    queried = spark.sql(model.to_sql("applications", "spark", ["row"], ["variables"]))
    for found in (
        outputs(scored, expected),
        outputs(queried, expected),
        model.predict_columns(X, ["variables"], history={"e": events}),
    ):
        for name, values in expected.items():
            assert_same(found[name], values, name)


def test_late_events_and_padded_keys_give_the_same_on_the_cluster(spark):
    case = late_case("known_on")
    rows = case.rows.assign(who=case.rows.who.str.replace("k", "00").fillna("NULL"))
    events = case.events.assign(customer=case.events.customer.str[1:].fillna("NULL"))
    expected = case.model.predict_columns(case.rows, ["variables"], history={"e": case.events})
    on(spark, rows).createOrReplaceTempView("applications")
    on(spark, events).createOrReplaceTempView("e")
    scored = case.model.predict_frame(on(spark, rows), ["variables"], history={"e": on(spark, events)})
    for found in (scored, spark.sql(case.model.to_sql("applications", "spark", ["row"], ["variables"]))):
        for name, values in outputs(found, expected).items():
            assert_same(values, expected[name], name)
    with pytest.warns(StrongvarWarning, match="'rate' is blank"):
        case.model.predict_frame(on(spark, rows), history={"e": on(spark, events.assign(rate=float("nan")))})


def test_a_fit_leaves_rows_and_events_on_the_cluster_and_names_their_faults(spark):
    (X, y, payments), (X_new, y_new, new) = borrowers(), borrowers(1)
    rows, events = on(spark, X.assign(bad=y)).drop("row"), on(spark, payments).drop("row")
    model = StrongClassifier(time_column="applied_at", search_rows=1500).fit(
        rows, "bad", history=payments_history(events)
    )
    assert model.variables_[0].formula == LATE
    assert roc_auc_score(y_new, model.margin(X_new, history={"payments": new})) > 0.78
    faults = {
        "has no time": events.withColumn("paid_at", events.paid_at.cast("timestamp_ntz")).unionByName(
            events.limit(1).drop("paid_at"), True
        ),
        "long before a row": events.where("paid_at < '2025-01-01'"),
        "must be one too": payments,
    }
    for message, faulty in faults.items():
        with pytest.raises(InputError, match=message):
            model.predict(rows, history={"payments": faulty})
