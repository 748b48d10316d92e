"""What a model keeps of a history: how its events meet the rows, how they are read, and which aggregates it needs."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from strongvar.errors import InputError
from strongvar.formula import Compare, Constant, Formula, IsLevel, Levels, Ordinary, Source
from strongvar.formula.aggregates import CLOCKS, OF_NUMBERS, Aggregate, Condition, Span, aggregate_named
from strongvar.formula.node import Uncached
from strongvar.table import Column
from strongvar.table.levels import Spelling
from strongvar.table.text import brief, nearest

# An event's number beyond this is missing, like infinity, so that no sum overflows.
LARGEST = 1e100
MOST_DECIMALS = 100
# In ticks.
DAY = 86_400e6


@dataclass(frozen=True)
class Relationship(Uncached):
    """`keys` pairs the rows' names with the events'. `time` is the rows' column, and `event_time` the events'.

    `columns` are the events'. Before a number is added up it is rounded to its `decimals`, so that a sum is one of
    whole numbers, which every engine gets alike in any order. `formulas` has the aggregates' texts.
    The last two are in ticks: the time of the first event at fit, and the longest silence that is ordinary.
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

    @cached_property
    def aggregates(self) -> tuple[Aggregate, ...]:
        return tuple(aggregate for text in self.formulas if (aggregate := aggregate_named(text)))

    @property
    def dated(self) -> bool:
        """Whether its times are dates, and not plain numbers or absent."""
        return self.time is not None and self.time.kind == "date"

    @property
    def lag(self) -> float:
        """The delay, in ticks."""
        return Span.read(self.delay).ticks

    @property
    def reach(self) -> float:
        """The longest window, in ticks."""
        return max((a.window.ticks if a.window else math.inf for a in self.aggregates), default=math.inf)

    @property
    def terms(self) -> dict[str, Any]:
        """As `History` takes them."""
        return {"key": dict(self.keys), "time": self.event_time.name if self.event_time else None}

    @property
    def row_columns(self) -> list[str]:
        """What it needs of the rows."""
        return [*(name for name, _ in self.keys), *([self.time.name] if self.time else ())]

    @property
    def event_columns(self) -> list[str]:
        """What it needs of the events."""
        time = [self.event_time.name] if self.event_time else []
        return list(dict.fromkeys([*(name for _, name in self.keys), *time, *(c.name for c in self.columns)]))

    def only(self, names: Collection[str]) -> "Relationship":
        """For those of its aggregates that have these names."""
        return self.giving(aggregate for aggregate in self.aggregates if str(aggregate) in names)

    def giving(self, aggregates: Iterable[Aggregate]) -> "Relationship":
        chosen = dict.fromkeys(aggregates)
        read = {name for aggregate in chosen for name in aggregate.columns}
        columns = tuple(column for column in self.columns if column.name in read)
        decimals = {name: places for name, places in self.decimals.items() if name in read}
        return replace(self, columns=columns, decimals=decimals, formulas=tuple(map(str, chosen)))

    def column(self, name: str) -> Column:
        by_name = {column.name: column for column in self.columns}
        if name not in by_name:
            raise InputError(f"{brief(self.name)} has no usable column {brief(name)}{nearest(name, by_name)}")
        return by_name[name]

    def result(self, aggregate: Aggregate) -> Column:
        """The column that an aggregate is to the model."""
        if aggregate.function in ("last", "value") and (own := self.column(aggregate.column or "")).kind == "category":
            return Column(str(aggregate), "category", spelling=Spelling(own.spelling.width))
        return Column(str(aggregate), "number")

    def origins(self, aggregate: Aggregate) -> tuple[str, ...]:
        """The events' columns that it reads, as `payments.amount`. A plain count reads their time, or their key."""
        read = aggregate.columns or [self.event_time.name if self.event_time else self.keys[0][1]]
        return tuple(f"{self.name}.{name}" for name in read)

    def number(self, name: str) -> Formula:
        return Ordinary((Source((), name),), self.column(name).special)

    def test(self, condition: Condition) -> Formula:
        """1 for the events that meet the condition. Only = can name a special code."""
        source, relation = Source((), condition.column), condition.relation
        if isinstance(condition.value, str):
            return IsLevel((Levels((source,), (condition.value,)),), relation == "!=")
        number = Ordinary((source,)) if relation == "=" else self.number(condition.column)
        comparison: Any = relation
        return Compare((number, Constant((), condition.value)), comparison)

    def scale(self, aggregate: Aggregate) -> float:
        """What its column is multiplied by to give whole numbers, or how many ticks its clock counts as one."""
        if aggregate.clock:
            return CLOCKS[aggregate.clock] * (1e6 if self.dated else 1.0)
        return 10.0 ** self.decimals[aggregate.column or ""] if aggregate.function in ("sum", "mean", "trend") else 1.0

    def check(self, aggregate: Aggregate) -> None:
        """Refuse an aggregate that these events cannot give."""
        function, window = aggregate.function, aggregate.window
        if self.time is None and (window or aggregate.clock or function in ("last", "trend")):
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
            raise InputError("a trend compares the two halves of a window, so it needs one")
        if function == "share" and not aggregate.where:
            raise InputError('a share needs a condition, as in share(payments where status = "late")')
        if aggregate.column is not None and self.column(aggregate.column).kind != "number" and function in OF_NUMBERS:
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
        kinds = {column and column.kind for column in (self.time, self.event_time)}
        if not self.keys or len(kinds) > 1 or "category" in kinds or not self.patience >= 0:
            return "it needs a key, and times of one kind on both sides"
        if any(c.kind == "date" or abs(self.decimals.get(c.name, 0 if c.kind == "category" else 999)) > MOST_DECIMALS
               for c in self.columns):  # fmt: skip
            return "its columns must be categories, or numbers with their decimals"
        if len(self.aggregates) < len(self.formulas) or any(a.history != self.name for a in self.aggregates):
            return "each of its formulas must be an aggregate over it"
        try:
            Span.read(self.delay)
            for aggregate in self.aggregates:
                self.check(aggregate)
        except InputError as error:
            return str(error)
        return None
