import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from strongvar import InputError, LofoSelector, StrongvarError, StrongvarWarning
from strongvar.selection.lofo import choose_groups
from tests.selection_tables import family, linear

FOLDS = KFold(3, shuffle=True, random_state=0)
SCORING = {"binary": "roc_auc", "multiclass": "neg_log_loss", "number": "r2"}


def exact(**settings):
    return LogisticRegression(solver="newton-cholesky", tol=1e-9, **settings)


@pytest.mark.parametrize(
    ("estimator", "task", "cv", "gap"),
    [
        (exact(), "binary", FOLDS, 1e-4),
        (exact(C=np.inf), "binary", ShuffleSplit(3, test_size=0.3, random_state=0), 1e-4),
        (make_pipeline(StandardScaler(), exact(C=0.003, class_weight="balanced")), "binary", FOLDS, 1e-4),
        (exact(C=0.1, class_weight={0: 3}), "multiclass", FOLDS, 5e-4),
        (LinearRegression(), "number", FOLDS, 1e-7),
        (Ridge(300), "number", FOLDS, 1e-7),
        (DecisionTreeClassifier(max_depth=3, random_state=0), "binary", FOLDS, 1e-12),
        (LinearSVC(random_state=0), "binary", FOLDS, 1e-12),
        (GaussianNB(), "multiclass", FOLDS, 1e-12),
    ],
)
def test_importances_are_those_of_true_refits(estimator, task, cv, gap):
    X, y = linear(task=task)
    selector = LofoSelector(estimator, cv).fit(X, y)
    whole = cross_val_score(estimator, X.to_numpy(), y, cv=cv, scoring=SCORING[task])
    for name in X:
        falls = whole - cross_val_score(estimator, X.drop(columns=name).to_numpy(), y, cv=cv, scoring=SCORING[task])
        np.testing.assert_allclose(selector.fold_importances_[name], falls, atol=gap)
        assert (selector.importances_[name], selector.spreads_[name]) == pytest.approx(
            (falls.mean(), falls.std()), abs=gap
        )


def test_the_fast_path_equals_refits_on_weights_categories_blanks_and_outliers():
    class Unrecognised(LogisticRegression):
        pass

    X, y = linear()
    rng = np.random.default_rng(1)
    X = X.assign(c=np.exp(X.c / 2), b=pd.qcut(X.b, 5, labels=list("vwxyz")), a=X.a.where(rng.random(len(X)) > 0.1))
    weight, estimators = rng.random(len(X)) + 0.2, (exact(), Unrecognised(**exact().get_params()))
    fast, slow = (LofoSelector(estimator).fit(X, y, weight).importances_ for estimator in estimators)
    assert fast == pytest.approx(slow, abs=1e-4)


@pytest.mark.parametrize("mode", ["refit", "shard", "mask"])
@pytest.mark.parametrize("estimator", [None, LogisticRegression(), GaussianNB()])
def test_every_mode_finds_the_columns_that_matter(estimator, mode):
    X, y = linear()
    selector = LofoSelector(estimator, 3, mode=mode, threshold=0.002).fit(X, y.map({0: "good", 1: "bad"}))
    assert (selector.selected_[0], set(selector.selected_)) == ("a", {"a", "b", "c"})


@pytest.mark.parametrize("task", ["multiclass", "number"])
def test_the_additive_model_serves_every_target(task):
    assert LofoSelector(cv=2, k=3).fit(*linear(task=task)).selected_ == ["a", "b", "c"]


def test_in_the_additive_model_another_column_stands_in():
    X, y = linear(task="number")
    X = X[["a", "c"]].assign(shadow=X.a + 0.4 * X.n1)
    refitted, masked = (LofoSelector(cv=2, mode=mode).fit(X, y).importances_["a"] for mode in ("refit", "mask"))
    assert 0.03 < refitted < 0.15 < 0.4 < masked


def test_shards_of_a_table_sorted_by_its_target_can_be_learned_from():
    X, y = linear(40_000)
    order = np.argsort(y)
    assert LofoSelector(GaussianNB(), 2, mode="shard", k=1).fit(X.iloc[order], y.iloc[order]).selected_ == ["a"]


def test_near_duplicates_look_useless_alone_and_matter_together():
    X, y = linear()
    X = X.assign(near=X.a + np.random.default_rng(1).normal(0, 0.02, len(X)), same=X.c)
    apart = LofoSelector(LogisticRegression(), column_groups=None).fit(X, y)
    assert len(apart.groups_) == len(apart.importances_) == 7
    assert max(abs(apart.importances_[name]) for name in ("a", "near", "c", "same")) < 1e-3
    together = LofoSelector(LogisticRegression(), k=1).fit(X, y)
    assert together.selected_ == ["a", "near"]
    assert together.importances_["a"] == together.importances_["near"] > 0.05


