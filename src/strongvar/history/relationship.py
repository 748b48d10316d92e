"""What a model keeps of a history: how its events meet the rows, how they are read, and which aggregates it needs."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Compare, Constant, Formula, IsLevel, Levels, Ordinary, Source, scalar
from strongvar.formula.aggregates import Aggregate, Condition, Match, Span, aggregate_named
from strongvar.formula.node import Uncached
from strongvar.formula.reducers import CLOCKS, Tally
from strongvar.formula.scalar import Term
from strongvar.history.moments import KeyRule, read_ticks
from strongvar.history.stamps import DAY, HOUR, Stamp, Stamps
from strongvar.table import Column, Frame
from strongvar.table.levels import Spelling
from strongvar.table.text import brief, nearest

# An event's number beyond this is missing, like infinity, so that no sum overflows.
LARGEST = 1e100
MOST_DECIMALS = 100
# With more decimals, the square of a large number would overflow.
_SQUARED_DECIMALS = 40


@dataclass(frozen=True)
class Usual:
    """What the events were like at fit, for later ones to be held against.

    `met` is the share of the rows' keys that had events, and `odd` that of the events' keys and times that came an odd
    number of times, as none does in a table that was appended twice. `filled` has each column's share of values, and
    `levels` those of a category that has few. Nearly all events that become known do so within `wait` ticks, and the
    share `told` of those that are older have a `known_at`. `matched` has, for each aggregate that compares
    events with the row, the share of the rows with any event in its window that
    had a match. `quantities` are the number columns that are no mere flags.
    """

    met: float = 0.0
    odd: float = 0.0
    filled: dict[str, float] = field(default_factory=dict)
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    wait: float = 0.0
    told: float = 0.0
    matched: dict[str, float] = field(default_factory=dict)
    quantities: tuple[str, ...] = ()

    def only(self, names: Collection[str]) -> "Usual":
        filled = {name: share for name, share in self.filled.items() if name in names}
        levels = {name: own for name, own in self.levels.items() if name in names}
        return replace(self, filled=filled, levels=levels, quantities=tuple(x for x in self.quantities if x in names))


@dataclass(frozen=True)
class Relationship(Uncached):
    """`keys` pairs the rows' names with the events'. `time` is the rows' column, and `event_time` the events'.

    `columns` are the events'. Before a number is added up it is rounded to its `decimals`, so that a sum is one of
    whole numbers, which every engine gets alike in any order. `formulas` has the aggregates' texts.
    Before it is squared, it is taken from its entry in `centres`, so that a small deviation keeps its digits.
    Letter case does not count in the categories that have an entry in `capitals`, of their capitals beyond ASCII.
    `start` is the time of the first event at fit, and `patience` the longest silence that is ordinary, in ticks.

    `delay` is the user's. `outcomes` are the columns that tell the target: they are known after `label_delay`, and the
    others at once. Without any, the longer of the two holds for whole events. `stamps` has the period that the times
    in `known_at` name, or else the events' own. A file of events that could be in several encodings is in the fit's
    `encoding`.
    """

    name: str
    keys: tuple[tuple[str, str], ...]
    time: Column | None = None
    event_time: Column | None = None
    delay: str = "0"
    columns: tuple[Column, ...] = ()
    decimals: dict[str, int] = field(default_factory=dict)
    formulas: tuple[str, ...] = ()
    start: float = math.inf
    patience: float = math.inf
    known_at: Column | None = None
    stamps: Stamps = field(default_factory=Stamps)
    outcomes: tuple[str, ...] = ()
    label_delay: str = "0"
    key_rule: KeyRule = field(default_factory=KeyRule)
    usual: Usual = field(default_factory=Usual)
    encoding: str = ""
    centres: dict[str, float] = field(default_factory=dict)
    capitals: dict[str, str] = field(default_factory=dict)

    @cached_property
    def aggregates(self) -> tuple[Aggregate, ...]:
        return tuple(aggregate for text in self.formulas if (aggregate := aggregate_named(text)))

    @property
    def dated(self) -> bool:
        """Whether its times are dates, and not plain numbers or absent."""
        return self.time is not None and self.time.kind == "date"

    @property
    def stamp(self) -> Stamp:
        return self.stamps.period

    @property
    def far_from_utc(self) -> bool:
        """Whether a bare date, which is read in UTC, would stand for another period than its stamp does."""
        return not 0 <= self.stamps.zone <= HOUR

    def lag(self, aggregate: Aggregate | None = None) -> float:
        """The delay of this aggregate's events, or of a plain count's, in ticks."""
        if self.outcomes and not (aggregate and {*aggregate.columns} & {*self.outcomes}):
            return 0.0
        return self.outcome_delay.ticks

    @cached_property
    def outcome_delay(self) -> Span:
        return max(map(Span.read, (self.delay, self.label_delay)), key=lambda span: span.ticks)

    @property
    def longest_lag(self) -> float:
        return max(map(self.lag, self.aggregates), default=self.lag())

    def horizon(self, ticks: Any) -> Any:
        """Rows at these times know what is stamped before this. For an array, or in the portable form."""
        return self.stamps.horizon(ticks)

    def placed(self, ticks: Any) -> Any:
        """Events' own times, where a bare date among exact times ends its day, unless `known_at` says when."""
        return ticks if self.known_at else self.stamps.placed(ticks)

    def as_written(self, placed: Any) -> Any:
        return placed if self.known_at else self.stamps.as_written(placed)

    def told(self, events: Frame) -> np.ndarray:
        """The ticks of their `known_at`, or NaN."""
        assert self.known_at
        return np.asarray(self.stamps.placed(read_ticks(self.known_at, events)))

    def view_end(self, ticks: Any, lag: Any) -> Any:
        """Rows at these times see the events before this, and their windows end here.

        A delay runs from the end of the period that an event's own time names. For an array, or in the portable form.
        """
        if not self.known_at:
            return self.horizon(ticks - lag)
        late, start = ticks - lag, self.horizon(ticks)
        return scalar.case([(late < start, late)], start) if isinstance(late, Term) else np.minimum(late, start)

    @property
    def timing(self) -> str:
        """When an event counts, in words."""
        if self.event_time is None:
            return "all events count, whenever they happened"
        column = brief((self.known_at or self.event_time).name)
        words = f"an event counts strictly after its {column}"
        if self.stamp != "instant":
            words = f"an event counts strictly after the {self.stamp} of its {column}"
        if self.stamps.midnights:
            words += " or, if that is midnight, after that day"
        if not (late := self.outcome_delay).ticks:
            return words
        since = "its" if self.stamp == "instant" or self.known_at else f"the {self.stamp} of its"
        what = f"its {' and '.join(map(brief, self.outcomes))} " if self.outcomes else ""
        return f"{words}, and {what}only more than {late} after {since} {brief(self.event_time.name)}"

    @property
    def reach(self) -> float:
        """The longest window, in ticks."""
        return max((a.window.ticks if a.window else math.inf for a in self.aggregates), default=math.inf)

    @property
    def full_from(self) -> float:
        """The time of the first row whose windows the fit's events fill, as the rows' times are numbered."""
        return (self.start + self.longest_lag + self.reach) / (1e6 if self.dated else 1.0) if self.time else -math.inf

    @property
    def terms(self) -> dict[str, Any]:
        """As `History` takes them."""
        time, known_at = (column and column.name for column in (self.event_time, self.known_at))
        return {"key": dict(self.keys), "time": time, "known_at": known_at}

    @property
    def row_columns(self) -> list[str]:
        """What it needs of the rows."""
        own = [*(name for name, _ in self.keys), *([self.time.name] if self.time else ())]
        return list(dict.fromkeys([*own, *(match.own for match in self.matches)]))

    @property
    def matches(self) -> list[Match]:
        return list(dict.fromkeys(match for aggregate in self.aggregates for match in aggregate.matches))

    def rule_for(self, match: Match) -> KeyRule:
        """By which both sides are compared. A category's spellings count as one, as they do in the events' column."""
        rule, capitals = self.key_rule.of(match.column), self.capitals.get(match.column)
        if capitals is None:
            return rule
        return replace(rule, respelled=self.column(match.column).spelling.respelled, capitals=capitals)

    @property
    def event_columns(self) -> list[str]:
        """What it needs of the events."""
        time = [column.name for column in (self.event_time, self.known_at) if column]
        return list(dict.fromkeys([*(name for _, name in self.keys), *time, *(c.name for c in self.columns)]))

    def only(self, names: Collection[str]) -> "Relationship":
        """For those of its aggregates that have these names."""
        return self.giving(aggregate for aggregate in self.aggregates if str(aggregate) in names)

    def giving(self, aggregates: Iterable[Aggregate]) -> "Relationship":
        chosen = dict.fromkeys(aggregates)
        read = {name for aggregate in chosen for name in aggregate.columns}
        columns = tuple(column for column in self.columns if column.name in read)
        decimals = {name: places for name, places in self.decimals.items() if name in read}
        formulas = tuple(map(str, chosen))
        centres, usual = {name: x for name, x in self.centres.items() if name in read}, self.usual.only(read)
        kept = replace(self, capitals={name: letters for name, letters in self.capitals.items() if name in read})
        return replace(kept, columns=columns, decimals=decimals, centres=centres, formulas=formulas, usual=usual)

    def column(self, name: str) -> Column:
        by_name = {column.name: column for column in self.columns}
        if name not in by_name:
            raise InputError(f"{brief(self.name)} has no usable column {brief(name)}{nearest(name, by_name)}")
        return by_name[name]

    def result(self, aggregate: Aggregate) -> Column:
        """The column that an aggregate is to the model."""
        own = self.column(aggregate.column or "") if aggregate.reducer.verbatim else Column("", "number")
        if own.kind == "category":
            return Column(str(aggregate), "category", spelling=Spelling(own.spelling.width))
        return Column(str(aggregate), own.kind)

    def origins(self, aggregate: Aggregate) -> tuple[str, ...]:
        """The events' columns that it reads, as `payments.amount`, and the row's that it matches.

        A plain count reads their time, or their key.
        """
        read = aggregate.columns or [self.event_time.name if self.event_time else self.keys[0][1]]
        return (*(f"{self.name}.{name}" for name in read), *(match.own for match in aggregate.matches))

    def number(self, name: str) -> Formula:
        return Ordinary((Source((), name),), self.column(name).special)

    def level(self, condition: Condition) -> str:
        """The usual spelling of the one that it names."""
        return self.column(condition.column).spelling.usual(str(condition.value))

    def is_loose(self, aggregate: Aggregate) -> bool:
        """Whether it tells levels apart by their small letters alone."""
        return aggregate.function == "distinct" and aggregate.column in self.capitals

    def series(self, aggregate: Aggregate) -> tuple[str | None, tuple[Condition, ...], bool, float, bool]:
        """What it reads of each event, as `Windows.series` takes it."""
        days = aggregate.reducer.reads == "days"
        return aggregate.column, aggregate.where, days, self.centre(aggregate), self.is_loose(aggregate)

    def test(self, condition: Condition) -> Formula:
        """1 for the events that meet the condition. Only = can name a special code."""
        source, relation = Source((), condition.column), condition.relation
        if isinstance(condition.value, str):
            return IsLevel((Levels((source,), (self.level(condition),)),), relation == "!=")
        number = Ordinary((source,)) if relation == "=" else self.number(condition.column)
        comparison: Any = relation
        return Compare((number, Constant((), condition.value)), comparison)

    def centre(self, aggregate: Aggregate) -> float:
        """What its column is measured from."""
        return self.centres.get(aggregate.column or "", 0.0) if Tally("squares") in aggregate.reducer.tallies else 0.0

    def scale(self, aggregate: Aggregate) -> float:
        """What its column is multiplied by to give whole numbers, or how many ticks its clock counts as one."""
        if aggregate.clock:
            return CLOCKS[aggregate.clock] * (1e6 if self.dated else 1.0)
        return 10.0 ** self.decimals[aggregate.column or ""] if aggregate.reducer.adds else 1.0

    def check(self, aggregate: Aggregate) -> None:
        """Refuse an aggregate that these events cannot give."""
        function, window, reducer = aggregate.function, aggregate.window, aggregate.reducer
        if self.time is None and (window or aggregate.last or aggregate.clock or function in ("last", "trend")):
            raise InputError(f"{brief(self.name)} has no time, so it has no window, last event or trend")
        if self.time is not None and function == "value":
            raise InputError("value is for a history without a time: use last")
        if (window and bool(window.unit) != self.dated) or (
            aggregate.clock and (aggregate.clock == "time") == self.dated
        ):
            dates, numbers = "dates: write 90d or days_since", "plain numbers: write a window as 90, or time_since"
            raise InputError(f"the times of {brief(self.name)} are {dates if self.dated else numbers}")
        if function == "active_days" and not self.dated:
            raise InputError(f"the events of {brief(self.name)} have no dates")
        if function == "trend" and not window:
            raise InputError("a trend compares the two halves of a window, so it needs a length of time")
        if function == "share" and not aggregate.conditions:
            raise InputError('a share needs a condition, as in share(payments where status = "late")')
        dated = [name for name in aggregate.columns if self.column(name).kind == "date"]
        if dated and (not reducer.verbatim or any(condition.column in dated for condition in aggregate.conditions)):
            raise InputError(f"{brief(dated[0])} is a date, which only value, min, max can read")
        if function == "std" and self.decimals.get(aggregate.column or "", 0) > _SQUARED_DECIMALS:
            raise InputError(f"the values of {brief(aggregate.column)} are too small to square: use a smaller unit")
        if reducer.reads == "numbers" and self.column(aggregate.column or "").kind == "category":
            raise InputError(f"{brief(aggregate.column)} is a category, where a number is needed")
        for condition in aggregate.where:
            category = self.column(condition.column).kind == "category"
            if category != isinstance(condition.value, str) or (category and condition.relation not in ("=", "!=")):
                how = (
                    'a category: compare it as in = "a level", or with !='
                    if category
                    else "a number, and has no levels"
                )
                raise InputError(f"{brief(condition.column)} is {how}")

    def fault(self) -> str | None:
        """What is wrong with it, as read from a model file, if anything is."""
        kinds = {column and column.kind for column in (self.time, self.event_time, self.known_at or self.time)}
        if not self.keys or len(kinds) > 1 or "category" in kinds or not self.patience >= 0:
            return "it needs a key, and times of one kind on both sides"
        shifted = abs(self.stamps.zone) + abs(self.stamps.early)
        if (self.stamp != "instant" and not self.dated) or not shifted <= 3 * DAY * (self.stamp != "instant"):
            return "only dates can name a day or a month, and only those have a zone"
        if any(c.kind == "number" and abs(self.decimals.get(c.name, 999)) > MOST_DECIMALS for c in self.columns):
            return "its numbers must have their decimals"
        if len(self.aggregates) < len(self.formulas) or any(a.history != self.name for a in self.aggregates):
            return "each of its formulas must be an aggregate over it"
        try:
            Span.read(self.delay)
            Span.read(self.label_delay)
            for aggregate in self.aggregates:
                self.check(aggregate)
        except InputError as error:
            return str(error)
        return None
