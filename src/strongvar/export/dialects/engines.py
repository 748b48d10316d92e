"""The dialects that use their engine's own functions. Only SQLite joins, since the others' joins reorder rows."""

import hashlib
import json
import math
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from strongvar.export.dialects.base import ISO, ZONED, Dialect, Entries, arithmetic, digits
from strongvar.export.program import Program
from strongvar.export.spelling import NUMERAL, untranslated
from strongvar.table.scalars import BLANKS, MISSING_WORDS, WHOLE

_KEYS_PER_BUCKET = 16
_TRANSLATE = {"translate": "translate({0}, {1}, {2})"}


def _numeral(text: str) -> str:
    """A text as the engine casts it to a number. Blank is missing, and a boolean 0 or 1."""
    return f"CASE lower(trim({text})) WHEN '' THEN NULL WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {text} END"


def _hashed(key: str, entries: Entries, from_hex: str) -> tuple[list[dict[Any, int]], str]:
    """A hash table for engines that search a map entry by entry, and the SQL for the key's bucket in it."""
    count = len(entries) // _KEYS_PER_BUCKET | 1
    while any(count % divisor == 0 for divisor in range(3, math.isqrt(count) + 1, 2)):
        count += 2  # A prime, since a cross's keys are multiples of its axes' sizes.
    buckets: list[dict[Any, int]] = [{} for _ in range(count)]
    for known, cell in entries:
        buckets[_position(known) % count][known] = cell
    position = key if isinstance(entries[0][0], int) else from_hex.format(f"substr(md5({key}), 1, 7)")
    return buckets, f"{position} % {count}"


def _position(key: int | str) -> int:
    return key if isinstance(key, int) else int(hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()[:7], 16)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _blanks(function: str) -> str:
    return " || ".join(f"{function}({ord(blank)})" for blank in BLANKS)


class DuckDB(Dialect):
    name = "duckdb"
    declared: ClassVar = {"number": "DOUBLE", "category": "VARCHAR", "date": "TIMESTAMP"}
    templates: ClassVar = {
        **Dialect.templates,
        **arithmetic("CASE WHEN isfinite({x}) THEN {x} END"),
        **_TRANSLATE,
        "number": f"NULLIF(CASE WHEN typeof({{0}}) = 'VARCHAR' THEN CAST({_numeral('CAST({0} AS VARCHAR)')} AS DOUBLE)"
        " ELSE CAST({0} AS DOUBLE) END, CAST('NaN' AS DOUBLE))",
        "category": "CAST({0} AS VARCHAR)",
        "among": "list_position([{1}], {0}) > 0",  # With IN, planning large lookups takes seconds.
        "written": "CASE WHEN typeof({0}) = 'VARCHAR' THEN CAST({0} AS VARCHAR) END",
        "date": "CASE WHEN typeof({0}) = 'TIMESTAMP WITH TIME ZONE' THEN epoch(CAST({0} AS TIMESTAMPTZ))"
        " WHEN typeof({0}) <> 'VARCHAR' THEN epoch(CAST({0} AS TIMESTAMP))"
        f" WHEN regexp_matches(CAST({{0}} AS VARCHAR), '{ZONED}') THEN epoch(CAST({{0}} AS TIMESTAMPTZ))"
        f" WHEN regexp_matches(CAST({{0}} AS VARCHAR), '{ISO}') THEN epoch(CAST({{0}} AS TIMESTAMP))"
        " WHEN trim(CAST({0} AS VARCHAR)) <> '' THEN error(concat({0}, ' is no ISO 8601 date')) END",
        "trim": f"COALESCE(trim({{0}}, {_blanks('chr')}), '')",
        "bare": f"regexp_replace({{0}}, '{NUMERAL}', '\\1\\2\\3')",
        "whole_text": f"regexp_replace({{0}}, '{WHOLE.pattern}', '\\1')",
        "require": "CASE WHEN {0} THEN error({2}) ELSE {1} END",
    }

    def number(self, value: float) -> str:
        """As text: DuckDB 1 reads bare digits as a decimal, whose cast can be off by one bit."""
        return f"CAST('{digits(value)}' AS DOUBLE)" if value == value else super().number(value)

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        entries = ", ".join(map(digits, values))
        return f"CAST('[{entries}]' AS {'DOUBLE' if kind == 'number' else 'INTEGER'}[])[{cell} + 1]"

    def find(self, key: str, entries: Entries) -> str:
        buckets, at = _hashed(key, entries, "CAST('0x' || {} AS INTEGER)")
        whole = isinstance(entries[0][0], int)
        listed = self.text(_json([list(bucket) for bucket in buckets]))
        keys = f"CAST({listed} AS BIGINT[][])" if whole else f"CAST(CAST({listed} AS JSON) AS VARCHAR[][])"
        cells = f"CAST('{_json([list(bucket.values()) for bucket in buckets])}' AS INTEGER[][])"
        return f"{cells}[{at} + 1][list_position({keys}[{at} + 1], {key})]"


