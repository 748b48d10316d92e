"""Settling, at fit, how a history meets the rows. Only events that some training row can see have a say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.errors import InputError
from strongvar.formula.aggregates import Aggregate
from strongvar.history.checks import end_of, no_match, shown
from strongvar.history.joining import in_view, windows_of
from strongvar.history.logs import Events, Log
from strongvar.history.moments import Moments
from strongvar.history.relationship import DAY, LARGEST, MOST_DECIMALS, Relationship
from strongvar.history.windows import Windows, as_moments
from strongvar.table import Categories, Column, Frame, Hints, Table, Target, Values, conform, infer_schema
from strongvar.table.hints import listed
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.text import brief, nearest

_TYPED_EVENTS = 100_000
# A typical number keeps so many digits in a sum: far more than data has, and few enough for the sum to be exact.
_DIGITS = 13
# So many rows must meet an event at their own time to show that a column of it is the target.
_LEAST_MATCHES = 30
_DATE = "a date, which may lie after the row's time"


@dataclass(frozen=True, eq=False)
class Meeting:
    """A history on the search's rows. `private` are its columns whose values no model may hold."""

    known: Relationship
    windows: Windows
    private: tuple[str, ...]
    left_out: dict[str, str]
    notices: list[str]
    warnings: list[str]


def relationship(name: str, log: Log, time: Column | None) -> Relationship:
    """Without its columns. `time` is the rows'."""
    history, theirs = log.history, log.extent.time
    if theirs is None:
        return Relationship(name, history.keys)
    if time is None:
        raise InputError("its events have times, so the rows need one too: name their column in time_column")
    if theirs.kind != time.kind and log.extent.keys:
        raise InputError(f"{brief(time.name)} holds {time.kind}s, but the events' {brief(theirs.name)} {theirs.kind}s")
    if (span := history.span) and span.count and bool(span.unit) != (time.kind == "date"):
        how = (
            "dates, so the delay needs a unit, as in '30d'"
            if time.kind == "date"
            else "numbers, so the delay is one too"
        )
        raise InputError(f"its times are {how}")
    return Relationship(name, history.keys, time, theirs, str(span or 0), start=log.extent.first)


def check_met(log: Log, rows: Moments, counts: np.ndarray) -> None:
    if not log.extent.keys or not len(rows.keys):
        raise InputError("it has no event with a key" if len(rows.keys) else "no row has a key")
    if not counts.any():
        raise InputError(no_match(log, rows))
    log.matched = True


