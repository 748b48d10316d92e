"""A selector from settings that are only words and numbers, as the command and the service have them."""

from collections.abc import Mapping
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from strongvar.errors import InputError
from strongvar.estimators.blanket import MarkovBlanketSelector
from strongvar.estimators.lofo import LofoSelector
from strongvar.table import read_target
from strongvar.table.text import brief


def selector_named(method: str, given: Mapping[str, Any], X: Any, y: Any) -> MarkovBlanketSelector | LofoSelector:
    """An unfitted selector. `given` holds its parameters, with a word for the estimator, and may name the "target"."""
    if method not in ("blanket", "lofo"):
        raise InputError(f"method must be blanket or lofo, not {brief(method)}")
    settings = {name: value for name, value in given.items() if name not in ("target", "skip_label")}
    selector = MarkovBlanketSelector(target_name=given.get("target")) if method == "blanket" else LofoSelector()
    if foreign := [name for name in settings if name not in selector.get_params()]:
        raise InputError(f"{foreign[0]} does not apply to the method {method}")
    if "estimator" in settings:
        classes = bool(read_target(y, X, settings.get("task", "auto")).classes)
        settings["estimator"] = _estimator(settings["estimator"], classes)
    return selector.set_params(**settings)


def _estimator(word: str, classes: bool) -> Any:
    if word == "linear":
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000) if classes else Ridge())
    if word == "trees":
        return (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(max_depth=4)
    raise InputError(f"estimator must be linear or trees, not {brief(word)}")
