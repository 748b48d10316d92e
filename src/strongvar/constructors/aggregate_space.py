"""The aggregates that one history could give: a few to start from, and each one's neighbours.

Where many keys are as old as the log, a lifetime's aggregate would grow as the log does. It then gets a window that
the log already fills: at the median row for a count, a sum or a first event, and else at the latest row.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar import tuning
from strongvar.constructors.yardsticks import are_alike, centre_of, is_yardstick
from strongvar.formula.aggregates import SECONDS, Aggregate, Condition, Match, Span
from strongvar.formula.reducers import Tally
from strongvar.history.learning import Meeting
from strongvar.history.stamps import DAY, PERIOD_MONTHS
from strongvar.preprocessing.binning import between
from strongvar.table import Categories

_ROUND_WINDOWS = "1s 10s 1min 5min 10min 30min 1h 3h 6h 12h 1d 3d 7d 14d 30d 60d 90d 180d 1y 2y 3y 5y 10y 20y"
# For events that are stamped by the month. Multiples of 31 days hold equally many stamps, whichever month ends them.
_MONTHLY_WINDOWS = "31d 62d 93d 186d 372d 744d 1116d 5y 10y 20y"
_ROUND_NUMBERS = [float(f"{digit}e{power}") for power in range(-3, 13) for digit in (1, 2, 3, 6)]
# The longest typical time since an event, in seconds, that is counted in each unit.
_CLOCKS = {"seconds": 120, "minutes": 7200, "hours": 86_400, "days": np.inf}
# A category of more levels is an id: its values are counted, and only the very commonest is named.
_FEW_LEVELS, _MOST_NAMED, _COMMON_SHARE, _LEAST_EVENTS = 30, 8, 0.1, 20
_THRESHOLD_EVENTS, _QUANTILES = 50_000, (0.1, 0.5, 0.9)
_BUNCHED = 0.8
# The numbers of events in windows of the last few.
_LASTS = (3, 5, 10, 20, 50)
# A key that is this share of the log's age was probably there before the log.
_AS_OLD = 0.8
# The log cuts off the keys' past if more than this share of the later rows have such a key.
_OLD_SHARE = 0.1
# The log starts at this quantile of its times, as a few may be stray.
_START = 0.01
# A round window stands for the log's age if it is this share of it.
_NEARLY = 0.8


@dataclass(frozen=True)
class Ratio:
    """A recent aggregate, or one of the row's columns, against a longer habit.

    Over a standard deviation, the top is taken from the mean of the same events.
    """

    top: Aggregate | str
    bottom: Aggregate

    @property
    def centre(self) -> Aggregate | None:
        return centre_of(self.bottom)


Probe = Aggregate | Ratio


class Space:
    """`amounts` are the rows' number columns, and `held` the events' columns under a monotone constraint.

    Events may be compared with the rows' `matchable` columns. It is `shadowed` if the rows have a column of the
    history's name.
    """

    def __init__(
        self,
        meeting: Meeting,
        amounts: Sequence[str],
        held: Collection[str],
        matchable: Collection[str],
        shadowed: bool,
    ) -> None:
        self.shadowed = shadowed
        self.known, self.windows, self.amounts, self.held = meeting.known, meeting.windows, amounts, held
        self.numbers = [column.name for column in self.known.columns if column.kind == "number"]
        self.categories = [column.name for column in self.known.columns if column.kind == "category"]
        self.conditions = [
            condition
            for column in self.known.columns
            if column.name not in (*meeting.private, *held) and column.kind != "date"
            for condition in (self._thresholds if column.kind == "number" else self._levels)(column.name)
        ]
        self.matches = [
            Match(column.name, column.name)
            for column in self.known.columns
            if column.name in matchable and column.name not in (*held, *self.known.outcomes) and column.kind != "date"
        ]
        self.few = [name for name in self.categories if name not in meeting.private and self._has_few_levels(name)]
        # Days say more than a count where events come in bunches, as the lines of an invoice do.
        self.daily = ["active_days"] * (self.known.dated and self._bunched())
        self._clocks: dict[Aggregate, str] = {}
        self._monthly = self.known.stamp in PERIOD_MONTHS and not self.known.known_at
        self._usual_age, self._greatest_age = self._ages()
        self.ladder = self._ladder()
        self.lasts = self._lasts()
        # A table to look things up in has one row a key, and so nothing to add up.
        self.lookup = not self.known.time and np.max(np.asarray(self.windows(self._of("count")))) <= 1

    def seeds(self) -> list[Probe]:
        return self._usable(self._seeds())

    def plainest(self) -> list[Aggregate]:
        """What a modeller would take without a look at the target, the most obvious first."""
        window = self.ladder[2 * len(self.ladder) // 3]
        found = [self._of("count", None, window), *([self._since(self._of("count"))] if self.known.time else ())]
        found += [self._of(function, name, window) for function in ("mean", "min", "max") for name in self.numbers]
        found += [replace(self._of("share", None, window), where=(c,)) for c in self.conditions if c.column in self.few]
        if self.lookup:
            return [seed for seed in self.seeds() if isinstance(seed, Aggregate)]
        return [self._bounded(aggregate) for aggregate in found]

    def neighbours(self, probe: Probe, narrowing: bool) -> list[Probe]:
        """It with another window, function or threshold, as a ratio and, with `narrowing`, under each condition."""
        found = self._other_ratios(probe) if isinstance(probe, Ratio) else self._around(probe, narrowing)
        return [] if self.lookup else self._usable(found)

    def _usable(self, probes: Iterable[Probe]) -> list[Probe]:
        bounded = (
            Ratio(p.top if isinstance(p.top, str) else self._bounded(p.top), self._bounded(p.bottom))
            if isinstance(p, Ratio)
            else self._bounded(p)
            for p in probes
        )
        return [probe for probe in dict.fromkeys(bounded) if self._allowed(probe)]

    def _bounded(self, aggregate: Aggregate) -> Aggregate:
        """With a window that the log already fills, where it would otherwise grow as the log does."""
        window = aggregate.window
        if aggregate.last or aggregate.function == "last":
            window = None
        elif self.ladder[-1]:
            # A count must be complete for most training rows. A mean means the same over a window that is half full.
            grows = aggregate.cumulative or Tally("earliest") in aggregate.reducer.tallies
            age = self._usual_age if grows else self._greatest_age
            room = min(age - self.known.lag(aggregate), window.ticks if window else math.inf)
            window = next((span for span in self.ladder[::-1] if span and span.ticks <= room), self.ladder[0])
        aggregate = replace(aggregate, window=window, starred=False)
        return replace(aggregate, starred=self.shadowed and aggregate == self._of("count"))

    def _ages(self) -> tuple[float, float]:
        """The log's at the median row and at the last, in ticks. They are infinite if it has the keys' whole past."""
        if self.known.time is None:
            return math.inf, math.inf
        first = self._of(f"{'seconds' if self.known.dated else 'time'}_since_first")
        of_keys = np.asarray(self.windows(first)) * self.known.scale(first)
        ages = self.windows.ticks - (start := np.quantile(self.windows.moments.imag, _START, method="lower"))
        seen = ~np.isnan(of_keys)
        if not seen.any() or (usual := float(np.median(ages[seen]))) <= 0:
            return math.inf, math.inf
        later = seen & (ages >= usual)
        cut = np.mean(of_keys[later] > _AS_OLD * ages[later]) > _OLD_SHARE
        if self._monthly:
            ages = np.round((self.known.horizon(self.windows.ticks) - start) / (365.25 / 12 * DAY)).clip(1) * 31 * DAY
            usual = float(np.quantile(ages[seen], 0.5, method="lower"))
        return (usual, float(ages.max())) if cut else (math.inf, math.inf)

    def _ladder(self) -> list[Span | None]:
        """The windows from the shortest. The last is none, or where the log cuts off the keys' past, about its age."""
        if self._usual_age == math.inf:
            return [*(self._windows() if self.known.time else ()), None]
        usual, greatest = self._within(self._usual_age), self._within(self._greatest_age)
        shorter = (span for span in self._windows() if span.ticks < _NEARLY * usual.ticks)
        return [*shorter, usual, *([greatest] if usual.ticks < _NEARLY * greatest.ticks else ())]

    def _lasts(self) -> list[int]:
        """Those that leave out an event for enough of the rows."""
        counts = np.asarray(self.windows(self._of("count")))
        least = tuning.WINDOW_CUTS_SHARE * np.count_nonzero(counts)
        return [last for last in _LASTS if self.known.time and np.count_nonzero(counts > last) > least]

    def _within(self, age: float) -> Span:
        """A window of nearly this length."""
        for span in (span for span in self._round_spans() if _NEARLY * age <= span.ticks <= age):
            return span
        if not self.known.dated:
            step = 10.0 ** (math.floor(math.log10(age)) - 1)
            return Span(float(f"{age // step * step:.2g}"))
        if self._monthly:
            return Span(age / DAY, "d")
        if age >= 5e6 * SECONDS["y"]:
            return Span(float(age // (1e6 * SECONDS["y"])), "y")
        unit = next((unit for unit in ("d", "h", "min") if age >= 2e6 * SECONDS[unit]), "s")
        count = max(age // (1e6 * SECONDS[unit]), 1)
        step = 10 ** math.floor(math.log10(count)) // 10 * 5 if count >= 300 else 1
        return Span(float(count // step * step), unit)

    def _round_spans(self) -> list[Span]:
        windows = _MONTHLY_WINDOWS if self._monthly else _ROUND_WINDOWS
        return [*map(Span.read, windows.split())] if self.known.dated else [*map(Span, _ROUND_NUMBERS)]

    def _of(self, function: str, column: str | None = None, window: Span | None = None) -> Aggregate:
        return Aggregate(function, self.known.name, column, (), window)

    def _seeds(self) -> Iterator[Probe]:
        dates = [column.name for column in self.known.columns if column.kind == "date"]
        functions = ["value"] if self.lookup else ["min", "max"]
        yield from (self._of(function, name) for name in dates for function in functions)
        if self.lookup:
            yield from [self._of("count"), *(self._of("value", name) for name in (*self.numbers, *self.few))]
            return
        short, middle = self.ladder[len(self.ladder) // 3], self.ladder[2 * len(self.ladder) // 3]
        yield from (self._of("count", None, window) for window in self.ladder)
        if self.known.time:
            yield from (self._since(self._of("count"), end) for end in ("", "_first"))
            yield from (self._of("last", name) for name in (*self.numbers, *self.few))
            yield Ratio(self._of("count", None, short), self._of("count", None, middle))
            yield from (self._of(function, None, window) for function in self.daily for window in (short, middle, None))
        for name in self.numbers:
            yield from (self._of(function, name, window) for function in ("mean", "sum") for window in (short, None))
            yield from (self._of(function, name, middle) for function in ("mean", "min", "max", "trend"))
            yield from (replace(self._of("mean", name), last=last) for last in self.lasts[:3:2])
            yield self._of("std", name, middle)
            yield from (Ratio(x, self._of(habit, name)) for x in self._amounts_like(name) for habit in ("mean", "std"))
        for match in self.matches:
            same = replace(self._of("count"), matches=(match,))
            yield from (same, replace(same, function="share"), replace(same, window=short))
            if self.known.time:
                yield from (self._since(same, end) for end in ("", "_first"))
        yield from (self._of("distinct", name, window) for name in self.categories for window in (short, middle))
        for condition in self.conditions:
            yield replace(self._of("share", None, middle), where=(condition,))
            if condition.relation == "=":
                yield from (replace(self._of("count", None, w), where=(condition,)) for w in (short, None))

    def _around(self, aggregate: Aggregate, narrowing: bool) -> Iterator[Probe]:
        function, column, where, window = aggregate.function, aggregate.column, aggregate.where, aggregate.window
        if not aggregate.clock and function != "last":
            yield from self._other_windows(aggregate)
        counted = bool(aggregate.conditions and not column)
        siblings = ["mean", "sum", "min", "max", "spread", "std", "trend", "last"] if column in self.numbers else []
        for sibling in siblings or (["count", "share"] if counted else []):
            yield replace(aggregate, function=sibling, last=None if sibling == "last" else aggregate.last)
        if counted and self.known.time:
            yield self._since(aggregate)
        for condition in self.conditions:
            if (
                where[0].column == condition.column
                if where
                else narrowing and condition.column not in aggregate.columns
            ):
                yield self._under(aggregate, (condition,), aggregate.matches)
        if narrowing and not aggregate.matches:
            yield from (self._under(aggregate, where, (m,)) for m in self.matches if m.column not in aggregate.columns)
        if aggregate.conditions:
            yield from (self._under(aggregate, *fewer) for fewer in (((), aggregate.matches), (where, ())))
        elif function in ("mean", "sum", "count", "active_days", "last") and column not in self.categories:
            recent = function == "last" or aggregate.last
            habit = replace(aggregate, function="mean" if function == "last" else function, last=None)
            longer = self.ladder[len(self.ladder) // 2 if recent else self.ladder.index(window) + 2 :]
            yield from (Ratio(aggregate, replace(habit, window=other)) for other in longer[::-2])
        if function in ("mean", "max", "last") and column in self.numbers:
            yield from (Ratio(amount, aggregate) for amount in self._amounts_like(column))

    def _other_ratios(self, ratio: Ratio) -> Iterator[Probe]:
        top, bottom = ratio.top, ratio.bottom
        if isinstance(top, str):
            yield from (Ratio(top, replace(bottom, function=function)) for function in ("mean", "max", "std"))
        elif top.function != "last":
            yield from (Ratio(other, bottom) for other in self._other_windows(top))
        if bottom.function != "last":
            yield from (Ratio(top, other) for other in self._other_windows(bottom))

    def _other_windows(self, aggregate: Aggregate) -> Iterator[Aggregate]:
        """The near lengths of time, and the last few events."""
        at = len(self.ladder) // 2 if aggregate.last else self.ladder.index(aggregate.window)
        near = [*self.ladder[max(at - 2, 0) : at + 3], None]
        yield from (replace(aggregate, window=window, last=None) for window in near)
        yield from (replace(aggregate, window=None, last=last) for last in self.lasts)

    def _allowed(self, probe: Probe) -> bool:
        if isinstance(probe, Ratio):
            top, bottom = probe.top, probe.bottom
            plain = isinstance(top, str) or (is_yardstick(bottom, top) and self._allowed(top))
            return plain and bottom.column not in self.held
        function = probe.function
        if function == "active_days" and probe.window and probe.window.ticks < 3 * DAY:
            return False
        if (function == "trend" and not probe.window) or (function == "share" and not probe.conditions):
            return False
        # Over a fixed number of events, a count says what a share does, and a sum what a mean does.
        if probe.last and function in ("count", "sum", "active_days"):
            return False
        return (function != "last" or bool(self.known.time)) and (probe.column not in self.held or probe.reducer.rising)

    def _amounts_like(self, column: str) -> list[str]:
        """The rows' columns that a column of the events may be the habit of, by their names."""
        same = [name for name in self.amounts if name == column]
        return same or [name for name in self.amounts if are_alike(name, column)][:2]

    def _bunched(self) -> bool:
        days, events = (np.asarray(self.windows(self._of(function))) for function in ("active_days", "count"))
        return bool(np.mean(days[events > 0] / events[events > 0]) < _BUNCHED)

    def _under(self, aggregate: Aggregate, where: tuple[Condition, ...], matches: tuple[Match, ...]) -> Aggregate:
        narrowed = replace(aggregate, where=where, matches=matches)
        return self._since(narrowed, aggregate.function.partition("_since")[2]) if aggregate.clock else narrowed

    def _since(self, such: Aggregate, end: str = "") -> Aggregate:
        """The time since the last event that meets its conditions, or the first, in the unit that suits that."""
        since = self._of(f"{'seconds' if self.known.dated else 'time'}_since{end}")
        since = replace(since, where=such.where, matches=such.matches)
        if self.known.dated and since not in self._clocks:
            seconds = np.asarray(self.windows(since))
            usual = np.median(seconds[seconds > 0]) if (seconds > 0).any() else 0
            self._clocks[since] = next(clock for clock, longest in _CLOCKS.items() if usual < longest)
        return replace(since, function=f"{self._clocks[since]}_since{end}") if self.known.dated else since

    def _windows(self) -> list[Span]:
        """The round ones that hold other events than the next shorter and than no window, for enough of the rows."""
        every = np.asarray(self.windows(self._of("count")))
        found, before = list[Span](), np.zeros(len(every))
        for span in self._round_spans():
            counts = np.asarray(self.windows(self._of("count", None, span)))
            if np.count_nonzero(counts < every) < tuning.WINDOW_CUTS_SHARE * np.count_nonzero(every):
                break
            if np.count_nonzero(counts > before) >= max(tuning.LEAST_ROWS, np.count_nonzero(before) / 10):
                found, before = [*found, span], counts
            elif found and np.array_equal(counts, before):  # Of equal ones, the longest depends least on a row's day.
                found[-1] = span
        return found

    def _has_few_levels(self, name: str) -> bool:
        values = self.windows.events.values[name]
        return isinstance(values, Categories) and len(values.levels) <= _FEW_LEVELS

    def _levels(self, name: str) -> list[Condition]:
        values = self.windows.events.values[name]
        assert isinstance(values, Categories)
        counts = np.bincount(values.codes + 1, minlength=len(values.levels) + 1)[1:]
        least = max(_LEAST_EVENTS, 0 if self._has_few_levels(name) else _COMMON_SHARE * len(values))
        common = sorted((-counts[at], values.levels[at]) for at in np.flatnonzero(counts >= least).tolist())
        return [Condition(name, "=", level) for _, level in common[:_MOST_NAMED]]

    def _thresholds(self, name: str) -> list[Condition]:
        """Zero, where it parts the values, and round numbers near a few quantiles."""
        x = self.windows.events.numbers(name)
        x = x[:: len(x) // _THRESHOLD_EVENTS + 1]
        x = np.sort(x[np.isfinite(x) & ~np.isin(x, self.known.column(name).special)])
        if len(x) < _LEAST_EVENTS:
            return []
        if len(np.unique(x)) <= 2:
            return [Condition(name, "=", float(value)) for value in dict.fromkeys(x[[-1, 0]].tolist())]
        tests = [(">", 0.0), ("<", 0.0)]
        for share in _QUANTILES:
            low, high = x[[int(len(x) * (share + side * min(share, 1 - share) / 4)) for side in (-1, 1)]]
            cut = float(between(np.array(low), np.array(high))) if low < high else float(low)
            cut = float(np.floor(cut)) if (x == np.floor(x)).all() else cut
            tests.append(("<=" if share < 0.5 else ">", cut))
        met = {int(np.count_nonzero(x < cut if how == "<" else x <= cut)): (how, cut) for how, cut in reversed(tests)}
        return [Condition(name, *met[below]) for below in sorted(met) if 0.005 < below / len(x) < 0.995]
