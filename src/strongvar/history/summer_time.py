"""When the clocks change in the zone whose midnights a history's stamps are."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa

from strongvar.history.stamps import DAY, HOUR, Stamps

# A model knows the changes of so many days after its last stamp. Later it keeps to winter time, and so is never early.
_AHEAD = 20 * 365
_EPOCH = datetime(1970, 1, 1)


def with_summers(stamps: Stamps, ticks: np.ndarray, place: str | None, zoned: bool | None) -> Stamps:
    """With the zone's summer time, if the times are of one, and name that `place` or have shown a change."""
    if stamps.period == "instant" or not (stamps.zone or zoned) or stamps.early > stamps.zone + HOUR:
        return stamps
    local = np.unique(ticks) + stamps.zone
    local = local[np.isin(local % DAY, (0, HOUR))]
    shown = dict(zip((local // DAY).astype(int).tolist(), stamps.zone - local % DAY, strict=True))
    names, first, last = available_timezones(), min(shown), max(shown)
    places = _explaining(shown, names & {place})
    if not places and len({*shown.values()}) > 1:
        places = _explaining(shown, sorted(names))
    if places:
        # Zones that have agreed so far may part later. Follow the most of them.
        coming = [tuple(_offsets(zone, range(last, last + 366))) for zone in places]
        zone = places[coming.index(Counter(coming).most_common(1)[0][0])]
        offsets = np.array(_offsets(zone, range(first, last + _AHEAD)))
        if (summer := offsets[-366:].max()) - offsets[-366:].min() == HOUR:
            # The clocks have changed by noon.
            noons = (first + np.flatnonzero(np.diff(offsets >= summer, prepend=False)) - 0.5) * DAY - summer
            return replace(stamps, zone=float(summer), early=float(summer), summers=tuple(noons.tolist()))
    # What has only been seen in UTC may be London's winter.
    return replace(stamps, early=stamps.early or HOUR)


def zones_of(place: str, ticks: np.ndarray) -> set[float]:
    """How far the place is ahead of UTC in the months of the year up to the last time."""
    months = pa.array((ticks.max() - np.arange(12) * 30 * DAY).astype(np.int64), pa.timestamp("us", place))
    return {moment.utcoffset().total_seconds() * 1e6 for moment in months.to_pylist()}


def _explaining(shown: dict[int, float], names: Iterable[str]) -> list[ZoneInfo]:
    """The zones that were so far ahead of UTC as those days began."""
    return [zone for zone in map(ZoneInfo, names) if all(_offsets(zone, [day]) == [x] for day, x in shown.items())]


def _offsets(zone: ZoneInfo, days: Iterable[int]) -> list[float]:
    offsets = (zone.utcoffset(_EPOCH + timedelta(day)) or timedelta() for day in days)
    return [offset.total_seconds() * 1e6 for offset in offsets]