def meet(known: Relationship, log: Log, rows: Moments, hints: Hints, target: Target) -> Meeting:
    """`hints` name the events' columns."""
    names = [name for name in log.names if name not in (*known.event_columns, *listed(hints.exclude))]
    fetched = log.fetch(rows.keys, names)
    events = in_view(known, fetched, len(rows.keys), rows.codes, rows.ticks)
    if not len(events.codes):
        first, last = shown(log.extent.first, known), shown(rows.ticks.max(), known)
        raise InputError(
            f"no row has an event before its time: the first event is at {first}, and the last row at {last}"
        )
    some = events.frame.only(np.arange(0, events.frame.rows, events.frame.rows // _TYPED_EVENTS + 1))
    columns, private, left_out, notices = _columns(some, names, hints)
    known, seen = replace(known, columns=columns), conform(some, columns)
    if log.history.delay is None:
        _refuse_target(known, log.target if log.target in names else _target_column(known, fetched, seen, rows, target))
    known = replace(known, decimals=_decimals(seen))
    windows = windows_of(known, events, rows.codes, rows.ticks)
    if known.time is None:
        dates = [name for name, why in left_out.items() if why == _DATE]
        doubts = [f"it has dates in {brief(name)} but no time, so a row sees even later events" for name in dates[:1]]
        return Meeting(known, windows, private, left_out, notices, doubts)
    patience, doubts = _timing(known, log, events, rows, windows)
    return Meeting(replace(known, patience=patience), windows, private, left_out, notices, doubts)


def _columns(
    frame: Frame, names: Sequence[str], hints: Hints
) -> tuple[tuple[Column, ...], tuple[str, ...], dict[str, str], list[str]]:
    """The usable ones, the private among those, why the others are not, and notices."""
    if not names or frame.rows < 2:
        return (), (), dict.fromkeys(names, "too few events"), []
    schema = infer_schema(frame, replace(hints, exclude=[name for name in frame.names if name not in names]))
    left_out = {name: why for name, why in schema.left_out.items() if name in names and name not in schema.personal}
    columns = [Column(name, "category") for name in schema.personal]
    for column in schema.table.columns.values():
        if column.kind == "date":
            left_out[column.name] = _DATE
        elif isinstance(values := schema.table.values[column.name], Categories) and _mostly_rare(values):
            columns.append(replace(column, spelling=replace(column.spelling, kept=())))  # That would list ids.
        else:
            columns.append(column)
    notices = [notice for notice in schema.notices if not notice.startswith(tuple(map(brief, schema.personal)))]
    return tuple(columns), schema.personal, left_out, notices


def _mostly_rare(values: Categories) -> bool:
    return len(values.levels) * LEAST_NAMED_ROWS > len(values) and len(values.levels) > 100


def _decimals(table: Table) -> dict[str, int]:
    decimals = {}
    for name in (name for name, column in table.columns.items() if column.kind == "number"):
        sizes = np.abs(table.numbers(name))
        sizes = sizes[(sizes > 0) & (sizes < LARGEST) & ~np.isin(table.numbers(name), table.columns[name].special)]
        digits = math.floor(math.log10(np.median(sizes))) + 1 if len(sizes) else 1
        decimals[name] = min(_DIGITS - digits, MOST_DECIMALS)
    return decimals


def _target_column(known: Relationship, events: Events, seen: Table, rows: Moments, target: Target) -> str | None:
    """A column that is the target under another name, judged by the rows that have one event at their very time.

    Where times are given, it matters only if later rows of the same key would see such an event.
    """
    theirs, own = as_moments(events.codes, events.ticks), as_moments(rows.codes, rows.ticks)
    order = np.flatnonzero(np.isin(events.ticks, rows.ticks))
    order = order[np.argsort(theirs[order])]
    first, end = theirs[order].searchsorted(own), theirs[order].searchsorted(own, side="right")
    met = np.flatnonzero(end - first == 1)
    y = target.values[met]
    if known.time and len(np.unique(rows.codes[met])) > len(met) - _LEAST_MATCHES:
        return None
    if len(met) < _LEAST_MATCHES or np.count_nonzero(y != np.median(y)) < LEAST_NAMED_ROWS:
        return None
    few = [
        name
        for name, values in seen.values.items()
        if len(np.unique((x := _numbers(values))[x == x])) <= len(target.classes)
    ]
    for name, values in conform(events.frame.only(order[first[met]]), known.columns).values.items():
        x = _numbers(values)
        x, labels = x[~np.isnan(x)], y[~np.isnan(x)]
        kinds = {len(np.unique(part)) for part in (x, labels, as_moments(x, labels))}
        alike = name in few or not target.classes
        if (
            alike
            and 2 * len(x) > len(y)
            and np.ptp(x)
            and (len(kinds) == 1 if target.classes else np.mean(x == labels) > 0.9)
        ):
            return name
    return None


def _numbers(values: Values) -> np.ndarray:
    return np.where(values.codes < 0, np.nan, values.codes) if isinstance(values, Categories) else values


def _refuse_target(known: Relationship, name: str | None) -> None:
    if name is None:
        return
    remedy = (
        "say how long after an event its outcome is known, as in delay='90d', or exclude"
        if known.time
        else "without a time each row would see its own outcome, so exclude"
    )
    raise InputError(f"it holds the target, as {brief(name)}: {remedy} {brief(f'{known.name}.{name}')}")


def _timing(known: Relationship, log: Log, events: Events, rows: Moments, windows: Windows) -> tuple[float, list[str]]:
    """The longest silence that is ordinary, and warnings."""
    times, end, doubts = np.unique(events.ticks), float(rows.ticks.max() - known.lag), []
    pause = float(np.diff(times[len(times) // 2 :]).max(initial=0))
    since = Aggregate("seconds_since" if known.dated else "time_since", known.name)
    usual = float(np.nanmedian(np.asarray(windows(since)))) * known.scale(since) - known.lag
    if end - end_of(known, log) > max(2 * pause, np.ptp(times) / 10):
        doubts.append(
            f"it ends at {shown(log.extent.last, known)}, long before a row at {shown(rows.ticks.max(), known)}"
        )
    if known.dated and known.lag < DAY and not (times % DAY).any() and (rows.ticks % DAY).any():
        doubts.append(
            "its events have dates alone, so a row sees all those of its own day, even later ones: "
            "pass delay='1d' unless they are known at the day's start"
        )
    return max(2 * pause, 2 * (end - float(times[-1])), usual), doubts


def checked(aggregate: Aggregate, meeting: Meeting) -> None:
    """Refuse one of the user's own aggregates, if it is not for these events or names a level that none has."""
    known = meeting.known
    for name in aggregate.columns:
        if name in meeting.left_out:
            raise InputError(f"column {brief(name)} is left out ({meeting.left_out[name]})")
        if name in meeting.private and (
            aggregate.function != "distinct" or name in [c.column for c in aggregate.where]
        ):
            raise InputError(f"column {brief(name)} holds personal data, so only distinct can read it")
    known.check(aggregate)
    for condition in aggregate.where:
        values = meeting.windows.events.values[condition.column]
        if isinstance(values, Categories) and condition.value not in values.levels:
            raise InputError(f"{brief(condition.value)} is no level{nearest(str(condition.value), values.levels)}")
