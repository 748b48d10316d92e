"""Events that stay on their cluster, and the aggregates of a DataFrame's rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import and_

import numpy as np
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from strongvar.errors import InputError
from strongvar.export.dialects import DIALECTS
from strongvar.history.checks import check_matches, check_share_met, check_span, check_types, doubts, warn
from strongvar.history.given import History
from strongvar.history.joining import aggregates, fetch_in_view
from strongvar.history.logs import EXAMPLE_KEYS, Events, Log, MemoryLog, about, positions
from strongvar.history.moments import BETWEEN, KeyRule, Moments
from strongvar.history.relationship import Relationship
from strongvar.spark.columns import collected, holds_values, numbered
from strongvar.table import Column, Frame
from strongvar.table.conforming import locate
from strongvar.table.frames import Unnumbered
from strongvar.table.scalars import MISSING_WORDS
from strongvar.table.text import brief

# A task takes the keys of about so many events.
_TASK_EVENTS = 1_000_000
# The driver checks the events of some keys that have at most so many.
_CHECKED_EVENTS = 2000
_TYPES = {"number": pa.float64(), "category": pa.string(), "date": pa.timestamp("us")}


class SparkLog(Log):
    """Only sums, and the events of the keys that are asked for, come to the driver."""

    def __init__(self, history: History, time: Column | None, rule: KeyRule) -> None:
        self.history, self.rule, frame = history, rule, history.table
        self.names = tuple(field.name for field in frame.schema if holds_values(field))
        self.events = _Keyed(frame, [name for _, name in history.keys], history.time, rule)
        self.size, some = self.events.survey()
        self.extent = MemoryLog(history, some, time, rule).extent

    def counts(self, keys: pa.Array) -> np.ndarray:
        found, counts = collected(self._of(keys).groupBy("key").count()), np.zeros(len(keys), np.int64)
        counts[positions(found["key"].combine_chunks(), keys)] = found["count"].to_numpy()
        return counts

    def fetch(self, keys: pa.Array, columns: Sequence[str]) -> Events:
        names = list(dict.fromkeys([*self.events.names, *columns]))
        found = collected(self._of(keys).select(self.events.columns(names))).rename_columns(names)
        return MemoryLog(self.history, Unnumbered(found), self.extent.time, self.rule).fetch(keys, columns)

    def _of(self, keys: pa.Array) -> DataFrame:
        frame = self.events.frame
        wanted = frame.sparkSession.createDataFrame([(key,) for key in keys.to_pylist()], "key string")
        return frame.join(F.broadcast(wanted), "key", "left_semi")


class _Keyed:
    """`frame` is `numbered`, with each row's `key` as `Moments` has it. `names` are the keys and the time."""

    def __init__(self, frame: DataFrame, keys: Sequence[str], time: str | None, rule: KeyRule) -> None:
        if frame.isStreaming:
            raise InputError("a streaming DataFrame cannot be joined to a history: give it the aggregates ready made")
        self._header, self.time = Frame(pa.table([pa.nulls(0)] * len(frame.columns), frame.columns)), time
        self.names = list(dict.fromkeys([*keys, *([time] if time else ())]))
        if time and frame.schema[locate(self._header, [time])[0]].dataType.simpleString() == "string":
            raise InputError(f"on Spark, {brief(time)} must hold timestamps, dates or numbers, not text: cast it")
        spell = DIALECTS["spark"].templates
        texts = (spell["trim"].format(spell["category"].format(column)) for column in self.columns(keys))
        numeral, absent = spell["whole_text" if rule.zeros else "bare"], [""] if rule.words else sorted(MISSING_WORDS)
        parts = [F.when(~F.lower(F.expr(text)).isin(absent), F.expr(numeral.format(text))) for text in texts]
        self.frame = numbered(frame).withColumn("key", reduce(lambda a, b: F.concat(a, F.lit(BETWEEN), b), parts))

    def columns(self, names: Sequence[str]) -> list[str]:
        return [f"c{at}" for at in locate(self._header, names)]

    def survey(self) -> tuple[int, Frame]:
        """Its length, and the keys and times of a few rows. The earliest, the latest and one without a time
        are among those.
        """
        own = self.columns(self.names)
        some = collected(self.frame.select("key", *own).dropDuplicates(["key"]).limit(EXAMPLE_KEYS).select(own))
        totals: list[SparkColumn] = [F.count(F.lit(1))]
        if self.time:
            row, time = F.struct(*own), F.col(self.columns([self.time])[0])
            totals += [F.min_by(row, time), F.max_by(row, time), F.any_value(F.when(time.isNull(), row), True)]
        size, *ends = collected(self.frame.agg(*totals)).columns
        tables = [
            some,
            *(pa.Table.from_struct_array(end.drop_null()).cast(some.schema) for end in ends if not end.null_count),
        ]
        return size[0].as_py(), Unnumbered(pa.concat_tables(tables).rename_columns(self.names))


