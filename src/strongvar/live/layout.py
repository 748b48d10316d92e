"""What a history's aggregates need of each event, and which windows and bags give their tallies."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from strongvar.errors import InputError
from strongvar.export.events import record_terms
from strongvar.export.record import record_scorer
from strongvar.formula.reducers import Kind
from strongvar.history.moments import BETWEEN, KeyRule, Rule
from strongvar.history.relationship import Relationship
from strongvar.history.stamps import DAY, PERIOD_DAYS
from strongvar.live.bags import Bag, bag_for
from strongvar.table.scalars import BadCell, has_zone, key_text, loosely
from strongvar.table.text import brief

# The zeros of an id always count.
ID_RULE = KeyRule(zeros=True)
_ID = ID_RULE.terms
# Texts below this length are remembered, as a payment is scored and then added, and countries recur.
_SHORT_TEXT = 100
_remembered_text = lru_cache(4096)(key_text)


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

    `ids` are the columns that may hold an event's id. An event is known at most `period` after its stamp. It `awaits` a
    second form of an event if it reads outcomes or a `known_at`.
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
        self.lags = {extent.lag for extent in self.windows}
        self.lag = max(self.lags)
        self.reach = max(e.lag + (e.length if e.length < math.inf else 0.0) for e in self.windows)
        self.period = DAY * (PERIOD_DAYS[known.stamp] + 2 * bool(known.stamps.zone or known.stamps.early))
        self.late_columns = [*known.outcomes, *([known.known_at.name] if known.known_at else ())]
        self._dated = known.dated
        self._prompt = [at for at, a in enumerate(known.aggregates) if not {*a.columns} & {*known.outcomes}]
        self.awaits = known.known_at is not None or len(self._prompt) < len(aggregates)
        rule, compared = known.key_rule.terms, self.terms["compared"]
        self._row_key, self._event_key = ([(pair[side], rule) for pair in known.keys] for side in (0, 1))
        self._row_matches, self._event_matches = (
            [[(pair[side], compared[pair[1]]) for pair in pairs] for pairs in self.matches] for side in (0, 1)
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
            bags: dict[type[Bag], list[tuple[str, Kind]]] = {}
            for name, kind in tallies:
                bags.setdefault(bag_for(kind, [other for _, other in tallies]), []).append((name, kind))
            self.windows[extent] += [Series(at, match, bag, tuple(own)) for bag, own in bags.items()]

    def due(self, event: Event) -> float:
        """From this time on, all of it counts. Its lateness is measured from here."""
        return max(event.time + self.lag, event.known if event.known < math.inf else -math.inf) + self.period

    def same_but_outcome(self, first: Event, second: Event) -> bool:
        return all(first.values[at] == second.values[at] for at in self._prompt) and first.matched == second.matched

    def read_event(self, given: Any, id: Any) -> tuple[str | None, Event, bool | None]:
        """Its key, itself, and whether its time has a zone."""
        if not hasattr(given, "keys"):
            raise InputError(f"an event must map each column's name to one value, but this is {brief(given)}")
        given = dict.fromkeys(self.late_columns) | dict(given)
        key, read = self._text(given, self._event_key), self.terms["read_event"](given)
        matched = tuple([self._text(given, names) for names in self._event_matches])
        id = None if id is None else _text("id", id, _ID)
        for name in self.ids:
            id = id or (_text(name, given[name], _ID) if name in given else None)
        known, zoned = read.get("known", -math.inf), None
        if math.isinf(read.get("time", 0.0)) or read.get("known") == -math.inf:
            raise InputError("the event has an infinite time")
        if self._dated:
            time, *told = self.terms["times"][1:]
            zoned = has_zone(given[time])
            if told and known is not None and has_zone(given[told[0]]) != zoned:
                raise InputError(
                    f"only one of {brief(time)} and {brief(told[0])} has a zone: give both one, or neither"
                )
        values = tuple([read[text] for text in self.texts])
        return key, Event(read.get("time", 0.0), 0, math.inf if known is None else known, id, values, matched), zoned

    def read_row(self, record: Any) -> tuple[str | None, dict[str, float], list[str | None], bool | None]:
        """Its key, its times, its text for each match, and whether its time has a zone."""
        key, times = self._text(record, self._row_key), self.terms["read_row"](record)
        matched = [self._text(record, names) for names in self._row_matches]
        return key, times, matched, has_zone(record[self.terms["times"][0]]) if self._dated else None

    def _text(self, record: Any, columns: Sequence[tuple[str, Rule]]) -> str | None:
        """What it is matched by, in these columns."""
        parts: list[Any] = []
        for name, rule in columns:
            if name not in record:
                raise InputError(f"column {brief(name)} is missing; give None for no value")
            parts.append(_text(name, record[name], rule))
        return None if None in parts else BETWEEN.join(parts)


def _text(name: str, value: Any, rule: Rule) -> str | None:
    if type(value) is int:
        return str(value)
    try:
        read = _remembered_text if type(value) is str and len(value) < _SHORT_TEXT else key_text
        return loosely(read(value, rule[0], rule[1]), rule[2])
    except BadCell as fault:
        raise InputError(f"column {brief(name)} {fault.problem}") from None
