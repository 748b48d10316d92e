"""Keeping a model's test period out of the jobs that choose its columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.history.logs import Log
from strongvar.jobs.choosing import estimator_for
from strongvar.service.options import DATASET_OPTIONS
from strongvar.service.tasks.tables import File, events, labelled
from strongvar.steps.developing import before_out_of_time
from strongvar.steps.reading import Reader
from strongvar.table.text import brief
from strongvar.training.preparation import Training

# Settings of a dataset that are no estimator's parameters.
_OF_THE_JOB = ("target", "skip_label", "champion", "out_of_time")


def earlier_rows(
    X: pa.Table, y: Any, settings: dict[str, Any], logs: dict[str, Log]
) -> tuple[pa.Table, Any, list[str]]:
    """X and y from before the out-of-time period that a fit would take, with a notice if there is one."""
    if (found := before_out_of_time(_as_in_a_fit(X, y, settings, logs), settings.get("out_of_time"))) is None:
        return X, y, []
    time, marks = found
    notice = (
        f"this reads {marks.sum():,} of the {len(marks):,} rows. Those that are out of time by {brief(time)} have no "
        "say in the choice of columns, so that they can still test a model"
    )
    return X.filter(marks), y[marks] if isinstance(y, np.ndarray) else y.filter(marks), [notice]


def own_time(files: Sequence[File], settings: dict[str, Any], history: dict[str, Any]) -> dict[str, str | None]:
    """The `column` that a fit would take for the row's time."""
    table = _as_in_a_fit(*labelled(files, settings), settings, events(history, settings["target"]))
    return {"column": table.spec.roles.time}


def _as_in_a_fit(X: pa.Table, y: Any, settings: dict[str, Any], logs: dict[str, Log]) -> Training:
    reading = {name: value for name, value in settings.items() if name in DATASET_OPTIONS and name not in _OF_THE_JOB}
    options = estimator_for(reading, settings["target"], X, y).options()
    return Reader(options, X, y, history=logs, target=settings["target"]).plain
