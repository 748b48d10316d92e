"""Fits on a cluster."""

import logging
import os
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import (
    CompositeTargetEncoder,
    InputError,
    LofoSelector,
    MarkovBlanketSelector,
    Scorecard,
    StrategyEncoder,
    StrongClassifier,
    StrongFeatures,
    compare,
)
from strongvar.datasets.sampling import as_dataset
from strongvar.model import dumps
from tests.click_logs import click_log, split
from tests.clusters import as_arrow, on_cluster
from tests.payments import payments

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def log(spark):
    table = click_log(12_000)
    return table, on_cluster(spark, table)


def executor_pid(spark):
    """The executor whose Python worker runs a task: the nearest Java process above that, within this test's cluster."""

    def find(batches):
        pid = os.getpid()
        while b"CoarseGrainedExecutorBackend" not in Path(f"/proc/{pid}/cmdline").read_bytes():
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
        yield pa.record_batch({"pid": [pid]})

    return spark.range(1, numPartitions=1).mapInArrow(find, "pid long").first().pid


def test_a_fifth_of_a_real_table_comes_close_to_the_accuracy_of_memory(spark, credit, passes):
    train, test = credit
    frame = on_cluster(spark, train)
    fitted = StrongClassifier(search_rows=4000).fit(frame, "y")
    assert len(passes()) <= 60
    assert fitted.trace_.search_rows <= 4000

    X, y = split(test, "y")
    in_memory = [StrongClassifier(random_state=seed).fit(*split(train, "y")) for seed in range(5)]
    few = StrongClassifier().fit(*split(train.take(list(range(0, len(train), 5))), "y"))
    sampled, alone, *whole = (roc_auc_score(y, model.predict_proba(X)[:, 1]) for model in (fitted, few, *in_memory))
    assert sampled > np.mean(whole) - 0.002
    assert sampled > alone


def test_neither_the_layout_nor_a_worker_that_ends_changes_the_model(spark, log, passes):
    frame, classifier = log[1], StrongClassifier(search_rows=2000, max_rounds=1)
    undisturbed = dumps(classifier.fit(frame, "click").model_)
    victim, start = executor_pid(spark), len(passes())

    class Ending(logging.Handler):
        def emit(self, record):
            if len(passes()) == start + 9:
                os.kill(victim, signal.SIGKILL)

    logger, handler = logging.getLogger("strongvar.passes"), Ending()
    logger.addHandler(handler)
    try:
        classifier.fit(frame.orderBy("price").repartition(5), "click")
    finally:
        logger.removeHandler(handler)
    assert not Path(f"/proc/{victim}").exists()
    assert dumps(classifier.model_) == undisturbed


def count_failing_once(folder, batch):
    """Each partition's first attempt fails."""
    marker = Path(folder, str(batch.number))
    if not marker.exists():
        marker.touch()
        raise RuntimeError("a task that fails once")
    return len(batch.keys), batch.table["c0"].to_numpy().sum()


