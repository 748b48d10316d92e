import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from strongvar import InputError, LofoSelector, MarkovBlanketSelector, StrongvarWarning
from tests.selection_tables import linear


@pytest.fixture(
    params=[MarkovBlanketSelector(restarts=3), LofoSelector(LogisticRegression(), k=3)], ids=["blanket", "lofo"]
)
def selector(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
@parametrize_with_checks(
    [MarkovBlanketSelector(n_jobs=1), LofoSelector(n_jobs=1)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "sampling weights are no counts"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_columns_come_back_unchanged_in_the_same_kind_of_frame(selector):
    X, y = linear()
    X = X.assign(b=np.where(X.b > 0, "high", None), c=X.c.astype("float32")).set_axis(X.index[::-1] * 2)
    selector.fit(X, y.to_numpy())
    assert list(selector.get_feature_names_out()) == ["a", "b", "c"]
    shuffled = X[["c", "n1", "b", "a"]].assign(extra=1)
    pd.testing.assert_frame_equal(selector.transform(shuffled), X[["a", "b", "c"]])
    assert selector.transform(pl.from_pandas(shuffled)).equals(pl.from_pandas(X[["a", "b", "c"]]))
    assert selector.transform(pa.table(shuffled)).column_names == ["a", "b", "c"]
    with pytest.raises(InputError, match="'a' is missing"):
        selector.transform(X.drop(columns="a"))


def test_of_two_duplicate_strong_columns_one_survives(selector):
    X, y = linear()
    selector.fit(X.assign(twin=X.a, constant=0, row_id=range(len(X))), y)
    assert set(selector.selected_) == {"a", "b", "c"}
    listed = json.loads(json.dumps(selector.summary(), allow_nan=False))["columns"]
    assert sorted(row["column"] for row in listed) == sorted([*X, "twin", "constant", "row_id"])


def test_the_result_ignores_threads_row_order_and_the_scale_of_weights(selector):
    X, y = linear(800)
    weight = np.random.default_rng(0).random(800) + 0.5
    first = pd.DataFrame(selector.set_params(n_jobs=1).fit(X, y, weight).summary()["columns"])
    again = pickle.loads(pickle.dumps(selector.set_params(n_jobs=3).fit(X, y, weight * 1e6)))
    pd.testing.assert_frame_equal(pd.DataFrame(again.summary()["columns"]), first, check_exact=True)
    assert selector.fit(X[::-1], y[::-1], weight[::-1]).selected_ == again.selected_


def test_weights_decide_which_rows_matter(selector):
    X, y = linear()
    first = np.arange(len(X)) < 1000
    y = np.where(first, y, X.n1 + X.n2 > 0)
    assert selector.fit(X, y, np.where(first, 1, 1e-4)).selected_[0] == "a"
    assert set(selector.fit(X, y, np.where(first, 1e-4, 1)).selected_[:2]) == {"n1", "n2"}


@pytest.mark.parametrize("selector", [MarkovBlanketSelector(), LofoSelector()])
def test_noise_and_tables_without_a_usable_column_give_nothing(selector):
    X, _ = linear(600)
    y = np.random.default_rng(5).random(600) < 0.3
    with pytest.warns(StrongvarWarning, match="no column was selected"):
        assert selector.fit(X.assign(many=[f"v{i % 300}" for i in range(600)]), y).transform(X).shape == (600, 0)
    assert selector.fit(np.zeros((600, 2)), y).selected_ == []
