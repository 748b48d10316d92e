"""From what the user passes as `history` to logs, wherever their events are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files import FileOptions, read_batches
from strongvar.files.databases import table_names
from strongvar.files.reading import file_format, joined_batches
from strongvar.formula.aggregates import Span
from strongvar.history.given import History, named_histories
from strongvar.history.logs import Log, MemoryLog, about
from strongvar.history.moments import KeyRule
from strongvar.history.relationship import Relationship
from strongvar.table import Column, Frame
from strongvar.table.engines import is_spark, spark
from strongvar.table.text import brief

# A file whose cells take more than this goes to disk. Indexing events takes about as much again.
MEMORY_BYTES = 500_000_000


def open_all(history: Any, target: Any = None) -> dict[str, Log]:
    """For a fit. Logs may take the place of histories in any later call, which spares it the reading.

    `target` is the target's name, where the caller knows it.
    """
    logs = {}
    for name, given in named_histories(history).items():
        with about(name):
            if not isinstance(given, History | Log):
                raise InputError(f"a fit needs History(table, key=..., time=...), not a bare {type(given).__name__}")
            logs[name] = given if isinstance(given, Log) else _open(name, given, KeyRule())
        logs[name].target = logs[name].target or (target if isinstance(target, str) else None)
    return logs


def open_for(relationships: Sequence[Relationship], history: Any) -> dict[str, Log]:
    """Those that were given of the histories that a model reads. The model knows enough for a bare table to do."""
    given, logs = named_histories(history), {}
    for known in (known for known in relationships if known.name in given):
        with about(known.name):
            log = given[known.name]
            if not isinstance(log, History | Log):
                log = History(log, **known.terms)
            _check_same(log.history if isinstance(log, Log) else log, known)
            logs[known.name] = under_rule(known, log, known.event_columns)
    return logs


def under_rule(known: Relationship, log: History | Log, wanted: Sequence[str] | None = None) -> Log:
    """A log is indexed by its keys, so it is read again if those match by another rule."""
    if isinstance(log, Log) and log.rule == known.key_rule:
        return log
    history = log.history if isinstance(log, Log) else log
    history = replace(history, options=(history.options or FileOptions()).assuming(known.encoding))
    return _open(known.name, history, known.key_rule, known.event_time, wanted)


def _check_same(history: History, known: Relationship) -> None:
    """Other terms would give the model numbers that mean something else."""
    time, known_at, delay = known.terms["time"], known.terms["known_at"], Span.read(known.delay)
    same = (history.keys, history.time, history.known_at or known_at) == (known.keys, time, known_at)
    if not same or (history.span or delay).ticks != delay.ticks:
        key = [row for row, _ in known.keys] if all(a == b for a, b in known.keys) else dict(known.keys)
        terms = f"key={brief(key)}, time={brief(time)}, known_at={brief(known_at)} and delay={known.delay!r}"
        raise InputError(f"the model was fitted with {terms}")


def _open(
    name: str, history: History, rule: KeyRule, time: Column | None = None, wanted: Sequence[str] | None = None
) -> Log:
    table = history.table
    if is_spark(table):
        log: Log = spark("history").SparkLog(history, time, rule)
        return log
    if isinstance(table, list) and not table and wanted:
        table = pa.table([pa.nulls(0)] * len(wanted), list(wanted))
    if not isinstance(table, str | Path):
        return MemoryLog(history, table if isinstance(table, Frame) else Frame(table), time, rule)
    batches, first, size = _batches(name, Path(table), history.options or FileOptions(), wanted), [], 0
    for batch in batches:
        first.append(batch)
        if (size := size + batch.nbytes) > MEMORY_BYTES:
            from strongvar.history.spilled import SpilledLog  # DuckDB is slow to import.

            return SpilledLog(history, chain(_emptying(first), batches), time, rule)
    return MemoryLog(history, Frame(joined_batches(first)), time, rule)


def _batches(name: str, path: Path, options: FileOptions, wanted: Sequence[str] | None) -> Iterator[pa.Table]:
    if path.is_file() and (kind := file_format(path)) in ("sqlite", "duckdb") and options.table is None:
        options = replace(options, table=name if len(table_names(path, kind)) > 1 else None)
    for batch in read_batches(path, options, wanted):
        yield batch.select(wanted) if wanted and {*wanted} <= {*batch.column_names} else batch


def _emptying(batches: list[pa.Table]) -> Iterator[pa.Table]:
    while batches:
        yield batches.pop(0)
