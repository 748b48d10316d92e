from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics as reference

from strongvar.gam.metrics import Scored
from strongvar.model import Head
from strongvar.report.performance import performance

RNG = np.random.default_rng(0)
WEIGHT = RNG.integers(1, 5, 600).astype(float)
BINARY = Head("logit", np.zeros(1), (), (0, 1))


def binary(seed=0, rows=600):
    rng = np.random.default_rng(seed)
    margin = rng.normal(size=rows).round(1)
    return margin, (margin + rng.logistic(size=rows) > 1).astype(float)


def test_binary_metrics_with_ties_and_weights():
    margin, y = binary()
    found, p = Scored(BINARY, margin[None], y, WEIGHT, counted=True).metrics(), 1 / (1 + np.exp(-margin))
    auc, repeats = reference.roc_auc_score(y, p, sample_weight=WEIGHT), WEIGHT.astype(int)
    assert found == pytest.approx(
        {
            "rows": WEIGHT.sum(),
            "AUC": auc,
            "Gini": 2 * auc - 1,
            "KS": ks_2samp(*(margin[y == side].repeat(repeats[y == side]) for side in (0, 1))).statistic,
            "log loss": reference.log_loss(y, p, sample_weight=WEIGHT),
            "Brier": reference.brier_score_loss(y, p, sample_weight=WEIGHT),
        }
    )


def test_regression_metrics():
    guess, y = RNG.normal(size=(2, 600)).cumsum(axis=0)
    found = Scored(Head("identity", np.zeros(1), ()), guess[None], y, WEIGHT).metrics()
    scores = {
        "R²": reference.r2_score,
        "RMSE": reference.root_mean_squared_error,
        "MAE": reference.mean_absolute_error,
    }
    assert found == pytest.approx({"rows": 600} | {k: f(y, guess, sample_weight=WEIGHT) for k, f in scores.items()})


def test_multiclass_metrics():
    head, margins = Head("softmax", np.zeros(3), (), ("a", "b", "c")), RNG.normal(size=(3, 600))
    y, p = (margins + RNG.gumbel(size=(3, 600))).argmax(axis=0), head.probabilities(margins)
    assert Scored(head, margins, y.astype(float), WEIGHT).metrics() == pytest.approx(
        {
            "rows": 600,
            "AUC": reference.roc_auc_score(y, p, multi_class="ovr", sample_weight=WEIGHT),
            "accuracy": reference.accuracy_score(y, p.argmax(axis=1), sample_weight=WEIGHT),
            "balanced accuracy": reference.balanced_accuracy_score(y, p.argmax(axis=1), sample_weight=WEIGHT),
            "log loss": reference.log_loss(y, p, sample_weight=WEIGHT),
        }
    )


def test_one_class_has_no_ranking():
    found = Scored(BINARY, binary()[0][None], np.zeros(600), WEIGHT).metrics()
    assert (found["AUC"], found["Gini"], found["KS"]) == (None, None, None)
    assert found["log loss"] > 0


def test_the_standard_error_is_the_spread_of_the_auc():
    samples = [Scored(BINARY, margin[None], y, np.ones(600)) for margin, y in map(binary, range(300))]
    spread = np.std([scored.headline for scored in samples])
    assert performance(samples[0])["auc_error"] == pytest.approx(spread, rel=0.15)


def test_deciles_keep_ties_together_and_catch_every_event():
    margin, y = binary()
    deciles = performance(Scored(BINARY, margin[None], y, np.ones(600)))["deciles"]
    assert sum(decile["rows"] for decile in deciles) == 600
    assert all(above["low"] > below["high"] for above, below in pairwise(deciles))
    assert deciles[0]["lift"] == pytest.approx(
        np.sum(y[np.argsort(-margin)[: deciles[0]["rows"]]]) / deciles[0]["rows"] / y.mean()
    )
    assert deciles[-1]["caught"] == pytest.approx(1)
