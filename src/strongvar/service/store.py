"""The folder that a service keeps: records in SQLite, and their files beside it.

Files are written in scratch/, and moved to files/ before the transaction that names them. So whenever the server is
killed, every record has all of its files, and the next start removes the files that no record names.
"""

import errno
import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from strongvar.errors import InputError
from strongvar.service.migrations import to_format_3
from strongvar.service.records import KINDS, Record, new_id
from strongvar.service.refusals import NotFound
from strongvar.table.text import brief

FORMAT = 3

R = TypeVar("R", bound=Record)

_APPLICATION = int.from_bytes(b"stvr")
_SCHEMA = f"""
BEGIN;
CREATE TABLE records (id TEXT PRIMARY KEY, noun TEXT NOT NULL, body TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """One server holds a store at a time, so records are read from memory. Hold `lock` to read and then write."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.lock = threading.RLock()
        self._files, self._scratch = self.root / "files", self.root / "scratch"
        self._database = self._open()
        kinds = {kind.noun: kind for kind in KINDS}
        rows = self._database.execute("SELECT id, noun, body FROM records ORDER BY rowid")
        self._records = {id: kinds[noun].model_validate_json(body) for id, noun, body in rows}
        self._sweep()

    def close(self) -> None:
        with self.lock:
            self._database.close()

    def all(self, kind: type[R]) -> list[R]:
        """The oldest first."""
        return [record for record in list(self._records.values()) if isinstance(record, kind)]

    def find(self, kind: type[R], id: str | None) -> R | None:
        return record if isinstance(record := self._records.get(id), kind) else None

    def get(self, kind: type[R], id: str) -> R:
        if (record := self.find(kind, id)) is None:
            raise NotFound(f"there is no {kind.noun} with the id {brief(id)}")
        return record

    def put(self, *records: Record, folders: Mapping[str, Path] | None = None) -> None:
        """Add or replace all of these records or none. `folders` maps ids to the scratch folders that they take."""
        rows = [(record.id, record.noun, record.model_dump_json()) for record in records]
        upsert = "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
        with ExitStack() as undo:
            for id, folder in (folders or {}).items():
                for path in folder.iterdir():
                    _flush(path)
                undo.callback(shutil.rmtree, folder.rename(self.folder(id)), ignore_errors=True)
                _flush(self.folder(id))
                _flush(self._files)
            with self.lock:
                with transaction(self._database):
                    self._database.executemany(upsert, rows)
                undo.pop_all()
                self._records.update({record.id: record for record in records})

    def delete(self, *records: Record) -> None:
        """All of them or none."""
        with self.lock:
            with transaction(self._database):
                self._database.executemany("DELETE FROM records WHERE id = ?", [(record.id,) for record in records])
            for record in records:
                self._records.pop(record.id, None)
                for id in record.folders:
                    shutil.rmtree(self.folder(id), ignore_errors=True)

    def folder(self, id: str) -> Path:
        return self._files / id

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that is removed afterwards, unless `put` took it."""
        folder = self._scratch / new_id()
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _open(self) -> sqlite3.Connection:
        path = self.root / "store.sqlite"
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        if not (path.exists() and path.stat().st_size):
            # Their content would be swept away as belonging to no record.
            if taken := [folder for folder in (self._files, self._scratch) if any(folder.glob("*"))]:
                raise InputError(f"{taken[0]} holds files, but {self.root} is no store: choose another folder")
            path.touch(0o600)
        database = sqlite3.connect(path, timeout=2, check_same_thread=False)
        try:
            with transaction(database):
                _claim(database, self.root)
        except BaseException:
            database.close()
            raise
        return database

    def _sweep(self) -> None:
        for folder in (self._files, self._scratch):
            folder.mkdir(0o700, exist_ok=True)
        named = {id for record in self._records.values() for id in record.folders}
        for folder in (*self._scratch.iterdir(), *(f for f in self._files.iterdir() if f.name not in named)):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """A failure is an OSError, like that of any other file. SQLite reports a spent quota as a failed write."""
    try:
        with database:
            yield
    except sqlite3.OperationalError as error:
        full = error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        raise OSError(errno.ENOSPC if full else errno.EIO, str(error)) from error


def _claim(database: sqlite3.Connection, root: Path) -> None:
    """Take the lock that lasts as long as this process, and check or lay out the tables."""
    try:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT; PRAGMA secure_delete = ON")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise InputError(f"the store {root} is in use by another server") from None
        raise InputError(f"cannot open the store {root}: {error}") from None
    application, version, tables = (
        database.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if not (tables or application):
        database.executescript(_SCHEMA)
    elif application != _APPLICATION:
        raise InputError(f"{root} holds a store.sqlite of another program: choose another folder")
    elif version > FORMAT:
        raise InputError(f"the store {root} has format {version}, and this release reads up to {FORMAT}: upgrade")
    elif version < FORMAT:
        _migrate(database)


def _migrate(database: sqlite3.Connection) -> None:
    """The records and the format's number change in one transaction."""
    database.execute("BEGIN")
    models, jobs = (
        [json.loads(body) for (body,) in database.execute("SELECT body FROM records WHERE noun = ?", (noun,))]
        for noun in ("model", "job")
    )
    to_format_3(models, jobs)
    database.executemany("UPDATE records SET body = ? WHERE id = ?", [(json.dumps(m), m["id"]) for m in models])
    database.execute(f"PRAGMA user_version = {FORMAT}")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
