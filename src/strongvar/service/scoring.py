"""Models in memory, and the drift of the records that each has scored."""

import asyncio
import json
import logging
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from strongvar.errors import InputError, StrongvarWarning
from strongvar.model import load
from strongvar.model.model import Include
from strongvar.report.drift import Drift
from strongvar.service.records import ModelVersion, Record
from strongvar.service.store import Store
from strongvar.table import Table, write_text

T = TypeVar("T")

# From this many records on, whole columns are quicker than one record at a time.
_MANY = 64
_MOST_UNCOUNTED = 512
_COUNTED_AT_ONCE = 4096
_SAVE_SECONDS = 5


class Scorer:
    """Only counts reach the disk, never a record. Any thread may call any method."""

    def __init__(self, folder: Path) -> None:
        self.model = load(folder / "model.json")
        self.uncounted: list[dict[str, Any]] = []
        self._needed = {column.name for column in self.model.needed}
        self._path = folder / "drift.json"
        self._drift = Drift(self.model, json.loads(self._path.read_bytes()) if self._path.exists() else None)
        self._unsaved = False
        self._counting = threading.RLock()

    def one(self, record: Any, include: Include, counted: bool, doubts: list[str]) -> dict[str, Any]:
        """Any warnings of its events are added to `doubts`."""
        record = self._joined(record, doubts)
        outputs = self.model.predict_record(record, include)
        if counted:
            self.uncounted.append({name: record[name] for name in self._needed})
        return outputs

    def batch(self, records: list[Any], include: Include, counted: bool) -> tuple[list[dict[str, Any]], list[str]]:
        """The outputs and any warnings, or an error about the first bad record, and then none is counted."""
        doubts: list[str] = []
        with suppress(InputError):  # It comes again below, with the record's number.
            records = [self._joined(record, doubts) for record in records]
        with warnings.catch_warnings(record=True, action="always", category=StrongvarWarning) as caught:
            outputs = self._together(records, include, counted)
        if outputs is None:
            outputs = []
            try:
                outputs.extend(self.one(record, include, False, doubts) for record in records)
            except InputError as error:
                raise InputError(f"record {len(outputs) + 1}: {error}") from None
            if counted:
                self._count(records)
        return outputs, [*(str(one.message) for one in caught if one.category is StrongvarWarning), *doubts]

    def each(self, records: list[Any], include: Include, counted: bool) -> Sequence[dict[str, Any] | InputError]:
        """For each record, its outputs or its error."""

        def attempt(record: Any) -> dict[str, Any] | InputError:
            try:
                return self.one(record, include, counted, [])
            except InputError as error:
                return error

        with warnings.catch_warnings(action="ignore", category=StrongvarWarning):
            together = self._together(records, include, counted) if len(records) >= _MANY else None
        return list(map(attempt, records)) if together is None else together

    def catch_up(self) -> None:
        """Count the single records. Others may arrive meanwhile."""
        with self._counting:
            records = self.uncounted[:]
            del self.uncounted[: len(records)]
            self._count(records)

    def drift(self) -> dict[str, Any]:
        with self._counting:
            self.catch_up()
            return self._drift.result()

    def forget_traffic(self) -> None:
        with self._counting:
            self.uncounted.clear()
            self._drift, self._unsaved = Drift(self.model), False
            self._path.unlink(missing_ok=True)

    def save(self) -> None:
        with self._counting:
            self.catch_up()
            if self._unsaved:
                write_text(self._path, json.dumps(self._drift.state()))
                self._unsaved = False

    def _joined(self, record: Any, doubts: list[str]) -> Any:
        """With its aggregates in place of its lists of events."""
        if not self.model.histories or not isinstance(
            record := self.model.joined_record(record, None, doubts.extend), dict
        ):
            return record
        return {name: value for name, value in record.items() if name in self._needed}

    def _together(self, records: list[Any], include: Include, counted: bool) -> list[dict[str, Any]] | None:
        """None where a record is at fault or has events. Whole columns would take an absent key for a missing value."""
        names = [known.name for known in self.model.histories]
        if any(isinstance(record, dict) and isinstance(record.get(name), list) for name in names for record in records):
            return None
        if not (records and all(isinstance(record, dict) and self._needed <= record.keys() for record in records)):
            return None
        try:
            table = self.model.read(records)
            columns = self.model.predict_columns(table, include)
        except InputError:
            return None
        if counted:
            self._add(table)
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _count(self, records: list[Any]) -> None:
        if not records:
            return
        try:
            self._add(self.model.read(records))
        except InputError:
            # Records from several clients can each be clear, and still disagree on a decimal mark or a date order.
            for record in records:
                with suppress(InputError):
                    self._add(self.model.read([record]))

    def _add(self, table: Table) -> None:
        """A piece at a time, so that the counting of single records never waits long."""
        for start in range(0, table.rows, _COUNTED_AT_ONCE):
            with self._counting:
                self._drift.add(table.take(slice(start, start + _COUNTED_AT_ONCE)))
                self._unsaved = True


class Scorers:
    """Loads each model on first use. Batches run in one thread, and loading, counting and saving in another.

    So a single record never waits for a batch to end.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, Scorer] = {}
        self._thread, self._batch_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def run_batch(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._batch_thread, function, *arguments)

    async def get(self, id: str) -> Scorer:
        scorer = self._loaded.get(id) or await self.run(self._load, id)
        if len(scorer.uncounted) >= _MOST_UNCOUNTED:
            await self.run(scorer.catch_up)
        return scorer

    def delete(self, record: ModelVersion, *others: Record) -> None:
        """In the thread, so that no save brings the model's folder back."""
        self._store.delete(record, *others)
        self._loaded.pop(record.id, None)

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            await self.run(self._save)

    def close(self) -> None:
        self._batch_thread.shutdown()
        self._thread.shutdown()
        self._save()

    def _load(self, id: str) -> Scorer:
        if id not in self._loaded:
            self._loaded[id] = Scorer(self._store.folder(self._store.get(ModelVersion, id).id))
        return self._loaded[id]

    def _save(self) -> None:
        for id, scorer in self._loaded.items():
            try:
                scorer.save()
            except OSError as error:
                logging.getLogger(__name__).error("cannot save the drift of model %s: %s", id, error)
