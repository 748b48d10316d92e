"""Aggregates in NumPy. Each takes time in proportion to the events plus the rows, however the keys share them.

Events and rows are both put in the order of key and time. A row's window is then a range of events, and both ends of
those ranges rise from row to row.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from strongvar.formula import Evaluator
from strongvar.formula.aggregates import Aggregate, Condition
from strongvar.history.relationship import DAY, LARGEST, Relationship
from strongvar.table import Categories, Table, Values
from strongvar.table.scalars import bare

# Series are kept for further aggregates until they hold about this many events together.
_KEPT_EVENTS = 16_000_000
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
    """The events must be `in_order`. Rows and events number the keys alike, and -1 is a key without events."""

    def __init__(
        self, relationship: Relationship, events: Table, event_keys: Range, codes: np.ndarray, ticks: np.ndarray
    ) -> None:
        self.relationship, self.events, self.moments = relationship, events, as_moments(*event_keys)
        self._order = in_order(codes, ticks)
        self._codes, self._ticks = codes[self._order], ticks[self._order]
        self._edge = lru_cache(None)(self._find_edge)
        self._series = lru_cache(max(_KEPT_EVENTS // (events.rows + 1), 2))(self._make_series)

    def __call__(self, aggregate: Aggregate) -> Values:
        """Its value for each row. Without events a count or a sum is 0, and anything else is missing."""
        series = self._series(aggregate.column, aggregate.where, aggregate.function == "active_days")
        with np.errstate(invalid="ignore", divide="ignore"):
            ordered = self._compute(aggregate, series)
        values = np.empty(len(ordered))
        values[self._order] = ordered
        if self.relationship.result(aggregate).kind == "number":
            return values
        level = self.relationship.result(aggregate).spelling.level
        return Categories(np.nan_to_num(values, nan=-1).astype(np.int32), [level(x) or x for x in series.levels])

    def forget(self) -> None:
        """Give back the memory of what was kept. The caches refer to this object, so it would linger."""
        self._edge.cache_clear()
        self._series.cache_clear()
        del self._edge, self._series

    def _compute(self, aggregate: Aggregate, series: "_Series") -> np.ndarray:
        function, scale = aggregate.function, self.relationship.scale(aggregate)
        length = aggregate.window.ticks if aggregate.window else np.inf
        start, end = self._edge(length), self._edge(0.0)
        low, high = series.before[start], series.before[end]
        if aggregate.clock:
            at = low if function.endswith("_first") else high - 1
            return (self._ticks - _where_any(series.moments.imag, at, low < high)) / scale
        if function == "trend":
            middle = series.before[self._edge(length / 2)]
            later, earlier = (series.total(a, b, scale) / (b - a) for a, b in ((middle, high), (low, middle)))
            return np.asarray((later - earlier) / scale)
        ways: dict[str, Callable[[], Any]] = {
            "count": lambda: high - low,
            "share": lambda: (high - low) / (end - start),
            "sum": lambda: series.total(low, high, scale) / scale,
            "mean": lambda: series.total(low, high, scale) / (high - low) / scale,
            "min": lambda: series.extreme(np.minimum, low, high),
            "max": lambda: series.extreme(np.maximum, low, high),
            "spread": lambda: series.extreme(np.maximum, low, high) - series.extreme(np.minimum, low, high),
            "last": lambda: _where_any(series.largest_of_moment, high - 1, low < high),
            "distinct": lambda: series.distinct(low, high),
        }
        return np.asarray(ways[{"value": "last", "active_days": "distinct"}.get(function, function)]())

    def _find_edge(self, back: float) -> np.ndarray:
        """For each row, its key's first event that is at most this far before the end of its view."""
        if self.relationship.time is None:
            limits = np.full(len(self._codes), -np.inf if back else np.inf)
        else:
            limits = self._ticks - self.relationship.lag - back
        return self.moments.searchsorted(as_moments(self._codes, limits))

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
        self._all, self._kept = moments, slice(None) if kept.all() else kept
        self.numbers, self.levels = np.empty(0) if numbers is None else numbers[self._kept], levels or []
        self.before = _running(kept, np.int32)
        self._limbs: list[np.ndarray] | None = None

    @cached_property
    def moments(self) -> np.ndarray:
        return self._all[self._kept]

    def total(self, low: np.ndarray, high: np.ndarray, scale: float) -> np.ndarray:
        """The sum of the rounded multiples. It is exact, so no event outside a range can touch its last digit."""
        if self._limbs is None:
            scaled, limbs = self.numbers * scale, []
            rest = np.where(np.abs(scaled) < 2.0**52, np.floor(scaled + 0.5), scaled)
            while rest.any():
                upper = np.trunc(rest / _LIMB)
                limbs.append(_running(rest - upper * _LIMB, np.int64))
                rest = upper
            self._limbs = limbs
        total = np.zeros(len(low))
        for limb in reversed(self._limbs):
            total = total * _LIMB + (limb[high] - limb[low])
        return total

    def extreme(self, better: np.ufunc, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The ranges' ends cut the events into pieces. Two overlapping runs of 2^k pieces cover any range."""
        found, rows = np.full(len(low), np.nan), np.flatnonzero(low < high)
        if not len(rows):
            return found
        cuts = np.zeros(len(self.numbers) + 1, bool)
        cuts[low] = cuts[high] = True
        best, piece = better.reduceat(self.numbers, np.flatnonzero(cuts[:-1])), _running(cuts, np.int32)
        first, end = piece[low[rows]], piece[high[rows]]
        powers = np.frexp(end - first)[1] - 1
        for power in range(powers.max() + 1):
            run, these = 1 << power, np.flatnonzero(powers == power)
            found[rows[these]] = better(best[first[these]], best[end[these] - run])
            best = better(best[:-run], best[run:])
        return found

    @cached_property
    def largest_of_moment(self) -> np.ndarray:
        """Events of one key and time have no order, so the largest of them counts as the last."""
        new = np.append(True, self.moments[1:] != self.moments[:-1])[: len(self.numbers)]
        return np.asarray(np.maximum.reduceat(self.numbers, np.flatnonzero(new))[new.cumsum() - 1])

    def distinct(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The events, less those whose value's previous occurrence lies in the range too.

        As both ends rise, the rows whose range holds such a pair are consecutive.
        """
        earlier, later = self._repeats
        first, end = (
            np.bincount(ends, minlength=len(self.numbers)).cumsum()[at] for ends, at in ((high, later), (low, earlier))
        )
        held = first < end
        opened, closed = (np.bincount(rows[held], minlength=len(low) + 1) for rows in (first, end))
        return np.asarray(high - low - (opened - closed).cumsum()[:-1])

    @cached_property
    def _repeats(self) -> Range:
        ranks = self.numbers if self.levels else np.unique(self.numbers, return_inverse=True)[1]
        order = in_order(ranks, np.zeros(len(ranks)))
        same = self.numbers[order[1:]] == self.numbers[order[:-1]]
        return order[:-1][same], order[1:][same]


def _running(x: np.ndarray, dtype: type) -> np.ndarray:
    """The sum of all before each position, and of all."""
    sums: np.ndarray = np.zeros(len(x) + 1, dtype)
    np.cumsum(x, dtype=dtype, out=sums[1:])
    return sums


def _where_any(values: np.ndarray, at: np.ndarray, filled: np.ndarray) -> np.ndarray:
    found = np.full(len(at), np.nan)
    found[filled] = values[at[filled]]
    return found
