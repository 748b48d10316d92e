"""Aggregates in NumPy. Each takes time in proportion to the events plus the rows, however the keys share them.

Events and rows are both put in the order of key and time. A row's window is then a range of events, and both ends of
those ranges rise from row to row. Events that become known out of order form no range. But the rows that see any one
of them do, so there the two change places.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from strongvar.formula import Evaluator
from strongvar.formula.aggregates import Aggregate, Condition
from strongvar.history.relationship import LARGEST, Relationship
from strongvar.history.stamps import DAY
from strongvar.table import Categories, Table, Values
from strongvar.table.scalars import bare

# Series are kept for further aggregates until they hold about this many events together.
_KEPT_EVENTS = 16_000_000
# Of the rows that each event reaches, so many arrays are kept.
_KEPT_PASSINGS = 32
_LIMB = 2.0**32

Range = tuple[np.ndarray, np.ndarray]


def in_order(codes: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """The positions that sort by key, and then by time."""
    by_time = np.arange(len(ticks)) if (ticks[1:] >= ticks[:-1]).all() else np.argsort(ticks)
    packed = codes[by_time].astype(np.int64) << 32 | np.arange(len(ticks))
    packed.sort()
    return np.asarray(by_time[packed & 0xFFFFFFFF])


def as_moments(codes: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """Complex numbers sort by their real part first."""
    moments = np.empty(len(codes), np.complex128)
    moments.real, moments.imag = codes, ticks
    return moments


class Windows:
    """The events must be `in_order`. Rows and events number the keys alike, and -1 is a key without events.

    `known_at` has the ticks at which the events became known, where each has its own.
    """

    def __init__(
        self,
        relationship: Relationship,
        events: Table,
        event_keys: Range,
        codes: np.ndarray,
        ticks: np.ndarray,
        known_at: np.ndarray | None = None,
    ) -> None:
        self.relationship, self.events, self.moments = relationship, events, as_moments(*event_keys)
        self.ticks = ticks
        self._order = in_order(codes, ticks)
        self._codes, self._ticks = codes[self._order], ticks[self._order]
        self._edge = lru_cache(None)(self._find_edge)
        self._passing = lru_cache(_KEPT_PASSINGS)(self._find_passing)
        self._told = None
        if known_at is not None:
            now = as_moments(self._codes, relationship.horizon(self._ticks))
            self._told = now.searchsorted(as_moments(event_keys[0], known_at), side="right")
        self._series = lru_cache(max(_KEPT_EVENTS // (events.rows + 1), 2))(self._make_series)

    def __call__(self, aggregate: Aggregate) -> Values:
        """Its value for each row. Without events a count or a sum is 0, and anything else is missing."""
        series = self._series(aggregate.column, aggregate.where, aggregate.function == "active_days")
        with np.errstate(invalid="ignore", divide="ignore"):
            ordered = self._compute(aggregate, series)
        values = np.empty(len(ordered))
        values[self._order] = ordered
        if self.relationship.result(aggregate).kind != "category":
            return values
        level = self.relationship.result(aggregate).spelling.level
        return Categories(np.nan_to_num(values, nan=-1).astype(np.int32), [level(x) or x for x in series.levels])

    def forget(self) -> None:
        """Give back the memory of what was kept. The caches refer to this object, so it would linger."""
        self._edge.cache_clear()
        self._series.cache_clear()
        self._passing.cache_clear()
        del self._edge, self._passing, self._series

    def _compute(self, aggregate: Aggregate, series: "_Series") -> np.ndarray:
        function, scale = aggregate.function, self.relationship.scale(aggregate)
        length = aggregate.window.ticks if aggregate.window else np.inf
        lag = self.relationship.lag(aggregate)
        seen = self._between(series, lag, length, 0.0)
        if aggregate.clock:
            return (self._ticks - seen.time(function.endswith("_first"))) / scale
        if function == "trend":
            halves = (self._between(series, lag, *ends) for ends in ((length / 2, 0.0), (length, length / 2)))
            later, earlier = (half.total(scale) / half.count() for half in halves)
            return np.asarray((later - earlier) / scale)
        ways: dict[str, Callable[[], Any]] = {
            "count": seen.count,
            "share": lambda: seen.count() / self._between(self._series(None, (), False), lag, length, 0.0).count(),
            "sum": lambda: seen.total(scale) / scale,
            "mean": lambda: seen.total(scale) / seen.count() / scale,
            "min": lambda: seen.extreme(np.fmin),
            "max": lambda: seen.extreme(np.fmax),
            "spread": lambda: seen.extreme(np.fmax) - seen.extreme(np.fmin),
            "last": seen.last,
            "distinct": seen.distinct,
        }
        return np.asarray(ways[{"value": "last", "active_days": "distinct"}.get(function, function)]())

    def _between(self, series: "_Series", lag: float, far: float, near: float) -> "_Ranges | _Stays":
        """The events from `far` to `near` before the end of each row's view."""
        if self._told is None:
            return _Ranges(series, series.before[self._edge(lag, far)], series.before[self._edge(lag, near)])
        first = np.maximum(self._passing(lag, near), self._told)[series.kept]
        return _Stays(series, first, np.maximum(first, self._passing(lag, far)[series.kept]), len(self._codes))

    def _limits(self, lag: float, back: float) -> np.ndarray:
        """The moment so far before the end of each row's view."""
        if self.relationship.time is None:
            return as_moments(self._codes, np.full(len(self._codes), -np.inf if back else np.inf))
        return as_moments(self._codes, self.relationship.view_end(self._ticks, lag) - back)

    def _find_edge(self, lag: float, back: float) -> np.ndarray:
        """For each row, the first event that is not before its limit."""
        return self.moments.searchsorted(self._limits(lag, back))

    def _find_passing(self, lag: float, back: float) -> np.ndarray:
        """For each event, the first row whose limit is past it."""
        return self._limits(lag, back).searchsorted(self.moments, side="right").astype(np.int32)

    def _make_series(self, column: str | None, where: tuple[Condition, ...], days: bool) -> "_Series":
        evaluate, kept = Evaluator(self.events), np.ones(self.events.rows, bool)
        for condition in where:
            kept &= evaluate(self.relationship.test(condition)) == 1
        if column is None:
            return _Series(self.moments, kept, np.floor(self.moments.imag / DAY) if days else None)
        values = self.events.values[column]
        if isinstance(values, Categories):
            forms = [bare(level) for level in values.levels]
            ranks = {form: rank for rank, form in enumerate(sorted(set(forms)))}
            numbers = np.array([*map(ranks.get, forms), np.nan])[values.codes]
            return _Series(self.moments, kept & (values.codes >= 0), numbers, list(ranks))
        numbers = evaluate(self.relationship.number(column))
        return _Series(self.moments, kept & (np.abs(numbers) < LARGEST), numbers)