def joined(frame: DataFrame, relationships: Sequence[Relationship], logs: Mapping[str, Log]) -> DataFrame:
    """The rows' distinct keys and times meet the events on the workers, and are joined back. That reorders the rows."""
    for known in relationships:
        with about(known.name):
            frame = _beside(frame, known, _on_cluster(logs[known.name]))
    return frame


def _on_cluster(log: Log) -> SparkLog:
    if not isinstance(log, SparkLog):
        raise InputError("the rows are a Spark DataFrame, so the events must be one too: use spark.createDataFrame")
    return log


def _beside(frame: DataFrame, known: Relationship, log: SparkLog) -> DataFrame:
    keys = [name for name, _ in known.keys]
    rows = _Keyed(frame, keys, known.time.name if known.time else None, known.key_rule)
    size, some = rows.survey()
    if size:
        moments = Moments.of(some, keys, known.time, known.key_rule)
        check_types(known, log, moments)
        if not log.matched:
            met = rows.frame.join(log.events.frame, "key", "left_semi").limit(1).count()
            check_matches(known, log, moments, np.array([met]))
        check_span(known, log, moments.ticks.min(), moments.ticks.max())
        _check_sample(known, log, moments)
    own, theirs = rows.columns(known.row_columns), log.events.columns(known.event_columns)
    results = [(f"a{at}", _TYPES[known.result(a).kind]) for at, a in enumerate(known.aggregates)]
    asked = rows.frame.select("key", *(F.col(name).alias(f"m{name}") for name in own)).distinct()
    schema = asked.drop("key").schema
    for field in from_arrow_schema(pa.schema(results), prefer_timestamp_ntz=True):
        schema = schema.add(field)
    compute = partial(_aggregated, known, replace(log.history, table=None), known.row_columns, schema.names)
    events = log.events.frame.select("key", F.lit(True).alias("event"), *theirs)
    together = asked.unionByName(events, True).repartition(max((log.size + size) // _TASK_EVENTS, 8), "key")
    found = together.drop("key").mapInArrow(compute, schema)
    same = reduce(and_, (rows.frame[name].eqNullSafe(found[f"m{name}"]) for name in own))
    kept = {f"c{at}": name for at, name in enumerate(frame.columns) if name not in known.formulas}
    kept |= {name: text for (name, _), text in zip(results, known.formulas, strict=True)}
    return rows.frame.join(found, same, "left").select(*kept).toDF(*kept.values())


def _check_sample(known: Relationship, log: SparkLog, rows: Moments) -> None:
    """A warning on a worker would reach nobody."""
    check_share_met(known, counts := log.counts(rows.keys))
    rows = rows.take(np.flatnonzero(np.append(counts <= _CHECKED_EVENTS, False)[rows.codes]))
    warn(doubts(known, fetch_in_view(known, log, rows.keys, rows.codes, rows.ticks, rows.zoned)))


def _aggregated(
    known: Relationship, history: History, names: list[str], outputs: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The batches have the rows' columns, a mark for events, and the events' columns."""
    if not (parts := list(batches)):
        return
    both = pa.Table.from_batches(parts)
    rows = both.filter(both["event"].is_null()).select(range(len(names)))
    events = both.filter(both["event"].is_valid()).select(range(len(names) + 1, both.num_columns))
    log = MemoryLog(history, Unnumbered(events.rename_columns(known.event_columns)), known.event_time, known.key_rule)
    found = aggregates(known, log, Unnumbered(rows.rename_columns(names)), checked=False).values() if len(rows) else ()
    columns = [pa.array(x, pa.string() if x.dtype == object else None) for x in found]
    yield from pa.table([*rows.columns, *columns], outputs).to_batches() if len(rows) else ()
