"""Dialects that are small differences from the standard one, with their makers' limits on names and sizes."""

import math
import re
from collections.abc import Sequence
from typing import ClassVar

from strongvar.export.dialects.base import Dialect, arithmetic
from strongvar.export.dialects.standard import Standard

_BEYOND_BASIC_PLANE = "\U00010000-\U0010ffff"


def _templates(**own: str) -> dict[str, str]:
    return {op: template for op, template in Standard.templates.items() if op != "written"} | own


class _Warehouse(Standard):
    """`longest_name` is in bytes, and a name cannot hold what the pattern `barred` matches."""

    greatest, fence_column, spelled_out = "greatest", "", "\r\n\t\\"
    longest_name, barred = 128, "\0"
    spell, floating = Dialect.spell, Dialect.floating

    def allowed(self, name: str) -> str:
        return re.sub(self.barred, "_", name).encode()[: self.longest_name].decode(errors="ignore").rstrip(" ")

    def folded(self, name: str) -> str:
        return self.allowed(name).lower()

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return f"{name} AS (SELECT * FROM ({self.values(rows)}) listed({', '.join(columns)}))"


def _united(name: str, columns: Sequence[str], rows: Sequence[Sequence[str]], source: str = "") -> str:
    selects = "\nUNION ALL ".join(f"SELECT {', '.join(row)}{source}" for row in rows)
    return f"{name}({', '.join(columns)}) AS ({selects})"


