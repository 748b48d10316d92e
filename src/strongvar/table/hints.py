"""What the user says about the columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.table.columns import Column
from strongvar.table.frames import Frame
from strongvar.table.text import brief, nearest

MAX_SPECIAL_CODES = 50


@dataclass(frozen=True)
class Hints:
    """Each hint overrides a guess. Columns are given by name or by position.

    `numeric` columns are numbers or dates, and are never taken for codes or ids. `special` holds codes for all number
    columns, or for each one named. `roles` are columns with another use, such as the group: they are always read, and
    never judged as features. With `counted`, a row stands for many, so a level that occurs once is no id.
    `fraction` is the share of a larger table that the rows are a sample of.
    `typed` columns need no guess: the fit made them.
    `text` columns are free text; unless it is None, others may turn out to be.
    `directed` columns are numeric only because they have a direction, so their special codes are still guessed.
    The `time` is numeric too, but its numbers may be dates, such as 202003.
    """

    categorical: Sequence[str | int] = ()
    special: Sequence[float] | Mapping[Any, Sequence[float]] = ()
    exclude: Sequence[str | int] = ()
    numeric: Sequence[str | int] = ()
    roles: Sequence[str] = ()
    counted: bool = False
    fraction: float = 1.0
    typed: Sequence[Column] = ()
    text: Sequence[str] | None = None
    directed: Sequence[str] = ()
    time: str | None = None


def listed(given: Any) -> list[Any]:
    """A setting that takes one item or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def column_name(frame: Frame, given: Any, setting: str) -> str:
    """The column that a setting means."""
    return column_among(frame.names, frame.named, given, setting)


def column_among(names: Sequence[str], named: bool, given: Any, setting: str) -> str:
    """By name or by position. Unless they were `named`, columns are called x0, x1 and so on."""
    if isinstance(given, Integral) and not isinstance(given, bool):
        if not named and f"x{given}" in names:
            return f"x{given}"
        if 0 <= int(given) < len(names):
            return names[int(given)]
    elif isinstance(given, str) and given in names:
        return given
    raise InputError(f"{setting} names {brief(given)}, which is no column{nearest(str(given), names)}")


def column_names(frame: Frame, given: Any, setting: str) -> set[str]:
    items = listed(given)
    if len(items) == len(frame.names) and all(isinstance(item, bool | np.bool_) for item in items):
        return {name for name, chosen in zip(frame.names, items, strict=True) if chosen}
    return {column_name(frame, item, setting) for item in items}


def special_codes(given: Any) -> tuple[float, ...]:
    codes = listed(given)
    if not all(isinstance(code, Real) and math.isfinite(code) for code in codes):
        raise InputError(f"special codes must be finite numbers, not {brief(given)}")
    if len(codes) > MAX_SPECIAL_CODES:
        raise InputError(f"a column can have {MAX_SPECIAL_CODES} special codes, not {len(codes)}")
    return tuple(sorted({float(code) for code in codes}))
