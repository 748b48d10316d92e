"""The functions of aggregates. Each is a few tallies over a window's events, and arithmetic on those.

NumPy, SQL, single records and live states only know how to take tallies, so a new function is one class here.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.scalar import Term

# What a time since an event is counted in, in seconds. "time" is for times that are plain numbers.
CLOCKS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "time": 1}
# A variance below this share of the mean square is only the rounding of equal values.
_ROUNDING = 1e-12

# `total` and `squares` add up whole numbers: the values times their scale, rounded. `earliest` and `latest` are times.
# `last` is the value of the latest event, or the largest of several. The first four are 0 without events.
Kind: TypeAlias = Literal["count", "total", "squares", "distinct", "least", "greatest", "earliest", "latest", "last"]


class Tally(NamedTuple):
    """Of the events that meet the conditions and have a value: in the window, or in its `earlier` or `later` half.

    The part `all` has the window's events, whatever they hold.
    """

    kind: Kind
    part: Literal["", "earlier", "later", "all"] = ""


@dataclass(frozen=True)
class Reducer:
    """As it stands, its one tally. It `reads` whole events, their days, a column of numbers, or any column.

    A `cumulative` one adds up over the events, and is 0 without any. All others are then missing. A `rising` one rises
    with its column. One that is `verbatim` gives one of its
    column's own values. `words` name it, and the `meaning` says more where those do not speak for themselves.
    """

    name: str
    tallies: tuple[Tally, ...]
    words: str
    reads: Literal["events", "days", "numbers", "any"] = "numbers"
    cumulative: bool = False
    rising: bool = False
    verbatim: bool = False
    meaning: str = ""
    clock: str = ""

    @property
    def of_column(self) -> bool:
        return self.reads in ("numbers", "any")

    @property
    def adds(self) -> bool:
        """Whether its column's values are scaled to whole numbers."""
        return any(tally.kind == "total" for tally in self.tallies)

    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        """Its value at the time `now`, from arrays or in the portable form."""
        return tallies[0]


class Sum(Reducer):
    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        return tallies[0] / scale


class Mean(Reducer):
    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        return _over(*tallies) / scale


class Spread(Reducer):
    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        return tallies[0] - tallies[1]


class Trend(Reducer):
    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        return (_over(*tallies[:2]) - _over(*tallies[2:])) / scale


class Deviation(Reducer):
    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        count, total, squares = tallies
        excess, least = count * squares - total * total, count * squares * _ROUNDING
        if isinstance(excess, Term):
            excess = scalar.case([(excess > least, excess)], 0.0)
            return scalar.call("sqrt", _over(excess, count * (count - 1.0))) / scale
        return np.sqrt(_over(excess * (excess > least), count * (count - 1.0))) / scale + 0.0


class Since(Reducer):
    def finish(self, tallies: list[Any], now: Any, scale: float) -> Any:
        return (now - tallies[0]) / scale


def _over(top: Any, bottom: Any) -> Any:
    """Missing where both are 0."""
    return scalar.call("divide", top, bottom) if isinstance(top, Term) else top / bottom


_COUNT, _TOTAL, _DISTINCT = Tally("count"), Tally("total"), Tally("distinct")
_LEAST, _GREATEST = Tally("least"), Tally("greatest")
_HALVES = (Tally("total", "later"), Tally("count", "later"), Tally("total", "earlier"), Tally("count", "earlier"))
_ENDS: dict[str, tuple[Kind, str]] = {"": ("latest", "latest"), "_first": ("earliest", "first")}

REDUCERS = {
    reducer.name: reducer
    for reducer in (
        Reducer("count", (_COUNT,), "the number of {events}", "events", cumulative=True),
        Mean(
            "share",
            (_COUNT, Tally("count", "all")),
            "the share of {events}",
            "events",
            meaning=", among all events of that time",
        ),
        Reducer("active_days", (_DISTINCT,), "the number of days with {events}", "days", cumulative=True),
        *(
            Since(
                f"{clock}_since{end}",
                (Tally(kind),),
                f"the {clock} since the {word} of {{events}}",
                "events",
                clock=clock,
            )
            for clock in CLOCKS
            for end, (kind, word) in _ENDS.items()
        ),
        Sum("sum", (_TOTAL,), "the total {column} of {events}", cumulative=True, rising=True),
        Mean("mean", (_TOTAL, _COUNT), "the mean {column} of {events}", rising=True),
        Deviation(
            "std",
            (_COUNT, _TOTAL, Tally("squares")),
            "the standard deviation of {column} in {events}",
            meaning=": that of a sample, which takes two events",
        ),
        Reducer("min", (_LEAST,), "the smallest {column} of {events}", rising=True, verbatim=True),
        Reducer("max", (_GREATEST,), "the largest {column} of {events}", rising=True, verbatim=True),
        Spread(
            "spread",
            (_GREATEST, _LEAST),
            "the spread of {column} in {events}",
            meaning=": the largest less the smallest",
        ),
        Trend(
            "trend",
            _HALVES,
            "the trend of {column} in {events}",
            meaning=": its mean in the later half of that time, less that in the earlier half",
        ),
        Reducer("last", (Tally("last"),), "the latest {column} of {events}", "any", rising=True, verbatim=True),
        Reducer("value", (Tally("last"),), "the {column} in {events}", "any", rising=True, verbatim=True),
        Reducer(
            "distinct", (_DISTINCT,), "the number of different values of {column} in {events}", "any", cumulative=True
        ),
    )
}
