"""Times that name a whole day, month, quarter or year. What they stamp is known only when that period has ended."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from strongvar.formula import DatePart, scalar
from strongvar.formula.scalar import Term

Stamp = Literal["instant", "day", "month", "quarter", "year"]

# A day, in ticks.
DAY = 86_400e6
_HOUR = DAY / 24
# The most days that each period has.
PERIOD_DAYS = {"instant": 0, "day": 1, "month": 31, "quarter": 92, "year": 366}
_MONTHS = {"month": 1.0, "quarter": 3.0, "year": 12.0}
_PERIODS: tuple[Stamp, ...] = ("day", "month", "quarter", "year")
# A few odd times do not make the others exact.
_STAMPED_SHARE = 0.9
# Fewer dates than this may all be the first of a month by chance.
_LEAST_MONTHS = 3
# A time of day may be a zone's midnight if this share of the times have it.
_MIDNIGHT_SHARE = 0.02
# Hardly a zone is this far from UTC, and a month's last midnight in the west would be the next one's first there.
_FARTHEST_ZONE = 14 * _HOUR
# The times that are looked at.
_GLANCE = 100_000


def stamp_of(ticks: np.ndarray) -> tuple[Stamp, float]:
    """The longest period that nearly all of these times start, and how far ahead of UTC their zone is in summer."""
    ticks = ticks[:: len(ticks) // _GLANCE + 1]
    clocks, counts = np.unique(ticks % DAY, return_counts=True)
    midnights = clocks[(counts > _MIDNIGHT_SHARE * len(ticks)) & (clocks % (_HOUR / 4) == 0)].tolist()
    best: tuple[int, int] = (0, 0)
    found: tuple[Stamp, float] = ("instant", 0.0)
    zones = sorted((day - clock for clock in midnights for day in (0.0, DAY)), key=abs)
    for zone in (zone for zone in zones if abs(zone) < _FARTHEST_ZONE):
        local = ticks + zone
        local[local % DAY == _HOUR] -= _HOUR  # In winter, midnight comes an hour later.
        for rank, period in enumerate(_PERIODS):
            starts = local[period_start(local, period) == local]
            if len(starts) <= _STAMPED_SHARE * len(ticks) or (rank and len(np.unique(starts)) < _LEAST_MONTHS):
                break
            if (rank, len(starts)) > best:
                best, found = (rank, len(starts)), (period, zone)
    return found


def offsets_of(name: str, ticks: float) -> np.ndarray:
    """How far a named zone is ahead of UTC as each month starts, in the year of this time."""
    months = np.datetime64(int(ticks), "us").astype("M8[Y]").astype("M8[M]") + np.arange(12)
    starts, offsets = months.astype("M8[us]").astype(np.int64), np.zeros(12)
    for _ in range(2):  # The second turn looks at the zone's own midnight.
        moments = pa.array(starts - offsets.astype(np.int64), pa.timestamp("us", name)).to_pylist()
        offsets = np.array([moment.utcoffset().total_seconds() * 1e6 for moment in moments])
    return offsets


def seasons(ticks: np.ndarray, stamp: Stamp, zone: float, offsets: np.ndarray | None) -> tuple[float, tuple[int, ...]]:
    """The zone in summer, and the months whose stamps come an hour later.

    The `offsets` of times that have a zone also tell of the months that no stamp has shown yet.
    """
    if stamp == "instant" or (not zone and offsets is None):
        return zone, ()
    if offsets is not None and zone in offsets and np.ptp(offsets) == _HOUR:
        return float(offsets.max()), tuple((np.flatnonzero(offsets < offsets.max()) + 1).tolist())
    if not zone:  # What has only been seen in UTC may be London's winter.
        return _HOUR, tuple(range(1, 13))
    local = np.unique(ticks) + (zone - _HOUR)
    months = _part("month", local[period_start(local, "month") == local] / DAY)
    return zone, tuple(np.unique(months).astype(int).tolist())


def horizon(ticks: Any, stamp: Stamp, zone: float, winter: Sequence[int]) -> Any:
    """The periods that are stamped before this have ended by these times.

    Outside UTC, summer time may move the stamps by an hour, even if it did not at fit. So there a day ends 24 hours
    after its stamp, and the stamp of a longer period may come early.
    """
    if not zone:
        return period_start(ticks, stamp)
    if stamp == "day":
        return ticks - (DAY - 1.0)
    local = ticks + zone
    if winter:
        month = _part("month", local / DAY)
        if isinstance(month, Term):
            local = local - scalar.case([(scalar.equal(month, float(one)), _HOUR) for one in winter], 0.0)
        else:
            local = local - np.isin(month, winter) * _HOUR
    return period_start(local, stamp) - (zone + _HOUR)


def local_start(ticks: np.ndarray, stamp: Stamp, zone: float, stamps: np.ndarray) -> np.ndarray:
    """The start of each time's period, on the zone's own clock. Some `stamps` show which periods start in summer."""
    starts = np.asarray(period_start(ticks + zone, stamp))
    if not zone:
        return starts
    return np.where(np.isin(starts - zone, stamps), starts, period_start(ticks + zone - _HOUR, stamp))


def period_start(ticks: Any, stamp: Stamp) -> Any:
    """For an array, or in the portable form."""
    if stamp == "instant":
        return ticks
    floor: Callable[[Any], Any] = scalar.floor if isinstance(ticks, Term) else np.floor
    days = floor(ticks / DAY)
    if stamp == "day":
        return days * DAY
    if (months := _MONTHS[stamp]) > 1:
        past = _part("month", days) - 1.0
        # Some day in the middle of the period's first month.
        days = days - _part("day", days) + 10.0 - (past - floor(past / months) * months) * 30.0
    return (days - _part("day", days) + 1.0) * DAY


def _part(name: Literal["month", "day"], days: Any) -> Any:
    node = DatePart((), name)
    return (node.scalar if isinstance(days, Term) else node.compute)(days * 86_400.0)
