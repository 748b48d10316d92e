"""Each export on its real engine: `score(model, rows)` takes an Arrow table, and gives a list per output."""

import atexit
import base64
import json
import math
import sqlite3
import struct
import subprocess
import tempfile
from datetime import date, datetime
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.export.c import field_names, literal
from strongvar.export.dialects import DIALECTS
from strongvar.export.program import Program
from strongvar.export.spelling import stored

TABLE = 'appli"cations; --'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def by_column(records):
    return {name: [record[name] for record in records] for name in records[0]}


def plain_records(rows):
    return [{k: v.isoformat() if isinstance(v, date) else v for k, v in row.items()} for row in rows.to_pylist()]


def moderate(rows):
    """Without the numbers at the ends of a double's range, where the plain dialects fail rather than score."""
    for at, column in enumerate(rows.columns):
        if pa.types.is_floating(column.type):
            size = pc.abs(column)
            usual = pc.or_(pc.equal(size, 0), pc.and_(pc.greater(size, 1e-30), pc.less(size, 1e30)))
            rows = rows.set_column(at, rows.field(at), pc.if_else(usual, column, None))
    return rows


class Engine:
    """A `plain` one is given a dialect that is close to the standard."""

    plain = False

    def refusal(self, message):
        """The pattern of its error where the model refuses a row."""
        return "(?i)overflow|out of range|convert|invalid input" if self.plain else message


class Database(Engine):
    def speaking(self, dialect):
        self.name, self.plain = dialect, True
        return self

    def score(self, model, rows, keep=(), **options):
        if not self.plain:
            self.store(rows)
            return self.query(model.to_sql(TABLE, self.name, keep, **options))
        # These dialects may join, and so reorder the rows.
        self.store(rows.append_column("place", pa.array(range(len(rows)), pa.int64())))
        found = self.query(model.to_sql(TABLE, self.name, ["place", *keep], **options))
        order = sorted(range(len(rows)), key=found.pop("place").__getitem__)
        return {name: [values[at] for at in order] for name, values in found.items()}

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


class MySQL(Database):
    """Or MariaDB. For the standard dialect it reads names in double quotes, and tells letter cases apart."""

    plain = True

    def __init__(self, connection, dialect):
        self.connection, self.name = connection.cursor(), dialect

    def store(self, rows, table=TABLE):
        self.connection.execute("SET sql_mode = 'ANSI,STRICT_ALL_TABLES'")
        kinds = {"double": "DOUBLE", "int64": "BIGINT", "bool": "BOOLEAN", "date32[day]": "DATE"}
        columns = ", ".join(
            f"{quoted(name)} {'DATETIME(6)' if pa.types.is_timestamp(kind) else kinds.get(str(kind), 'TEXT')}"
            for name, kind in zip(rows.column_names, rows.schema.types, strict=True)
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        naive = [c.cast(pa.timestamp(c.type.unit)) if pa.types.is_timestamp(c.type) else c for c in rows.columns]
        records = [
            [x if x == x and x not in (math.inf, -math.inf) else None for x in row]
            for row in zip(*(c.to_pylist() for c in naive), strict=True)
        ]
        self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join(['%s'] * len(naive))})", records)

    def query(self, text):
        standard = self.name == "standard"
        self.connection.execute(f"SET NAMES utf8mb4 COLLATE utf8mb4_{'bin' if standard else 'general_ci'}")
        self.connection.execute("SET sql_mode = " + ("'ANSI'" if standard else "DEFAULT"))
        self.connection.execute(text)
        found = self.connection.fetchall()
        return {column[0]: [row[at] for row in found] for at, column in enumerate(self.connection.description)}


