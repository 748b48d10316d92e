"""Events beyond memory, in a temporary DuckDB database that gives back those of a few keys at a time."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from strongvar.errors import InputError
from strongvar.history.given import History
from strongvar.history.logs import EXAMPLE_KEYS, Events, Extent, Log, MemoryLog
from strongvar.history.moments import KeyRule
from strongvar.table import Column, Frame
from strongvar.table.frames import Unnumbered
from strongvar.table.origin import Origin

_CONFIG = {"memory_limit": "400MB", "autoinstall_known_extensions": False, "preserve_insertion_order": False}


class SpilledLog(Log):
    """Its columns are called c0, c1 and so on in the database, which ignores the case of names."""

    def __init__(self, history: History, batches: Iterable[pa.Table], time: Column | None, rule: KeyRule) -> None:
        self.history, self.rule, folder = history, rule, Path(tempfile.mkdtemp(prefix="strongvar-"))
        self._database = duckdb.connect(folder / "events.duckdb", config=dict(_CONFIG))  # type: ignore[arg-type]
        weakref.finalize(self, _remove, self._database, folder)
        extents: list[Extent] = []
        for batch in batches:
            part = MemoryLog(history, Frame(batch), extents[0].time if extents else time, rule)
            moments = part.moments
            keys = moments.keys.take(pa.array(moments.codes, mask=moments.codes < 0))
            names = ["key", "ticks", *(f"c{at}" for at in range(batch.num_columns))]
            self._database.register("batch", pa.table([keys, moments.ticks, *batch.columns], names))
            self._database.execute(f"{'INSERT INTO events' if extents else 'CREATE TABLE events AS'} FROM batch")
            self.names, self.encoding, self._origin = part.names, part.encoding, Origin.of(batch.schema)
            extents.append(part.extent)
        self._database.unregister("batch")
        self._database.execute("CREATE TABLE sizes AS SELECT key, count(*) AS size FROM events GROUP BY key")
        if len({extent.zoned for extent in extents}) > 1:
            raise InputError(f"some times in {history.time!r} have a zone, and some have none: give all one")
        some = self._database.sql(
            f"SELECT key FROM sizes WHERE key IS NOT NULL ORDER BY hash(key) LIMIT {EXAMPLE_KEYS}"
        )
        self.extent = replace(
            extents[0],
            first=min(extent.first for extent in extents),
            last=max(extent.last for extent in extents),
            keys=[key for (key,) in some.fetchall()],
            twins=max(extent.twins for extent in extents),
            types=tuple(max(kinds, key=bool) for kinds in zip(*(extent.types for extent in extents), strict=True)),
        )

    def counts(self, keys: pa.Array) -> np.ndarray:
        found, counts = self._joined(keys, "sizes", ["size"]), np.zeros(len(keys), np.int64)
        counts[found["code"].to_numpy()] = found["size"].to_numpy()
        return counts

    def fetch(self, keys: pa.Array, columns: Sequence[str]) -> Events:
        found = self._joined(keys, "events", ["ticks", *(f"c{self.names.index(name)}" for name in columns)])
        cells = found.select(range(2, found.num_columns)).rename_columns(list(columns))
        return Events(found["code"].to_numpy(), found["ticks"].to_numpy(), Unnumbered(self._origin.mark(cells)))

    def _joined(self, keys: pa.Array, table: str, columns: Sequence[str]) -> pa.Table:
        with self._database.cursor() as cursor:  # One for each thread.
            cursor.register("wanted", pa.table({"key": keys, "code": np.arange(len(keys), dtype=np.int32)}))
            return cursor.sql(
                f"SELECT code, {', '.join(columns)} FROM {table} JOIN wanted USING (key)"
            ).to_arrow_table()


def _remove(database: duckdb.DuckDBPyConnection, folder: Path) -> None:
    database.close()
    shutil.rmtree(folder, ignore_errors=True)