def _or_refused(read: str, kind: str) -> str:
    """For SQLite, where any column may hold text: what can be read, NULL for a word that means missing, or an error."""
    words = ", ".join(f"'{word}'" for word in sorted(MISSING_WORDS))
    refusal = f"json_extract('[]', 'strongvar: ' || {{0}} || ' is no {kind}')"
    return f"COALESCE({read}, CASE WHEN lower(trim({{0}}, {_blanks('char')})) NOT IN ({words}) THEN {refusal} END)"


_SQLITE_KEY = (
    "CAST(CASE WHEN typeof({0}) = 'real' AND {0} = CAST({0} AS INTEGER) THEN CAST({0} AS INTEGER) ELSE {0} END AS TEXT)"
)
_SQLITE_TRIMMED = f"trim({_SQLITE_KEY}, char({', '.join(str(ord(blank)) for blank in BLANKS)}))"


class SQLite(Dialect):
    name = "sqlite"
    declared: ClassVar = {"number": "REAL", "category": "TEXT", "date": "TEXT (ISO 8601)"}
    templates: ClassVar = {
        **Dialect.templates,
        **arithmetic("CASE WHEN abs({x}) < 9e999 THEN {x} END"),
        # A bare cast would read any text as 0.
        "number": _or_refused(
            "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL)"
            " WHEN lower({0}) IN ('true', 'false') THEN CAST(lower({0}) = 'true' AS REAL) END",
            "plain number",
        ),
        "category": "CAST({0} AS TEXT)",
        "key_cell": _SQLITE_KEY,
        "indexed_key": f"ltrim(CASE WHEN instr({_SQLITE_KEY}, '.') THEN rtrim(rtrim({_SQLITE_TRIMMED}, '0'), '.')"
        f" ELSE {_SQLITE_TRIMMED} END, '-0')",
        "day": "date({0} * 86400, 'unixepoch')",
        "written": "CASE WHEN typeof({0}) = 'text' THEN {0} END",
        # strftime would take a number for a Julian day, and rounds a fraction of a second.
        "date": _or_refused(
            "CASE WHEN {0} GLOB '????-??-??*'"
            " THEN CASE WHEN substr({0}, 20, 1) = '.' THEN CAST('0' || substr({0}, 20) AS REAL)"
            " + strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789'))"
            " ELSE strftime('%s', {0}) + 0.0 END END",
            "ISO 8601 date",
        ),
        "trim": f"COALESCE(trim({{0}}, {_blanks('char')}), '')",
        "bare": (
            "CASE WHEN {0} GLOB '*[^0-9.-]*' OR {0} GLOB '?*-*' OR {0} GLOB '*.*.*'"
            " OR ltrim({0}, '-') NOT GLOB '[0-9]*' THEN {0}"
            " ELSE substr('-', 1, {0} GLOB '-*') || substr('0', 1, ltrim({0}, '-0') NOT GLOB '[1-9]*')"
            " || CASE WHEN {0} GLOB '*.*' THEN rtrim(rtrim(ltrim({0}, '-0'), '0'), '.') ELSE ltrim({0}, '-0') END END"
        ),
        "whole_text": (
            "CASE WHEN {0} GLOB '*[0-9].*' AND rtrim({0}, '0') GLOB '*.' AND {0} NOT GLOB '*.*.*'"
            " AND {0} NOT GLOB '*[^0-9.-]*' AND {0} NOT GLOB '?*-*' THEN rtrim(rtrim({0}, '0'), '.') ELSE {0} END"
        ),
        # SQLite cannot raise an error of its own outside a trigger, but it quotes a bad JSON path.
        "require": "CASE WHEN {0} THEN json_extract('[]', 'strongvar: ' || {2}) ELSE {1} END",
    }
    greatest, character, fence, most_columns = "max", "char", " LIMIT -1 OFFSET 0", 2000
    most_unjoined, indexes = 0, False

    def lowered(self, program: Program) -> Program:
        return program.rewritten(untranslated)

    def index(self, name: str, table: Sequence[str], columns: Sequence[str]) -> str:
        """The schema goes with the index's name."""
        named = self.qualified([*table[:-1], name])
        return f"CREATE INDEX {named} ON {self.identifier(table[-1])} ({', '.join(columns)})"

    def moment(self, iso: str | None) -> str:
        return self.literal(iso)

    def number(self, value: float) -> str:
        """SQLite can misread a number's shortest digits by one bit, and any digits of a tiny one."""
        if not math.isfinite(value):
            return digits(value).replace("Infinity", "9e999")
        if 0 < abs(value) < 2.0**-900:
            return f"({self.number(value * 2.0**300)} * {self.number(2.0**-300)})"
        written = f"{value:.18g}"
        return written if "." in written or "e" in written else written + ".0"


