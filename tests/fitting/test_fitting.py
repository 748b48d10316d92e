"""The end of a fit goes through summed passes, as it would on a cluster."""

import re
from dataclasses import replace

import numpy as np
import pytest

from strongvar import StrongClassifier, StrongRegressor
from strongvar.steps.fit import fit
from strongvar.steps.reading import Reader
from tests.applicants import applicants
from tests.planted import mixed, target
from tests.source_of_shards import StatelessShards


@pytest.mark.parametrize("search_rows", [200_000, 2000])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_two_shards_without_state_give_the_same_model_in_few_passes(task, search_rows):
    X, margin = mixed(6000)
    estimator = (StrongRegressor if task == "regression" else StrongClassifier)(search_rows=search_rows, n_jobs=1)
    reader = Reader(estimator.options(), X, target(task, margin))
    shards = StatelessShards(reader.plain.rows, 2)
    (sharded, _), (whole, _) = (fit(reader, replace(reader.plain, source=source), print) for source in (shards, None))
    assert 5 < shards.passes <= 60
    assert [v.formula for v in sharded.variables] == [v.formula for v in whole.variables]
    assert np.abs(sharded.margin(X) - whole.margin(X)).max() < 1e-3 * whole.margin(X).std()


def test_the_trace_accounts_for_every_column_and_round():
    X, margin = mixed()
    lines = []
    model = StrongClassifier(validation_fraction=0.05).fit(
        X.assign(same=1), target("binary", margin), progress=lines.append
    )
    trace = model.trace_
    assert {*trace.unused, *(name for v in model.variables_ for name in v.columns)} == {*X, "same"}
    assert lines[: len(trace.rounds)] == [str(step) for step in trace.rounds]
    assert trace.rounds[1].held_out_loss < trace.rounds[0].held_out_loss < trace.start.held_out_loss
    assert trace.stopped and any(not trial.kept and trial.reason for trial in trace.rounds[1].trials)


@pytest.mark.parametrize("search_rows", [100, 200])
def test_a_tiny_search_still_sees_enough_rows_to_find_the_true_formulas(search_rows):
    fitted = StrongClassifier(search_rows=search_rows).fit(*applicants(5000))
    (rule,) = {variable.name for variable in fitted.variables_} - {"debt / income", "score", "region", "age"}
    assert re.fullmatch(r"calls >= \S+ and visits >= \S+", rule) and len(fitted.variables_) == 5
    assert fitted.trace_.search_rows == 1000 and fitted.search_rows == search_rows
