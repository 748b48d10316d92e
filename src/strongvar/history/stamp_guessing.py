"""Telling from some times which period they name, if any."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from strongvar.history.stamps import DAY, HOUR, PERIOD_MONTHS, Stamp, Stamps, date_part, period_start

_PERIODS: tuple[Stamp, ...] = ("day", "month", "quarter", "half-year", "year")
# Some exact times do not make the others exact.
_STAMPED_SHARE = 2 / 3
# From this share, times that may name a longer period than was taken are pointed out.
PARTLY = 0.2
# Such times stand out if they are so much commoner than most other times.
_EXCESS, _MOST = 3, 0.9
# Fewer dates than this may all be the first of a month by chance.
_LEAST_MONTHS = 3
# A time of day may be a zone's midnight if this share of the times have it.
_MIDNIGHT_SHARE = 0.02
# Hardly a zone is this far from UTC, and a month's last midnight in the west would be the next one's first there.
_FARTHEST_ZONE = 14 * HOUR
# Stamps may name weeks if this share of them are on Sundays or Mondays, as counted from 1970, and there are enough.
_NEARLY_ALL, _WEEK_STARTS, _LEAST_WEEKS = 0.95, (3, 4), 7
# Fewer gaps between the times of a key may all be whole days by chance.
_LEAST_GAPS = 20
# The times that are looked at.
_GLANCE = 100_000


def stamp_of(ticks: np.ndarray, keys: np.ndarray | None = None) -> Stamps:
    """The longest period that most of these times start, in one zone or in several.

    Only their `keys` can tell the midnights of several zones from several hours of one.
    """
    at = _glance(len(ticks))
    ticks, keys = ticks[at], None if keys is None else keys[at]
    clocks, counts = np.unique(ticks % DAY, return_counts=True)
    midnights = clocks[(counts > _MIDNIGHT_SHARE * len(ticks)) & (clocks % (HOUR / 4) == 0)].tolist()
    if not midnights:
        return Stamps()
    # Days start at the same instant 13 hours east and 11 west. The east comes first, as it has summer time.
    zones = sorted((day - clock for clock in midnights for day in (0.0, DAY)), key=lambda zone: abs(zone - 1.5 * HOUR))
    found = [(0, 0, Stamps())]
    for zone in (zone for zone in zones if abs(zone) < _FARTHEST_ZONE):
        local = ticks + zone
        local[local % DAY == HOUR] -= HOUR  # In winter, midnight comes an hour later.
        rank, starts, stamps = _longest(local)
        if rank:
            found.append((rank, int(starts.sum()), replace(stamps, zone=zone, early=zone and zone + HOUR)))
    if len(midnights) > 1:
        local = np.where(np.isin(ticks % DAY, midnights), period_start(ticks + _FARTHEST_ZONE - 1, "day"), ticks)
        rank, starts, stamps = _longest(local)
        if rank > 1 or (rank and keys is not None and _keep_their_hour(ticks, keys)):
            west, east = float((local - ticks)[starts].min()), float((local - ticks)[starts].max())
            found.append((rank, int(starts.sum()), replace(stamps, zone=west, early=max(east, 0) + HOUR)))
    return max(found, key=lambda one: one[:2])[2]


def on_any_calendar(stamps: Stamps, ticks: np.ndarray, keys: np.ndarray) -> Stamps:
    """For events of these times and keys, so that no row sees its own period of another zone or fiscal year."""
    if (period := stamps.period) == "instant":
        return stamps
    at = _glance(len(ticks))
    days = (ticks[at] + stamps.early) // DAY
    if period == "day":
        early = stamps.zone + DAY - HOUR - 1.0 if stamps.summers else stamps.early
        return replace(stamps, period="week" if _are_weeks(days) else "day", early=early)
    months = days.astype("M8[D]").astype("M8[M]").astype(float)
    # Reports of March, June, September and December name the last month of their period.
    if np.mean(months % 3 == 2) < _NEARLY_ALL:
        for longer in _PERIODS[_PERIODS.index(period) + 1 :]:
            if _are_apart(months, keys[at], PERIOD_MONTHS[longer]):
                stamps = replace(stamps, period=longer)
    return replace(stamps, rolling=True, early=stamps.early and max(stamps.early, _FARTHEST_ZONE))


def _glance(count: int) -> np.ndarray | slice:
    """The times to look at. Every third of a panel's monthly statements would pass for quarterly ones."""
    return slice(None) if count <= _GLANCE else np.sort(np.random.default_rng(0).choice(count, _GLANCE, replace=False))


