import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

from strongvar import LofoSelector
from strongvar.errors import InputError
from strongvar.gam.families import Tweedie
from strongvar.gam.metrics import Deviances
from tests.policies import POWERS, policies


@pytest.mark.parametrize("loss", POWERS)
def test_deviances_add_up_over_shards_to_those_of_scikit_learn(loss):
    X, y, mean = policies(loss, 500)
    weight, power = X.years.to_numpy(), POWERS[loss]
    first, second = (
        Deviances.of(Tweedie(power), np.log(mean[None, part]), y[part], weight[part])
        for part in (slice(100), slice(100, None))
    )
    expected = (
        score(y, mean, sample_weight=weight, power=power) for score in (d2_tweedie_score, mean_tweedie_deviance)
    )
    assert [*(first + second).metrics().values()] == pytest.approx([*expected])


@pytest.mark.parametrize("loss", ["poisson", "gamma", "fraction"])
def test_columns_are_judged_under_the_loss(loss):
    X, y, mean = policies(loss, 2000)
    years = X.pop("years").to_numpy()
    selector = LofoSelector(loss=loss, cv=2).fit(X, y / years, years)
    assert {*selector.selected_} == {"age", "region"} and selector.choice_.metric == "deviance_explained"
    assert selector.reselect(metric="deviance").importances_["age"] > 0
    if loss in POWERS:
        best = d2_tweedie_score(y / years, mean / years, sample_weight=years, power=POWERS[loss])
        assert np.mean(selector.metrics_.baseline["deviance_explained"]) == pytest.approx(best, abs=0.03)


@pytest.mark.parametrize("other", [{"estimator": Ridge()}, {"task": "classification"}])
def test_a_loss_is_for_the_default_model_of_a_number(other):
    with pytest.raises(InputError, match="`loss` is for a target that is a number"):
        LofoSelector(loss="poisson", **other).fit(*policies("poisson", 100)[:2])
