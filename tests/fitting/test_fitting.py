"""The end of a fit goes through summed passes, as it would on a cluster."""

import numpy as np
import pytest

from strongvar import StrongClassifier, StrongRegressor
from strongvar.fitting.pipeline import fit
from strongvar.search.settings import Settings
from strongvar.training.passes import MemorySource
from strongvar.training.threads import Threads
from tests.planted import mixed, target
from tests.source_of_shards import StatelessShards


@pytest.mark.parametrize("search_rows", [200_000, 2000])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_two_shards_without_state_give_the_same_model_in_few_passes(task, search_rows):
    X, margin = mixed(6000)
    estimator = StrongRegressor() if task == "regression" else StrongClassifier()
    training, settings = (
        estimator._training(X, target(task, margin), None, estimator._task),
        Settings(search_rows=search_rows),
    )
    shards = StatelessShards(training.rows, 2)
    sharded, whole = (
        fit(training, source, settings, Threads()) for source in (shards, MemorySource(training.rows, Threads()))
    )
    assert 5 < shards.passes <= 60
    assert [v.formula for v in sharded.model.variables] == [v.formula for v in whole.model.variables]
    assert np.abs(sharded.model.margin(X) - whole.model.margin(X)).max() < 1e-3 * whole.model.margin(X).std()


def test_the_trace_accounts_for_every_column_and_round():
    X, margin = mixed()
    lines = []
    model = StrongClassifier().fit(X.assign(same=1), target("binary", margin), progress=lines.append)
    trace = model.trace_
    assert {*trace.unused, *(name for v in model.variables_ for name in v.columns)} == {*X, "same"}
    assert lines[: len(trace.rounds)] == [str(step) for step in trace.rounds]
    assert trace.rounds[1].held_out_loss < trace.rounds[0].held_out_loss < trace.start.held_out_loss
    assert trace.stopped and any(not trial.kept and trial.reason for trial in trace.rounds[1].trials)