class _Series:
    """The events that are `kept`, with a number each. Those of a category are its `levels`' ranks.

    `before` turns a position among all events into one among these.
    """

    def __init__(
        self, moments: np.ndarray, kept: np.ndarray, numbers: np.ndarray | None = None, levels: list[str] | None = None
    ) -> None:
        self._all, self.kept = moments, slice(None) if kept.all() else kept
        self.numbers, self.levels = np.empty(0) if numbers is None else numbers[self.kept], levels or []
        self.before = _running(kept, np.int32)
        self._limbs: list[np.ndarray] | None = None

    @cached_property
    def moments(self) -> np.ndarray:
        return self._all[self.kept]

    def limbs(self, scale: float) -> list[np.ndarray]:
        """Running sums of the rounded multiples, in pieces from the highest. They are exact, so no event outside a
        window can touch its last digit.
        """
        if self._limbs is None:
            scaled, limbs = self.numbers * scale, []
            rest = np.where(np.abs(scaled) < 2.0**52, np.floor(scaled + 0.5), scaled)
            while rest.any():
                upper = np.trunc(rest / _LIMB)
                limbs.append(_running(rest - upper * _LIMB, np.int64))
                rest = upper
            self._limbs = limbs[::-1]
        return self._limbs

    @cached_property
    def largest_of_moment(self) -> np.ndarray:
        """Events of one key and time have no order, so the largest of them counts as the last."""
        new = np.append(True, self.moments[1:] != self.moments[:-1])[: len(self.numbers)]
        return np.asarray(np.maximum.reduceat(self.numbers, np.flatnonzero(new))[new.cumsum() - 1])

    @cached_property
    def ranks(self) -> np.ndarray:
        return self.numbers if self.levels else np.unique(self.numbers, return_inverse=True)[1]

    @cached_property
    def repeats(self) -> Range:
        """Each pair of a value's successive occurrences."""
        order = in_order(self.ranks, np.zeros(len(self.numbers)))
        same = self.numbers[order[1:]] == self.numbers[order[:-1]]
        return order[:-1][same], order[1:][same]


