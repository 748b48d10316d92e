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
from strongvar.table.text import brief

SECONDS = {"y": 365 * 86_400, "w": 7 * 86_400, "d": 86_400, "h": 3600, "min": 60, "s": 1}
UNIT_NAMES = {"y": "year", "w": "week", "d": "day", "h": "hour", "min": "minute", "s": "second"}
_UNITS = {word: unit for unit, name in UNIT_NAMES.items() for word in (unit, name, f"{name}s")}

# What a time since an event is counted in, in seconds. "time" is for times that are plain numbers.
CLOCKS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "time": 1}
OF_EVENTS = ("count", "share", "active_days", *(f"{clock}_since{end}" for clock in CLOCKS for end in ("", "_first")))
OF_NUMBERS = ("sum", "mean", "min", "max", "spread", "trend")
OF_DATES = ("value", "min", "max")
OF_ANY = ("last", "value", "distinct")

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NAME = rf"(?:\w+|{_QUOTED})"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_CALL = re.compile(
    rf"(?P<function>{'|'.join((*OF_EVENTS, *OF_NUMBERS, *OF_ANY))})"
    rf"\s*\(\s*(?P<history>{_NAME})(?:\.(?P<column>{_NAME})|(?P<star>\.\*))?"
    rf'(?:\s+where\s(?P<where>(?:[^",()]|{_QUOTED})*))?\s*(?:,(?P<window>\s*[-+]?[0-9.][^",()]*))?\)'
)
_CONDITION = re.compile(rf"\s*({_NAME})\s*(<=|>=|==|!=|<>|[<>=])\s*({_NUMBER}|{_QUOTED})(?:\s+and\s+(?=\S)|\s*$)")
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
class Aggregate:
    """A function of a key's events that meet the conditions, within a window that ends where the row's view does.

    `starred`, it prints as `count(merchant.*)`, which cannot be taken for the count of a column's levels.
    """

    function: str
    history: str
    column: str | None = None
    where: tuple[Condition, ...] = ()
    window: Span | None = None
    starred: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the events, beside their key and time."""
        own = () if self.column is None else (self.column,)
        return tuple(dict.fromkeys([*own, *(condition.column for condition in self.where)]))

    @property
    def cumulative(self) -> bool:
        """Whether it adds up over the events, and so is 0 without any. All others are then missing."""
        return self.function in ("count", "sum", "distinct", "active_days")

    @property
    def clock(self) -> str:
        """For a time since an event, what it is counted in; else nothing."""
        return self.function.partition("_")[0] if "_since" in self.function else ""

    def __str__(self) -> str:
        column = ".*" if self.starred else "" if self.column is None else f".{quoted(self.column)}"
        where = f" where {' and '.join(map(str, self.where))}" if self.where else ""
        return f"{self.function}({quoted(self.history)}{column}{where}{f', {self.window}' if self.window else ''})"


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
        if (column is None) != (function in OF_EVENTS):
            subject = quoted(self.history) + ".column" * (column is None)
            raise InputError(
                f"the form is {function}({subject} where ..., window), and the last two parts are optional"
            )
        span = None if window is None else Span.read(window)
        if span and not span.ticks:
            raise InputError("a window must be longer than 0")
        column = None if column is None else _unquoted(column)
        conditions = () if where is None else _conditions(where)
        return Aggregate(function, self.history, column, conditions, span, bool(self.match["star"]))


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


def _conditions(text: str) -> tuple[Condition, ...]:
    conditions, end = list[Condition](), 0
    while end < len(text) or not conditions:
        if not (found := _CONDITION.match(text, end)):
            raise InputError(f'a condition reads as status = "late" or amount > 100, not {brief(text[end:].strip())}')
        value = _unquoted(found[3]) if found[3].startswith('"') else float(found[3])
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError("a number in it is too large")
        conditions.append(Condition(_unquoted(found[1]), {"==": "=", "<>": "!="}.get(found[2], found[2]), value))
        end = found.end()
    return tuple(conditions)


def _unquoted(word: str) -> str:
    try:
        return str(json.loads(word, strict=False)) if word.startswith('"') else word
    except ValueError:
        raise InputError(f"a backslash in {brief(word)} must be doubled") from None


def _number(x: float) -> str:
    return repr(x + 0.0).removesuffix(".0")
