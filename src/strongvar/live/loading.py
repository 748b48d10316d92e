"""A table of earlier events as a book."""

from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError
from strongvar.history.given import History
from strongvar.history.logs import Log, MemoryLog, about
from strongvar.history.opening import open_for, under_rule
from strongvar.live.book import Book
from strongvar.live.layout import Event
from strongvar.live.ledger import Ledger


def load_events(book: Book, given: Any) -> None:
    layout, known = book.layout, book.layout.known
    if isinstance(given, list | tuple) and not given:
        return
    with about(known.name):
        log = under_rule(known, given if isinstance(given, History | Log) else History(given, **known.terms))
    open_for([known], {known.name: log})
    with about(known.name):
        if not isinstance(log, MemoryLog):
            raise InputError("it must fit in memory")
        names = [name for name in (*known.event_columns, *layout.ids) if name in log.names]
        cells = [log.frame.cells(log.names.index(name)) for name in names]
        found: dict[str, dict[Any, Event]] = {}
        for number, row in enumerate(
            zip(*(c.to_pylist() if isinstance(c, pa.Array) else c for c in cells), strict=True)
        ):
            key, event, book.zoned = layout.read_event(dict(zip(names, row, strict=True)), None)
            if key is not None:
                found.setdefault(key, {})[(event.time, event.id) if event.id else number] = event
        if known.time:
            book.clock = book.clock.after_table(np.asarray(log.moments.ticks))
        for key, events in found.items():
            ordered = sorted(events.values(), key=lambda event: event.time)
            book.ledgers[key] = Ledger(layout, (e._replace(number=n) for n, e in enumerate(ordered)))
        book.tidy()
        for key, ledger in book.ledgers.items():
            book.check_size(key, ledger.size)
            book.prepare(ledger)
