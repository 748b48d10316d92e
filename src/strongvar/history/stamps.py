"""Times that name a whole day, month or longer period. What they stamp is known only when that period has ended."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from strongvar.formula import DatePart, scalar
from strongvar.formula.scalar import Term

Stamp = Literal["instant", "day", "week", "month", "quarter", "half-year", "year"]

# In ticks.
DAY = 86_400e6
HOUR = DAY / 24
# The most days that each period has.
PERIOD_DAYS = {"instant": 0, "day": 1, "week": 7, "month": 31, "quarter": 92, "half-year": 184, "year": 366}
PERIOD_MONTHS = {"month": 1, "quarter": 3, "half-year": 6, "year": 12}


@dataclass(frozen=True)
class Stamps:
    """Each time starts a `period`, in a `zone` that is so many ticks ahead of UTC in summer, or in one east of that.

    A fiscal period starts `shift` months after the calendar's. Summer time begins and ends in turn at the `summers`.
    A stamp comes at most this `early` before UTC starts its period. A `rolling` period may start in any month, as a
    week may on any day, and lasts its full length from there.

    Among exact times, those at one of the `midnights`, which are UTC's times of day, are bare dates.
    """

    period: Stamp = "instant"
    zone: float = 0.0
    early: float = 0.0
    shift: int = 0
    summers: tuple[float, ...] = ()
    rolling: bool = False
    midnights: tuple[float, ...] = ()

    def placed(self, ticks: Any) -> Any:
        """With each bare date at the last tick of its day. For an array, or in the portable form."""
        if not self.midnights:
            return ticks
        clock = ticks - period_start(ticks, "day")
        if isinstance(ticks, Term):
            return scalar.case([(scalar.equal(clock, x), ticks + (DAY - 1.0)) for x in self.midnights], ticks)
        return ticks + (DAY - 1.0) * np.isin(clock, self.midnights)

    def as_written(self, placed: Any) -> Any:
        """Undoes `placed`, for an array or one time."""
        for midnight in self.midnights:
            placed = placed - (DAY - 1.0) * ((placed + 1.0) % DAY == midnight)
        return placed

    def horizon(self, ticks: Any) -> Any:
        """The periods that are stamped before this have ended by these times. For an array, or in the portable form.

        Where it is not known when a zone's clocks change, its day ends 24 hours after the stamp.
        """
        if self.period == "week":
            return replace(self, period="day").horizon(ticks) - 6 * DAY
        if self.period == "day" and self.early and not self.summers:
            return ticks - (DAY - 1.0)
        if self.rolling and (months := PERIOD_MONTHS.get(self.period, 1)) > 1:
            start = period_start(period_start(self.local(ticks), "month") - (30 * months - 40) * DAY, "month")
        else:
            start = self.start(self.local(ticks))
        return start - self.early if self.early else start

    def local(self, ticks: Any) -> Any:
        """On the zone's own clock."""
        if not self.summers:
            return ticks + self.zone if self.zone else ticks
        offsets = self.zone - HOUR * (np.arange(1, len(self.summers) + 2) % 2)
        if isinstance(ticks, Term):
            return ticks + scalar.element(scalar.interval(ticks, self.summers), offsets.tolist())
        return ticks + offsets[np.searchsorted(self.summers, ticks, side="right")]

    def start(self, local: Any) -> Any:
        return period_start(local, self.period, self.shift)

    def own_start(self, ticks: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The start of each time's period, on the zone's own clock. Some may be among the stamps `seen`."""
        local = self.local(ticks)
        if self.early:
            local = np.where(np.isin(ticks, seen), ticks + self.early, local)
        return np.asarray(self.start(local))


def period_start(ticks: Any, stamp: Stamp, shift: int = 0) -> Any:
    """For an array, or in the portable form. A week starts on any day."""
    if stamp == "instant":
        return ticks
    floor: Callable[[Any], Any] = scalar.floor if isinstance(ticks, Term) else np.floor
    days = floor(ticks / DAY)
    if stamp in ("day", "week"):
        return days * DAY
    if (months := float(PERIOD_MONTHS[stamp])) > 1:
        past = date_part("month", days) - (1.0 + shift)
        # Some day in the middle of the period's first month.
        days = days - date_part("day", days) + 10.0 - (past - floor(past / months) * months) * 30.0
    return (days - date_part("day", days) + 1.0) * DAY


def date_part(name: Literal["month", "day"], days: Any) -> Any:
    node = DatePart((), name)
    return (node.scalar if isinstance(days, Term) else node.compute)(days * 86_400.0)
