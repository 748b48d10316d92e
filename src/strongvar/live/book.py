"""One history's state: a ledger for each key, and the rules by which events and records are taken."""

import math
from collections import OrderedDict
from typing import Any, NamedTuple

from strongvar.errors import InputError
from strongvar.export.aggregating import finished
from strongvar.history.checks import shown
from strongvar.history.moments import BETWEEN
from strongvar.live.clock import Clock
from strongvar.live.layout import Event, Layout
from strongvar.live.ledger import Ledger
from strongvar.table.text import brief

# After so many events, keys are tidied in turn:
_SWEEP_EVERY = 8
# this many, which is more than those events can have made.
_SWEPT = 12
# The windows of a key with so many events are kept near its latest one, even if no record asks for them.
_BUSY = 1000
# An idle key up to this size gives back the memory of its windows, which are soon made again.
_SMALL = 16


class Entry(NamedTuple):
    """An event that has passed every check, with the clock after it."""

    key: str | None
    event: Event
    zoned: bool | None
    clock: Clock


class Book:
    def __init__(self, layout: Layout, lateness: float, max_events: int) -> None:
        self.layout, self.clock, self.max_events = layout, Clock(lateness), max_events
        self.ledgers: OrderedDict[str, Ledger] = OrderedDict()
        self.zoned: bool | None = None
        self._added, self._empty = 0, Ledger(layout)

    def aggregates(self, record: Any) -> dict[str, Any]:
        if isinstance(record.get(self.layout.known.name), (list, tuple)):
            raise InputError("the record brings its own events: add them, or score it with predict_record")
        key, times, matched, zoned = self.layout.read_row(record)
        now = times.get("time")
        self._check_zone(zoned, "the record's")
        if now is not None and now < self.clock.floor:
            raise InputError(
                f"the record, at {self._shown(now)}, is older than the state can answer: {self._limit()}. "
                "Score it with predict_record, or raise `lateness`"
            )
        ledger = self._empty if key is None else self.ledgers.get(key, self._empty)
        return finished(ledger.tallies(times, matched), now, self.layout.terms)

    def entry(self, given: Any, id: Any) -> Entry | None:
        """None for a repeat. This changes nothing."""
        layout = self.layout
        key, event, zoned = layout.read_event(given, id)
        self._check_zone(zoned, "the event's")
        if key is None:
            return Entry(None, event, self.zoned, self.clock)
        self._check_lateness(event, "the event")
        ledger = self.ledgers.get(key, self._empty)
        old = None if event.id is None else ledger.ids.get((event.time, event.id))
        if old:
            # A stream may deliver an event again after its outcome, which must not be lost by that.
            bare = layout.late_columns and not any(name in given for name in layout.late_columns)
            if old[2:] == event[2:] or (bare and layout.same_but_outcome(old, event)):
                return None
            if old.known < math.inf:
                self._check_lateness(old, "the event that this one replaces")
            return Entry(key, event, zoned, self.clock)
        clock = self.clock.after(layout.known.as_written(event.time), key) if layout.known.time else self.clock
        if ledger.size >= self.max_events:
            self._check_size(key, ledger.size + 1 - len(ledger.spent(clock.floor)[0]))
        return Entry(key, event, zoned, clock)

    def holds(self, given: Any, id: Any) -> bool:
        """Whether it has this event already, but perhaps for its outcome."""
        key, event, _ = self.layout.read_event(given, id)
        old = self.ledgers.get(key or "", self._empty).ids.get((event.time, event.id))  # type: ignore[arg-type]
        return old is not None and self.layout.same_but_outcome(old, event)

    def is_past(self, given: Any, id: Any) -> bool:
        """Whether it reads no outcomes, and this event is too old for it."""
        layout = self.layout
        return not layout.awaits and layout.due(layout.read_event(given, id)[1]) < self.clock.floor

    def take(self, entry: Entry) -> None:
        key, event, self.zoned, self.clock = entry
        if key is None:
            return
        if key not in self.ledgers:
            self.ledgers[key] = Ledger(self.layout)
        ledger = self.ledgers[key]
        ledger.add(event)
        if len(ledger.events) > self.max_events:
            ledger.tidy(self.clock.floor, now=True)
        if not ledger.numbered % _SWEEP_EVERY:
            ledger.tidy(self.clock.floor)
            self._prepare(ledger)
        self._added += 1
        if not self._added % _SWEEP_EVERY:
            self._sweep()

    def adopt(self, key: str, ledger: Ledger) -> None:
        """A key with all its earlier events."""
        self.ledgers[key] = ledger
        self._tidy(key, now=True)
        self._check_size(key, ledger.size)
        self._prepare(ledger)

    def tidy(self) -> None:
        """Leave only what is needed."""
        for key in list(self.ledgers):
            self._tidy(key, now=True)

    def _check_size(self, key: str, size: int) -> None:
        if size > self.max_events:
            raise InputError(
                f"the key {brief(key.replace(BETWEEN, ', '))} would hold more than {self.max_events:,} events and "
                "remembered values: raise `max_events`, or lower `lateness`"
            )

    def _prepare(self, ledger: Ledger) -> None:
        """Spare a busy key's next record the work of all its events."""
        known, now = self.layout.known, self.clock.now
        if ledger.size < _BUSY:
            return
        if known.time is None:
            ledger.slide({})
        elif now > -math.inf and (start := float(known.horizon(now))) > ledger.start:
            ledger.slide({"time": now, "start": start, "due": float(known.view_end(now, self.layout.lag))})

    def _sweep(self) -> None:
        for _ in range(min(_SWEPT, len(self.ledgers))):
            self.ledgers.move_to_end(key := next(iter(self.ledgers)))
            self._tidy(key)

    def _tidy(self, key: str, now: bool = False) -> None:
        ledger = self.ledgers[key]
        ledger.tidy(self.clock.floor, now)
        if not ledger.events and not ledger.folded:
            del self.ledgers[key]
        elif ledger.windows and ledger.start < self.clock.floor and ledger.size <= _SMALL:
            ledger.windows.clear()

    def _check_zone(self, zoned: bool | None, whose: str) -> None:
        if self.zoned is not None and zoned != self.zoned:
            has = (
                "has a zone, and the earlier events' have none" if zoned else "has no zone, unlike the earlier events'"
            )
            raise InputError(f"{whose} time {has}: give all one, or none")

    def _check_lateness(self, event: Event, what: str) -> None:
        if self.layout.due(event) < self.clock.floor:
            raise InputError(f"{what}, at {self._shown(event.time)}, is too late: {self._limit()}")

    def _limit(self) -> str:
        now, floor = self._shown(self.clock.now), self._shown(self.clock.floor)
        return f"the events have reached {now}, and `lateness` goes back to {floor}"

    def _shown(self, ticks: float) -> str:
        return shown(ticks, self.layout.known)
