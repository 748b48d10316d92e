"""What an aggregate over a history says, and its text: `count(payments where status = "late", 90d)`.

To a model an aggregate is a column, and this text is its name.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from strongvar.errors import InputError
from strongvar.formula.reducers import REDUCERS, Reducer
from strongvar.table.text import brief

SECONDS = {"y": 365 * 86_400, "w": 7 * 86_400, "d": 86_400, "h": 3600, "min": 60, "s": 1}
UNIT_NAMES = {"y": "year", "w": "week", "d": "day", "h": "hour", "min": "minute", "s": "second"}
_UNITS = {word: unit for unit, name in UNIT_NAMES.items() for word in (unit, name, f"{name}s")}

# The last so many events are kept for every key that is scored live.
MOST_LAST = 1000

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NAME = rf"(?:\w+|{_QUOTED})"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_CALL = re.compile(
    rf"(?P<function>{'|'.join(REDUCERS)})"
    rf"\s*\(\s*(?P<history>{_NAME})(?:\.(?P<column>{_NAME})|(?P<star>\.\*))?"
    rf'(?:\s+where\s(?P<where>(?:[^",()]|{_QUOTED})*))?\s*(?:,(?P<window>\s*(?:last\s+)?[-+]?[0-9.][^",()]*))?\)'
)
_CONDITION = re.compile(
    rf"\s*({_NAME})\s*(<=|>=|==|!=|<>|[<>=])\s*(?:({_NUMBER}|{_QUOTED})|this\.({_NAME}))(?:\s+and\s+(?=\S)|\s*$)"
)
_LAST = re.compile(r"\s*last\s+(.*?)(?:\s+events?)?\s*", re.S)
_SPAN = re.compile(rf"\s*({_NUMBER})\s*([A-Za-z]*)\s*")
_WORD_OR_QUOTED = re.compile(rf"{_QUOTED}|[\w.]+")


@dataclass(frozen=True)
class Span:
    """A window or a delay. It has no unit where times are plain numbers."""

    count: float
    unit: str = ""

    @classmethod
    def read(cls, text: str) -> "Span":
        found = _SPAN.fullmatch(text)
        if not found or (found[2] and found[2].lower() not in _UNITS) or not 0 <= float(found[1]) < 1e15:
            raise InputError(
                f"{brief(text.strip())} is no length of time: write one such as 30s, 10min, 6h, 90d, 2w or 1y. "
                "Months differ in length, so give them as days"
            )
        return cls(float(found[1]), _UNITS.get(found[2].lower(), ""))

    @property
    def ticks(self) -> float:
        """Its length in microseconds, which are whole, or as a plain number."""
        return float(round(self.count * SECONDS[self.unit] * 1e6)) if self.unit else self.count

    def __str__(self) -> str:
        return _number(self.count) + self.unit


@dataclass(frozen=True)
class Condition:
    """A column of the events against a level or a threshold. It fails where the column is missing."""

    column: str
    relation: str
    value: float | str

    def __str__(self) -> str:
        value = json.dumps(self.value, ensure_ascii=False) if isinstance(self.value, str) else _number(self.value)
        return f"{quoted(self.column)} {self.relation} {value}"


@dataclass(frozen=True)
class Match:
    """A column of the events equals the row's `own`, as keys do. It fails where either is missing."""

    column: str
    own: str

    def __str__(self) -> str:
        return f"{quoted(self.column)} = this.{quoted(self.own)}"