class ZetaSQL(Database):
    """Google's analyser and reference evaluator, for BigQuery's dialect. Its default zone is Los Angeles."""

    name, plain = "bigquery", True

    def __init__(self, monkeypatch):
        """BigQuery's tables cannot have the tests' hostile names, but ZetaSQL's can, unless they start with a $."""
        self.tables, dialect = {}, DIALECTS["bigquery"]
        quote = dialect.identifier
        monkeypatch.setattr(dialect, "allowed", lambda name: name)
        monkeypatch.setattr(dialect, "identifier", lambda name: quote(name.replace("$", "＄")))

    def refusal(self, message):
        return message

    def store(self, rows, table=TABLE):
        kinds = {"double": "FLOAT64", "int64": "INT64", "bool": "BOOL", "date32[day]": "DATE"}
        dialect, columns = DIALECTS["bigquery"], []
        for column in rows.columns:
            kind = kinds.get(str(column.type), "STRING")
            if pa.types.is_timestamp(column.type):
                kind = "TIMESTAMP" if column.type.tz else "DATETIME"
            texts = ("NULL" if x is None else dialect.text(str(x)) for x in column.to_pylist())
            columns.append([f"CAST({text} AS {kind})" for text in texts])
        names = [*map(dialect.identifier, rows.column_names)]
        self.tables[table] = dialect.table(dialect.identifier(table), names, list(zip(*columns, strict=True)))

    def query(self, text):
        from zetasql.api import PreparedQuery

        options, catalog = _zetasql_setting()
        text = f"WITH {', '.join(self.tables.values())} SELECT * FROM (\n{text}\n)" if self.tables else text
        builder = PreparedQuery.builder().set_sql(text).set_analyzer_options(options).set_catalog(catalog)
        with builder.prepare() as query:
            names, table = [column.name for column in query.columns], query.execute().content.table_data
        rows = table.row if table else []

        def value(cell):
            given = (cell.double_value, cell.int64_value, cell.string_value, cell.bool_value)
            return next((x for x in given if x is not None), None)

        return {name.replace("＄", "$"): [value(row.cell[at]) for row in rows] for at, name in enumerate(names)}


@cache
def _zetasql_setting():
    from zetasql.api import CatalogBuilder
    from zetasql.types import AnalyzerOptions, LanguageOptions, ProductMode, ZetaSQLBuiltinFunctionOptions

    language = LanguageOptions.maximum_features()
    language.product_mode = ProductMode.PRODUCT_EXTERNAL
    functions = ZetaSQLBuiltinFunctionOptions(language_options=language)
    return AnalyzerOptions(language_options=language), CatalogBuilder("tests").with_builtin_functions(functions).build()


