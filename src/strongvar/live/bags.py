"""Tallies that events can enter and leave, in any order.

A bag may also hold the folded events of a lifetime, which never leave. `fold` keeps only what those need, and drops the
rest from the `twin`: a bag that has all of them and the recent events too.
"""

from bisect import bisect_left, insort
from collections.abc import Collection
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

    __slots__ = ("total",)

    def __init__(self, count: int = 0, total: int | str = 0) -> None:
        self.count, self.total = int(count), int(total)

    def add(self, time: float, value: Any) -> None:
        self.count += 1
        self.total += int(value)

    def remove(self, time: float, value: Any) -> bool:
        self.count -= 1
        self.total -= int(value)
        return not self.count

    def plain(self) -> list[Any]:
        return [self.count, str(self.total)]  # Many readers of JSON round long numbers.


class Squares(Sums):
    """Each square is rounded to a float first, as in a batch."""

    __slots__ = ("squares",)

    def __init__(self, count: int = 0, total: int | str = 0, squares: int | str = 0) -> None:
        self.count, self.total, self.squares = int(count), int(total), int(squares)

    def add(self, time: float, value: Any) -> None:
        self.squares += int(value * value)
        Sums.add(self, time, value)

    def remove(self, time: float, value: Any) -> bool:
        self.squares -= int(value * value)
        return Sums.remove(self, time, value)

    def plain(self) -> list[Any]:
        return [*Sums.plain(self), str(self.squares)]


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


class Values:
    """In order, though only the two ends are ever asked for."""

    __slots__ = ("items",)

    def __init__(self, *items: Any) -> None:
        self.items: Any = sorted(tuple(item) if isinstance(item, list) else item for item in items) if items else []

    def add(self, time: float, value: Any) -> None:
        if type(self.items) is not list:
            self.items.add(value)
        elif len(self.items) < _SHORT:
            insort(self.items, value)
        else:
            self.items = SortedList([*self.items, value])

    def remove(self, time: float, value: Any) -> bool:
        if type(self.items) is list:
            del self.items[bisect_left(self.items, value)]
        else:
            self.items.remove(value)
        return not self.items

    def fold(self, time: float, value: Any, twin: Any) -> None:
        self.add(time, value)
        if len(self.items) > 2:
            middle = self.items.pop(1)
            if twin is not None:
                Values.remove(twin, time, middle)

    def tally(self, kind: Kind) -> Any:
        return self.items[0 if kind in ("earliest", "least") else -1] if self.items else None

    def plain(self) -> list[Any]:
        return [list(item) if isinstance(item, tuple) else item for item in self.items]


class Times(Values):
    __slots__ = ()

    def add(self, time: float, value: Any) -> None:
        Values.add(self, time, time)

    def remove(self, time: float, value: Any) -> bool:
        return Values.remove(self, time, time)


class Pairs(Values):
    """By time, and then by value."""

    __slots__ = ()

    def add(self, time: float, value: Any) -> None:
        Values.add(self, time, (time, value))

    def remove(self, time: float, value: Any) -> bool:
        return Values.remove(self, time, (time, value))

    def tally(self, kind: Kind) -> Any:
        return self.items[-1][1] if self.items else None


BAGS: dict[Kind, type[Bag]] = {
    "count": Count,
    "total": Sums,
    "squares": Squares,
    "distinct": Distinct,
    "least": Values,
    "greatest": Values,
    "earliest": Times,
    "latest": Times,
    "last": Pairs,
}


def bag_for(kind: Kind, others: Collection[Kind]) -> type[Bag]:
    """The bag for one of an aggregate's tallies. Its count, total and squares share one."""
    sums: tuple[Kind, ...] = ("squares", "total", "count")
    return BAGS[next(other for other in sums if other in others) if kind in sums else kind]