def test_a_retried_task_counts_once_and_many_sums_are_added_on_the_workers(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("strongvar.spark.dataset._FAN_IN", 2)
    rows, names = 300_000, [f"c{at}" for at in range(2)]
    store = as_dataset(spark.range(rows).selectExpr("id AS c0", "id % 2 AS c1")).batches(names, None)
    assert store.partitions > 4
    assert store.total(partial(count_failing_once, tmp_path)) == (rows, rows * (rows - 1) // 2)
    assert list(tmp_path.iterdir())


def test_a_table_that_the_sample_holds_gives_the_model_of_memory(log):
    table, frame = log
    features = StrongFeatures(max_variables=3)
    found = as_arrow(features.fit_transform(frame, "click"))
    in_memory = StrongFeatures(max_variables=3)
    expected = in_memory.fit_transform(*split(table))
    order = [np.argsort(rows["noise"].to_numpy()) for rows in (found, table)]
    assert found.column_names[-3:] == expected.column_names
    for name in expected.column_names:
        np.testing.assert_allclose(found[name].to_numpy()[order[0]], expected[name].to_numpy()[order[1]], atol=1e-4)


@pytest.mark.parametrize("encoder", [StrategyEncoder(search_rows=500), CompositeTargetEncoder(8, search_rows=3000)])
def test_encoders_list_every_level_and_encode_training_rows_out_of_fold(log, encoder):
    table, frame = log
    trained = as_arrow(encoder.fit_transform(frame, "click"))
    name = next(output.name for output in encoder.model_.outputs if "user" in output.formula.columns)
    assert dumps(encoder.model_).count('"u') >= 600
    frozen = encoder.transform(table)[name]
    honest, knowing = (
        abs(roc_auc_score(rows["click"], x) - 0.5) for rows, x in ((trained, trained[name]), (table, frozen))
    )
    assert len(trained) == len(table)
    assert 0.03 < honest < knowing - 0.005


@pytest.mark.parametrize("selector", [MarkovBlanketSelector(search_rows=3000), LofoSelector(cv=2, search_rows=3000)])
def test_selectors(log, selector, passes):
    selected = selector.fit(log[1], "click").transform(log[1])
    assert {"site", "device", "price"} <= set(selected.columns)
    assert "noise" not in selected.columns
    assert len(passes()) <= 60


def test_a_scorecard(log):
    table, frame = log
    card = Scorecard(search_rows=3000).fit(frame, "click")
    points = as_arrow(card.points(frame))
    assert points["points"].to_pylist() == card.points(points).tolist()
    # All rows gave the bins and the points, so a refit on them in memory leaves those as they are.
    np.testing.assert_allclose(card.refit(*split(table)).points(points), points["points"], atol=1)


def test_faults_are_one_line(spark, log):
    frame = log[1]
    with pytest.raises(InputError, match="name of the target"):
        StrongClassifier().fit(frame, np.zeros(3))
    with pytest.raises(InputError, match="y names 'clicks', which is no column"):
        StrongClassifier().fit(frame, "clicks")
    with pytest.raises(InputError, match="holds array"):
        StrongClassifier().fit(frame.selectExpr("*", "array(1) AS tags"), "click")
    with pytest.raises(InputError, match=r"^w is negative in one of the rows"):
        StrongClassifier(weight_column="w").fit(frame.selectExpr("*", "noise AS w"), "click")
    with pytest.raises(InputError, match="no rows"):
        StrongClassifier().fit(frame.limit(0), "click")


def test_a_fit_leaves_nothing_on_the_cluster(spark, log):
    def stored():
        return set(spark.sparkContext._jsc.getPersistentRDDs().keySet())

    before = stored()
    StrategyEncoder(search_rows=500).fit(log[1], "click")
    assert stored() <= before


@pytest.mark.parametrize("search_rows", [3000, 200_000])
@pytest.mark.parametrize("how", ["copies", "customers"])
def test_repeated_rows_are_no_evidence(spark, how, search_rows):
    rng = np.random.default_rng(0)
    x, at = rng.normal(size=(3000, 4)), np.arange(3000).repeat(4)
    columns = {f"x{k}": x[at, k] for k in range(4)} | {"y": (x[:, 0] + rng.logistic(size=3000) > 1).astype(int)[at]}
    if how == "customers":
        columns |= {"customer_id": [f"c{k}" for k in at], "spend": rng.normal(size=len(at))}
    estimator = StrongClassifier(search_rows=search_rows, exclude=["customer_id"] if how == "customers" else None)
    fitted = estimator.fit(on_cluster(spark, pa.table(columns)), "y")
    assert fitted.variables_[0].formula == "x0" and len(fitted.variables_) <= 2
    assert 2300 < fitted.model_.record.rows < 3800


def test_a_fit_takes_a_loss_an_exposure_and_a_text(spark):
    from strongvar import StrongRegressor
    from tests.policies import policies, purposes

    (X, y, truth), (texts, _, margin) = policies("gamma", 4000), purposes()
    factor = np.exp(margin + texts.income.to_numpy() / 2)
    X = X.assign(purpose=texts.purpose)
    regressor = StrongRegressor(loss="gamma", exposure_column="years", search_rows=2500)
    regressor.fit(on_cluster(spark, pa.table(X.assign(claimed=y * factor))), "claimed")
    assert np.mean(np.abs(np.log(regressor.predict(X) / (truth * factor)))) < 0.3


def test_the_figures_for_rare_events_are_those_in_memory(spark):
    model, (X, y) = StrongClassifier().fit(*payments()), payments(6000, 1)
    table, asked = pa.table(X.assign(fraud=y)).replace_schema_metadata(), {"queue": 50, "amount_column": "amount"}
    found = compare(model, "distance", on_cluster(spark, table), "fraud", **asked).summary["alerts"]
    expected = compare(model, "distance", X, y, **asked).summary["alerts"]
    assert len(found) == 6 and found == [pytest.approx(row) for row in expected]
