import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from strongvar import InputError, LofoSelector, MarkovBlanketSelector, StrongClassifier
from strongvar.estimators.thinning import thinned
from tests.selection_tables import family, linear


def fit(X, y, settings=None, **selectors):
    return StrongClassifier(stages=thinned(**selectors), **{"retire": "formula", "n_jobs": 1} | (settings or {})).fit(
        X, y
    )


@pytest.mark.parametrize(
    ("selector", "table", "kept"),
    [
        (MarkovBlanketSelector(), family, {"parent", "child", "spouse"}),
        (LofoSelector(LogisticRegression(), k=2), linear, {"a", "b"}),
    ],
)
def test_the_loop_builds_only_on_the_thinned_pool(selector, table, kept):
    trace = fit(*table(), pool=selector).trace_
    assert {name for round in trace.rounds for trial in round.trials for name in trial.columns} == kept


@pytest.mark.parametrize("form", ["single", "cascade"])
@pytest.mark.parametrize(
    "selector", [MarkovBlanketSelector(form="crude", thresholds=(0.1, 0.3)), LofoSelector(LogisticRegression(), k=2)]
)
def test_a_selector_thins_the_variables(selector, form):
    X, y = linear()
    X = X.assign(customer=np.arange(len(X)) // 2, day=np.arange(len(X)))
    model = fit(
        X, y, {"form": form, "group_column": "customer", "time_column": "day", "max_rounds": 1}, result=selector
    )
    assert [variable.name for variable in model.variables_] == ["a", "b"]


def test_only_a_selector_can_thin():
    with pytest.raises(InputError, match="can thin the loop"):
        fit(*linear(200), pool=LogisticRegression())
