"""The tallies of one window of one key. It slides to each view, at the cost of the events that cross its ends."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from strongvar.live.bags import Bag
from strongvar.live.layout import Event, Series


class Window:
    """It holds the events from `first` to before `end`, which are `size` in number.

    Each of its `lanes` is a series with its bags, by the text that their events are matched by.
    """

    __slots__ = ("end", "first", "lanes", "size")

    def __init__(self, series: list[Series], size: int = 0, plain: Sequence[dict[str, Any]] | None = None) -> None:
        self.size, self.first, self.end = int(size), -math.inf, -math.inf
        self.lanes: list[tuple[int, int, type[Bag], Any, dict[str, Bag]]] = [(*own, {}) for own in series]
        for (_, _, make, _, bags), contents in zip(self.lanes, plain, strict=True) if plain else ():
            bags.update({text: make(*content) for text, content in contents.items()})

    def plain(self) -> list[Any]:
        return [self.size, [{text: bag.plain() for text, bag in lane[-1].items()} for lane in self.lanes]]

    def slide(self, events: list[Event], first: float, end: float) -> None:
        old_first, old_end, self.first, self.end = self.first, self.end, first, end
        if first > old_first:
            self.leave(between(events, old_first, first if first < old_end else old_end))
        elif first < old_first:
            self.enter(between(events, first, min(old_first, end)))
        if end > old_end:
            self.enter(between(events, old_end if old_end > first else first, end))
        elif end < old_end:
            self.leave(between(events, max(end, old_first), old_end))

    def enter(self, events: Sequence[Event]) -> None:
        self.size += len(events)
        for time, _, _, _, values, matched in events:
            for at, match, make, _, bags in self.lanes:
                if (value := values[at]) is not None and (text := matched[match]) is not None:
                    if text not in bags:
                        bags[text] = make()
                    bags[text].add(time, value)

    def leave(self, events: Sequence[Event]) -> None:
        self.size -= len(events)
        for time, _, _, _, values, matched in events:
            for at, match, _, _, bags in self.lanes:
                value, text = values[at], matched[match]
                if value is not None and text is not None and bags[text].remove(time, value):
                    del bags[text]

    def fold(self, events: Sequence[Event], twin: "Window | None") -> None:
        """Keep of these events only what a lifetime needs. The twin has them already, and will keep them."""
        self.size += len(events)
        for place, (at, match, make, _, bags) in enumerate(self.lanes):
            for time, _, _, _, values, matched in events:
                if (value := values[at]) is not None and (text := matched[match]) is not None:
                    if text not in bags:
                        bags[text] = make()
                    bags[text].fold(time, value, twin and twin.lanes[place][-1][text])

    def read(self, matched: Sequence[Any], tallies: dict[str, Any]) -> None:
        """Put in its tallies for a record with these texts."""
        for _, match, make, wanted, bags in self.lanes:
            bag = bags.get(matched[match]) or make()
            for name, kind in wanted:
                tallies[name] = bag.tally(kind)


def between(events: list[Any], first: float, end: float) -> list[Any]:
    """Of tuples that are in the order of their first item."""
    if not events or events[-1][0] < first or events[0][0] >= end:
        return []
    # Mostly a window's end passes the newest event alone.
    start = len(events) - 1 if len(events) > 1 and events[-2][0] < first else bisect_left(events, (first,))
    if events[start][0] >= end:
        return []
    if start + 1 == len(events) or events[start + 1][0] >= end:
        return [events[start]]
    return events[start : bisect_left(events, (end,), start)]