def _longest(local: np.ndarray) -> tuple[int, np.ndarray, Stamps]:
    """The place of the longest period that most of these start, counted from 1, which of them do, and that period."""
    found, shift = (0, np.zeros(len(local), bool), Stamps()), _fiscal_shift(local)
    for rank, period in enumerate(_PERIODS, 1):
        stamps = Stamps(period, shift=shift % PERIOD_MONTHS.get(period, 1))
        starts = stamps.start(local) == local
        if starts.mean() <= _STAMPED_SHARE or (rank > 1 and len(np.unique(local[starts])) < _LEAST_MONTHS):
            break
        found = rank, starts, stamps
    return found


def _keep_their_hour(ticks: np.ndarray, keys: np.ndarray) -> bool:
    """Whether a key's times have one time of day, but for summer time."""
    gaps = _gaps(ticks, keys)
    return len(gaps) >= _LEAST_GAPS and bool(np.mean((gaps + HOUR) % DAY <= 2 * HOUR) > _NEARLY_ALL)


def _are_weeks(days: np.ndarray) -> bool:
    """Matches or races may all be on Sundays too, but hardly on every one."""
    starts = np.unique(days[first := np.isin(days % 7, _WEEK_STARTS)])
    return bool(
        first.mean() > _NEARLY_ALL and len(starts) > _LEAST_WEEKS and np.mean(np.diff(starts) == 7) > _NEARLY_ALL
    )


def _are_apart(times: np.ndarray, keys: np.ndarray, step: int) -> bool:
    """Whether a key's times are whole steps from each other."""
    gaps = _gaps(times, keys)
    return len(gaps) >= _LEAST_GAPS and bool(np.mean(gaps % step == 0) > _NEARLY_ALL)


def _gaps(times: np.ndarray, keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys, kind="stable")
    gaps = np.diff(times[order])[np.diff(keys[order]) == 0]
    return np.asarray(gaps[gaps != 0])


def bare_share(ticks: np.ndarray, midnights: Collection[float] = (0.0,)) -> float:
    """The share of these times that are dates among exact ones, or 0 if their midnights are no commoner than usual."""
    ticks = ticks[_glance(len(ticks))]
    return _excess(ticks, ticks % DAY, midnights)


def month_share(ticks: np.ndarray) -> float:
    """Likewise, the share of these dates that may name a month."""
    ticks = ticks[_glance(len(ticks))]
    return _excess(ticks, date_part("day", ticks // DAY), (1.0,))


def _excess(ticks: np.ndarray, parts: np.ndarray, firsts: Collection[float]) -> float:
    """Some hours and days start a longer period by chance, about as often as each of the others occurs."""
    starts = np.isin(parts, [*firsts])
    if starts.sum() <= _LEAST_GAPS or len(np.unique(ticks[starts])) < _LEAST_MONTHS:
        return 0.0
    others = np.unique(parts[~starts], return_counts=True)[1]
    return float(starts.mean()) if not len(others) or starts.sum() > _EXCESS * np.quantile(others, _MOST) else 0.0


def _fiscal_shift(local: np.ndarray) -> int:
    """By the commonest month. Reports of March or December name the last month of their period, and not its first."""
    days, counts = np.unique(local // DAY, return_counts=True)
    month = int(np.bincount(date_part("month", days).astype(int), counts).argmax())
    return month - 1 if month % 3 else 0
