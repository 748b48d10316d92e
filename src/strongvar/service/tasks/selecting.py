"""Both selectors, and the first two parts of leave-one-feature-out selection on their own."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from strongvar.estimators.blanket import MarkovBlanketSelector
from strongvar.estimators.lofo import LofoSelector
from strongvar.estimators.scorecard import Scorecard
from strongvar.estimators.strong import StrongRegressor
from strongvar.jobs.selectors import selector_named
from strongvar.search.trace import Progress
from strongvar.selection.ranking import Group
from strongvar.service.tasks.tables import STAND_IN, File, events, labelled


def check(kind: str, settings: dict[str, Any]) -> None:
    """Refuse settings that would suit no table."""
    selector_named(kind, settings, *STAND_IN)._check_parameters()


def blanket(
    files: Sequence[File], settings: dict[str, Any], history: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    selector, X, y = _selector("blanket", files, settings)
    details = selector.fit(X, y, history=events(history, settings["target"]), progress=progress).summary()
    return {"selected": details.pop("selected"), "notices": details.pop("notices"), "details": details}


def lofo(
    files: Sequence[File], settings: dict[str, Any], history: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    selector, X, y = _selector("lofo", files, settings)
    details = asdict(selector.fit(X, y, history=events(history, settings["target"]), progress=progress).choice_)
    return selector.metrics_.to_json() | {"selected": details.pop("selected"), "details": details}


def group(files: Sequence[File], settings: dict[str, Any], history: dict[str, Any]) -> dict[str, Any]:
    selector, X, y = _selector("lofo", files, settings)
    return {"groups": list(map(asdict, selector.make_groups(X, y, history=events(history, settings["target"]))))}


def measure(
    files: Sequence[File],
    settings: dict[str, Any],
    history: dict[str, Any],
    groups: list[dict[str, Any]],
    progress: Progress,
) -> dict[str, Any]:
    selector, X, y = _selector("lofo", files, settings)
    return dict(
        selector.measure(
            X, y, [Group(**group) for group in groups], history=events(history, settings["target"]), progress=progress
        ).to_json()
    )


def _selector(method: str, files: Sequence[File], settings: dict[str, Any]) -> tuple[Any, Any, Any]:
    X, y = labelled(files, settings)
    return selector_named(method, settings, X, y), X, y


def defaults() -> dict[str, dict[str, Any]]:
    """Those of each method's settings that are plain values."""
    kinds = {"fit": StrongRegressor, "scorecard": Scorecard, "blanket": MarkovBlanketSelector, "lofo": LofoSelector}
    return {
        method: {name: value for name, value in kind().get_params().items() if isinstance(value, str | int | float)}
        for method, kind in kinds.items()
    }
