"""The tallies of one window of one key. It slides to each view, at the cost of the events that cross its ends."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from strongvar.live.bags import Bag
from strongvar.live.layout import Event, Series


class Window:
    """It holds the events from `first` to before `end`, which are `size` in number. Each series has a bag by text."""

    __slots__ = ("bags", "end", "first", "series", "size")

    def __init__(self, series: list[Series], size: int = 0, plain: Sequence[dict[str, Any]] | None = None) -> None:
        self.series, self.size, self.first, self.end = series, int(size), -math.inf, -math.inf
        self.bags: list[dict[str, Bag]] = [
            {text: own.bag(*content) for text, content in bags.items()}
            for own, bags in zip(series, plain or [{}] * len(series), strict=True)
        ]

    def plain(self) -> list[Any]:
        return [self.size, [{text: bag.plain() for text, bag in bags.items()} for bags in self.bags]]

    def slide(self, events: list[Event], first: float, end: float) -> None:
        if first > self.first:
            self.leave(between(events, self.first, min(first, self.end)))
        elif first < self.first:
            self.enter(between(events, first, min(self.first, end)))
        if end > self.end:
            self.enter(between(events, max(self.end, first), end))
        elif end < self.end:
            self.leave(between(events, max(end, self.first), self.end))
        self.first, self.end = first, end

    def enter(self, events: Sequence[Event]) -> None:
        self.size += len(events)
        for time, _, _, _, values, matched in events:
            for (at, match, make, _), bags in zip(self.series, self.bags, strict=False):
                if (value := values[at]) is not None and (text := matched[match]) is not None:
                    if text not in bags:
                        bags[text] = make()
                    bags[text].add(time, value)

    def leave(self, events: Sequence[Event]) -> None:
        self.size -= len(events)
        for time, _, _, _, values, matched in events:
            for (at, match, _, _), bags in zip(self.series, self.bags, strict=False):
                value, text = values[at], matched[match]
                if value is not None and text is not None and bags[text].remove(time, value):
                    del bags[text]

    def fold(self, events: Sequence[Event], twin: "Window | None") -> None:
        """Keep of these events only what a lifetime needs. The twin has them already, and will keep them."""
        self.size += len(events)
        for place, ((at, match, make, _), bags) in enumerate(zip(self.series, self.bags, strict=True)):
            for time, _, _, _, values, matched in events:
                if (value := values[at]) is not None and (text := matched[match]) is not None:
                    if text not in bags:
                        bags[text] = make()
                    bags[text].fold(time, value, twin and twin.bags[place][text])

    def read(self, matched: Sequence[Any], tallies: dict[str, Any]) -> None:
        """Put in its tallies for a record with these texts."""
        for (_, match, make, wanted), bags in zip(self.series, self.bags, strict=False):
            bag = bags.get(matched[match]) or make()
            for name, kind in wanted:
                tallies[name] = bag.tally(kind)


def between(events: list[Any], first: float, end: float) -> list[Any]:
    """Of tuples that are in the order of their first item."""
    start = bisect_left(events, (first,))
    if start == len(events) or events[start][0] >= end:
        return []
    return events[start : bisect_left(events, (end,), start)]
