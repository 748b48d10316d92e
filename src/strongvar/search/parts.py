"""Checking the settings of a constructor or a screener."""

import math
from numbers import Integral, Real

from strongvar.errors import InputError


def check_number(
    part: object, name: str, low: float, high: float = math.inf, *, whole: bool = False, optional: bool = False
) -> None:
    """The part's setting must lie between the bounds, both included."""
    value = getattr(part, name)
    number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (low <= value <= high if number else optional and value is None):
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{type(part).__name__}'s {name} must be a {'whole ' * whole}number {bounds}, not {value!r}")
