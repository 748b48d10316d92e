"""Tables in SQLite and DuckDB files."""

import re
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files.options import FileOptions, batch_rows
from strongvar.files.records import record_tables
from strongvar.table.text import brief


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _connected(path: Path, engine: str, read_only: bool) -> Iterator[Any]:
    if engine == "sqlite":
        # A share's server must be part of the path: SQLite takes no host in its addresses.
        address = (
            f"{re.sub('^file://(?=[^/])', 'file:////', path.resolve().as_uri())}?mode={'ro' if read_only else 'rwc'}"
        )
        try:
            with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
                yield connection
        except (sqlite3.Error, OverflowError) as error:
            raise InputError(f"SQLite says: {error}") from None
        return
    import duckdb

    # A view in the file must not reach other files or the network.
    config: dict[str, Any] = {"enable_external_access": False, "autoinstall_known_extensions": False}
    try:
        with duckdb.connect(path.resolve(), read_only=read_only, config=config) as database:
            yield database
    except duckdb.Error as error:
        raise InputError(f"DuckDB says: {str(error).splitlines()[0]}") from None


def _tables(path: Path, engine: str) -> dict[str, str]:
    """Each table's name, which outside DuckDB's main schema starts with its own, and that name in SQL."""
    listing = "SELECT 'main', name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
    if engine == "duckdb":
        listing = (
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = current_database()"
        )
    with _connected(path, engine, read_only=True) as connection:
        found = connection.execute(f"{listing} ORDER BY 1, 2").fetchall()
        catalog = connection.execute("SELECT current_database()").fetchone() if engine == "duckdb" else ()
    return {
        name if schema == "main" else f"{schema}.{name}": ".".join(map(_quoted, (*catalog, schema, name)))
        for schema, name in found
    }


def table_names(path: Path, engine: str) -> list[str]:
    return list(_tables(path, engine))


def table_name(path: Path, engine: str, wanted: str | None) -> str:
    """The table that was asked for, or the only one."""
    names = table_names(path, engine)
    found = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    found = found or [
        name
        for name in names
        if wanted and wanted.casefold() in (name.casefold().partition(".")[2], f"main.{name}".casefold())
    ]
    if len(found) != 1:
        problem = "choose a table with `table`" if wanted is None else f"it has no table {brief(wanted)}"
        raise InputError(f"{problem}; it holds {', '.join(map(brief, names[:20])) or 'none'}")
    return found[0]


def read_database(path: Path, engine: str, options: FileOptions) -> Iterator[pa.Table]:
    query = f"SELECT * FROM {_tables(path, engine)[table_name(path, engine, options.table)]}"
    with _connected(path, engine, read_only=True) as connection:
        names = [column[0] for column in connection.execute(f"{query} LIMIT 0").description]
        if engine == "sqlite":
            connection.execute("BEGIN")  # Both readings see the same rows.
            connection.row_factory = lambda _, row: dict(zip(names, row, strict=True))
            yield from record_tables(lambda: connection.execute(query), names)
        else:
            rows = connection.sql(query)
            # An interval has months and days apart, and Arrow's durations have neither.
            spans = [_quoted(name) for name, kind in zip(names, rows.types, strict=True) if str(kind) == "INTERVAL"]
            days = ", ".join(f"epoch({name}) / 86400 AS {name}" for name in spans)
            reader = (rows.project(f"* REPLACE ({days})") if spans else rows).to_arrow_reader(batch_rows(len(names)))
            yield reader.schema.empty_table()
            yield from (pa.table(batch) for batch in reader)


def write_database(path: Path, engine: str, table: str, batches: Iterable[pa.Table]) -> None:
    """Replace one table, in one transaction. The rows wait in a scratch file, as they may come from this database."""
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        rest = iter(batches)
        first = next(rest)
        if len({name.lower() for name in first.column_names}) < first.num_columns:
            raise InputError("a database cannot hold columns whose names differ only in letter case")
        with pa.ipc.new_stream(spool, first.schema) as writer:
            writer.write_table(first)
            for batch in rest:
                writer.write_table(batch)
        spool.seek(0)
        rows = pa.ipc.open_stream(spool)
        with _connected(path, engine, read_only=False) as connection:
            connection.execute("BEGIN")
            connection.execute(f"DROP TABLE IF EXISTS {_quoted(table)}")
            if engine == "sqlite":
                _fill_sqlite(connection, _quoted(table), rows)
            else:
                connection.register("strongvar_rows", rows)
                connection.execute(f"CREATE TABLE {_quoted(table)} AS SELECT * FROM strongvar_rows")
            connection.execute("COMMIT")


def _fill_sqlite(connection: sqlite3.Connection, table: str, rows: pa.RecordBatchReader) -> None:
    kinds = [_sqlite_type(field.type) for field in rows.schema]
    declared = ", ".join(f"{_quoted(name)} {kind}" for name, kind in zip(rows.schema.names, kinds, strict=True))
    connection.execute(f"CREATE TABLE {table} ({declared})")
    for batch in rows:
        columns = (c.cast(pa.string()) if kind == "TEXT" else c for c, kind in zip(batch.columns, kinds, strict=True))
        records = zip(*(column.to_pylist() for column in columns), strict=True)
        connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(kinds))})", records)


def _sqlite_type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return "INTEGER"
    return "REAL" if pa.types.is_floating(kind) else "TEXT"
