"""Made-up keys, times and events on which to test how a query joins its histories.

The events lie on and just before the ends of the rows' windows, and some share a time or come after their row.
"""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from strongvar.export.proof import Joins
from strongvar.history.joining import aggregates
from strongvar.history.opening import open_for
from strongvar.history.relationship import Relationship
from strongvar.history.stamps import DAY
from strongvar.model.cases import typed
from strongvar.table import Column, Frame
from strongvar.table.scalars import bare

_EVENTS = 160
# The last key has no events.
_KEYS = ["1", "2", "3", "4"]
_NUMBERS = [0.0, 1.0, 1.0, 2.0, 5.0, 12.5, -4.0, 250.0, math.nan]
_LEVELS = ["a", "b", "c", None]
# For a history that does not say when its events began: a day in 2023, in ticks.
_SOME_DAY = 19_500 * DAY


def make_joins(histories: Sequence[Relationship], size: int, respelled: bool) -> Joins:
    """For so many rows. If `respelled`, some events write the key 1 as 1.0."""
    rng, joins = np.random.default_rng(0), Joins(histories, {}, {}, {})
    rows: dict[str, pa.Array] = {}
    times: dict[str, np.ndarray] = {}
    for known in histories:
        pools = {column.name: _pool(known, column) for column in known.columns}
        if known.time and known.time.name not in rows:
            times[known.time.name] = _row_times(known, size, rng)
            rows[known.time.name] = _typed_times(known.time, times[known.time.name])
        for own, _ in known.keys:
            rows.setdefault(own, pa.array(rng.choice(_KEYS, size, p=[0.4, 0.3, 0.2, 0.1])))
        for match in known.matches:
            texts = [str(x) if x is not None and x == x else None for x in rng.choice(pools[match.column], size)]
            rows.setdefault(match.own, pa.array(texts, pa.string()))
        whose = rng.integers(size, size=_EVENTS)
        events = {c.name: typed(c, rng.choice(pools[c.name], _EVENTS)) for c in known.columns}
        for own, theirs in known.keys:
            keys = [_KEYS[0] if key == _KEYS[-1] else key for key in rows[own].take(whose).to_pylist()]
            keys[::5] = [f"{key}.0" if respelled and key in _KEYS else key for key in keys[::5]]
            events.setdefault(theirs, pa.array(keys, pa.string()))
        if known.time:
            events |= _event_times(known, times[known.time.name][whose], rng)
        (log,) = open_for([known], {known.name: pa.table(events)}).values()
        found = aggregates(known, log, Frame(pa.table(rows)), checked=False)
        joins.events[known.name] = pa.table(events).to_pydict()
        joins.expected.update({text: _plain(values) for text, values in found.items()})
    joins.rows.update(pa.table(rows).to_pydict())
    return joins


def _pool(known: Relationship, column: Column) -> np.ndarray:
    named = [c.value for a in known.aggregates for c in a.where if c.column == column.name]
    if column.kind == "category":
        return np.array([*named, *named, *_LEVELS], object)
    if column.kind == "date":
        return _SOME_DAY / 1e6 + np.array(_NUMBERS) * 86_400
    near = [float(x) + step for x in named for step in (0, 0, *(() if column.percent else (-1, 1)))]
    return np.array([*near, *column.special, *(x / 1000 if column.percent else x for x in _NUMBERS)])


def _span(known: Relationship) -> float:
    """The longest window that has an end, with its delay, in ticks."""
    lengths = [aggregate.window.ticks for aggregate in known.aggregates if aggregate.window]
    return max(lengths, default=90 * DAY if known.dated else 90.0) + known.longest_lag


def _row_times(known: Relationship, size: int, rng: np.random.Generator) -> np.ndarray:
    start = known.start if math.isfinite(known.start) else _SOME_DAY if known.dated else 0.0
    return start + _span(known) * (2 + rng.integers(16, size=size) / 8)


def _event_times(known: Relationship, now: np.ndarray, rng: np.random.Generator) -> dict[str, pa.Array]:
    """For events of rows at these times."""
    assert known.event_time
    ends = [(0.0, -_span(known) / 8)]
    for aggregate in known.aggregates:
        length = aggregate.window.ticks if aggregate.window else _span(known)
        ends += [(known.lag(aggregate), length * part) for part in (0, 0.25, 0.5, 1)]
    lags, backs = rng.choice(ends, len(now)).T
    ticks = known.view_end(now, lags) - backs - rng.integers(2, size=len(now)) * (1e6 if known.dated else 1.0)
    if known.stamps.midnights:
        dates = (ticks - (midnight := known.stamps.midnights[0])) // DAY * DAY + midnight
        ticks = np.where(rng.random(len(now)) < 0.25, dates, ticks)
    times = {known.event_time.name: _typed_times(known.event_time, ticks)}
    if known.known_at:
        told = rng.choice([ticks, ticks, (ticks + now) / 2, known.horizon(now), now * math.nan], len(now)).diagonal()
        times.setdefault(known.known_at.name, _typed_times(known.known_at, told))
    return times


def _typed_times(column: Column, ticks: np.ndarray) -> pa.Array:
    return typed(column, ticks / 1e6 if column.kind == "date" else ticks)


def _plain(values: np.ndarray) -> list[float | str | None]:
    """As a query holds an aggregate: a date in seconds, and a level in its bare form."""
    if values.dtype == object:
        return [x and bare(x) for x in values]
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return list(values.tolist())
