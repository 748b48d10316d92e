import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from strongvar import ModelFileError, Scorecard, StrongClassifier, StrongRegressor
from strongvar.model import dumps, loads
from strongvar.report.drift import Drift
from tests.report.tables import clicks, loans


@pytest.fixture(scope="module")
def model():
    return loads(dumps(StrongClassifier(force=["job"]).fit(*loans(4000)).model_))


def drift(model, X):
    counts = Drift(model)
    counts.add(X)
    return counts.result()


def worst(result):
    return max(measure["psi"] for measure in (*result["scores"], *result["variables"]))


def test_psi_by_hand(model):
    X = loans(3000, 1)[0]
    X.loc[:1500, "job"] = "pilot"
    before, now = (rows.job.value_counts(normalize=True) for rows in (loans(4000)[0], X))
    result = drift(model, X)
    (job,) = (measure for measure in result["variables"] if measure["name"] == "job")
    assert job["psi"] == pytest.approx(((now - before) * np.log(now / before)).sum())
    assert (job["status"], result["alarm"]) == ("shifted", True)


@pytest.mark.parametrize("size", [1, 3, 10, 30, 100, 300])
def test_small_batches_like_the_training_rows_raise_no_alarm(model, size):
    X = loans(40 * size, 1)[0]
    assert not any(drift(model, X[start : start + size])["alarm"] for start in range(0, len(X), size))


@pytest.mark.parametrize("change", [{"debt": np.nan}, {"job": "astronaut"}])
def test_a_broken_feed_raises_the_alarm_in_a_small_batch(model, change):
    assert drift(model.configure(unseen="error"), loans(30, 1)[0].assign(**change))["alarm"]


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [(Scorecard(), "binary"), (StrongRegressor(), "regression"), (StrongClassifier(), "multiclass")],
)
def test_every_model_knows_its_scores_and_a_refit_renews_them(estimator, kind):
    (X, y), (X_new, y_new) = loans(3000, kind=kind), loans(3000, 1, kind)
    moved = X_new.assign(debt=X_new.debt * 6)
    estimator.fit(X, y)
    assert worst(drift(estimator.model_, X_new)) < 0.04
    assert any(score["status"] == "shifted" for score in drift(estimator.model_, moved)["scores"])
    assert worst(drift(estimator.refit(moved, y_new).model_, moved)) < 0.01


@pytest.mark.parametrize("settings", [{}, {"time_column": "at"}])
def test_neither_new_users_nor_the_training_rows_are_drift(settings):
    (X, y), X_new = clicks(), clicks(4000, 1)[0]
    fitted = StrongClassifier(**settings).fit(X.assign(at=np.arange(4000)), y)
    for model in (fitted.model_, fitted.refit(X.assign(at=np.arange(4000)), y).model_):
        assert "user" in [column.name for column in model.needed]
        assert all(worst(drift(model, rows)) < 0.1 for rows in (X_new, X, pd.concat([X, X_new])))
        assert drift(model, X_new.assign(user=X_new.user + "?"))["alarm"]


def test_the_population_is_no_drift_from_a_downsampled_table():
    X, y = loans(30_000)
    rare = np.random.default_rng(0).random(len(y)) < np.where(y, 0.05, 1)
    sampled = X[:4000], y[:4000]
    population = X[4000:][rare[4000:]]
    assert worst(drift(StrongClassifier().fit(*sampled).model_, population)) > 0.1
    corrected = StrongClassifier(base_rate=y[rare].mean()).fit(*sampled).model_
    assert worst(drift(corrected, population)) < 0.02
    assert worst(drift(corrected, sampled[0])) < 0.02


def test_batches_and_a_stored_state_add_up(model):
    X, counts = loans(500, 1)[0], Drift(model)
    assert counts.result()["alarm"] is False
    counts.add(X[:200])
    counts = Drift(model, json.loads(json.dumps(counts.state())))
    counts.add(X[200:].to_dict("records"))
    assert counts.result() == drift(model, X)


@pytest.mark.parametrize("damage", [None, [], {"rows": "many"}, {"cuts": [[]]}, {"new": {"scores": [[-1]]}}])
def test_a_damaged_baseline_is_named(model, damage):
    document = json.loads(dumps(model))
    document["record"]["baseline"] = document["record"]["baseline"] | damage if isinstance(damage, dict) else damage
    with pytest.raises(ModelFileError, match=r"no record of its training scores|record\.baseline"):
        Drift(loads(json.dumps(document)))


def test_counting_loads_nothing_heavy():
    code = "import sys, strongvar.report.drift; sys.exit(bool({'numba', 'sklearn', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
