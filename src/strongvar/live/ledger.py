"""One key's state: the events that are still needed one by one, and what is left of the older ones."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from strongvar.export.aggregating import window_end
from strongvar.live.bags import Distinct
from strongvar.live.layout import Event, Extent, Layout
from strongvar.live.window import Window, between

# A call of `tidy` pays for looking at so many events that must stay.
_LOOKS = 4
# Moving so many events in a list costs as much as looking at one.
_MOVES = 1000


class Ledger:
    """`events` and `folded` are the state. The rest is derived from them, and stands where the latest record left it.

    `seen` has the events that were known before `start`, and `told` all that are ever known, in that order.
    """

    __slots__ = ("debt", "events", "folded", "ids", "layout", "numbered", "seen", "start", "told", "windows")

    def __init__(self, layout: Layout, events: Iterable[Event] = ()) -> None:
        """The events are in order, and no two have one number."""
        self.layout, self.events = layout, list(events)
        self.ids = {(event.time, event.id): event for event in self.events if event.id is not None}
        self.folded: dict[Extent, Window] = {}
        self.windows: dict[Extent, Window] = {}
        self.numbered = max((event.number for event in self.events), default=-1) + 1
        self.debt, self.start = 0, -math.inf
        self.seen = [] if layout.known.known_at else self.events
        self.told = sorted((event.known, event) for event in self.events if math.isfinite(event.known))

    @property
    def size(self) -> int:
        """Its events, and the most different values that one aggregate remembers of the folded ones."""
        most = 0
        for folded in self.folded.values():
            for *_, bags in folded.lanes:
                whole = bags.get("")
                most = max(most, len(whole.counts) if isinstance(whole, Distinct) else len(bags) - (whole is not None))
        return len(self.events) + most

    def add(self, event: Event) -> None:
        """It takes the place of any with its id and time."""
        event, self.numbered = Event(event.time, self.numbered, *event[2:]), self.numbered + 1
        if event.id is not None:
            if old := self.ids.get((event.time, event.id)):
                self._hide(old)
                self._drop([old])
            self.ids[event.time, event.id] = event
        if self.seen is not self.events:
            insort(self.events, event)
            if event.known < math.inf:
                insort(self.told, (event.known, event))
            if event.known >= self.start:
                return
        self._show(event)

    def tallies(self, times: Mapping[str, float], matched: Sequence[str | None]) -> dict[str, Any]:
        self.slide(times)
        tallies: dict[str, Any] = {name: float(self.windows[e].size) for name, e in self.layout.sizes.items()}
        for window in self.windows.values():
            window.read(matched, tallies)
        return tallies

    def slide(self, times: Mapping[str, float]) -> None:
        """Bring the windows to the view of a record with these times."""
        start = times.get("start", times.get("time"))
        if start is not None and self.seen is not self.events:
            for _, event in between(self.told, self.start, start):
                self._show(event)
            for _, event in between(self.told, start, self.start):
                self._hide(event)
                _remove(self.seen, [event])
        self.start = self.start if start is None else start
        if not self.windows:
            for extent, series in self.layout.windows.items():
                self.windows[extent] = Window(series, *(self.folded[extent].plain() if extent in self.folded else ()))
        seen, ends = self.seen, {lag: window_end(times, lag) for lag in self.layout.lags}
        for (lag, length, last, part), window in self.windows.items():
            end = ends[lag]
            first = end - length
            if last and (before := bisect_left(seen, (end,))) > last:
                first = seen[before - last].time
            elif part:
                first, end = (end - length / 2, end) if part == "later" else (first, end - length / 2)
            window.slide(seen, first, end)

    def spent(self, floor: float) -> tuple[list[Event], int]:
        """The events that no record from `floor` on needs one by one, and how many old ones must stay."""
        layout = self.layout
        if layout.known.time is None:
            return [event for event in self.events if event.id is None], len(self.ids)
        old = self.events[: bisect_left(self.events, (floor - layout.reach - layout.period,))]
        if not layout.last and not layout.lifetimes:
            spent = [event for event in old if layout.due(event) < floor]
            return spent, len(old) - len(spent)
        spent = [event for event in old if event.known < floor - layout.period]
        if layout.last and spent:
            spent = spent[: bisect_left(spent, (spent[max(len(spent) - layout.last, 0)].time,))]
        spent += [event for event in old if event.known == math.inf]
        return spent, len(old) - len(spent)

    def tidy(self, floor: float, now: bool = False) -> None:
        """Fold or drop the spent events. Unless it must be `now`, that waits until enough calls have paid for it."""
        self.debt -= _LOOKS
        if self.debt > 0 and not now:
            return
        spent, staying = self.spent(floor)
        self.debt = staying + len(self.events) // _MOVES
        if not spent:
            return
        counted = [event for event in spent if event.known < math.inf]
        shown = [event for event in counted if self.seen is self.events or event.known < self.start]
        for extent, window in self.windows.items():
            inside = [event for event in shown if window.first <= event.time < window.end]
            if not extent.lifetime:
                window.leave(inside)
            elif len(inside) < len(counted):
                numbers = {event.number for event in inside}
                window.enter([event for event in counted if event.number not in numbers])
        for extent in self.layout.lifetimes if counted else ():
            if extent not in self.folded:
                self.folded[extent] = Window(self.layout.windows[extent])
            self.folded[extent].fold(counted, self.windows.get(extent))
        self._drop(sorted(spent))

    def _show(self, event: Event) -> None:
        if self.seen and event < self.seen[-1]:
            insort(self.seen, event)
        else:
            self.seen.append(event)
        for window in self.windows.values():
            if window.first <= event.time < window.end:
                window.enter([event])

    def _hide(self, event: Event) -> None:
        if self.seen is self.events or event.known < self.start:
            for window in self.windows.values():
                if window.first <= event.time < window.end:
                    window.leave([event])

    def _drop(self, events: list[Event]) -> None:
        _remove(self.events, events)
        if self.seen is not self.events:
            _remove(self.seen, [event for event in events if event.known < self.start])
            _remove(self.told, sorted((event.known, event) for event in events if event.known < math.inf))
        for event in events if self.ids else ():
            self.ids.pop((event.time, event.id), None)  # type: ignore[arg-type]


def _remove(ordered: list[Any], some: list[Any]) -> None:
    """Both are in order."""
    if some:
        start, end = bisect_left(ordered, some[0]), bisect_left(ordered, some[-1]) + 1
        gone = set(some) if end - start > len(some) else None
        ordered[start:end] = [item for item in ordered[start:end] if item not in gone] if gone else []
