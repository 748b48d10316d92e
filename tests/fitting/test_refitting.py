"""A refit learns new levels, is safe on any rows, and moves the tables only as far as the rows warrant."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from strongvar import InputError, Scorecard, StrongClassifier, StrongRegressor
from strongvar.model import dumps, loads
from strongvar.report.drift import Drift
from tests.applicants import applicants
from tests.planted import events

EFFECTS = {"a": -1, "b": 0, "c": 1, "d": -3, "e": 3}
USERS = np.random.default_rng(0).normal(size=1000)
BOTH = [StrongClassifier, Scorecard]


def products(rows, levels, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows), "product": rng.choice(list(levels), rows)})
    return X, X.x + X["product"].map(EFFECTS), rng


def sales(rows, levels, seed):
    X, margin, rng = products(rows, levels, seed)
    return X, events(rng, margin)


def clicks(rows, seed, users=range(1000)):
    rng = np.random.default_rng(seed)
    user, flag = rng.choice(users, rows), rng.integers(0, 2, rows)
    return pd.DataFrame({"flag": flag, "user": [f"u{k}" for k in user]}), events(rng, 0.8 * flag + USERS[user] - 1)


def figures(fit, X, y):
    p = fit.predict_proba(X)[:, 1]
    return roc_auc_score(y, p), log_loss(y, p)


@pytest.mark.parametrize("make", BOTH)
def test_new_levels_get_their_own_effects(make):
    fit = make().fit(*sales(5000, "abc", 0)).refit(*sales(20_000, "abcde", 1))
    rows = pd.DataFrame({"x": 0.0, "product": list("abcde")})
    expected = 1 / (1 + np.exp(-rows["product"].map(EFFECTS)))
    np.testing.assert_allclose(loads(dumps(fit.model_)).predict_proba(rows)[:, 1], expected, atol=0.08)
    with pytest.raises(InputError, match="product has"):
        fit.model_.configure(unseen="error").predict(rows.assign(product="f"))


def test_new_levels_of_a_number_target_and_of_several_classes():
    (X, margin, rng), (new, new_margin, _) = products(3000, "abc", 0), products(3000, "abcde", 1)
    rows = pd.DataFrame({"x": 0.0, "product": list("de")})
    fit = StrongRegressor().fit(X, 100 + 10 * margin + rng.normal(size=3000))
    np.testing.assert_allclose(fit.refit(new, 100 + 10 * new_margin).predict(rows), [70, 130], atol=1)
    fit = StrongClassifier().fit(X, np.digitize(margin + rng.normal(size=3000), [-1, 1]))
    assert fit.refit(new, np.digitize(new_margin + rng.normal(size=3000), [-1, 1])).predict(rows).tolist() == [0, 2]


def test_a_new_level_on_a_grids_axis_goes_where_its_rows_put_it():
    def rows(levels, seed):
        X, _, rng = products(8000, levels, seed)
        effect = np.sign(X["product"].map(EFFECTS))
        return X, events(rng, effect + 2 * effect * np.sign(X.x))

    fit = StrongClassifier(stages=["columns+grids:evidence"], retire="formula").fit(*rows("abc", 0))
    assert any(variable.formula == "cross(product, x)" for variable in fit.variables_)
    assert figures(fit.refit(*rows("abcde", 1)), *rows("de", 2))[0] > 0.85


def test_new_levels_of_an_encoding_are_learned():
    fit = StrongClassifier().fit(*clicks(20_000, 0, range(500)))
    later = clicks(5000, 2, range(500, 1000))
    assert figures(fit.refit(*clicks(10_000, 1, range(500, 1000))), *later)[0] > 0.69


@pytest.fixture(scope="module")
def by_user():
    return StrongClassifier().fit(*clicks(30_000, 0)).model_


@pytest.mark.parametrize(
    "rows", ["old", "a part", "retyped", "300 new", "3,000 new", "mixed", "old and as many new", "old, with a column"]
)
def test_no_rows_make_it_worse(by_user, rows):
    (X, y), (new, new_y) = clicks(30_000, 0), clicks(30_000, 1)
    both = pd.concat([X, new], ignore_index=True), np.append(y, new_y)
    given = {
        "old": (X, y),
        "a part": (X[:2000], y[:2000]),
        "retyped": (X.astype({"flag": str, "user": "category"})[::-1], y[::-1].astype(float)),
        "300 new": (new[:300], new_y[:300]),
        "3,000 new": (new[:3000], new_y[:3000]),
        "mixed": (both[0][27_000:33_000], both[1][27_000:33_000]),
        "old and as many new": both,
        "old, with a column": (X.assign(note="x"), y),
    }[rows]
    test = clicks(20_000, 2)
    (auc, loss), (before, loss_before) = (
        figures(StrongClassifier().refit(*given, model=by_user), *test),
        figures(by_user, *test),
    )
    assert auc > before - 0.002 + 0.005 * (rows == "old and as many new") and loss < loss_before + 0.002


@pytest.mark.parametrize("make", BOTH)
def test_a_few_rows_move_no_one_far(make):
    X, y = applicants()
    first = make(special={"score": [-9]}).fit(X, y).model_
    for seed in range(1, 6):
        fit = make().refit(*applicants(25, seed), model=first)
        assert np.abs(fit.predict_proba(X) - first.predict_proba(X)).max() < 0.05
    # The cells that so few rows leave empty have not become unseen, and the training rows are still the baseline.
    fit.model_.configure(unseen="error").predict(X)
    drift = Drift(loads(dumps(fit.model_)))
    drift.add(applicants(3000, 9)[0])
    assert {measure["status"] for measure in drift.result()["variables"]} == {"stable"}


@pytest.mark.parametrize("make", BOTH)
def test_a_clear_change_is_followed_and_the_rest_stays(make):
    first = make().fit(*sales(40_000, "abc", 0)).model_
    X, margin, rng = products(4000, "abc", 1)
    fit = make().refit(X, events(rng, margin + 1.5 * (X["product"] == "c") - 1), model=first)
    rows = pd.DataFrame({"x": 0.0, "product": list("abc")})
    np.testing.assert_allclose(fit.margin(rows) - first.margin(rows), [-1, -1, 0.5], atol=0.3)
    slopes = [np.ptp(model.contributions(X)["x"]) for model in (first, fit)]
    assert slopes[1] == pytest.approx(slopes[0], rel=0.07)


def test_a_refitted_cards_points_still_follow_from_its_woe():
    card = Scorecard().fit(*sales(5000, "abc", 0)).refit(*sales(3000, "abcde", 1))
    bins, factor = card.card().to_pandas().dropna(), card.model_.head.scale.factor
    for row in card.summary().to_pylist():
        own = bins[bins.variable == row["variable"]]
        expected = -factor * row["coefficient"] * (own.woe - own.woe @ own.share)
        np.testing.assert_allclose(own.points, expected, atol=0.501)