@dataclass(frozen=True)
class Aggregate:
    """A function of a key's events that meet the conditions, within a window that ends where the row's view does.

    The window is a length of time, or reaches back to the time of the `last` so many of the key's events, whether or
    not those meet the conditions.

    `starred`, it prints as `count(merchant.*)`, which cannot be taken for the count of a column's levels.
    """

    function: str
    history: str
    column: str | None = None
    where: tuple[Condition, ...] = ()
    window: Span | None = None
    starred: bool = False
    matches: tuple[Match, ...] = ()
    last: int | None = None

    @property
    def reducer(self) -> Reducer:
        return REDUCERS[self.function]

    @property
    def conditions(self) -> tuple[Condition | Match, ...]:
        return (*self.where, *self.matches)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the events, beside their key and time."""
        own = () if self.column is None else (self.column,)
        return tuple(dict.fromkeys([*own, *(condition.column for condition in self.conditions)]))

    @property
    def valued(self) -> tuple[str, ...]:
        """Those of its columns whose values it needs, and not only which are the same."""
        own = () if self.column is None or self.function == "distinct" else (self.column,)
        return (*own, *(condition.column for condition in self.where))

    @property
    def cumulative(self) -> bool:
        return self.reducer.cumulative

    @property
    def clock(self) -> str:
        """For a time since an event, what it is counted in; else nothing."""
        return self.reducer.clock

    def __str__(self) -> str:
        column = ".*" if self.starred else "" if self.column is None else f".{quoted(self.column)}"
        where = f" where {' and '.join(map(str, self.conditions))}" if self.conditions else ""
        window = f", last {self.last}" if self.last else f", {self.window}" if self.window else ""
        return f"{self.function}({quoted(self.history)}{column}{where}{window})"


@dataclass(frozen=True)
class Call:
    """A part of a formula's text that has the outline of an aggregate."""

    match: re.Match[str]

    @classmethod
    def at(cls, text: str, start: int) -> "Call | None":
        found = _CALL.match(text, start)
        return cls(found) if found else None

    @property
    def history(self) -> str:
        return _unquoted(self.match["history"])

    @property
    def doubtful(self) -> bool:
        """Whether it could as well be a function of columns, as `max(payments, 30)` is."""
        parts = self.match
        return parts["function"] in ("min", "max", "mean", "spread", "trend") and not (
            parts["column"] or parts["where"]
        )

    def read(self) -> Aggregate:
        function, column, where, window = self.match.group("function", "column", "where", "window")
        if (column is None) == REDUCERS[function].of_column:
            subject = quoted(self.history) + ".column" * (column is None)
            raise InputError(
                f"the form is {function}({subject} where ..., window), and the last two parts are optional"
            )
        last = _last(window or "")
        span = None if window is None or last else Span.read(window)
        if span and not span.ticks:
            raise InputError("a window must be longer than 0")
        column = None if column is None else _unquoted(column)
        both = () if where is None else _conditions(where)
        conditions, matches = (
            tuple(c for c in both if isinstance(c, Condition)),
            tuple(c for c in both if isinstance(c, Match)),
        )
        return Aggregate(function, self.history, column, conditions, span, bool(self.match["star"]), matches, last)


def calls_in(text: str) -> Iterator[Call]:
    end = 0
    for word in _WORD_OR_QUOTED.finditer(text):
        if word.start() >= end and (call := Call.at(text, word.start())):
            end = call.match.end()
            yield call


@lru_cache(4096)
def aggregate_named(name: str) -> Aggregate | None:
    """The aggregate that prints as exactly this name, if one does."""
    with suppress(InputError):
        if (call := Call.at(name, 0)) and str(aggregate := call.read()) == name:
            return aggregate
    return None


def quoted(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else json.dumps(name, ensure_ascii=False)


def _last(window: str) -> int | None:
    if not (found := _LAST.fullmatch(window)):
        return None
    if not re.fullmatch("[0-9]{1,9}", found[1]) or not 0 < int(found[1]) <= MOST_LAST:
        raise InputError(f"last takes a number of events from 1 to {MOST_LAST:,}. Write a length of time alone, as 30d")
    return int(found[1])


def _conditions(text: str) -> tuple[Condition | Match, ...]:
    conditions, end = list[Condition | Match](), 0
    while end < len(text) or not conditions:
        if not (found := _CONDITION.match(text, end)):
            forms = 'status = "late", amount > 100 or country = this.country'
            raise InputError(f"a condition reads as {forms}, not {brief(text[end:].strip())}")
        column, relation, end = _unquoted(found[1]), {"==": "=", "<>": "!="}.get(found[2], found[2]), found.end()
        if found[4]:
            if relation != "=":
                raise InputError("only = compares an event with the row: for the others, subtract from all events")
            conditions.append(Match(column, _unquoted(found[4])))
            continue
        value = _unquoted(found[3]) if found[3].startswith('"') else float(found[3])
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError("a number in it is too large")
        conditions.append(Condition(column, relation, value))
    return tuple(conditions)


def _unquoted(word: str) -> str:
    try:
        return str(json.loads(word, strict=False)) if word.startswith('"') else word
    except ValueError:
        raise InputError(f"a backslash in {brief(word)} must be doubled") from None


def _number(x: float) -> str:
    return repr(x + 0.0).removesuffix(".0")
