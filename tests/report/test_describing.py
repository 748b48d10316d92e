import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from strongvar import InputError, StrongClassifier, StrongRegressor, load, make_report
from tests.report.tables import clicks, loans

(X, Y), (X_TEST, Y_TEST) = loans(3000), loans(1500, 1)


@pytest.fixture(scope="module")
def fitted():
    return StrongClassifier(force=["job"]).fit(X, Y)


@pytest.fixture(scope="module")
def summary(fitted):
    return make_report(fitted, X, Y, X_TEST, Y_TEST).summary


def named(summary, name):
    return next(variable for variable in summary["variables"] if variable["name"] == name)


def test_a_bin_table_by_hand(summary):
    events, others = Y.groupby(X.job).sum(), (~Y).groupby(X.job).sum()
    woe = np.log(events / events.sum() / (others / others.sum()))
    variable = named(summary, "job")
    table = pd.DataFrame(variable["bins"]).set_index("label").loc[events.index]
    assert table.events.tolist() == events.tolist()
    assert table.woe.tolist() == pytest.approx(woe.tolist())
    assert variable["iv"] == pytest.approx((woe * (events / events.sum() - others / others.sum())).sum())
    assert table.unseen_lift.tolist() == pytest.approx((Y_TEST.groupby(X_TEST.job).mean() / Y_TEST.mean()).tolist())


def test_a_variables_lift_is_the_auc_lost_without_it(fitted, summary):
    margin = fitted.margin(X_TEST)
    without = (margin - fitted.contributions(X_TEST)["job"]).round(9)
    lost = roc_auc_score(Y_TEST, margin) - roc_auc_score(Y_TEST, without)
    assert named(summary, "job")["gain"] == pytest.approx(lost, abs=1e-6)


def test_correlations_vif_and_significance(fitted, summary):
    names, rows = [variable["name"] for variable in summary["variables"]], summary["dependence"]["rows"]
    correlations = fitted.contributions(X)[names].corr().to_numpy()
    assert np.allclose(summary["dependence"]["correlations"], correlations)
    assert [row["vif"] for row in rows] == pytest.approx(np.linalg.inv(correlations).diagonal(), rel=1e-5)

    parts = fitted.contributions(X_TEST)[names]
    regression = LogisticRegression(C=np.inf, tol=1e-9, max_iter=1000).fit(parts, Y_TEST)
    assert [row["unseen"]["coefficient"] for row in rows] == pytest.approx(regression.coef_[0], abs=2e-3)
    design, p = np.column_stack([parts, np.ones(1500)]), regression.predict_proba(parts)[:, 1]
    errors = np.sqrt(np.linalg.inv(design.T * (p * (1 - p)) @ design).diagonal())[:-1]
    assert [row["unseen"]["error"] for row in rows] == pytest.approx(errors, rel=0.2)
    assert rows[0]["unseen"]["p"] < 1e-6


def test_the_trace_is_shown_as_it_was_kept(fitted, summary):
    assert [step["held_out_loss"] for step in summary["trace"]["rounds"]] == [
        step.held_out_loss for step in fitted.trace_.rounds
    ]
    assert summary["trace"]["unused"] == fitted.trace_.unused


def test_the_data_hash_tells_one_changed_cell(fitted):
    changed = X.copy()
    changed.loc[5, "noise"] += 1
    same, again, other = (
        make_report(fitted, rows, Y).summary["data_hash"] for rows in (X, X[X.columns[::-1]], changed)
    )
    assert same == again != other


def test_other_rows_are_not_passed_off_as_training_rows(fitted, tmp_path):
    fitted.save(tmp_path / "model.json")
    summary = make_report(load(tmp_path / "model.json"), X_TEST, Y_TEST).summary
    assert list(summary["metrics"]) == ["given"]
    assert summary["metrics"]["given"]["AUC"] == pytest.approx(roc_auc_score(Y_TEST, fitted.margin(X_TEST)))


@pytest.mark.parametrize("refitted", [False, True])
def test_training_rows_do_not_see_their_own_labels_in_an_encoding(refitted):
    (X, y), (X_test, y_test) = clicks(), clicks(4000, 1)
    X["spare"] = X_test["spare"] = np.random.default_rng(0).random(4000)
    fitted = StrongClassifier().fit(X, y)
    report = make_report(fitted.refit(X, y) if refitted else fitted, X, y, X_test, y_test)
    training, held_out = (figures["AUC"] for figures in report.summary["metrics"].values())
    assert list(report.summary["metrics"]) == ["training", "held-out"]
    assert training == pytest.approx(held_out, abs=0.03)
    assert roc_auc_score(y, fitted.margin(X)) > held_out + 0.05
    assert "new level" in report.html


@pytest.mark.parametrize(
    ("estimator", "kind", "words"),
    [(StrongRegressor(), "regression", ["R²", "RMSE"]), (StrongClassifier(), "multiclass", ["accuracy", "Recall"])],
)
def test_other_targets_get_their_own_metrics(estimator, kind, words):
    (X, y), (X_test, y_test) = loans(kind=kind), loans(1000, 1, kind)
    report = make_report(estimator.fit(X, y), X, y, X_test, y_test)
    assert report.summary["metrics"]["held-out"][words[0]] == pytest.approx(estimator.score(X_test, y_test))
    assert all(word in report.html for word in words)
    assert "Gini" not in report.html
    strongest = report.summary["dependence"]["rows"][0]["unseen"]
    assert strongest["coefficient"] == pytest.approx(1, abs=4 * strongest["error"])
    assert strongest["error"] < 0.2
    json.dumps(report.summary, allow_nan=False)


def test_mistakes_are_named(fitted):
    with pytest.raises(InputError, match="neither a fitted"):
        make_report(StrongClassifier(), X, Y)
    with pytest.raises(InputError, match="go together"):
        make_report(fitted, X, Y, X_TEST)
    with pytest.raises(InputError, match="segments names 'sax'"):
        make_report(fitted, X, Y, segments="sax")


def test_variables_are_ranked_by_what_the_model_would_lose_without_each():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(0, 2, 4000), "rare": rng.random(4000) < 0.02})
    X["twin"] = np.where(rng.random(4000) < 0.01, 1 - X.a, X.a)
    y = 2.0 * (X.a - X.twin) + 3 * X.rare + rng.normal(0, 0.5, 4000)
    fitted = StrongRegressor(3, force=list(X), numeric=list(X)).fit(X, y)
    assert fitted.variables_[-1].name == "rare"
    first, *others = make_report(fitted, X, y).summary["variables"]
    assert first["name"] == "rare" and first["loss"] == pytest.approx(9 * X.rare.var() / 0.25, rel=0.15)
    assert [other["loss"] for other in others] == pytest.approx([4 * (X.a - X.twin).var() / 0.25] * 2, rel=0.3)


def test_a_segment_with_hardly_any_events_has_no_ranking_figures(fitted):
    rare = np.zeros(len(Y_TEST), bool)
    rare[[*np.flatnonzero(Y_TEST)[:2], *np.flatnonzero(~Y_TEST)[:30]]] = True
    sides = X.assign(desk="large"), Y, X_TEST.assign(desk=np.where(rare, "small", "large")), Y_TEST
    (segment,) = make_report(fitted, *sides, segments=["desk"]).summary["segments"]
    large, small = (part["metrics"] for part in segment["parts"])
    assert large["AUC"] > 0.6 and small["rows"] == 32
    assert small["AUC"] is small["Gini"] is small["KS"] is None
