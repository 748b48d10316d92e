"""The three estimators of the loop, as scikit-learn and their users see them."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from strongvar import InputError, StrongClassifier, StrongFeatures, StrongRegressor, load
from strongvar.model import dumps
from tests.planted import events, mixed, noise, target

TASKS = {"binary": StrongClassifier, "multiclass": StrongClassifier, "regression": StrongRegressor}
WEIGHTS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "sampling weights are no row counts: see test_counted_rows_fit_like_repeated_ones"
    )
}
OUT_OF_FOLD = dict.fromkeys(
    ["check_transformer_general", "check_transformer_data_not_an_array"],
    "fit_transform is out-of-fold, unlike transform: see test_fit_transform_is_out_of_fold",
)


@pytest.fixture(scope="module", params=TASKS)
def fitted(request):
    X, margin = mixed()
    y = target(request.param, margin)
    return TASKS[request.param](n_jobs=1).fit(X, y), X, y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "expected"),
    [(StrongClassifier(), WEIGHTS), (StrongRegressor(), WEIGHTS), (StrongFeatures(), WEIGHTS | OUT_OF_FOLD)],
    ids=["classifier", "regressor", "features"],
)
def test_estimator_checks(estimator, expected):
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    assert not [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"]


def test_new_rows_are_predicted_nearly_as_well_as_by_the_truth():
    (X, margin), (X_new, truth) = mixed(12_000), mixed(seed=1)
    y = target("binary", truth, 1)
    p = StrongClassifier().fit(X, target("binary", margin)).predict_proba(X_new)[:, 1]
    assert log_loss(y, p) < log_loss(y, 1 / (1 + np.exp(-truth))) + 0.03
    values = StrongRegressor().fit(X, target("regression", margin)).predict(X_new)
    assert r2_score(100 + 20 * truth, values) > 0.95


def test_contributions_are_centred_and_add_up_to_the_margin(fitted):
    model, X, _ = fitted
    contributions = model.contributions(X).to_numpy().reshape(len(X), len(model.variables_), -1)
    assert contributions.sum(axis=1).squeeze() + model.intercept_ == pytest.approx(model.margin(X))
    assert contributions.mean(axis=0) == pytest.approx(0, abs=1e-9)
    sizes = np.abs(contributions).sum(axis=(0, 2))
    assert [v.importance for v in model.variables_] == pytest.approx(sizes / sizes.sum(), abs=1e-4)


def test_a_saved_or_pickled_model_scores_alike(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").margin(X) == model.margin(X)).all()
    assert (pickle.loads(pickle.dumps(model)).margin(X) == model.margin(X)).all()


def test_one_thread_and_two_and_any_order_of_rows_give_the_same_formulas(fitted):
    model, X, y = fitted
    assert dumps(type(model)(n_jobs=2).fit(X, y).model_) == dumps(model.model_)
    assert type(model)().fit(X[::-1], y[::-1]).margin(X) == pytest.approx(model.margin(X), abs=1e-3)


def test_threads_change_nothing_on_a_table_of_several_shards():
    X, margin = mixed(70_000)
    one, two = (StrongClassifier(n_jobs=n, search_rows=8000).fit(X, target("binary", margin)) for n in (1, 2))
    assert dumps(one.model_) == dumps(two.model_)


def test_the_hash_seed_changes_nothing():
    code = (
        "from tests.planted import *; from strongvar import StrongClassifier; from strongvar.model import dumps;"
        "X, margin = mixed(); print(dumps(StrongClassifier().fit(X, target('binary', margin)).model_))"
    )
    root = Path(__file__).parents[2]
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], cwd=root, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second and b"debt" in first


def test_counted_rows_fit_like_repeated_ones():
    rng = np.random.default_rng(0)
    X = noise(rng, 20_000, 0, 2).assign(months=rng.integers(0, 4, 20_000))
    X["y"] = events(rng, (X.c0 == "a") * X.months - 1 + 0.5 * (X.c1 > "b"))
    counted = X.value_counts().reset_index()
    rows, patterns = X.drop(columns="y"), counted.drop(columns=["y", "count"])
    expected = StrongClassifier().fit(rows, X.y).predict_proba(rows)
    for seed in range(3):
        model = StrongClassifier(weight_kind="count", random_state=seed).fit(patterns, counted.y, counted["count"])
        assert np.abs(model.predict_proba(rows) - expected).mean() < 0.01


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_an_offset_is_part_of_the_margin_and_is_not_fitted(task):
    rng = np.random.default_rng(0)
    X = noise(rng, 6000, 3, 0).assign(known=lambda X: 2 * X.n0 - 1)
    margin = X.known + np.sign(X.n1)
    y = events(rng, margin) if task == "binary" else margin + rng.normal(size=6000)
    model = TASKS[task](offset_column="known").fit(X, y)
    assert model.variables_[0].formula == "n1" and model.variables_[0].importance > 0.9
    assert model.margin(X.assign(known=X.known + 3)) == pytest.approx(model.margin(X) + 3)
    assert np.abs(model.margin(X) - margin).mean() < 0.2


@pytest.mark.parametrize("units", [365, 12])
def test_an_offset_that_lacks_its_logarithm_is_refused(units):
    rng = np.random.default_rng(0)
    X = noise(rng, 3000, 1, 0).assign(at_risk=rng.integers(1, units + 1, 3000))
    model, y = StrongRegressor(loss="poisson", offset_column="at_risk", max_rounds=1), rng.poisson(X.at_risk / units)
    with pytest.raises(InputError, match=r"offset_column 'at_risk' .* `exposure_column`"):
        model.fit(X, y)
    logged = X.assign(at_risk=np.log(X.at_risk), n0=X.n0 + y)
    assert model.fit(logged, y).predict(logged).sum() == pytest.approx(y.sum(), rel=0.05)


def test_the_users_validation_rows_decide_the_rounds_and_teach_nothing():
    (X, margin), (X_val, truth) = mixed(), mixed(1000, seed=1)
    y, y_val = target("binary", margin), target("binary", truth, 1)
    model = StrongClassifier().fit(X, y, X_val=X_val, y_val=y_val)
    assert (model.trace_.search_rows, model.trace_.held_out_rows) == (4000, 1000)
    held_out_loss = model.trace_.rounds[model.trace_.chosen - 1].held_out_loss
    assert held_out_loss == pytest.approx(log_loss(y_val, model.predict_proba(X_val)), abs=0.02)
    assert StrongClassifier().fit(X, y, X_val=X_val, y_val=1 - y_val).variables_ == []


def test_a_refit_keeps_formulas_and_bins_and_follows_the_new_rows():
    (X, margin), (X_new, truth) = mixed(), mixed(seed=1)
    model = StrongClassifier().fit(X, target("binary", margin))
    before = [(v.formula, v.cells.labels()) for v in model.variables_]
    truth = truth - 2 * np.sign(X_new.n0 * X_new.n1) + 1
    y = target("binary", truth.to_numpy(), 1)
    model.refit(X_new, y)
    assert sorted((v.formula, v.cells.labels()) for v in model.variables_) == sorted(before)
    assert roc_auc_score(y, model.margin(X_new)) > roc_auc_score(y, truth) - 0.04
    assert model.predict_proba(X_new)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_a_refit_on_the_training_rows_does_not_grow_overconfident():
    (X, margin), (X_new, truth) = mixed(), mixed(seed=1)
    y, y_new = target("binary", margin), target("binary", truth, 1)
    model = StrongClassifier().fit(X, y)
    before = log_loss(y_new, model.predict_proba(X_new))
    assert log_loss(y_new, model.refit(X, y).predict_proba(X_new)) < before + 0.005


@pytest.mark.parametrize("output", ["contribution", "value"])
def test_fit_transform_is_out_of_fold(output):
    (X, margin), (X_new, truth) = mixed(), mixed(seed=1)
    y, features = target("binary", margin), StrongFeatures(output=output)
    training = features.fit_transform(X, y)
    assert list(training) == list(features.get_feature_names_out())
    honest = roc_auc_score(target("binary", truth, 1), features.transform(X_new)["woe(site)"])
    assert roc_auc_score(y, training["woe(site)"].fillna(0)) == pytest.approx(honest, abs=0.03)
    assert roc_auc_score(y, features.transform(X)["woe(site)"]) > honest + 0.05


def test_values_are_the_formulas_own():
    X, margin = mixed()
    values = StrongFeatures(output="value").fit(X, target("binary", margin)).transform(X)
    name = next(name for name in values if name in ("debt / income", "income / debt", "debt - income", "income - debt"))
    pd.testing.assert_series_equal(values[name], X.eval(name), check_names=False)


def test_a_grid_search_over_a_pipeline():
    X, margin = mixed(3000)
    pipeline = make_pipeline(StrongFeatures(), LogisticRegression())
    search = GridSearchCV(pipeline, {"strongfeatures__max_variables": [1, 8]}, cv=2, scoring="roc_auc")
    search.fit(X, target("binary", margin))
    assert search.best_params_ == {"strongfeatures__max_variables": 8} and search.best_score_ > 0.75


@pytest.mark.parametrize(
    "setting",
    [
        {"max_variables": 0},
        {"max_rounds": 1.5},
        {"validation_fraction": 0.9},
        {"form": "stacked"},
        {"n_jobs": 0},
        {"monotone": {"debt": 2}},
        {"monotone": {"site": 1}, "categorical": ["site"]},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    X, margin = mixed(500)
    with pytest.raises(InputError, match=next(iter(setting))):
        StrongClassifier(**setting).fit(X, target("binary", margin))


def test_only_the_composite_encoder_needs_lightgbm():
    script = """
import sys
class Broken:
    def find_spec(self, name, *_):
        if name == "lightgbm":
            raise OSError("libomp.dylib: image not found")
sys.meta_path.insert(0, Broken())
from strongvar import *
X, y = [[at % 7, at % 3] for at in range(200)], [at % 7 > 2 for at in range(200)]
for make in (StrongClassifier, Scorecard, StrategyEncoder, LofoSelector):
    make().fit(X, y)
try:
    CompositeTargetEncoder().fit(X, y)
except StrongvarError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "cannot load LightGBM" in done.stdout and "libomp on macOS" in done.stdout
