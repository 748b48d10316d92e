"""What a history's aggregates need of each event, and which windows and bags give their tallies."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from strongvar.errors import InputError
from strongvar.export.aggregating import matched_value
from strongvar.export.events import record_terms
from strongvar.export.record import record_scorer
from strongvar.formula.reducers import Kind
from strongvar.history.moments import BETWEEN
from strongvar.history.relationship import Relationship
from strongvar.history.stamps import DAY
from strongvar.live.bags import BAGS, Bag, Count, Sums
from strongvar.table.scalars import has_zone
from strongvar.table.text import brief

# The most days that a stamp's period has.
_PERIOD_DAYS = {"instant": 0, "day": 1, "month": 31, "quarter": 92, "year": 366}


class Event(NamedTuple):
    """Its `number` tells it from a key's other events. It is `known` at minus infinity where the history has no
    `known_at`, and at infinity while it has none itself. It has one of the `values` for each aggregate, or None, and
    is `matched` by one text for each of the layout's matches.
    """

    time: float
    number: int
    known: float
    id: str | None
    values: tuple[Any, ...]
    matched: tuple[str | None, ...]


class Series(NamedTuple):
    """One of the events' values, in a bag for each text of one of their matches. It gives these named tallies."""

    value: int
    match: int
    bag: type[Bag]
    tallies: tuple[tuple[str, Kind], ...]


class Extent(NamedTuple):
    """Which events a window holds. The `part` is one of its halves, or nothing."""

    lag: float
    length: float
    last: int | None
    part: str

    @property
    def lifetime(self) -> bool:
        return self.length == math.inf and not self.last


class Layout:
    """`windows` has the series of each extent, and `sizes` the tallies that count all of its events.

    `ids` are the columns that may hold an event's id. An event is known at most `period` after its stamp.
    """

    def __init__(self, known: Relationship, ids: Collection[str]) -> None:
        self.known, self.ids, self.terms = known, ids, record_terms(known, record_scorer)
        aggregates = self.terms["aggregates"]
        self.texts = list(aggregates)
        self.matches = list(dict.fromkeys(tuple(aggregate["matches"]) for aggregate in aggregates.values()))
        self.windows: dict[Extent, list[Series]] = {}
        self.sizes: dict[str, Extent] = {}
        for at, aggregate in enumerate(aggregates.values()):
            self._place(at, aggregate)
        self.lifetimes = [extent for extent in self.windows if extent.lifetime]
        self.last = max(extent.last or 0 for extent in self.windows)
        self.lag = known.longest_lag
        self.reach = max(e.lag + (e.length if e.length < math.inf else 0.0) for e in self.windows)
        self.period = DAY * (_PERIOD_DAYS[known.stamp] + bool(known.zone))
        self.late_columns = [*known.outcomes, *([known.known_at.name] if known.known_at else ())]
        self._prompt = [at for at, a in enumerate(known.aggregates) if not {*a.columns} & {*known.outcomes}]
        self._row_key, self._event_key = zip(*known.keys, strict=True)
        self._row_matches, self._event_matches = (
            [[pair[side] for pair in pairs] for pairs in self.matches] for side in (0, 1)
        )

    def _place(self, at: int, aggregate: dict[str, Any]) -> None:
        parts: dict[Extent, list[tuple[str, Kind]]] = {}
        for name, (kind, part) in aggregate["tallies"].items():
            extent = Extent(aggregate["lag"], aggregate["length"], aggregate["last"], "" if part == "all" else part)
            self.windows.setdefault(extent, [])
            if part == "all":
                self.sizes[name] = extent
            else:
                parts.setdefault(extent, []).append((name, kind))
        match = self.matches.index(tuple(aggregate["matches"]))
        for extent, tallies in parts.items():
            summed = any(BAGS[kind] is Sums for _, kind in tallies)
            bags: dict[type[Bag], list[tuple[str, Kind]]] = {}
            for name, kind in tallies:
                bags.setdefault(Sums if summed and BAGS[kind] is Count else BAGS[kind], []).append((name, kind))
            self.windows[extent] += [Series(at, match, bag, tuple(own)) for bag, own in bags.items()]

    def due(self, event: Event) -> float:
        """From this time on, all of it counts. Its lateness is measured from here."""
        return max(event.time + self.lag, event.known if event.known < math.inf else -math.inf) + self.period

    def same_but_outcome(self, first: Event, second: Event) -> bool:
        return all(first.values[at] == second.values[at] for at in self._prompt) and first.matched == second.matched

    def read_event(self, given: Any, id: Any) -> tuple[str | None, Event, bool | None]:
        """Its key, itself, and whether its time has a zone."""
        _check_mapping(given, "an event")
        given = dict.fromkeys(self.late_columns) | dict(given)
        with _as_input_error():
            key, read = self._text(given, self._event_key), self.terms["read_event"](given)
            matched = tuple([self._text(given, names) for names in self._event_matches])
            ids = {"id": id} if id is not None else {name: given[name] for name in self.ids if name in given}
            id = next(filter(None, (matched_value(ids, name, _ID_TERMS) for name in ids)), None)
        known = read.get("known", -math.inf)
        stamps = self.terms["times"][1 : 2 if known is None else 3] if self.known.dated else ()
        if len(zones := {has_zone(given[name]) for name in stamps}) > 1:
            raise InputError(f"only one of {' and '.join(map(brief, stamps))} has a zone: give both one, or neither")
        values = tuple([read[text] for text in self.texts])
        event = Event(read.get("time", 0.0), 0, math.inf if known is None else known, id, values, matched)
        return key, event, zones.pop() if zones else None

    def read_row(self, record: Any) -> tuple[str | None, dict[str, float], list[str | None], bool | None]:
        """Its key, its times, its text for each match, and whether its time has a zone."""
        with _as_input_error():
            key, times = self._text(record, self._row_key), self.terms["read_row"](record)
            matched = [self._text(record, names) for names in self._row_matches]
        return key, times, matched, has_zone(record[self.terms["times"][0]]) if self.known.dated else None

    def _text(self, record: Any, names: Collection[str]) -> str | None:
        parts: list[Any] = [matched_value(record, name, self.terms) for name in names]
        return None if None in parts else BETWEEN.join(parts)


# The zeros of an id always count.
_ID_TERMS = {"key_rule": {"zeros": True, "words": False}}


def _check_mapping(given: Any, what: str) -> None:
    if not hasattr(given, "keys"):
        raise InputError(f"{what} must map each column's name to one value, but this is {brief(given)}")


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
