"""The shapes of what a model file says about its fit. Scoring ignores all this; refits, cards and monitors read it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from strongvar.errors import ModelFileError
from strongvar.formula.groups import ordinary_cells
from strongvar.model.head import Head, Variable
from strongvar.model.model import Model

Check: TypeAlias = Callable[[Any], object]

_CARD_FACTS = {"rises", "trend", "flag", "coefficient", "woe", "event_rate"}


def check_notes(model: Model) -> None:
    """A field may be absent, or unknown to this release. One that it knows must have its shape."""
    cost = _record(sample=_text, metric=_text, **dict.fromkeys(("rows", "before", "after", "reach"), _number))
    checks: dict[str, Check] = {
        "form": lambda form: form in ("single", "cascade"),
        "rows": _not_negative,
        "group": _text,
        "settings": _settings,
        "edits": _list(lambda e: _record(edit=_text)(e) and ("before" not in e or cost(e))),
        "stakes": _each(lambda amount: _text(amount) or _number(amount)),
        "before_refit": _each(lambda figure: figure is None or _number(figure)),
        "review": _each(_list(_each(lambda cell: cell is None or _text(cell) or _number(cell)))),
        "fingerprints": _list(_number),
        "baseline": lambda baseline: model.head and _baseline(baseline, model.head),
        "strategies": _each(
            _record(strategy=bool, reason=_text, rates_of=_text, bins=_list(_text), rates=_list(_number))
        ),
        "recipes": _list(_record(name=_text, formula=_text, importance=_number)),
        "groups": _list(_record(columns=_list(_text))),
    }
    _check(model.about, checks, "about")
    for variable in model.variables:
        where = f"variable {variable.name!r:.60}: smoothing"
        _check(variable.smoothing, _variable_checks(variable), where)
        if _CARD_FACTS & variable.smoothing.keys() and (absent := sorted(_CARD_FACTS - variable.smoothing.keys())):
            raise ModelFileError(f"{where}.{absent[0]} is missing")


def _check(fields: dict[str, Any], checks: dict[str, Check], where: str) -> None:
    for name, check in checks.items():
        if name in fields and not check(fields[name]):
            raise ModelFileError(f"{where}.{name} is not what a fit writes there")


def _variable_checks(variable: Variable) -> dict[str, Check]:
    size, ordered = variable.cells.size, hasattr(variable.cells, "intervals")
    return {
        "direction": lambda way: ordered and type(way) is int and abs(way) == 1,
        "rises": _list(_list(lambda cell: type(cell) is int and 0 <= cell < ordinary_cells(variable.cells), 2)),
        "by_hand": _list(lambda rule: _list(lambda _: True, 2)(rule) and _rule(variable, *rule)),
        "trend": _text,
        "flag": _text,
        "coefficient": _number,
        "woe": _list(_number, size),
        "event_rate": _list(_number, size),
    }


def _settings(settings: Any) -> bool:
    checks = {"monotone": _each(lambda way: way in (-1, 1)), "protected": _list(_text), "class_shares": _shares}
    return isinstance(settings, dict) and all(
        checks.get(name, lambda x: isinstance(x, str | int | float))(value) for name, value in settings.items()
    )


def _rule(variable: Variable, place: Any, action: Any) -> bool:
    def is_cell(place: Any) -> bool:
        size = variable.cells.size
        return -size <= place < size if type(place) is int else place in getattr(variable.cells, "levels", ())

    if place in ("at most", "at least"):
        return _number(action)
    return is_cell(place) and (_number(action) or action in ("neutral", "capped", "worst") or _list(is_cell, 1)(action))


def _baseline(baseline: Any, head: Head) -> bool:
    sizes = {variable.name: variable.cells.size for variable in head.variables}

    def side(shares: Any) -> bool:
        return (
            _record(scores=_list(_shares, len(head.intercept)), variables=_each(_shares))(shares)
            and all(len(bands) == len(cuts) + 1 for bands, cuts in zip(shares["scores"], baseline["cuts"], strict=True))
            and all(sizes.get(name) == len(cells) for name, cells in shares["variables"].items())
        )

    return (
        _record(rows=_not_negative, cuts=_list(_list(_number), len(head.intercept)), new=side)(baseline)
        and ("seen" not in baseline or side(baseline["seen"]))
        and _each(_each(lambda figure: figure is None or _number(figure)))(baseline.get("metrics", {}))
    )


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def _not_negative(value: Any) -> bool:
    return _number(value) and value >= 0


def _shares(value: Any) -> bool:
    return _list(_not_negative)(value) and abs(sum(value) - 1) < 0.01


def _list(item: Check, length: int | None = None) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and length in (None, len(value)) and all(map(item, value))


def _each(item: Check) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(item, value.values()))


def _record(**fields: Check) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(k in value and check(value[k]) for k, check in fields.items())
