"""A table of earlier events as a book. It is read a column at a time, by the rules of a batch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.errors import InputError
from strongvar.files import FileOptions, read_batches
from strongvar.formula.aggregates import Match
from strongvar.history.checks import check_stamps, stream_doubts, warn
from strongvar.history.given import History
from strongvar.history.joining import windows_of
from strongvar.history.logs import Events, Log, MemoryLog, Sight, about
from strongvar.history.moments import KeyRule, Moments, is_zoned
from strongvar.history.opening import open_for, under_rule
from strongvar.history.relationship import Relationship
from strongvar.history.windows import in_order
from strongvar.live.book import Book
from strongvar.live.layout import ID_RULE, Event, Layout
from strongvar.live.ledger import Ledger
from strongvar.table import Frame, conform
from strongvar.table.text import brief

# About so many events are Python objects at a time, before the old ones are folded.
_CHUNK = 50_000


def load_events(book: Book, given: Any) -> None:
    layout, known = book.layout, book.layout.known
    table = given.table if isinstance(given, History) else given
    if isinstance(table, list | tuple) and not table:
        return
    with about(known.name):
        # All columns are read, as the ids are none of the model's.
        log = under_rule(known, given if isinstance(given, History | Log) else History(given, **known.terms))
    open_for([known], {known.name: log})
    with about(known.name):
        keys = _keys(known, log)
        events = log.fetch(
            keys, [name for name in dict.fromkeys([*known.event_columns, *layout.ids]) if name in log.names]
        )
        if not len(events.codes):
            return
        book.zoned = log.extent.zoned
        if known.time:
            book.clock = book.clock.after_table(events.ticks)
        events = replace(events, ticks=known.placed(events.ticks))
        events = events.take(_in_order(events))
        check_stamps(known, events)
        told = _told(book, events)
        warn(stream_doubts(known, events.take(np.arange(0, len(told), len(told) // _CHUNK + 1))))
        if not layout.last and not layout.lifetimes:
            kept = np.flatnonzero(np.fmax(events.ticks + layout.reach, told) + layout.period >= book.clock.floor)
            events, told = events.take(kept), told[kept]
        starts = np.flatnonzero(np.diff(events.codes, prepend=-1))
        cuts = starts[np.unique(starts // _CHUNK, return_index=True)[1]]
        repeats = 0
        for start, end in pairwise([*cuts.tolist(), len(events.codes)]):
            repeats += _enter(book, keys, events.take(np.arange(start, end)), told[start:end])
    if repeats:
        warn([f"history {brief(known.name)}: {repeats:,} of its events repeat an id, key and time: the last counts"])


def _keys(known: Relationship, log: Log) -> pa.Array:
    if isinstance(log, MemoryLog):
        return log.moments.keys
    if not isinstance(log.history.table, str | Path):
        raise InputError("Live holds its state on one machine: give the events as a file, or as a frame in memory")
    names, options = [name for _, name in known.keys], log.history.options or FileOptions()
    batches = read_batches(Path(log.history.table), options, names)
    return pc.unique(pa.concat_arrays([Moments.of(Frame(b), names, None, known.key_rule).keys for b in batches]))


def _in_order(events: Events) -> np.ndarray:
    """Tied events keep the table's order, in which the last of one id counts."""
    by_time = np.argsort(events.ticks, kind="stable")
    return np.asarray(by_time[in_order(events.codes[by_time], events.ticks[by_time])])


def _told(book: Book, events: Events) -> np.ndarray:
    """When each became known, or NaN."""
    if (column := book.layout.known.known_at) is None:
        return np.full(len(events.codes), -math.inf)
    told = book.layout.known.told(events.frame)
    if (endless := np.isneginf(told)).any():
        raise InputError(
            f"column {brief(column.name)} has an infinite time in {events.frame.row(int(endless.argmax()))}"
        )
    if {book.zoned, is_zoned(column, events.frame.only(np.flatnonzero(~np.isnan(told))))} == {True, False}:
        raise InputError(f"only one of {brief(column.name)} and the events' time has a zone: give both one, or neither")
    return told


def _enter(book: Book, keys: pa.Array, events: Events, told: np.ndarray) -> int:
    """All the events of some keys. Gives the number of repeats among them."""
    layout, count = book.layout, len(events.codes)
    starts = np.flatnonzero(np.diff(events.codes, prepend=-1))
    numbers = np.arange(count) - np.repeat(starts, np.diff(starts, append=count))
    ids: Any = repeat(None)
    for name in (name for name in layout.ids if name in events.frame.names):
        ids = [first or second for first, second in zip(ids, _texts(events.frame, [name], ID_RULE), strict=False)]
    matches = [[Match(own=own, column=column) for own, column in pairs] for pairs in layout.matches]
    matched = [_texts(events.frame, [m.column for m in own], [*map(layout.known.rule_for, own)]) for own in matches]
    columns = (events.ticks.tolist(), numbers.tolist(), np.where(np.isnan(told), math.inf, told).tolist(), ids)
    made = list(map(Event, *columns, zip(*_values(layout, events), strict=True), zip(*matched, strict=True)))
    repeats, spans = 0, pairwise([*starts.tolist(), count])
    for key, (start, end) in zip(keys.take(events.codes[starts]).to_pylist(), spans, strict=True):
        own = made[start:end]
        if isinstance(ids, list):
            own = sorted({(e.time, e.id) if e.id else e.number: e for e in own}.values())
            repeats += end - start - len(own)
        book.adopt(key, Ledger(layout, own))
    return repeats


def _texts(frame: Frame, names: Sequence[str], rule: KeyRule | list[KeyRule]) -> list[str | None]:
    if not names:
        return [""] * frame.rows
    moments = Moments.of(frame, names, None, rule)
    return list(np.array([*moments.keys.to_pylist(), None], object)[moments.codes])


def _values(layout: Layout, events: Events) -> list[list[Any]]:
    """For each aggregate, what `read_event` would give of each event."""
    known, nothing = layout.known, np.empty(0, np.int32)
    sight = Sight(events, events, conform(events.frame, known.columns), math.inf)
    windows = windows_of(known, sight, nothing, nothing.astype(float), events.frame.only(nothing))
    made: dict[Any, list[Any]] = {}
    forms = [(known.series(a), a.reducer.adds and known.scale(a)) for a in known.aggregates]
    for reading, scale in dict.fromkeys(forms):
        column, _, days, *_ = reading
        series, values = windows.series(*reading), np.full(len(events.codes), None, object)
        numbers = series.numbers
        if series.levels:
            numbers = np.array(series.levels, object)[numbers.astype(int)]
        elif scale:
            numbers = np.where(np.abs(scaled := numbers * scale) < 2.0**52, np.floor(scaled + 0.5), scaled)
        values[series.kept] = numbers if column or days else 1.0
        made[reading, scale] = values.tolist()
    windows.forget()
    return [made[form] for form in forms]