class C(Engine):
    """Compiled with warnings as errors and with the sanitizers, beside a main function that holds the rows."""

    name = "c"
    flags = "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror -fno-sanitize-recover=all"
    flags += " -fsanitize=address,undefined,float-cast-overflow"

    def score(self, model, rows, **options):
        program = Program.of(model.needed, model.named_outputs(options.get("include", model.includes)))
        columns = [stored(column) for column in program.columns]

        def cell(column, value):
            if column.kind == "category":
                return literal(value if value is None else str(value))
            return literal(type(column)(column.name, column.kind).read_value(value))

        records = ",\n".join(
            "{" + (", ".join(cell(c, row[c.name]) for c in columns) or "0") + "}" for row in rows.to_pylist()
        )
        kinds = [program.types[step] for step in program.outputs.values()]
        prints = "".join(
            f"{'text' if kind == 'text' else 'number'}({'' if kind == 'text' else '(double)'}out.{field});"
            for kind, field in zip(kinds, field_names(program.outputs).values(), strict=True)
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.c").write_text(model.to_c(**options), "utf-8")
            Path(folder, "main.c").write_text(_MAIN.replace("RECORDS", records).replace("PRINTS", prints), "utf-8")
            for command in (["gcc", *self.flags.split(), "model.c", "main.c", "-lm"], ["./a.out"]):
                done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
                if done.returncode:
                    raise RuntimeError(done.stderr.decode(errors="replace")[:3000])
        cells = [bytes.fromhex(line) if line != "-" else None for line in done.stdout.decode().split("\n")[:-1]]
        return {
            name: [x and x.decode() if kind == "text" else struct.unpack("d", x)[0] for x in cells[at :: len(kinds)]]
            for at, (name, kind) in enumerate(zip(program.outputs, kinds, strict=True))
        }


_MAIN = r"""
#include <math.h>
#include <stdio.h>
#include <string.h>
#define STRONGVAR_DECLARATIONS
#include "model.c"
static void bytes(const void *start, size_t size) {
    for (size_t at = 0; at < size; at++) printf("%02x", ((const unsigned char *)start)[at]);
    puts("");
}
void number(double x) { bytes(&x, sizeof x); }
void text(const char *x) { if (x) bytes(x, strlen(x)); else puts("-"); }
int main(void) {
    const strongvar_input records[] = {RECORDS};
    for (size_t at = 0; at < sizeof records / sizeof *records; at++) {
        strongvar_output out;
        const char *fault = strongvar_score(records + at, &out);
        if (fault) return fputs(fault, stderr), 1;
        PRINTS
    }
    return 0;
}
"""


class Java(Engine):
    """One virtual machine compiles and runs every model, in a locale, zone and encoding that trip careless code."""

    name = "java"
    flags = "-Duser.language=tr -Duser.country=TR -Duser.timezone=Asia/Kolkata -Dfile.encoding=ISO-8859-1"
    flags += " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.util.concurrent.ForkJoinPool.common.parallelism=3"

    def __enter__(self):
        command = ["java", *self.flags.split(), Path(__file__).with_name("Harness.java")]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *fault):
        self.process.communicate()

    def score(self, model, rows, **options):
        return self.run(model.to_java(**options), rows.to_pylist())

    def run(self, source, records, file="Model.java"):
        """A value may be a pair of a Java class's name and its text."""
        lines = (" ".join(self._cell(x) for pair in record.items() for x in pair) + "\n" for record in records)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file).write_text(source, "ascii")
            Path(folder, "records").write_text("".join(lines), "ascii")
            print(Path(folder, file), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
        if isinstance(answer, str):
            raise RuntimeError(answer[:3000])
        return by_column(answer)

    def _cell(self, value):
        if isinstance(value, datetime):
            value = ("OffsetDateTime" if value.tzinfo else "LocalDateTime", value.isoformat())
        elif not isinstance(value, tuple):
            kinds = {
                str: "String",
                float: "Double",
                int: "Long",
                bool: "Boolean",
                date: "LocalDate",
                type(None): "null",
            }
            value = (kinds[type(value)], json.dumps(value) if isinstance(value, float) else str(value))
        return f"{value[0]}:{base64.b64encode(value[1].encode()).decode()}"


@cache
def jpmml_backend():
    """Its JVM would outlive the tests."""
    from jpmml_evaluator.py4j import Py4JBackend

    backend = Py4JBackend()
    atexit.register(Py4JBackend.destroyGateway)
    return backend


class Jpmml(Engine):
    name = "pmml"

    def score(self, model, rows, **options):
        from jpmml_evaluator import PythonEvaluatorUtil, make_evaluator

        scorer = make_evaluator(model.to_pmml(**options).encode(), backend=jpmml_backend()).verify()
        names = [field.getName() for field in scorer.getOutputFields()]
        records = [{k: v if v == v else None for k, v in record.items()} for record in plain_records(rows)]
        # One call for all rows, as each waits 40 ms for the socket.
        given = {"columns": rows.column_names, "data": list(by_column(records).values())}
        found = PythonEvaluatorUtil.evaluateAll(scorer.backend, scorer.javaEvaluator, given, None, 1)
        assert not any(found["errors"] or ()), found["errors"]
        got = dict(zip(found["columns"], found["data"], strict=True))
        outputs = model.named_outputs(options.get("include", model.includes))
        return {output.name: got[name] for output, name in zip(outputs, names, strict=True)}


class Python(Engine):
    name = "python"

    def score(self, model, rows, **options):
        module = {}
        exec(model.to_python(**options), module)
        return by_column([module["predict_record"](record) for record in rows.to_pylist()])


class Pmml(Engine):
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
