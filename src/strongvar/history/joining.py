"""Rows with their aggregates beside them, as further columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError
from strongvar.formula.aggregates import Match
from strongvar.history.checks import (
    check_matches,
    check_share_met,
    check_span,
    check_stamps,
    check_types,
    doubts,
    stamp_doubts,
    unmatched,
    warn,
)
from strongvar.history.logs import Events, Log, Sight, about, positions
from strongvar.history.moments import Moments, is_zoned
from strongvar.history.opening import open_for
from strongvar.history.relationship import Relationship
from strongvar.history.windows import Windows, in_order
from strongvar.table import Categories, Column, Frame, Values, conform
from strongvar.table.engines import is_spark, spark
from strongvar.table.text import brief

# Keys are taken so many events at a time, and one that has more on its own.
CHUNK_EVENTS = 2_000_000
_DTYPES = {"number": "float64", "category": "object", "date": "datetime64[us]"}


def joined(X: Any, relationships: Sequence[Relationship], history: Any) -> Any:
    """X itself if it needs nothing, else a `Frame` or a Spark DataFrame. X may hold the aggregates ready made."""
    logs = open_for(relationships, history)
    if not relationships:
        return X
    frame = X if is_spark(X) or isinstance(X, Frame) else Frame(X)
    check_given_or_made(relationships, logs, X.columns if is_spark(X) else frame.names)
    given = [known for known in relationships if known.name in logs]
    if is_spark(X):
        return spark("history").joined(X, given, logs)
    return frame.beside({name: x for known in given for name, x in aggregates(known, logs[known.name], frame).items()})


def made(frame: Frame, relationships: Sequence[Relationship]) -> dict[str, np.ndarray]:
    """The aggregates of rows that were joined."""
    table = conform(frame, [known.result(aggregate) for known in relationships for aggregate in known.aggregates])
    return {text: _plain(values, table.columns[text]) for text, values in table.values.items()}


def _plain(values: Values, column: Column) -> np.ndarray:
    if isinstance(values, Categories):
        return np.array([*values.levels, None], object)[values.codes]
    return np.round(values * 1e6).astype(_DTYPES["date"]) if column.kind == "date" else values


def check_given_or_made(relationships: Sequence[Relationship], logs: Mapping[str, Log], names: Sequence[str]) -> None:
    for known in relationships:
        if known.name not in logs and (absent := [text for text in known.formulas if text not in names]):
            raise InputError(
                f"the history {brief(known.name)} is missing: the model reads {absent[0]}. "
                "Give the events under that name, or a column for each aggregate. A named scorer of scikit-learn "
                "passes no history: give scoring a function that does"
            )


def aggregates(known: Relationship, log: Log, frame: Frame, checked: bool = True) -> dict[str, np.ndarray]:
    """A column of numbers, levels or dates for each of its formulas."""
    with about(known.name):
        rows = Moments.of(frame, [name for name, _ in known.keys], known.time, known.key_rule)
        counts = log.counts(rows.keys)
        if checked and frame.rows:
            check_types(known, log, rows)
            check_matches(known, log, rows, counts)
            check_share_met(known, counts)
            check_span(known, log, rows.ticks.min(), rows.ticks.max())
        found = {str(a): np.empty(frame.rows, _DTYPES[known.result(a).kind]) for a in known.aggregates}
        for at, keys, codes in _chunks(rows, counts):
            sight = fetch_in_view(known, log, keys, codes, rows.ticks[at], rows.zoned)
            windows = windows_of(known, sight, codes, rows.ticks[at], frame.only(at))
            if checked:
                check_stamps(known, sight.seen)
                warn([*doubts(known, sight), *unmatched(known, windows)])
            for aggregate in sorted(known.aggregates, key=lambda a: str((a.matches, a.column, a.where))):
                found[str(aggregate)][at] = _plain(windows(aggregate), known.result(aggregate))
            windows.forget()
    return found


def _chunks(rows: Moments, counts: np.ndarray) -> Iterator[tuple[np.ndarray, pa.Array, np.ndarray]]:
    """Some rows, their distinct keys, and each row's position among those. Rows without a key come with the first."""
    chunk = np.cumsum(counts) // CHUNK_EVENTS
    starts = np.union1d([0], np.flatnonzero(np.append(False, np.diff(chunk) > 0) | (counts > CHUNK_EVENTS)))
    for start, end in pairwise([*starts.tolist(), len(counts)]):
        at = np.flatnonzero((rows.codes >= (start or -1)) & (rows.codes < end))
        yield at, rows.keys[start:end], rows.codes[at] - start


def fetch_in_view(
    known: Relationship, log: Log, keys: pa.Array, codes: np.ndarray, ticks: np.ndarray, zoned: bool | None
) -> Sight:
    """For rows of these keys and times. `zoned` says whether those times have a zone."""
    names = [column.name for column in (*known.columns, known.known_at) if column and column.name in log.names]
    return in_view(known, log.fetch(keys, list(dict.fromkeys(names))), len(keys), codes, ticks, zoned)


def in_view(
    known: Relationship, events: Events, keys: int, codes: np.ndarray, ticks: np.ndarray, zoned: bool | None
) -> Sight:
    """Those of the events that may count for one of the rows are seen. No other's columns are even read."""
    events, kept = replace(events, ticks=known.placed(events.ticks)), np.arange(len(events.codes))
    if known.time is not None:
        earliest, latest = np.full(keys + 1, np.inf), np.full(keys + 1, -np.inf)
        np.minimum.at(earliest, codes, known.view_end(ticks, known.longest_lag) - known.reach)
        np.maximum.at(latest, codes, known.view_end(ticks, known.lag()))
        kept = np.flatnonzero((events.ticks >= earliest[events.codes]) & (events.ticks < latest[events.codes]))
    if known.known_at is not None:
        np.maximum.at(latest, codes, known.horizon(ticks))
        kept = kept[known.told(events.frame.only(kept)) < latest[events.codes[kept]]]
        if {zoned, is_zoned(known.known_at, events.frame.only(kept))} == {True, False}:
            name = brief(known.known_at.name)
            raise InputError(f"only one of {name} and the rows' time has a zone: give both a zone, or neither")
    seen = events.take(kept[in_order(events.codes[kept], events.ticks[kept])])
    return Sight(events, seen, conform(seen.frame, known.columns), float(ticks.max(initial=-np.inf)))


def record_doubts(known: Relationship, events: list[dict[str, Any]], ticks: list[float], now: float) -> list[str]:
    """Of one record's own events, at these times."""
    codes = np.zeros(len(events), np.int32)
    sight = in_view(known, Events(codes, np.array(ticks), Frame(events)), 1, codes[:1], np.array([now]), None)
    return stamp_doubts(known, sight.seen.ticks, many=False) + doubts(known, sight)


def windows_of(known: Relationship, sight: Sight, codes: np.ndarray, ticks: np.ndarray, rows: Frame) -> Windows:
    events = sight.seen
    known_at = known.told(events.frame) if known.known_at else None

    def paired(matches: tuple[Match, ...]) -> tuple[np.ndarray, np.ndarray]:
        rules = list(map(known.rule_for, matches))
        theirs = Moments.of(events.frame, [match.column for match in matches], None, rules)
        own = Moments.of(rows, [match.own for match in matches], None, rules)
        return theirs.codes, np.append(positions(own.keys, theirs.keys), -1)[own.codes]

    return Windows(known, sight.table, (events.codes, events.ticks), codes, ticks, known_at, paired)
