import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from strongvar import Scorecard, StrongClassifier, make_report
from strongvar.fitting.samples import Sample
from strongvar.report.dependence import losses_without, significance
from strongvar.report.groups import _without
from strongvar.steps.measuring import whole_sample
from strongvar.steps.rows import Labelled, read_rows

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(6000, 2)), columns=["a", "b"])
Y = (RNG.logistic(size=6000) < X.a + 0.5 * X.b - 1).astype(int).to_numpy()
KINDS = (np.column_stack([X.a, 0.6 * X.b, np.zeros(6000)]) + RNG.gumbel(size=(6000, 3))).argmax(axis=1)


def weights(y, shares):
    return np.ones(len(y)) if shares is None else (np.array(shares) / np.bincount(y))[y] * len(y)


def refitted_loss(parts, weight):
    regression = LogisticRegression(C=np.inf, tol=1e-9, max_iter=1000).fit(parts, Y, weight)
    return log_loss(Y, regression.predict_proba(parts), sample_weight=weight)


@pytest.mark.parametrize("kind", [Scorecard, StrongClassifier])
@pytest.mark.parametrize(
    ("settings", "rate"),
    [
        ({}, None),
        ({"base_rate": 0.2}, None),
        ({"base_rate": 0.05}, None),
        ({"base_rate": 0.002}, None),
        ({"class_weight": {0: 1, 1: 5}}, None),
        ({"class_weight": {0: 1, 1: 5}, "base_rate": 0.05}, None),
        ({}, 0.001),
        ({}, 0.6),
        ({"base_rate": 0.05}, 0.2),
    ],
    ids=str,
)
def test_the_loss_without_a_variable_is_that_of_a_regression_on_the_others(kind, settings, rate):
    fitted = kind(**settings).fit(X, Y)
    if rate:
        fitted.recalibrate(X, Y, rate=rate)
    base = settings.get("base_rate")
    parts, weight = fitted.contributions(X)[[v.name for v in fitted.variables_]], weights(Y, base and (1 - base, base))
    variables, whole = make_report(fitted, X, Y).summary["variables"], refitted_loss(parts, weight)
    expected = [refitted_loss(parts.drop(columns=v["name"]), weight) / whole - 1 for v in variables]
    assert [v["loss"] for v in variables] == pytest.approx(expected, abs=1e-3)
    assert variables[0]["loss"] > 0.04 and variables[1]["loss"] > 0.005


def test_a_recalibration_moves_neither_the_losses_nor_the_coefficients():
    def figures():
        summary = make_report(fitted, X, Y).summary
        tests = [row["fitted"][key] for row in summary["dependence"]["rows"] for key in ("coefficient", "error")]
        return [v["loss"] for v in summary["variables"]] + tests

    fitted = Scorecard().fit(X, Y)
    before = figures()
    fitted.recalibrate(X, Y, rate=0.0002)
    assert figures() == pytest.approx(before, rel=1e-6)


def sample_of(fitted, X, y) -> Sample:
    return whole_sample(read_rows(fitted.model_, Labelled(X, y, None, None)))


def softmax_regression(parts, weight):
    """The loss and the coefficients, with one for each variable and an intercept for each class."""

    def loss(x):
        margins = np.tensordot(x[3:], parts, 1) + x[:3, None]
        return -np.average(log_softmax(margins, axis=0)[KINDS, np.arange(len(KINDS))], weights=weight)

    found = minimize(loss, np.zeros(3 + len(parts)), tol=1e-9)
    return found.fun, found.x[3:]


@pytest.mark.parametrize(
    "settings", [{}, {"class_weight": {0: 1, 1: 8, 2: 1}}, {"base_rate": {0: 0.05, 1: 0.15, 2: 0.8}}], ids=str
)
def test_the_losses_and_coefficients_of_several_classes_are_those_of_a_regression(settings):
    fitted = StrongClassifier(**settings).fit(X, KINDS)
    summary, sample = make_report(fitted, X, KINDS).summary, sample_of(fitted, X, KINDS)
    names = [v.name for v in sample.head.variables]
    order = [names.index(v["name"]) for v in summary["variables"]]
    parts = sample.contributions[order]
    weight = weights(KINDS, list(settings["base_rate"].values()) if "base_rate" in settings else None)
    whole, coefficients = softmax_regression(parts, weight)
    others = [softmax_regression(np.delete(parts, at, axis=0), weight) for at in range(len(parts))]
    losses = [loss / whole - 1 for loss, _ in others]
    assert [v["loss"] for v in summary["variables"]] == pytest.approx(losses, abs=1e-3)
    found = [row["fitted"]["coefficient"] for row in summary["dependence"]["rows"]]
    assert found == pytest.approx(coefficients, abs=2e-3)

    # Where a proxy is left out, the others take over its work, and not that of the intercepts.
    moved = _without(sample, sample, order[0]).margins - np.tensordot(others[0][1], parts[1:], 1)
    assert np.ptp(moved, axis=1).max() < 0.01


@pytest.mark.parametrize("kept", [(0,), (0, 1), (1, 2)])
def test_rows_that_lack_a_class_have_finite_figures(kept):
    inside = np.isin(KINDS, kept)
    sample = sample_of(StrongClassifier().fit(X, KINDS), X[inside], KINDS[inside])
    assert np.isfinite(losses_without(sample)).all()
    tests = dict(zip((v.name for v in sample.head.variables), significance(sample), strict=True))
    if len(kept) == 1:
        assert tests == {"a": None, "b": None}
    else:  # Only b tells class 1 from both of the others.
        assert tests["b"]["coefficient"] == pytest.approx(1, abs=0.1) and 0 < tests["b"]["error"] < 0.1