@pytest.mark.parametrize("estimator", [None, LinearRegression(), DecisionTreeRegressor(max_depth=4)])
def test_columns_that_together_replace_any_one_of_them_are_not_all_dropped(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3)) @ rng.normal(size=(3, 12)) + 0.2 * rng.normal(size=(1500, 12))
    y = X.sum(axis=1) / X.sum(axis=1).std() + rng.normal(size=1500)
    kept = LofoSelector(estimator, 3).fit_transform(X, y)
    assert LinearRegression().fit(kept, y).score(kept, y) > LinearRegression().fit(X, y).score(X, y) - 0.02


def test_a_pipeline_that_picks_columns_by_name_gets_a_frame():
    X, y = linear()
    X = X.assign(b=np.where(X.b > 0, "high", "low"), constant=1)
    encode = make_column_transformer((OneHotEncoder(), ["b"]), (StandardScaler(), ["a", "c", "constant"]))
    selector = LofoSelector(make_pipeline(encode, LogisticRegression()), threshold=0).fit(X, y)
    assert (set(selector.selected_), selector.importances_["n1"]) == ({"a", "b", "c"}, 0)


def test_the_three_parts_give_what_fit_does():
    X, y = linear()
    selector = LofoSelector(LogisticRegression(), k=2, column_groups={"noise": ["n1", 4]})
    groups = selector.make_groups(X, y)
    choice = choose_groups(selector.measure(X, y, groups), k=2)
    assert not hasattr(selector, "n_features_in_")
    assert (groups, choice) == (selector.fit(X, y).groups_, selector.choice_)
    assert list(selector.reselect(k=1, metric="ks").transform(X)) == ["a"]
    assert [label.get_text() for label in selector.plot(most=2).get_yticklabels()] == ["a", "b"]


def test_given_folds_count_rows_of_weight_zero():
    X, y = linear(600)
    weight, folds = np.arange(600) >= 100, [(np.arange(400), np.arange(400, 600))]
    weighted = LofoSelector(GaussianNB(), folds).fit(X, y, weight * 1.0)
    dropped = LofoSelector(GaussianNB(), [(np.arange(300), np.arange(300, 500))]).fit(X[100:], y[100:])
    assert weighted.importances_ == dropped.importances_


def test_few_events_are_dealt_to_every_fold_and_too_few_are_an_error():
    X, _ = linear(200)
    assert np.isfinite(list(LofoSelector(GaussianNB()).fit(X, np.arange(200) < 4).importances_.values())).all()
    with pytest.warns(StrongvarWarning, match="3 folds and not 4"):
        assert len(LofoSelector(LogisticRegression()).fit(X, np.arange(200) < 3).fold_importances_["a"]) == 3
    with pytest.raises(StrongvarError, match="fold 3 failed: its held-out rows are all of one class"):
        LofoSelector(LogisticRegression(), KFold(3)).fit(X, np.arange(200) % 100 < 3)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_counts_give_about_what_repeated_rows_do(estimator):
    X, y = family(6000)
    X = X.drop(columns="noise")
    table = X.assign(y=y).value_counts().reset_index()
    counted = LofoSelector(estimator, weight_column="count", weight_kind="count").fit(table.drop(columns="y"), table.y)
    assert counted.importances_ == pytest.approx(LofoSelector(estimator).fit(X, y).importances_, abs=0.005)


class Brittle(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] < 5:
            raise RuntimeError("too\nnarrow")
        return super().fit(X, y)


class Vague(GaussianNB):
    def predict_proba(self, X):
        return np.full((len(X), 2), np.nan)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(Brittle(), "fold 1 without 'a' failed: RuntimeError: too narrow"), (Vague(), "fold 1 failed: .* not finite")],
)
def test_a_failed_fold_is_an_error(estimator, message):
    with pytest.raises(StrongvarError, match=message):
        LofoSelector(estimator).fit(*linear(200))


def test_weights_are_never_ignored():
    with pytest.raises(StrongvarError, match="takes no sample_weight"):
        LofoSelector(KNeighborsClassifier()).fit(*linear(200), np.arange(1, 201))


@pytest.mark.parametrize(
    "settings",
    [{"cv": 1}, {"k": 0}, {"mode": "drop"}, {"metric": "r2"}, {"column_groups": "all"}, {"estimator": "linear"}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        LofoSelector(**settings).fit(*linear(100))


def test_a_flag_in_words_is_seen_to_be_related_on_few_events():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"fault": rng.choice(["own", "other"], 1000, p=[0.7, 0.3]), "x": rng.normal(size=1000)})
        groups = LofoSelector().make_groups(X, rng.random(1000) < np.where(X.fault == "own", 0.09, 0.01))
        assert groups[0].related
