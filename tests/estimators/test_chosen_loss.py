"""A loss that the fit chose stands what the default always stood."""

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, StrongRegressor, StrongvarWarning, compare

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
y = pd.Series(np.exp(3 + X.sum(axis=1).to_numpy() / 2) * rng.gamma(30, 1 / 30, len(X)))
OLD, NEW = slice(3000), slice(3000, None)


@pytest.fixture
def model():
    model = StrongRegressor().fit(X[OLD], y[OLD])
    assert model.model_.head.loss.name == "poisson"
    return model


def test_a_mistyped_target_does_not_ruin_a_refit(model):
    model.refit(X[NEW], y[NEW].where(X.index[NEW] != 4000, 9_999_999))
    assert model.score(X, y) > 0.8 and any("9999999" in notice for notice in model.notices_)


def test_a_refund_counts_as_zero_and_many_are_an_error(model):
    with pytest.raises(InputError, match="loss='squared'"):
        model.refit(X[NEW], y[NEW] - 10)
    with pytest.warns(StrongvarWarning, match="counts as 0"):
        model.refit(X[NEW], y[NEW].where(X.index[NEW] != 4000, -3))


def test_a_negative_validation_target_keeps_squared_error():
    fitted = StrongRegressor().fit(X[OLD], y[OLD], X_val=X[NEW], y_val=y[NEW].where(X.index[NEW] != 4000, -3))
    assert fitted.model_.head.loss.name == "squared"


def test_it_is_compared_with_a_model_of_squared_error_by_r2(model):
    plain = StrongRegressor(loss="squared").fit(X[OLD], y[OLD])
    for ours, theirs in ((model, plain), (plain, model)):
        found = compare(ours, theirs, X[NEW], y[NEW]).summary
        scores = [side.score(X[NEW], y[NEW]) for side in (ours, theirs)]
        assert [found["challenger"], found["champion"]] == pytest.approx(scores)
