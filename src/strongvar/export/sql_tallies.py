"""A history's tallies as what a database can add up: folds of the events' values over windows.

In the steps of a history, a row has the columns `key0`, `own0` (what it matches), `moment`, `opening` (of its day or
month) and `due` (the same under a delay). An event has `key0`, `match0`, `tick`, `told` (when it was known), and `x1`
(its value for an aggregate).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from strongvar.export.dialects import Dialect
from strongvar.export.events import event_terms
from strongvar.export.program import Program
from strongvar.formula import scalar
from strongvar.formula.aggregates import Aggregate
from strongvar.formula.reducers import Tally
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table import Column

# Whole numbers are added in pieces below this, so that a sum over two million events is exact in any order.
_LIMB = 2.0**32
_LIMBS = {"total": 2, "squares": 3}
# Events that are known out of order are added and later taken off. More pieces keep a huge one from leaving a trace.
_LIMBS_OUT_OF_ORDER = {"total": 3, "squares": 6}


@dataclass(frozen=True)
class Window:
    """From `far` to `near` before the end of a row's view, which `lag` delays, or else its `last` so many events.

    It holds the events that meet the history's `matches` of these numbers.
    """

    lag: float
    far: float = math.inf
    near: float = 0.0
    last: int | None = None
    matches: tuple[int, ...] = ()

    @property
    def length(self) -> float:
        return float(self.last or self.far - self.near)


@dataclass(frozen=True)
class Fold:
    """A function of the values that are not NULL. `value` is SQL on an event's columns."""

    function: Literal["count", "sum", "min", "max", "distinct"]
    value: str
    window: Window


class Tallies:
    """`folds` and `lasts` name the columns that the aggregates' `results` read. Each of the `lasts` is a column of the
    events, at the time that a fold gives. `values` has those columns.
    """

    def __init__(self, known: Relationship, name: str, dialect: Dialect, few_rows: bool) -> None:
        self.known, self.name, self.dialect, self.few_rows = known, name, dialect, few_rows
        self.lateral = few_rows and dialect.lateral
        # Events that the index has found for one row have its key, unless zeros tell keys apart.
        self.keys = [] if self.lateral and not known.key_rule.zeros else [f"key{at}" for at in range(len(known.keys))]
        self.parts = [
            *self.keys,
            *(f"own{at}" for at in range(len(known.matches))),
            *(["moment"] if known.time else ()),
        ]
        self.horizon = "moment" if known.stamp == "instant" else "opening"
        self.folds: dict[Fold, str] = {}
        self.lasts: dict[tuple[str, Fold], str] = {}
        self.texts: set[str] = set()
        self.terms = Program((), event_terms(known)).outputs
        self.values: dict[Term, str] = {}
        self.results = {str(aggregate): self._result(aggregate) for aggregate in known.aggregates}

    def before(self, lag: float, length: float) -> str:
        """So long before the end of a row's view, as `Relationship.view_end` has it."""
        end = f"moment - {self.dialect.number(lag)}" if lag else "moment"
        if self.known.stamp != "instant":
            end = "due" if lag else "opening"
        return f"{end} - {self.dialect.number(length)}" if length else end

    def own(self, part: str) -> str:
        """A row's column. No event's value is a space, which stands in for NULL so that the row can be joined by it."""
        column = f"r.{self.dialect.identifier(f'{self.name}_{part}')}"
        return f"COALESCE({column}, ' ')" if part.startswith("own") else column

    def partition(self, column: str) -> str:
        """A column of the rows or the events, for a PARTITION BY."""
        texts = column.removeprefix("r.").startswith(("key", "own", "match"))
        return column if texts else self.dialect.templates["partition"].format(column)

    def _result(self, aggregate: Aggregate) -> Term:
        tallies = [self._tally(aggregate, tally) for tally in aggregate.reducer.tallies]
        result: Term = aggregate.reducer.finish(tallies, _read(f"{self.name}_moment"), self.known.scale(aggregate))
        return result

    def _tally(self, aggregate: Aggregate, tally: Tally) -> Term:
        kind, window = tally.kind, self._window(aggregate, tally.part)
        if tally.part == "all":
            return self._fold(Fold("count", "1", window))
        x = self.values.setdefault(self.terms[str(aggregate)], f"x{len(self.values) + 1}")
        time = f"CASE WHEN {x} IS NOT NULL THEN tick END"
        if kind in _LIMBS:
            count = (_LIMBS_OUT_OF_ORDER if self.known.known_at else _LIMBS)[kind]
            limbs = self._limbs(x if kind == "total" else f"{x} * {x}", count)
            total, *lower = (self._fold(Fold("sum", limb, window)) for limb in limbs)
            for limb in lower:
                total = total * _LIMB + limb
            return total
        if kind == "last":
            return self._last(x, Fold("max", time, window), self.known.result(aggregate).kind == "category")
        folds = {
            "count": Fold("count", x, window),
            "distinct": Fold("distinct", x, window),
            "least": Fold("min", x, window),
            "greatest": Fold("max", x, window),
            "earliest": Fold("min", time, window),
            "latest": Fold("max", time, window),
        }
        return self._fold(folds[kind])

    def _window(self, aggregate: Aggregate, part: str) -> Window:
        length = aggregate.window.ticks if aggregate.window else math.inf
        far, near = length / 2 if part == "later" else length, length / 2 if part == "earlier" else 0.0
        matches = () if part == "all" else sorted(set(map(self.known.matches.index, aggregate.matches)))
        return Window(self.known.lag(aggregate), far, near, aggregate.last, tuple(matches))

    def _limbs(self, value: str, count: int) -> list[str]:
        """From the highest."""
        whole, number = self.dialect.templates["whole_part"].format, self.dialect.number
        uppers = [*(whole(f"{value} / {number(_LIMB**power)}") for power in range(count - 1, 0, -1)), value]
        return [uppers[0], *(f"({b} - {a} * {number(_LIMB)})" for a, b in pairwise(uppers))]

    def _fold(self, fold: Fold) -> Term:
        return _read(self.folds.setdefault(fold, f"{self.name}_t{len(self.folds) + 1}"))

    def _last(self, x: str, latest: Fold, text: bool) -> Term:
        if self.known.time:
            self._fold(latest)
        name = self.lasts.setdefault((x, latest), f"{self.name}_last{len(self.lasts) + 1}")
        if text:
            self.texts.add(x)
        return Term("column", data=Column(name, "category")) if text else _read(name)


def _read(name: str) -> Term:
    return scalar.call("computed", data=Column(name, "number"))


def selection(items: Iterable[str], source: str, where: Sequence[str] = (), groups: Sequence[str] = ()) -> str:
    text = "SELECT\n" + ",\n".join(f"  {item}" for item in items) + f"\nFROM {source}"
    text += f"\nWHERE {' AND '.join(where)}" if where else ""
    return text + (f"\nGROUP BY {', '.join(groups)}" if groups else "")


def provided(value: str, conditions: Sequence[str]) -> str:
    return f"CASE WHEN {' AND '.join(conditions)} THEN {value} END" if conditions else value
