"""What the search finds unasked in generated logs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import History, StrongClassifier
from tests.event_logs import START

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def logins(seed, rows=16_000, users=400):
    rng = np.random.default_rng(seed)
    user = rng.integers(0, users, rows)
    pace = rng.lognormal(0, 1, users)[user]
    device = np.where(rng.random(rows) < 0.08, rng.integers(0, 2 * users, rows), user * 2 + rng.integers(0, 2, rows))
    X = pd.DataFrame(
        {"user": user, "at": START + pd.to_timedelta(rng.uniform(0, 200, rows) / (1 + pace), "D").round("s")}
    )
    X["device"], X["declined"] = device, (rng.random(rows) < 0.25).astype(int)
    X["amount"] = (
        200 + rng.normal(0, 40, users)[user] + rng.lognormal(2, 1, users)[user] * rng.normal(size=rows)
    ).round(2)
    return X.sort_values("at", ignore_index=True), rng


def first_variable(X, margin, rng, **settings):
    y, history = rng.logistic(size=len(X)) < np.asarray(margin), {"own": History(X, "user", "at")}
    model = StrongClassifier(time_column="at", **settings).fit(X[:12_000], y[:12_000], history=history)
    found = model.margin(X[12_000:], history=history)
    assert roc_auc_score(y[12_000:], found) > roc_auc_score(y[12_000:], margin[12_000:]) - 0.02
    return model.variables_[0].formula


@pytest.mark.parametrize("spelled", [int, "d{:05}".format])
def test_a_device_that_is_new_to_its_user(spelled):
    X, rng = logins(0)
    X["device"] = X.device.map(spelled)
    new = ~X.duplicated(["user", "device"]) & X.duplicated("user")
    assert "device = this.device" in first_variable(X, 5 * new - 4, rng)


def test_an_amount_in_its_users_standard_deviations():
    X, rng = logins(1)
    earlier = X.groupby("user").amount
    mean, std = (earlier.transform(lambda x, f=f: x.shift().expanding().agg(f)) for f in ("mean", "std"))
    found = first_variable(X, 1.5 * ((X.amount - mean) / std).fillna(0).clip(-3, 3) - 2, rng)
    assert found.startswith("(amount - mean(own.amount") and ") / std(own.amount" in found


def test_the_last_few_events():
    X, rng = logins(2)
    recent = X.groupby("user").declined.transform(lambda x: x.shift().rolling(5, 1).mean()).fillna(0)
    assert "last 5" in first_variable(X, 6 * recent - 3, rng)


def test_a_column_with_a_direction_is_not_compared_with_events():
    X, rng = logins(0, 6000, 150)
    y = rng.logistic(size=len(X)) < 5 * ~X.duplicated(["user", "device"]) - 4
    model = StrongClassifier(time_column="at", monotone={"device": 1}).fit(
        X, y, history={"own": History(X, "user", "at")}
    )
    assert not any("this.device" in variable.formula for variable in model.variables_)


def test_no_group_mean_reads_later_rows_aggregates():
    rng, rows = np.random.default_rng(1), 12_000
    day, shop = np.sort(rng.uniform(0, 300, rows)), rng.integers(0, 150, rows)
    y = rng.logistic(size=rows) < rng.normal(size=150)[shop] * 1.5 - 3
    X = pd.DataFrame({"shop": [f"s{at}" for at in shop], "at": START + pd.to_timedelta(day, "D").round("s")})
    history = {"cb": History(X[y].assign(told=X["at"] + pd.Timedelta("20D")), "shop", "at", known_at="told")}
    model = StrongClassifier(time_column="at", label_delay="20d", categorical=["shop"]).fit(X, y, history=history)
    tried = [trial.formula for step in model.trace_.rounds for trial in step.trials]
    assert any("(cb" in text for text in tried) and not any(" by shop" in text for text in tried)


def test_a_column_that_is_only_called_like_an_aggregate_is_an_ordinary_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.poisson(3, (6000, 2)), columns=["count(orders)", "count(returns)"])
    y = rng.logistic(size=len(X)) < (X.iloc[:, 0] - X.iloc[:, 1])
    assert [len(variable.columns) for variable in StrongClassifier().fit(X, y).variables_] == [2]
