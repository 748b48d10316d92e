"""What a live model was sent, in SQLite: its events in order, the rows that it scored, and their outcomes."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from strongvar.service.refusals import NotFound
from strongvar.service.store import transaction

_FILE = "journal.sqlite"
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE events (number INTEGER PRIMARY KEY AUTOINCREMENT, history TEXT NOT NULL, id TEXT, body BLOB NOT NULL);
CREATE INDEX events_by_id ON events (id, history) WHERE id IS NOT NULL;
CREATE TABLE scored (id TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE outcomes (id TEXT PRIMARY KEY, label BLOB NOT NULL) WITHOUT ROWID;
"""


class Entry(NamedTuple):
    history: str
    id: str | None
    event: dict[str, Any]


class Journal:
    """A write is on the disk when it returns, whole or not at all. Any thread may call any method.

    Only the server writes. A worker, or a long count, reads through a journal of its own and holds up no write.
    """

    def __init__(self, folder: Path) -> None:
        self._database = sqlite3.connect(folder / _FILE, check_same_thread=False)
        self._lock, self._set_up, self._closed = threading.RLock(), False, False

    @classmethod
    def create(cls, folder: Path) -> None:
        (folder / _FILE).touch(0o600)
        journal = cls(folder)
        with journal._open() as database:
            database.executescript(_SCHEMA)
        journal.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._database.close()

    def append(self, entries: Sequence[Entry], outcomes: dict[str, Any]) -> list[int]:
        """Gives each entry's number."""
        insert = "INSERT INTO events (history, id, body) VALUES (?, ?, ?)"
        with self._open() as database:
            labels = [(id, to_json(label)) for id, label in outcomes.items()]
            database.executemany("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", labels)
            return [database.execute(insert, (name, id, to_json(event))).lastrowid or 0 for name, id, event in entries]

    def remove(self, numbers: Sequence[int]) -> None:
        with self._open() as database:
            database.executemany("DELETE FROM events WHERE number = ?", [(number,) for number in numbers])

    def keep(self, rows: dict[str, dict[str, Any]]) -> None:
        """A row that is scored again takes the place of the earlier one."""
        upsert = "INSERT INTO scored VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
        with self._open() as database:
            database.executemany(upsert, [(id, to_json(row)) for id, row in rows.items()])

    def entries(self, after: int, upto: int) -> Iterator[tuple[int, Entry]]:
        query = "SELECT number, history, id, body FROM events WHERE number > ? AND number <= ? ORDER BY number"
        with self._open() as database:
            for number, name, id, body in database.execute(query, (after, upto)):
                yield number, Entry(name, id, from_json(body))

    def scored(self) -> Iterator[tuple[dict[str, Any], Any]]:
        """Each row, with its outcome or None."""
        query = "SELECT body, label FROM scored LEFT JOIN outcomes USING (id) ORDER BY scored.rowid"
        with self._open() as database:
            for body, label in database.execute(query):
                yield from_json(body), label and from_json(label)

    def last_number(self) -> int:
        return int(self._one("SELECT max(number) FROM events") or 0)

    def event(self, history: str, id: str) -> Any:
        """The latest with this id, or None."""
        body = self._one("SELECT body FROM events WHERE id = ? AND history = ? ORDER BY number DESC", id, history)
        return body and from_json(body)

    def outcome(self, id: str) -> Any:
        label = self._one("SELECT label FROM outcomes WHERE id = ?", id)
        return label and from_json(label)

    def has_scored(self, id: str) -> bool:
        return bool(self._one("SELECT 1 FROM scored WHERE id = ?", id))

    def counts(self) -> dict[str, int]:
        return {table: self._one(f"SELECT count(*) FROM {table}") for table in ("events", "scored", "outcomes")}

    def _one(self, query: str, *values: str) -> Any:
        with self._open() as database:
            row = database.execute(f"{query} LIMIT 1", values).fetchone()
        return row and row[0]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise NotFound("the model is no longer live")
            with transaction(self._database):
                if not self._set_up:  # Only now, as it writes: a full disk must not stop the server's start.
                    self._database.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
                    self._set_up = True
                yield self._database
