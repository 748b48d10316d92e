import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from strongvar import InputError
from tests.inputs.loans import loans, make
from tests.states import training_of

X, y = loans(400)


def training(X=X, y=y, weights=None, **settings):
    return training_of(make("StrongClassifier", **settings), X, y, weights)


def test_role_columns_are_read_but_are_no_features():
    frame = X.assign(customer=[f"c{i}" for i in range(400)], base=0.5, w=2.0)
    roles = {"group_column": "customer", "time_column": "opened", "offset_column": "base", "weight_column": "w"}
    found = training(frame, weight_kind="count", **roles)
    # The time stays among them for its parts, and for the ages of other dates.
    assert list(found.rows.table.columns) == ["region", "grade", "branch", "income", "bureau", "opened"]
    assert (found.rows.grouped, set(found.rows.offset), set(found.rows.weight)) == (True, {0.5}, {2})


def test_groups_share_a_fold_and_rows_without_one_do_not():
    group = np.where(np.arange(400) < 200, np.arange(400) // 10, np.nan)
    folds = training(X.drop(columns="opened").assign(g=group), group_column="g").rows.fold
    assert (folds[:200].reshape(20, 10).std(axis=1) == 0).all()
    assert len(set(folds[200:])) == 10


def test_folds_follow_time():
    rows = training(time_column="opened").rows
    assert (np.diff(rows.fold[np.argsort(rows.time)].astype(int)) >= 0).all()


def test_sampling_weights_add_up_to_the_effective_sample_size():
    weights = np.where(y, 1000.0, 3000.0)
    assert training(weights=weights).rows.weight.sum() == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_a_shard_is_labelled_on_the_first_rows_terms():
    weights, frame = np.arange(400.0), X.assign(g=np.arange(400) // 4)
    first = training(frame, weights=weights, group_column="g", pos_label=0)
    spec = pickle.loads(pickle.dumps(first.spec))
    shard = spec.shard(frame[:50].astype(str), y[:50].astype(str), weights[:50])
    for part in ("y", "weight", "fold"):
        assert_array_equal(getattr(shard, part), getattr(first.rows, part)[:49])
    assert len(spec.shard(frame[:0], y[:0])) == 0
    assert set(spec.rows(frame, y, np.full(400, 9.0)).weight) == {1}


def test_fit_transform_also_returns_rows_of_weight_zero():
    encoder, weights = make("StrategyEncoder"), np.arange(400) % 2
    found = encoder.fit_transform(X, y, sample_weight=weights)
    assert_array_equal(found[::2], encoder.transform(X[::2]))
    assert_array_equal(found[1::2], make("StrategyEncoder").fit_transform(X[1::2], y[1::2]))


def test_random_states():
    draws = [training(random_state=seed).rows.draw for seed in (None, 0, 1, np.random.RandomState(0))]
    assert [np.array_equal(draws[0], draw) for draw in draws] == [True, True, False, False]


def test_only_a_frame_has_feature_names():
    encoder = make("StrategyEncoder").fit(X, y)
    assert list(encoder.feature_names_in_) == list(X.columns)
    assert not hasattr(encoder.fit(X.to_numpy(), y), "feature_names_in_")
    assert encoder.n_features_in_ == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": np.where(X.index == 5, -1, 1)}, "negative in row 5"),
        ({"weights": np.where(X.index == 5, np.nan, 1)}, "sample_weight is missing"),
        ({"weights": np.zeros(400)}, "every weight is zero"),
        ({"weights": np.ones(3)}, "X has 400 rows, and sample_weight has 3"),
        ({"weights": np.ones(400), "weight_column": "bureau"}, "given twice"),
        ({"weight_kind": "counts"}, "one of sampling, count"),
        ({"group_column": "regoin"}, "nearest name is 'region'"),
        ({"X": X.assign(g=1), "group_column": "g"}, "only one group"),
        ({"time_column": "income"}, "has no time in row"),
        ({"time_column": "region"}, "is no number"),
        ({"offset_column": "opened"}, "must hold numbers"),
        ({"random_state": -1}, "random_state"),
        ({"X": sparse.eye(400).tocsr()}, "sparse input is not supported"),
        ({"y": None}, "requires y to be passed"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        training(**arguments)
