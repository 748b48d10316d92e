"""The settings that a model file keeps, so that an edit or a review needs none of them told again."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

from sklearn.base import clone

from strongvar.model import Model
from strongvar.table.hints import listed

_ROLES = ("group", "time", "weight")
_NUMBERS_AND_WORDS = (
    "weight_kind", "detail", "max_levels", "search_rows", "max_bins", "min_bin_share", "min_bin_events", "turns",
)  # fmt: skip


def remembering(model: Model, estimator: Any, **more: Any) -> Model:
    """With those of a fitted estimator's settings that are not the defaults."""
    spec, head, defaults = estimator.spec_, model.head, {f.name: f.default for f in fields(estimator)}
    assert head is not None
    given = {name: getattr(estimator, name) for name in _NUMBERS_AND_WORDS if name in defaults}
    settings = {name: getattr(x, "item", lambda x=x: x)() for name, x in given.items() if x != defaults[name]}
    shares = estimator._class_shares(head.classes, head.event)
    found = {f"{role}_column": getattr(spec.roles, role) for role in _ROLES} | {
        "random_state": spec.seed,
        "class_shares": None if shares is None else shares.tolist(),
        "monotone": {name: sign for name, sign in estimator._monotone(model.names, model.columns).items() if sign},
        "protected": [estimator._column(name, model.names, "protected") for name in listed(estimator.protected)],
    }
    return with_settings(model, **settings, **found, **more)


def with_settings(model: Model, **changes: Any) -> Model:
    settings = {name: x for name, x in (model.about.get("settings", {}) | changes).items() if x or x is False}
    about = {name: fact for name, fact in model.about.items() if name != "settings"}
    return replace(model, about=about | ({"settings": settings} if settings else {}))


def resumed(estimator: Any, model: Model, names: Collection[str]) -> Any:
    """An unfitted copy for rows with these columns. The model's settings fill in where it has the defaults."""
    head, stored = model.head, dict(model.about.get("settings", {}))
    if head and (shares := stored.get("class_shares")):
        order = (head.classes[1 - head.event], head.classes[head.event]) if head.binary else head.classes
        stored["base_rate"] = dict(zip(order, shares, strict=True))
    own = {f.name for f in fields(estimator) if f.init and getattr(estimator, f.name) is f.default}
    settings = {name: x for name, x in stored.items() if name in own}
    copy = clone(estimator).set_params(**settings)
    for name in (f"{role}_column" for role in _ROLES):
        if isinstance(column := getattr(copy, name), str) and column not in names:
            copy.set_params(**{name: None})
    if hasattr(estimator, "feature_names_in_"):
        copy.feature_names_in_ = estimator.feature_names_in_
    return copy


def estimator_of(fitted: Any) -> Any:
    """A fitted estimator as it is, or one that holds a loaded model."""
    from strongvar.estimators.scorecard import Scorecard  # They import this module.
    from strongvar.estimators.strong import StrongClassifier, StrongRegressor

    if not isinstance(fitted, Model):
        return fitted
    head = fitted.head
    assert head is not None
    estimator = (Scorecard if head.scale else StrongClassifier if head.classes else StrongRegressor)()
    estimator._adopt(fitted)
    return estimator
