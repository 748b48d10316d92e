import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import InputError, StrongClassifier
from strongvar.report import Monitor, monitor, monitoring
from tests.report.tables import loans

X, Y = loans(2000, 1)


@pytest.fixture(scope="module")
def fitted():
    return StrongClassifier().fit(*loans())


def summary(fitted, *arguments, **settings):
    watcher = Monitor(fitted, **settings)
    watcher.add(*arguments)
    return watcher.summary()


@pytest.mark.parametrize(
    "blanked",
    [
        lambda y: y.astype(float).where(y.index < 700),
        lambda y: y.astype(object).where(y.index < 700, None),
        lambda y: y.astype("boolean").where(y.index < 700),
        lambda y: pa.array([*map(str, y[:700]), *[" "] * 1300]),
    ],
)
def test_rows_without_a_label_count_towards_drift_alone(fitted, blanked):
    found = summary(fitted, X, blanked(Y))
    assert (found["rows"], found["labelled"], found["alarm"]) == (2000, 700, False)
    assert found["metrics"]["AUC"] == pytest.approx(roc_auc_score(Y[:700], fitted.margin(X[:700])))


def test_counted_rows_are_repeated_rows(fitted):
    counts = np.arange(2000) % 3
    counted = summary(fitted, X, Y, counts, weight_kind="count")
    repeated = summary(fitted, X.loc[X.index.repeat(counts)], Y.repeat(counts))
    assert counted["metrics"] == pytest.approx(repeated["metrics"])
    assert counted["scores"] == repeated["scores"]


def test_a_long_stream_keeps_a_bounded_fair_sample(fitted, monkeypatch):
    monkeypatch.setattr(monitoring, "_MOST_KEPT", 3000)
    watcher = Monitor(fitted)
    for labels in [Y] * 10 + [~Y] * 10:
        watcher.add(X, labels)
    found = watcher.summary()
    assert (found["labelled"], found["metrics"]["rows"]) == (40_000, 3000)
    assert found["metrics"]["AUC"] == pytest.approx(0.5, abs=0.04)


def test_poor_performance_can_raise_the_alarm(fitted):
    report = monitor(fitted, X, Y.sample(frac=1, random_state=0).to_numpy(), min_metric=0.7)
    (alarm,) = (alarm for alarm in report.summary["alarms"] if "below the least of 0.7" in alarm)
    assert alarm in report.html
    assert not summary(fitted, X, Y, min_metric=0.7)["alarm"]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((X[:0],), {}, "no rows"),
        ((X,), {"threshold": 0}, "threshold must be"),
        ((X,), {"min_metric": 0.7}, "needs labelled rows"),
        ((X, pd.Series(["maybe"] * 2000)), {}, "not among the classes"),
        ((X, Y[:5]), {}, "inconsistent numbers"),
        ((X, None, -np.ones(2000)), {}, "negative"),
        ((X.drop(columns="debt"),), {}, "'debt' is missing"),
    ],
)
def test_mistakes_are_named(fitted, arguments, settings, message):
    with pytest.raises(InputError, match=message):
        summary(fitted, *arguments, **settings)
