"""Times that name a whole day, month, quarter or year. What they stamp is known only when that period has ended."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from strongvar.formula import DatePart, scalar
from strongvar.formula.scalar import Term

Stamp = Literal["instant", "day", "month", "quarter", "year"]

# A day, in ticks.
DAY = 86_400e6
_MONTHS = {"month": 1.0, "quarter": 3.0, "year": 12.0}
_PERIODS: tuple[Stamp, ...] = ("day", "month", "quarter", "year")
# A few odd times do not make the others exact.
_STAMPED_SHARE = 0.9
# Fewer dates than this may all be the first of a month by chance.
_LEAST_MONTHS = 3


def stamp_of(ticks: np.ndarray) -> Stamp:
    """The longest period that nearly all of these times start."""
    stamp: Stamp = "instant"
    for period in _PERIODS:
        starts = ticks[period_start(ticks, period) == ticks]
        if len(starts) <= _STAMPED_SHARE * len(ticks) or (period != "day" and len(np.unique(starts)) < _LEAST_MONTHS):
            break
        stamp = period
    return stamp


def period_start(ticks: Any, stamp: Stamp) -> Any:
    """For an array, or in the portable form."""
    if stamp == "instant":
        return ticks
    portable = isinstance(ticks, Term)
    floor: Callable[[Any], Any] = scalar.floor if portable else np.floor

    def part(name: Literal["month", "day"], days: Any) -> Any:
        node = DatePart((), name)
        return (node.scalar if portable else node.compute)(days * 86_400.0)

    days = floor(ticks / DAY)
    if stamp == "day":
        return days * DAY
    if (months := _MONTHS[stamp]) > 1:
        past = part("month", days) - 1.0
        # Some day in the middle of the period's first month.
        days = days - part("day", days) + 10.0 - (past - floor(past / months) * months) * 30.0
    return (days - part("day", days) + 1.0) * DAY
