"""Aggregates in NumPy. Each takes time in proportion to the events plus the rows, however the keys share them.

Events and rows are both put in the order of key and time. A row's window is then a range of events, and both ends of
those ranges rise from row to row. Events that become known out of order form no range. But the rows that see any one
of them do, so there the two change places.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from strongvar.formula import Evaluator
from strongvar.formula.aggregates import Aggregate, Condition, Match
from strongvar.formula.reducers import Kind, Tally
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


class _Last(NamedTuple):
    """As far back as the last so many events."""

    events: int


# Numbers the values of the matched columns alike for the events and for the rows, with -1 for one that meets none.
Pairing = Callable[[tuple[Match, ...]], Range]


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
        known_at: np.ndarray | None,
        pairing: Pairing,
    ) -> None:
        self.relationship, self.events, self.moments = relationship, events, as_moments(*event_keys)
        self.ticks, self._known_at, self._pairing = ticks, known_at, pairing
        self._order = in_order(codes, ticks)
        self._codes, self._ticks = codes[self._order], ticks[self._order]
        self._edge = lru_cache(None)(self._find_edge)
        self._passing = lru_cache(_KEPT_PASSINGS)(self._find_passing)
        self._reach: Callable[[float, int], np.ndarray] = self._find_reach
        self._told = None
        if known_at is not None:
            now = as_moments(self._codes, relationship.horizon(self._ticks))
            self._told = now.searchsorted(as_moments(event_keys[0], known_at), side="right")
        self.series = lru_cache(max(_KEPT_EVENTS // (events.rows + 1), 2))(self._make_series)
        self._matched: dict[tuple[Match, ...], Windows] = {}

    def __call__(self, aggregate: Aggregate) -> Values:
        """Its value for each row. Without events a count or a sum is 0, and anything else is missing."""
        known, reducer = self.relationship, aggregate.reducer
        own = self._matching(aggregate.matches) if aggregate.matches else self
        series = own.series(*known.series(aggregate))
        lag, scale, length = known.lag(aggregate), known.scale(aggregate), aggregate.window and aggregate.window.ticks
        far = _Last(aggregate.last) if aggregate.last else length or np.inf
        half = (length or 0.0) / 2

        @cache
        def seen(part: str) -> _Ranges | _Stays:
            if part == "all":
                return self.between(self.series(None, (), False), lag, far, 0.0)
            return own.between(series, lag, half if part == "later" else far, half if part == "earlier" else 0.0)

        def taken(tally: Tally) -> np.ndarray:
            values = _TALLIES[tally.kind](seen(tally.part), scale)
            return (self if tally.part == "all" else own).unsorted(values)

        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.asarray(reducer.finish(list(map(taken, reducer.tallies)), self.ticks, scale))
        if (result := known.result(aggregate)).kind != "category":
            return values
        levels = [result.spelling.level(x) or x for x in series.levels]
        return Categories(np.nan_to_num(values, nan=-1).astype(np.int32), levels)

    def forget(self) -> None:
        """Give back the memory of what was kept. The caches refer to this object, so it would linger."""
        for matched in self._matched.values():
            matched.forget()
        self._edge.cache_clear()
        self.series.cache_clear()
        self._passing.cache_clear()
        del self._edge, self._passing, self.series, self._reach, self._matched

    def unsorted(self, ordered: np.ndarray) -> np.ndarray:
        values = np.empty(len(ordered))
        values[self._order] = ordered
        return values

    def _matching(self, matches: tuple[Match, ...]) -> "Windows":
        """The same rows and events, with the matched values as a further part of the key."""
        if matches not in self._matched:
            (theirs, own), codes = self._pairing(matches), self.unsorted(self._codes).astype(np.int64)
            kept = np.flatnonzero(theirs >= 0)
            pairs = self.moments.real[kept].astype(np.int64) << 32 | theirs[kept]
            order = np.argsort(pairs, kind="stable")
            at, pairs, wanted = kept[order], pairs[order], np.where((codes < 0) | (own < 0), -1, codes << 32 | own)
            # A pair's code is the place of its first event.
            codes = pairs.searchsorted(wanted)
            codes[np.append(pairs, -2)[codes] != wanted] = -1
            keys, told = (pairs.searchsorted(pairs), self.moments.imag[at]), self._known_at
            told = None if told is None else told[at]
            matched = Windows(self.relationship, self.events.take(at), keys, codes, self.ticks, told, self._pairing)
            matched._reach = lambda lag, events: self.unsorted(self._reach(lag, events))[matched._order]
            self._matched[matches] = matched
        return self._matched[matches]

    def between(self, series: "_Series", lag: float, far: float | _Last, near: float) -> "_Ranges | _Stays":
        """The events from `far` to `near` before the end of each row's view."""
        if self._told is None:
            return _Ranges(series, series.before[self._edge(lag, far)], series.before[self._edge(lag, near)])
        first = np.maximum(self._passing(lag, near), self._told)[series.kept]
        return _Stays(series, first, np.maximum(first, self._passing(lag, far)[series.kept]), len(self._codes))

    def _limits(self, lag: float, back: float | _Last) -> np.ndarray:
        """The moment so far before the end of each row's view."""
        if isinstance(back, _Last):
            return as_moments(self._codes, self._reach(lag, back.events))
        if self.relationship.time is None:
            return as_moments(self._codes, np.full(len(self._codes), -np.inf if back else np.inf))
        return as_moments(self._codes, self.relationship.view_end(self._ticks, lag) - back)

    def _find_reach(self, lag: float, events: int) -> np.ndarray:
        """For each row, the time of the earliest of its last so many events, or -inf if it sees fewer."""
        if self._told is None:
            at = self._edge(lag, 0.0) - events
        else:
            first, places = np.maximum(self._passing(lag, 0.0), self._told), np.arange(len(self.moments))
            # Each turn finds every row's latest event. For the next, an event enters only once a later one has.
            for _ in range(events):
                latest = np.full(len(self._codes) + 1, -1)
                np.maximum.at(latest, first, places)
                at = np.maximum.accumulate(latest)[:-1]
                first = np.maximum(first, at.searchsorted(places, side="right"))
        found = np.append(self.moments, -2)[at.clip(-1)]
        return np.where(found.real == self._codes, found.imag, -np.inf)

    def _find_edge(self, lag: float, back: float | _Last) -> np.ndarray:
        """For each row, the first event that is not before its limit."""
        return self.moments.searchsorted(self._limits(lag, back))

    def _find_passing(self, lag: float, back: float | _Last) -> np.ndarray:
        """For each event, the first row whose limit is past it."""
        return self._limits(lag, back).searchsorted(self.moments, side="right").astype(np.int32)

    def _make_series(
        self, column: str | None, where: tuple[Condition, ...], days: bool, centre: float = 0.0, loose: bool = False
    ) -> "_Series":
        evaluate, kept = Evaluator(self.events), np.ones(self.events.rows, bool)
        for condition in where:
            kept &= evaluate(self.relationship.test(condition)) == 1
        if column is None:
            return _Series(self.moments, kept, np.floor(self.moments.imag / DAY) if days else None)
        values = self.events.values[column]
        if isinstance(values, Categories):
            forms = [bare(level).lower() if loose else bare(level) for level in values.levels]
            ranks = {form: rank for rank, form in enumerate(sorted(set(forms)))}
            numbers = np.array([*map(ranks.get, forms), np.nan])[values.codes]
            return _Series(self.moments, kept & (values.codes >= 0), numbers, list(ranks))
        numbers = evaluate(self.relationship.number(column))
        return _Series(self.moments, kept & (np.abs(numbers) < LARGEST), numbers - centre if centre else numbers)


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
        self._limbs: dict[int, list[np.ndarray]] = {}

    @cached_property
    def moments(self) -> np.ndarray:
        return self._all[self.kept]

    def limbs(self, scale: float, power: int) -> list[np.ndarray]:
        """Running sums of the rounded multiples to this power, in pieces from the highest. They are exact, so no event
        outside a window can touch its last digit.
        """
        if power not in self._limbs:
            scaled, limbs = self.numbers * scale, []
            rest = np.where(np.abs(scaled) < 2.0**52, np.floor(scaled + 0.5), scaled) ** power
            while rest.any():
                upper = np.trunc(rest / _LIMB)
                limbs.append(_running(rest - upper * _LIMB, np.int64))
                rest = upper
            self._limbs[power] = limbs[::-1]
        return self._limbs[power]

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

    def total(self, scale: float, power: int) -> np.ndarray:
        total = np.zeros(len(self.low))
        for limb in self.series.limbs(scale, power):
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

    def total(self, scale: float, power: int) -> np.ndarray:
        total = np.zeros(self.rows)
        for limb in map(np.diff, self.series.limbs(scale, power)):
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


_TALLIES: dict[Kind, Callable[[_Ranges | _Stays, float], np.ndarray]] = {
    "count": lambda seen, scale: seen.count(),
    "total": lambda seen, scale: seen.total(scale, 1),
    "squares": lambda seen, scale: seen.total(scale, 2),
    "distinct": lambda seen, scale: seen.distinct(),
    "least": lambda seen, scale: seen.extreme(np.fmin),
    "greatest": lambda seen, scale: seen.extreme(np.fmax),
    "earliest": lambda seen, scale: seen.time(first=True),
    "latest": lambda seen, scale: seen.time(first=False),
    "last": lambda seen, scale: seen.last(),
}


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
