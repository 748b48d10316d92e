"""Streamed rows and routed events work in a later step, or the error says what does."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score

from strongvar import (
    History,
    InputError,
    Scorecard,
    StrongClassifier,
    StrongRegressor,
    compare,
    cutoffs,
    fairness,
    monitor,
)
from strongvar.datasets.streaming import ParquetDataset
from tests.applicants import draw


def test_streamed_rows_are_reviewed_or_refused_in_words(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2000), "old": rng.normal(size=2000), "sex": rng.choice(["f", "m"], 2000)})
    y = draw(X.x - 1, rng)
    X.assign(bad=y).to_parquet(tmp_path / "rows.parquet")
    rows, card = ParquetDataset(tmp_path / "rows.parquet"), Scorecard().fit(X[:1000], y[:1000])
    assert compare(card, "old", rows, "bad").summary["low"] > 0.1
    assert cutoffs(card, rows, "bad").summary
    assert fairness(card, rows, "bad", protected=["sex"]).summary["columns"][0]["column"] == "sex"
    for step in (lambda: monitor(card, rows, "bad"), lambda: compare(card, card, rows, "bad")):
        with pytest.raises(InputError, match="a table in memory"):
            step()


@pytest.mark.parametrize("kind", [Scorecard, StrongClassifier, StrongRegressor])
def test_routed_events_reach_scikit_learns_scorers(kind):
    rng = np.random.default_rng(0)
    X, counts = pd.DataFrame({"id": range(600), "x": rng.normal(size=600)}), rng.poisson(3, 600)
    y, history = draw(counts - 3.0, rng), {"events": History(pd.DataFrame({"id": X.id.repeat(counts)}), "id")}
    with sklearn.config_context(enable_metadata_routing=True):
        model = kind().set_fit_request(history=True).set_predict_request(history=True)
        scoring, least = ("r2", 0.2) if kind is StrongRegressor else ("roc_auc", 0.75)
        assert (cross_val_score(model, X, y, cv=2, scoring=scoring, params={"history": history}) > least).all()
        assert roc_auc_score(y, cross_val_predict(model, X, y, cv=2, params={"history": history})) > 0.65
        kept = pickle.loads(pickle.dumps(model.fit(X, y, history=history)))
    for unrouted in (kept, kind().fit(X, y, history=history)):
        with pytest.raises(InputError, match="events"):
            unrouted.predict(X)