class MySQL(_Warehouse):
    """MySQL 8.0.17 and MariaDB 10.4, or later. Their casts read any text, and their collations ignore letter case."""

    name = "mysql"
    declared: ClassVar = {"number": "DOUBLE", "category": "VARCHAR", "date": "DATETIME"}
    templates: ClassVar = _templates(
        number="CASE WHEN {0} REGEXP '^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"
        " THEN CAST({0} AS DOUBLE) WHEN lower({0}) IN ('true', 'false') THEN lower({0}) = 'true'"
        " WHEN char_length(trim({0})) > 0 THEN exp(710 + char_length({0})) END",
        category="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin",
        key_cell="CONVERT(CASE WHEN charset({0}) = 'binary' AND {0} REGEXP '^-?[0-9.]+e[0-9]+$'"
        " THEN CAST(CAST({0} AS DECIMAL(65, 0)) AS CHAR) ELSE CONVERT({0} USING utf8mb4) END USING utf8mb4)"
        " COLLATE utf8mb4_bin",
        written="CASE WHEN charset({0}) <> 'binary' THEN {0} END",
        indexed_key="{0}",
        day="DATE '1970-01-01' + INTERVAL {0} DAY",
        whole="CAST({0} AS SIGNED)",
        wide="{0}",
        floor="CAST(floor({0}) AS DOUBLE)",
        padded="CONCAT('_', {0}, '_')",
        contains="INSTR({0}, {1}) > 0",
        require="CASE WHEN {0} THEN exp(709 + ({0})) ELSE {1} END",
    )
    fence, most_steps, most_columns = " LIMIT 18446744073709551615", 64, 4096
    longest_name, barred = 64, f"[{_BEYOND_BASIC_PLANE}]|^[\x01- ]"

    def identifier(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def spell(self, sign: str) -> str:
        return f"_utf8mb4 X'{ord(sign):02x}'"

    def joined(self, texts: Sequence[str]) -> str:
        return f"CONCAT({', '.join(texts)})"

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return _united(name, columns, rows)


class SQLServer(_Warehouse):
    """SQL Server 2017 or later."""

    name = "sqlserver"
    declared: ClassVar = {"number": "FLOAT", "category": "NVARCHAR", "date": "DATETIME2"}
    templates: ClassVar = _templates(
        # A bare cast would read blank text as 0.
        number="CASE WHEN TRIM(CAST({0} AS NVARCHAR(100))) <> '' THEN CAST({0} AS FLOAT) END",
        category="CAST({0} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2",
        date="CASE WHEN TRIM(CAST({0} AS NVARCHAR(100))) <> '' THEN"
        " DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIMEOFFSET), CAST({0} AS DATETIMEOFFSET)) / 1E6 END",
        wide="CAST({0} AS BIGINT)",
        indexed_key="{0}",
        day="DATEADD(DAY, {0}, CAST('1970-01-01' AS DATE))",
        ln="log({0})",
        padded="CONCAT('_', {0}, '_')",
        contains="CHARINDEX({1}, {0}) > 0",
        require="CASE WHEN {0} THEN CAST(CASE WHEN {0} THEN {2} END AS FLOAT) ELSE {1} END",
    )
    greatest, character, truths = "", "NCHAR", ("0", "1")
    fence, most_columns = " ORDER BY (SELECT NULL) OFFSET 0 ROWS", 4096

    def identifier(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def quoted(self, value: str) -> str:
        return "N" + super().quoted(value)

    def joined(self, texts: Sequence[str]) -> str:
        return f"({' + '.join(texts)})"


class Snowflake(_Warehouse):
    name = "snowflake"
    declared: ClassVar = {"number": "FLOAT", "category": "VARCHAR", "date": "TIMESTAMP_NTZ"}
    templates: ClassVar = _templates(
        number="NULLIF(CAST({0} AS FLOAT), CAST('NaN' AS FLOAT))",
        category="CAST({0} AS VARCHAR)",
        date="CAST(DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ)) AS FLOAT) / 1E6",
        wide="{0}",
        contains="CONTAINS({0}, {1})",
    )
    most_characters, most_columns, longest_name = 1_000_000, math.inf, 255

    def number(self, value: float) -> str:
        """Even with an exponent, a literal would be a decimal of 38 digits."""
        return "NULL" if value != value else f"CAST('{super().number(value)}' AS FLOAT)"


class BigQuery(_Warehouse):
    name = "bigquery"
    declared: ClassVar = {"number": "FLOAT64", "category": "STRING", "date": "DATETIME"}
    templates: ClassVar = _templates(
        number="CASE WHEN NOT IS_NAN(CAST({0} AS FLOAT64)) THEN CAST({0} AS FLOAT64) END",
        category="CAST({0} AS STRING)",
        date="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1E6",
        whole="CAST({0} AS INT64)",
        wide="{0}",
        contains="STRPOS({0}, {1}) > 0",
        require="CASE WHEN {0} THEN ERROR({2}) ELSE {1} END",
    )
    most_characters, most_columns = 1_024_000, 10_000
    longest_name, barred = 300, r"[^\w &%=+:'<>#|-]"

    def identifier(self, name: str) -> str:
        return "`" + re.sub(r"[\\`\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", name) + "`"

    def quoted(self, value: str) -> str:
        return "'" + value.replace("'", "\\'") + "'"

    def number(self, value: float) -> str:
        """A bare NULL would be an integer."""
        return "CAST(NULL AS FLOAT64)" if value != value else super().number(value)

    def literal(self, value: object) -> str:
        return "CAST(NULL AS STRING)" if value is None else super().literal(value)

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        first = ", ".join(f"{value} AS {column}" for value, column in zip(rows[0], columns, strict=True))
        listed = ",\n".join([f"STRUCT({first})", *(f"STRUCT({', '.join(row)})" for row in rows[1:])])
        return f"{name} AS (SELECT * FROM UNNEST([{listed}]))"


class Oracle(_Warehouse):
    """Oracle Database 12.2 or later, where an empty text is NULL."""

    name = "oracle"
    declared: ClassVar = {"number": "BINARY_DOUBLE", "category": "VARCHAR2", "date": "TIMESTAMP"}
    templates: ClassVar = _templates(
        **arithmetic("CASE WHEN abs({x}) <= BINARY_DOUBLE_MAX_NORMAL THEN {x} END"),
        number="NANVL(CAST({0} AS BINARY_DOUBLE), NULL)",
        category="CAST({0} AS VARCHAR2(4000))",
        date="CAST((TRUNC(CAST({0} AS TIMESTAMP)) - DATE '1970-01-01') * 86400"
        " + EXTRACT(HOUR FROM CAST({0} AS TIMESTAMP)) * 3600 + EXTRACT(MINUTE FROM CAST({0} AS TIMESTAMP)) * 60"
        " + EXTRACT(SECOND FROM CAST({0} AS TIMESTAMP)) AS BINARY_DOUBLE)",
        wide="{0}",
        indexed_key="{0}",
        day="DATE '1970-01-01' + {0}",
        trim="TRIM({0})",
        empty="{0} IS NULL",
        contains="INSTR({0}, {1}) > 0",
    )
    truths, fence, barred = ("0", "1"), " WHERE ROWNUM > 0", '"'
    # SQL*Plus and SQL Developer take & for a variable.
    spelled_out = "\r\n\t\\&"

    def number(self, value: float) -> str:
        """A literal is a NUMBER at first, and those end below 1e126."""
        return "NULL" if value != value else f"CAST({super().number(max(-1e125, min(value, 1e125)))} AS BINARY_DOUBLE)"

    def moment(self, iso: str | None) -> str:
        return f"TIMESTAMP {self.quoted(iso)}" if iso else super().moment(None)

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return _united(name, columns, rows, " FROM dual")