@dataclass(frozen=True, eq=False)
class _Ranges:
    """Each row sees the events from its `low` up to its `high`."""

    series: _Series
    low: np.ndarray
    high: np.ndarray

    def count(self) -> np.ndarray:
        return np.asarray(self.high - self.low)

    def total(self, scale: float) -> np.ndarray:
        total = np.zeros(len(self.low))
        for limb in self.series.limbs(scale):
            total = total * _LIMB + (limb[self.high] - limb[self.low])
        return total

    def time(self, first: bool) -> np.ndarray:
        return _where_any(self.series.moments.imag, self.low if first else self.high - 1, self.low < self.high)

    def last(self) -> np.ndarray:
        return _where_any(self.series.largest_of_moment, self.high - 1, self.low < self.high)

    def extreme(self, better: np.ufunc) -> np.ndarray:
        """The ranges' ends cut the events into pieces. Two overlapping runs of 2^k pieces cover any range."""
        numbers, low, high = self.series.numbers, self.low, self.high
        found, rows = np.full(len(low), np.nan), np.flatnonzero(low < high)
        if not len(rows):
            return found
        cuts = np.zeros(len(numbers) + 1, bool)
        cuts[low] = cuts[high] = True
        best, piece = better.reduceat(numbers, np.flatnonzero(cuts[:-1])), _running(cuts, np.int32)
        first, end = piece[low[rows]], piece[high[rows]]
        powers = np.frexp(end - first)[1] - 1
        for power in range(powers.max() + 1):
            run, these = 1 << power, np.flatnonzero(powers == power)
            found[rows[these]] = better(best[first[these]], best[end[these] - run])
            best = better(best[:-run], best[run:])
        return found

    def distinct(self) -> np.ndarray:
        """The events, less those whose value's previous occurrence lies in the range too.

        As both ends rise, the rows whose range holds such a pair are consecutive.
        """
        (earlier, later), size = self.series.repeats, len(self.series.numbers)
        first, end = (
            np.bincount(ends, minlength=size).cumsum()[at] for ends, at in ((self.high, later), (self.low, earlier))
        )
        return np.asarray(self.count() - _covering(first, np.maximum(first, end), len(self.low)))


@dataclass(frozen=True, eq=False)
class _Stays:
    """Each event is seen by the rows from its `first` up to its `end`."""

    series: _Series
    first: np.ndarray
    end: np.ndarray
    rows: int

    def count(self) -> np.ndarray:
        return _covering(self.first, self.end, self.rows)

    def total(self, scale: float) -> np.ndarray:
        total = np.zeros(self.rows)
        for limb in map(np.diff, self.series.limbs(scale)):
            steps = np.zeros(self.rows + 1, np.int64)
            np.add.at(steps, self.first, limb)
            np.subtract.at(steps, self.end, limb)
            total = total * _LIMB + steps.cumsum()[:-1]
        return total

    def time(self, first: bool) -> np.ndarray:
        return self._best(np.fmin if first else np.fmax, self.series.moments.imag)

    def last(self) -> np.ndarray:
        order = np.lexsort((self.series.numbers, self.series.moments.imag))
        place = self._best(np.fmax, np.argsort(order).astype(float))
        return _where_any(self.series.numbers[order], np.nan_to_num(place).astype(np.intp), ~np.isnan(place))

    def extreme(self, better: np.ufunc) -> np.ndarray:
        return self._best(better, self.series.numbers)

    def _best(self, better: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Two overlapping runs of 2^k rows cover any stay. Each run hands its best down to its halves."""
        powers, best = np.frexp(self.end - self.first)[1] - 1, np.full(self.rows, np.nan)
        for power in range(powers.max(initial=-1), -1, -1):
            run, these = 1 << power, np.flatnonzero(powers == power)
            best[run:] = better(best[run:], best[:-run])
            for start in (self.first[these], self.end[these] - run):
                better.at(best, start, values[these])
        return best

    def distinct(self) -> np.ndarray:
        """Each value's stays, cut so that they do not overlap."""
        apart = self.series.ranks.astype(np.int64) * (self.rows + 1)
        order = np.argsort(apart + self.first)
        apart, first, end = apart[order], self.first[order], self.end[order]
        first = np.maximum(first, np.append(0, np.maximum.accumulate(apart + end))[:-1] - apart)
        return _covering(first, np.maximum(first, end), self.rows)


def _covering(first: np.ndarray, end: np.ndarray, rows: int) -> np.ndarray:
    """How many of these runs hold each row."""
    return (np.bincount(first, minlength=rows + 1) - np.bincount(end, minlength=rows + 1)).cumsum()[:-1]


def _running(x: np.ndarray, dtype: type) -> np.ndarray:
    """The sum of all before each position, and of all."""
    sums: np.ndarray = np.zeros(len(x) + 1, dtype)
    np.cumsum(x, dtype=dtype, out=sums[1:])
    return sums


def _where_any(values: np.ndarray, at: np.ndarray, filled: np.ndarray) -> np.ndarray:
    found = np.full(len(at), np.nan)
    found[filled] = values[at[filled]]
    return found
