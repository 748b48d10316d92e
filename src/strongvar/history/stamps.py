"""Times that name a whole day, month or longer period. What they stamp is known only when that period has ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from strongvar.formula import DatePart, scalar
from strongvar.formula.scalar import Term

Stamp = Literal["instant", "day", "month", "quarter", "half-year", "year"]

# In ticks.
DAY = 86_400e6
HOUR = DAY / 24
# The most days that each period has.
PERIOD_DAYS = {"instant": 0, "day": 1, "month": 31, "quarter": 92, "half-year": 184, "year": 366}
PERIOD_MONTHS = {"month": 1, "quarter": 3, "half-year": 6, "year": 12}
_PERIODS: tuple[Stamp, ...] = ("day", "month", "quarter", "half-year", "year")
# A few odd times do not make the others exact.
_STAMPED_SHARE = 0.9
# Fewer dates than this may all be the first of a month by chance.
_LEAST_MONTHS = 3
# A time of day may be a zone's midnight if this share of the times have it.
_MIDNIGHT_SHARE = 0.02
# Hardly a zone is this far from UTC, and a month's last midnight in the west would be the next one's first there.
_FARTHEST_ZONE = 14 * HOUR
# The times that are looked at.
_GLANCE = 100_000


@dataclass(frozen=True)
class Stamps:
    """Each time starts a `period`, in a `zone` that is so many ticks ahead of UTC in summer.

    A fiscal period starts `shift` months after the calendar's. Summer time begins and ends in turn at the `summers`.
    """

    period: Stamp = "instant"
    zone: float = 0.0
    shift: int = 0
    summers: tuple[float, ...] = ()

    def horizon(self, ticks: Any) -> Any:
        """The periods that are stamped before this have ended by these times. For an array, or in the portable form.

        Summer time may yet move the stamps of a zone that has shown none. So there a day ends 24 hours after its
        stamp, and the stamp of a longer period may come an hour early.
        """
        if not self.zone:
            return self.start(ticks)
        if self.period != "day":
            return self.start(self.local(ticks)) - (self.zone + HOUR)
        return self.start(self.local(ticks)) - self.zone if self.summers else ticks - (DAY - 1.0)

    def local(self, ticks: Any) -> Any:
        """On the zone's own clock."""
        if not self.summers:
            return ticks + self.zone
        offsets = self.zone - HOUR * (np.arange(1, len(self.summers) + 2) % 2)
        if isinstance(ticks, Term):
            return ticks + scalar.element(scalar.interval(ticks, self.summers), offsets.tolist())
        return ticks + offsets[np.searchsorted(self.summers, ticks, side="right")]

    def start(self, local: Any) -> Any:
        return period_start(local, self.period, self.shift)

    def own_start(self, ticks: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The start of each time's period, on the zone's own clock. The stamps `seen` show which start in summer."""
        starts = np.asarray(self.start(self.local(ticks)))
        if self.summers or not self.zone:
            return starts
        return np.where(np.isin(starts - self.zone, seen), starts, self.start(ticks + self.zone - HOUR))


def stamp_of(ticks: np.ndarray) -> Stamps:
    """The longest period that nearly all of these times start."""
    ticks = ticks[:: len(ticks) // _GLANCE + 1]
    clocks, counts = np.unique(ticks % DAY, return_counts=True)
    midnights = clocks[(counts > _MIDNIGHT_SHARE * len(ticks)) & (clocks % (HOUR / 4) == 0)].tolist()
    best, found = (0, 0), Stamps()
    # Days start at the same instant 13 hours east and 11 west. The east comes first, as it has summer time.
    zones = sorted((day - clock for clock in midnights for day in (0.0, DAY)), key=lambda zone: abs(zone - 1.5 * HOUR))
    for zone in (zone for zone in zones if abs(zone) < _FARTHEST_ZONE):
        local = ticks + zone
        local[local % DAY == HOUR] -= HOUR  # In winter, midnight comes an hour later.
        shift = _fiscal_shift(local)
        for rank, period in enumerate(_PERIODS):
            stamps = Stamps(period, zone, shift % PERIOD_MONTHS.get(period, 1))
            starts = local[stamps.start(local) == local]
            if len(starts) <= _STAMPED_SHARE * len(ticks) or (rank and len(np.unique(starts)) < _LEAST_MONTHS):
                break
            if (rank, len(starts)) > best:
                best, found = (rank, len(starts)), stamps
    return found


def _fiscal_shift(local: np.ndarray) -> int:
    """By the commonest month. Reports of March or December name the last month of their period, and not its first."""
    days, counts = np.unique(local // DAY, return_counts=True)
    month = int(np.bincount(_part("month", days).astype(int), counts).argmax())
    return month - 1 if month % 3 else 0


def period_start(ticks: Any, stamp: Stamp, shift: int = 0) -> Any:
    """For an array, or in the portable form."""
    if stamp == "instant":
        return ticks
    floor: Callable[[Any], Any] = scalar.floor if isinstance(ticks, Term) else np.floor
    days = floor(ticks / DAY)
    if stamp == "day":
        return days * DAY
    if (months := float(PERIOD_MONTHS[stamp])) > 1:
        past = _part("month", days) - (1.0 + shift)
        # Some day in the middle of the period's first month.
        days = days - _part("day", days) + 10.0 - (past - floor(past / months) * months) * 30.0
    return (days - _part("day", days) + 1.0) * DAY


def _part(name: Literal["month", "day"], days: Any) -> Any:
    node = DatePart((), name)
    return (node.scalar if isinstance(days, Term) else node.compute)(days * 86_400.0)
