"""Both selectors, and the first two parts of leave-one-feature-out selection on their own."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError, StrongvarWarning
from strongvar.estimators.blanket import MarkovBlanketSelector
from strongvar.estimators.lofo import LofoSelector
from strongvar.estimators.scorecard import Scorecard
from strongvar.estimators.strong import StrongRegressor
from strongvar.jobs.encoding import ENCODERS
from strongvar.jobs.selectors import selector_named
from strongvar.search.trace import Progress
from strongvar.selection.ranking import Group
from strongvar.service.options import PERIOD, RATE
from strongvar.service.tasks.periods import earlier_rows
from strongvar.service.tasks.tables import STAND_IN, File, events, labelled
from strongvar.table import Column, Frame, conform, read_target
from strongvar.table.losses import exposures


def check(kind: str, settings: dict[str, Any]) -> None:
    """Refuse settings that would suit no table."""
    selector_named(kind, {name: settings[name] for name in settings.keys() - RATE - PERIOD.keys()}, *STAND_IN).options()


def blanket(progress: Progress, **rows: Any) -> dict[str, Any]:
    selector, X, y, logs = _selector("blanket", **rows)
    details = selector.fit(X, y, history=logs, progress=progress).summary()
    return {"selected": details.pop("selected"), "notices": details.pop("notices"), "details": details}


def lofo(progress: Progress, **rows: Any) -> dict[str, Any]:
    selector, X, y, logs = _selector("lofo", **rows)
    details = asdict(selector.fit(X, y, history=logs, progress=progress).choice_)
    return selector.metrics_.to_json() | {"selected": details.pop("selected"), "details": details}


def group(**rows: Any) -> dict[str, Any]:
    selector, X, y, logs = _selector("lofo", **rows)
    return {"groups": list(map(asdict, selector.make_groups(X, y, history=logs)))}


def measure(groups: list[dict[str, Any]], progress: Progress, **rows: Any) -> dict[str, Any]:
    selector, X, y, logs = _selector("lofo", **rows)
    return selector.measure(X, y, [Group(**group) for group in groups], history=logs, progress=progress).to_json()


def _selector(method: str, files: Sequence[File], settings: dict[str, Any], history: dict[str, Any]) -> tuple[Any, ...]:
    """The selector, X, y and the open histories."""
    logs = events(history, settings["target"])
    X, y, notices = earlier_rows(*labelled(files, settings), settings, logs)
    for notice in notices:
        warnings.warn(notice, StrongvarWarning, stacklevel=2)
    X, y, given = _as_rates(X, y, {name: value for name, value in settings.items() if name not in PERIOD})
    # The blanket's tests need no loss, and another estimator has its own.
    if method == "lofo" and "estimator" not in given and settings.get("loss", "auto") != "auto":
        given["loss"] = settings["loss"]
    return selector_named(method, given, X, y), X, y, logs


def _as_rates(X: pa.Table, y: Any, settings: dict[str, Any]) -> tuple[pa.Table, Any, dict[str, Any]]:
    """Under a loss the target is a number. Over an exposure it is a rate, which counts for as much as that exposure."""
    exposure, weight = settings.get("exposure_column"), settings.get("weight_column")
    numeric = {"task": "regression"} if settings.keys() & RATE else {}
    settings = numeric | {name: value for name, value in settings.items() if name not in RATE}
    if exposure is None:
        return X, y, settings
    if settings["task"] == "classification":
        raise InputError("an exposure is for a target that is a number, such as a count of claims")
    frame = Frame(X)
    table = conform(frame, [Column(name, "number") for name in (exposure, weight) if name])
    lengths = exposures(table, exposure, frame.row)
    rates = read_target(y, X, "regression").values / lengths
    X = X.set_column(frame.positions[exposure], exposure, pa.array(lengths * (table.numbers(weight) if weight else 1)))
    barred = [name for name in (*settings.get("exclude", ()), weight) if name not in (None, exposure)]
    settings = {name: value for name, value in settings.items() if name != "weight_kind"}
    return X, rates, settings | {"weight_column": exposure, "exclude": barred}


def defaults() -> dict[str, dict[str, Any]]:
    """Those of each method's settings that are plain values."""
    kinds = {"fit": StrongRegressor, "scorecard": Scorecard, "blanket": MarkovBlanketSelector, "lofo": LofoSelector}
    return {
        method: {name: value for name, value in kind().get_params().items() if isinstance(value, str | int | float)}
        for method, kind in (kinds | ENCODERS).items()
    }
