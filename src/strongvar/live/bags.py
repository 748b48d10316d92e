"""Tallies that events can enter and leave, in any order.

A bag may also hold the folded events of a lifetime, which never leave. `fold` keeps only what those need, and drops the
rest from the `twin`: a bag that has all of them and the recent events too.
"""

from bisect import bisect_left, insort
from typing import Any, Protocol

from sortedcontainers import SortedList

from strongvar.formula.reducers import Kind

# Up to this length a plain list is the faster and smaller way to keep order.
_SHORT = 2000


class Bag(Protocol):
    def add(self, time: float, value: Any) -> None: ...

    def remove(self, time: float, value: Any) -> bool:
        """Whether that left it empty."""

    def fold(self, time: float, value: Any, twin: Any) -> None: ...

    def tally(self, kind: Kind) -> Any: ...

    def plain(self) -> list[Any]:
        """What makes it again."""


class Count:
    __slots__ = ("count",)

    def __init__(self, count: int = 0) -> None:
        self.count = int(count)

    def add(self, time: float, value: Any) -> None:
        self.count += 1

    def remove(self, time: float, value: Any) -> bool:
        self.count -= 1
        return not self.count

    def fold(self, time: float, value: Any, twin: Any) -> None:
        self.add(time, value)

    def tally(self, kind: Kind) -> Any:
        return float(getattr(self, kind))

    def plain(self) -> list[Any]:
        return [self.count]


class Sums(Count):
    """The values are whole, so integers add and subtract them exactly."""

    __slots__ = ("squares", "total")

    def __init__(self, count: int = 0, total: int | str = 0, squares: int | str = 0) -> None:
        self.count, self.total, self.squares = int(count), int(total), int(squares)

    def add(self, time: float, value: Any) -> None:
        self.count += 1
        self.total += int(value)
        self.squares += int(value * value) if -1e150 < value < 1e150 else 0

    def remove(self, time: float, value: Any) -> bool:
        self.count -= 1
        self.total -= int(value)
        self.squares -= int(value * value) if -1e150 < value < 1e150 else 0
        return not self.count

    def plain(self) -> list[Any]:
        return [self.count, str(self.total), str(self.squares)]  # Many readers of JSON round long numbers.


class Distinct:
    __slots__ = ("counts",)

    def __init__(self, *values: Any) -> None:
        self.counts = dict.fromkeys(values, 1)

    def add(self, time: float, value: Any) -> None:
        self.counts[value] = self.counts.get(value, 0) + 1

    def remove(self, time: float, value: Any) -> bool:
        if self.counts[value] > 1:
            self.counts[value] -= 1
        else:
            del self.counts[value]
        return not self.counts

    def fold(self, time: float, value: Any, twin: Any) -> None:
        self.counts[value] = 1

    def tally(self, kind: Kind) -> Any:
        return float(len(self.counts))

    def plain(self) -> list[Any]:
        return list(self.counts)


class ByTime:
    """Pairs of a time and a value, in order. Only the two ends are ever asked for."""

    __slots__ = ("pairs",)

    def __init__(self, *pairs: Any) -> None:
        self.pairs: Any = sorted((float(time), value) for time, value in pairs)

    def add(self, time: float, value: Any) -> None:
        if type(self.pairs) is not list:
            self.pairs.add((time, value))
        elif len(self.pairs) < _SHORT:
            insort(self.pairs, (time, value))
        else:
            self.pairs = SortedList([*self.pairs, (time, value)])

    def remove(self, time: float, value: Any) -> bool:
        if type(self.pairs) is list:
            del self.pairs[bisect_left(self.pairs, (time, value))]
        else:
            self.pairs.remove((time, value))
        return not self.pairs

    def fold(self, time: float, value: Any, twin: Any) -> None:
        self.add(time, value)
        if len(self.pairs) > 2:
            middle = self.pairs.pop(1)
            if twin is not None:
                ByTime.remove(twin, *middle)

    def tally(self, kind: Kind) -> Any:
        return self.pairs[0 if kind in ("earliest", "least") else -1][kind == "last"] if self.pairs else None

    def plain(self) -> list[Any]:
        return [list(pair) for pair in self.pairs]


class ByValue(ByTime):
    """The value takes the place of the time."""

    __slots__ = ()

    def add(self, time: float, value: Any) -> None:
        ByTime.add(self, value, 0)

    def remove(self, time: float, value: Any) -> bool:
        return ByTime.remove(self, value, 0)


BAGS: dict[Kind, type[Bag]] = {
    "count": Count,
    "total": Sums,
    "squares": Sums,
    "distinct": Distinct,
    "least": ByValue,
    "greatest": ByValue,
    "earliest": ByTime,
    "latest": ByTime,
    "last": ByTime,
}
