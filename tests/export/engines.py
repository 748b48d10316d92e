"""Each export on its real engine: `score(model, rows)` takes an Arrow table, and gives a list per output."""

import json
import sqlite3
from datetime import date

import duckdb
import pyarrow as pa

TABLE = 'appli"cations; --'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def by_column(records):
    return {name: [record[name] for record in records] for name in records[0]}


def plain_records(rows):
    return [{k: v.isoformat() if isinstance(v, date) else v for k, v in row.items()} for row in rows.to_pylist()]


class Database:
    def score(self, model, rows, **options):
        self.store(rows)
        return self.query(model.to_sql(TABLE, self.name, **options))

    def query(self, text):
        cursor = self.connection.execute(text)
        found = cursor.fetchall()
        return {column[0]: [row[at] for row in found] for at, column in enumerate(cursor.description)}

    def create(self, rows, table):
        def declared(kind):
            if pa.types.is_timestamp(kind):
                return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
            return {"double": "DOUBLE PRECISION", "int64": "BIGINT", "bool": "BOOLEAN", "date32[day]": "DATE"}.get(
                str(kind), "TEXT"
            )

        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        columns = ", ".join(f"{quoted(field.name)} {declared(field.type)}" for field in rows.schema)
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({columns})")


class DuckDB(Database):
    name = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False})
        self.connection.execute("SET TimeZone = 'Asia/Kolkata'")

    def store(self, rows, table=TABLE):
        self.create(rows, table)
        self.connection.register("given", rows.rename_columns([f"c{at}" for at in range(rows.num_columns)]))
        self.connection.execute(f"INSERT INTO {quoted(table)} SELECT * FROM given")


class SQLite(Database):
    name = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def store(self, rows, table=TABLE):
        self.create(rows, table)
        insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * rows.num_columns)})"
        self.connection.executemany(insert, [list(record.values()) for record in plain_records(rows)])


class PostgreSQL(Database):
    name = "postgresql"

    def __init__(self, connection):
        self.connection = connection
        self.connection.execute("SET TimeZone = 'Asia/Kolkata'")

    def store(self, rows, table=TABLE):
        # Filled by the transaction that made it, a table keeps its rows in order.
        with self.connection.transaction():
            self.create(rows, table)
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for record in rows.to_pylist():
                    copy.write_row(list(record.values()))


class Python:
    name = "python"

    def score(self, model, rows, **options):
        module = {}
        exec(model.to_python(**options), module)
        return by_column([module["predict_record"](record) for record in rows.to_pylist()])


class Pmml:
    name = "pmml"

    def score(self, model, rows, **options):
        import pypmml

        scorer = pypmml.Model.fromString(model.to_pmml(**options))
        names, records = list(scorer.outputNames), plain_records(rows)
        # One call for all rows, through JSON, where a number too large for a float is infinite.
        text = json.dumps(records).replace("NaN", "null").replace("Infinity", "1e999")
        got = by_column(json.loads(scorer.predict(text)))
        outputs = model.named_outputs(options.get("include", model.includes))
        return {output.name: got[name] for output, name in zip(outputs, names, strict=True)}
