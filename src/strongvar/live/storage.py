"""A book as plain data."""

import json
import math
from hashlib import sha256
from typing import Any

from strongvar.live.book import Book
from strongvar.live.clock import Clock
from strongvar.live.layout import Event, Layout
from strongvar.live.ledger import Ledger
from strongvar.live.window import Window
from strongvar.model import Model, dumps

FORMAT = "strongvar-live"
VERSION = 1


def fingerprint(model: Model) -> str:
    """Of all that a model knows of its histories. A new cut-off or wording leaves it alone."""
    histories = json.loads(dumps(model), parse_int=float).get("histories")
    return sha256(json.dumps(histories, sort_keys=True).encode()).hexdigest()


def plain_book(book: Book) -> dict[str, Any]:
    book.tidy()
    clock = book.clock
    return {
        "now": _finite(clock.now),
        "ahead": [list(pair) for pair in clock.ahead],
        "zoned": book.zoned,
        "keys": {key: _plain_ledger(book.ledgers[key]) for key in sorted(book.ledgers)},
    }


def _plain_ledger(ledger: Ledger) -> dict[str, Any]:
    return {
        "events": [[e.time, _finite(e.known), e.id, list(e.values), list(e.matched)] for e in ledger.events],
        "folded": [ledger.folded[extent].plain() for extent in ledger.layout.lifetimes] if ledger.folded else [],
    }


def restore_book(book: Book, plain: dict[str, Any]) -> None:
    now = -math.inf if plain["now"] is None else float(plain["now"])
    book.clock = Clock(book.clock.lateness, now, [(float(time), str(key)) for time, key in plain["ahead"]])
    book.zoned = plain["zoned"]
    for key, own in plain["keys"].items():
        book.adopt(key, _ledger(book.layout, own))


def _ledger(layout: Layout, plain: dict[str, Any]) -> Ledger:
    never = math.inf if layout.known.known_at else -math.inf
    events = [
        Event(float(time), number, never if known is None else float(known), id, tuple(values), tuple(matched))
        for number, (time, known, id, values, matched) in enumerate(plain["events"])
    ]
    if any((len(event.values), len(event.matched)) != (len(layout.texts), len(layout.matches)) for event in events):
        raise ValueError("an event has too few or too many values")
    ledger = Ledger(layout, sorted(events))
    for extent, folded in zip(layout.lifetimes, plain["folded"], strict=True) if plain["folded"] else ():
        ledger.folded[extent] = Window(layout.windows[extent], *folded)
    return ledger


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
