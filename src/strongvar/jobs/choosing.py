"""Choosing the estimator for a target and the settings that a user gave, as the command and the service do."""

from collections.abc import Mapping
from typing import Any

from strongvar.errors import InputError
from strongvar.estimators.scorecard import Scorecard
from strongvar.estimators.strong import StrongClassifier, StrongRegressor
from strongvar.parameters.table import ALERTS
from strongvar.table import read_target
from strongvar.table.hints import listed
from strongvar.table.text import brief

_NAMING = (
    "text",
    "categorical",
    "numeric",
    "exclude",
    "protected",
    "group_column",
    "time_column",
    "weight_column",
    "offset_column",
    "exposure_column",
)


def job_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes those out that `fit_job` has as its own keywords."""
    own = {name: settings.pop(name, None) for name in ("champion", "out_of_time", *ALERTS)}
    return own | {"segments": settings.pop("segment", ())}


def estimator_for(settings: Mapping[str, Any], target: str, X: Any, y: Any) -> Any:
    """Unfitted. `settings` are its parameters, and may also hold `task` and `scorecard`."""
    given = dict(settings)
    if named := [name for name in _NAMING if target in listed(given.get(name))]:
        raise InputError(f"{named[0]} names the target, {brief(target)}; to choose how that is read, set the task")
    scorecard = given.pop("scorecard", False)
    implied = "regression" if {"loss", "exposure_column"} & given.keys() else "auto"
    task = given.pop("task", "classification" if scorecard or "pos_label" in given else implied)
    classes = read_target(y, X, task, given.get("pos_label")).classes
    if scorecard and len(classes) != 2:
        found = (
            f"has {brief(list(classes))}: to leave out the rows of one, pass `skip_label`" if classes else "is a number"
        )
        raise InputError(f"a scorecard needs a target of two classes, but this one {found}")
    estimator = (Scorecard if scorecard else StrongClassifier if classes else StrongRegressor)()
    if foreign := [name for name in given if name not in estimator.get_params()]:
        what = "a scorecard" if scorecard else "a classifier that is no scorecard" if classes else "regression"
        raise InputError(f"{foreign[0]} does not apply to {what}")
    return estimator.set_params(**given)