# The logarithms between which a product or quotient neither rounds to 0 nor overflows.
_IN_RANGE = "WHEN {size} < -745.1332191019 THEN 0 WHEN {size} < 709.7827128933 THEN {x} END"
_IS_TEXT = "pg_typeof({0}) IN ('text', 'varchar', 'bpchar')"
_HALF_MAX = repr(sys.float_info.max / 2)


class PostgreSQL(Dialect):
    """Overflow and underflow are errors here, so arithmetic looks at its arguments' sizes first."""

    name = "postgresql"
    declared: ClassVar = {"number": "DOUBLE PRECISION", "category": "TEXT", "date": "TIMESTAMP"}
    templates: ClassVar = {
        **Dialect.templates,
        "finite": "CASE WHEN abs({0}) < 'Infinity' THEN {0} END",
        "add": f"CASE WHEN abs(trunc({{0}}) / 2 + trunc({{1}}) / 2) <= '{_HALF_MAX}' THEN {{0}} + {{1}} END",
        "subtract": f"CASE WHEN abs(trunc({{0}}) / 2 - trunc({{1}}) / 2) <= '{_HALF_MAX}' THEN {{0}} - {{1}} END",
        "multiply": "CASE WHEN {0} = 0 OR {1} = 0 THEN NULLIF({0} * {1}, 'NaN') "
        + _IN_RANGE.format(size="ln(abs({0})) + ln(abs({1}))", x="{0} * {1}"),
        "divide": "CASE WHEN {1} = 0 THEN NULL WHEN {0} = 0 THEN {0} / {1} "
        + _IN_RANGE.format(size="ln(abs({0})) - ln(abs({1}))", x="{0} / {1}"),
        **_TRANSLATE,
        # Through text, since a boolean has no cast to a number. A query cannot raise an error of its own, but it
        # quotes text that it cannot cast.
        "number": "NULLIF(CAST(CASE WHEN pg_typeof({0}) = CAST('float8' AS regtype) THEN CAST({0} AS TEXT)"
        f" ELSE {_numeral('CAST({0} AS TEXT)')} END AS DOUBLE PRECISION), 'NaN')",
        # Quicker, for a column that cannot be a boolean, and for one that has a date's type.
        "typed_number": "NULLIF(CASE WHEN pg_typeof({0}) = CAST('float8' AS regtype) THEN CAST({0} AS DOUBLE PRECISION)"
        f" ELSE CAST({_numeral('CAST({0} AS TEXT)')} AS DOUBLE PRECISION) END, 'NaN')",
        "typed_date": "date_part('epoch', {0})",
        "category": "CAST({0} AS TEXT)",
        "key_cell": f"CASE WHEN NOT {_IS_TEXT} AND CAST({{0}} AS TEXT) LIKE '%e+%'"
        " THEN CAST(CAST(CAST({0} AS TEXT) AS NUMERIC) AS TEXT) ELSE CAST({0} AS TEXT) END",
        # An index cannot ask for a column's type, so here any text that is written like a long float is taken for one.
        "indexed_key": "regexp_replace(CASE WHEN CAST({0} AS TEXT) ~ '^-?[0-9][.0-9]*e[+][0-9][0-9][0-9]?$'"
        " THEN CAST(CAST(CAST({0} AS TEXT) AS NUMERIC) AS TEXT)"
        f" ELSE btrim(CAST({{0}} AS TEXT), {_blanks('chr')}) END, '{NUMERAL}', E'\\\\1\\\\2\\\\3')",
        "day": "DATE '1970-01-01' + CAST({0} AS INTEGER)",
        "written": f"CASE WHEN {_IS_TEXT} THEN CAST({{0}} AS TEXT) END",
        "date": "CASE WHEN pg_typeof({0}) = CAST('timestamptz' AS regtype)"
        f" OR {_IS_TEXT} AND CAST({{0}} AS TEXT) ~ '{ZONED}' AND CAST({{0}} AS TEXT) ~ '{ISO}'"
        " THEN date_part('epoch', CAST({0} AS TIMESTAMPTZ))"
        f" WHEN NOT {_IS_TEXT} OR CAST({{0}} AS TEXT) ~ '{ISO}' THEN date_part('epoch', CAST({{0}} AS TIMESTAMP))"
        " WHEN trim(CAST({0} AS TEXT)) <> '' THEN CAST(concat({0}, ' is no ISO 8601 date') AS DOUBLE PRECISION)"
        " END",
        "trim": f"COALESCE(btrim({{0}}, {_blanks('chr')}), '')",
        # A regular expression is slow, and most texts have no zeros to lose.
        "bare": "CASE WHEN {0} LIKE '0%' OR {0} LIKE '-0%' OR {0} LIKE '%.%'"
        f" THEN regexp_replace({{0}}, '{NUMERAL}', E'\\\\1\\\\2\\\\3') ELSE {{0}} END",
        "whole_text": "CASE WHEN {0} LIKE '%.%'"
        f" THEN regexp_replace({{0}}, '{WHOLE.pattern}', E'\\\\1') ELSE {{0}} END",
        "ordered": '{0} COLLATE "C"',
        "contains": "strpos({0}, {1}) > 0",
        "require": "CASE WHEN {0} THEN CAST(concat({2}) AS DOUBLE PRECISION) ELSE {1} END",
    }
    fence, most_columns, searches, lateral = " OFFSET 0", 1664, True, True

    def folded(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def quoted(self, value: str) -> str:
        """The E form means the same whatever `standard_conforming_strings` is."""
        return "E" + super().quoted(value.replace("\\", "\\\\")) if "\\" in value else super().quoted(value)

    def number(self, value: float) -> str:
        return f"CAST('{digits(value)}' AS DOUBLE PRECISION)" if value == value else super().number(value)

    def _array(self, values: Sequence[float], kind: str) -> str:
        # One NULL would make every read of the array walk through it.
        entries = ", ".join(digits(value, "NaN") for value in values)
        return f"CAST('{{{entries}}}' AS {'DOUBLE PRECISION' if kind == 'number' else 'INTEGER'}[])"

    def interval(self, x: str, cuts: Sequence[float]) -> str:
        return f"width_bucket({x}, {self._array(cuts, 'number')})"

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        entry = f"({self._array(values, kind)})[{cell} + 1]"
        return f"NULLIF({entry}, 'NaN')" if any(map(math.isnan, values)) else entry

    def find(self, key: str, entries: Entries) -> str:
        return f"CAST(CAST({self.text(_json(dict(entries)))} AS JSONB) ->> CAST({key} AS TEXT) AS INTEGER)"


def _spark_date(instant: str) -> str:
    """`instant` starts the condition for a value that is read in UTC."""
    return (
        f"CASE WHEN {instant}typeof({{0}}) = 'string' AND CAST({{0}} AS STRING) RLIKE '{ISO}.*{ZONED}'"
        " THEN unix_micros(CAST({0} AS TIMESTAMP))"
        f" WHEN typeof({{0}}) IN ('date', 'timestamp', 'timestamp_ntz') OR CAST({{0}} AS STRING) RLIKE '{ISO}'"
        " THEN timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', CAST({0} AS TIMESTAMP_NTZ))"
        " WHEN trim(CAST({0} AS STRING)) <> ''"
        " THEN raise_error(concat(CAST({0} AS STRING), ' is no ISO 8601 date')) END / 1e6"
    )


class Spark(Dialect):
    name = "spark"
    declared: ClassVar = {"number": "DOUBLE", "category": "STRING", "date": "TIMESTAMP_NTZ"}
    templates: ClassVar = {
        **Dialect.templates,
        "floor": "CAST(floor({0}) AS DOUBLE)",
        "whole_part": "rint({0})",
        **_TRANSLATE,
        # Without ANSI mode a bare cast makes any other text NULL. With it, a cast ignores a text's zone.
        "number": "nanvl(CASE WHEN typeof({0}) <> 'string' THEN CAST({0} AS DOUBLE)"
        " WHEN trim(CAST({0} AS STRING)) <> ''"
        f" THEN COALESCE(try_cast({_numeral('CAST({0} AS STRING)')} AS DOUBLE),"
        " raise_error(concat(CAST({0} AS STRING), ' is no plain number'))) END, CAST(NULL AS DOUBLE))",
        # A double of eight digits or more is written with an exponent.
        "category": "CASE WHEN typeof({0}) IN ('double', 'float') THEN CASE WHEN CAST({0} AS STRING) RLIKE 'E[0-9]'"
        " THEN CAST(try_cast(CAST({0} AS STRING) AS DECIMAL(38, 10)) AS STRING) ELSE CAST({0} AS STRING) END"
        " ELSE CAST({0} AS STRING) END",
        "written": "CASE WHEN typeof({0}) = 'string' THEN CAST({0} AS STRING) END",
        "date": _spark_date("typeof({0}) = 'timestamp' OR "),
        "local": _spark_date(""),
        "trim": "COALESCE(btrim({0}, '" + "".join(f"\\u{ord(blank):04x}" for blank in BLANKS) + "'), '')",
        "bare": f"regexp_replace({{0}}, '{NUMERAL}', '$1$2$3')",
        "whole_text": f"regexp_replace({{0}}, '{WHOLE.pattern}', '$1')",
        "position": "monotonically_increasing_id()",
        "require": "CASE WHEN {0} THEN raise_error({2}) ELSE {1} END",
    }
    # Its planner goes through all earlier steps again for each one.
    depth = reading_depth = 32

    def identifier(self, name: str) -> str:
        # Spark replaces ${name} anywhere in a query, in one pass. An unset variable keeps the two characters apart.
        return "`" + name.replace("`", "``").replace("${", "$${strongvar.unset}{") + "`"

    def folded(self, name: str) -> str:
        return name.lower()

    def literal(self, value: Any) -> str:
        return "CAST(NULL AS STRING)" if value is None else super().literal(value)

    def quoted(self, value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        entries = _json([None if math.isnan(value) else value for value in values])
        return f"from_json('{entries}', 'ARRAY<{'DOUBLE' if kind == 'number' else 'INT'}>')[{cell}]"

    def find(self, key: str, entries: Entries) -> str:
        buckets, at = _hashed(key, entries, "CAST(conv({}, 16, 10) AS INT)")
        maps = f"from_json({self.text(_json(buckets))}, 'ARRAY<MAP<STRING, INT>>')"
        return f"try_element_at({maps}[{at}], CAST({key} AS STRING))"
