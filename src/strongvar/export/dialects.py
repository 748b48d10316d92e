"""How each database spells the portable primitives.

A template's {0} and {1} are the arguments. No dialect but SQLite joins, since the others' joins reorder rows.
"""

import hashlib
import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from strongvar.export.spelling import NUMERAL
from strongvar.table.scalars import BLANKS, MISSING_WORDS, WHOLE

Entries = Sequence[tuple[Any, int]]

_MAX = repr(sys.float_info.max)
_KEYS_PER_BUCKET = 16


def _arithmetic(checked: str) -> dict[str, str]:
    """For engines where overflow gives infinity. `checked` turns {x} into NULL unless it is finite."""
    results = {"finite": "{0}", "add": "{0} + {1}", "subtract": "{0} - {1}", "multiply": "{0} * {1}"}
    return {op: checked.format(x=x) for op, x in (results | {"divide": "{0} / NULLIF({1}, 0)"}).items()}


class Dialect:
    """`templates` has the primitives, and under "number", "category" and "date" the way to read such a column.

    A date with a zone is read in UTC, whatever the session's zone is.
    """

    name: ClassVar[str]
    declared: ClassVar[Mapping[str, str]]
    templates: ClassVar[Mapping[str, str]] = {
        "-": "({0} - {1})",
        "*": "({0} * {1})",
        "/": "({0} / {1})",
        "<": "{0} < {1}",
        "=": "{0} = {1}",
        "missing": "{0} IS NULL",
        "fill": "COALESCE({0}, {1})",
        "whole": "CAST({0} AS BIGINT)",
        "position": "row_number() OVER ()",
        # Text in the order of its code points.
        "ordered": "{0}",
        **{op: op + "({0})" for op in ("abs", "floor", "ln", "exp", "lower", "sin", "cos", "asin", "sqrt")},
        # Any texts in a step's data follow its arguments.
        "translate": "translate({0}, {1}, {2})",
        "padded": "('_' || {0} || '_')",
        "contains": "instr({0}, {1}) > 0",
        **_arithmetic(f"CASE WHEN abs({{x}}) <= CAST({_MAX} AS DOUBLE) THEN {{x}} END"),
    }
    greatest, character = "greatest", "chr"
    # Ends a step, so that the planner does not paste its expressions into every use.
    fence = ""
    most_columns = math.inf
    # Whether large tables are joined; if not, `element` and `find` write them.
    joins = False
    # Whether `interval` writes a search among many cuts.
    searches = False

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def folded(self, name: str) -> str:
        """Names that the engine cannot tell apart have the same folded form."""
        return name.encode().lower().decode()

    def text(self, value: str) -> str:
        """Line ends are spelled out, since an editor or a checkout may change those of the file."""
        parts = [
            f"{self.character}({ord(part)})" if part in ("\r", "\n") else self.quoted(part)
            for part in re.findall("[\r\n]|[^\r\n]+", value) or [""]
        ]
        return f"({' || '.join(parts)})" if parts[1:] else parts[0]

    def quoted(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        digits = "NULL" if math.isnan(value) else repr(value) if math.isfinite(value) else f"'{_digits(value)}'"
        return f"CAST({digits} AS {self.declared['number']})"

    def interval(self, x: str, cuts: Sequence[float]) -> str:
        raise NotImplementedError

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        raise NotImplementedError

    def find(self, key: str, entries: Entries) -> str:
        """The key's cell, or NULL."""
        raise NotImplementedError


def _digits(value: float, missing: str = "NULL") -> str:
    return missing if math.isnan(value) else repr(value).replace("inf", "Infinity")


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
        **_arithmetic("CASE WHEN isfinite({x}) THEN {x} END"),
        "number": "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))",
        "category": "CAST({0} AS VARCHAR)",
        "date": "CASE WHEN typeof({0}) = 'TIMESTAMP WITH TIME ZONE' THEN epoch(CAST({0} AS TIMESTAMPTZ))"
        " ELSE epoch(CAST({0} AS TIMESTAMP)) END",
        "trim": f"COALESCE(trim({{0}}, {_blanks('chr')}), '')",
        "bare": f"regexp_replace({{0}}, '{NUMERAL}', '\\1\\2\\3')",
        "whole_text": f"regexp_replace({{0}}, '{WHOLE.pattern}', '\\1')",
        "require": "CASE WHEN {0} THEN error({2}) ELSE {1} END",
    }

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        entries = ", ".join(map(_digits, values))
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


class SQLite(Dialect):
    name = "sqlite"
    declared: ClassVar = {"number": "REAL", "category": "TEXT", "date": "TEXT (ISO 8601)"}
    templates: ClassVar = {
        **Dialect.templates,
        **_arithmetic("CASE WHEN abs({x}) < 9e999 THEN {x} END"),
        # A bare cast would read any text as 0.
        "number": _or_refused(
            "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL)"
            " WHEN lower({0}) IN ('true', 'false') THEN CAST(lower({0}) = 'true' AS REAL) END",
            "plain number",
        ),
        "category": "CAST({0} AS TEXT)",
        "replace": "replace({0}, {1}, {2})",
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
    greatest, character, fence, most_columns, joins = "max", "char", " LIMIT -1 OFFSET 0", 2000, True

    def number(self, value: float) -> str:
        """SQLite can misread a number's shortest digits by one bit, and any digits of a tiny one."""
        if not math.isfinite(value):
            return _digits(value).replace("Infinity", "9e999")
        if 0 < abs(value) < 2.0**-900:
            return f"({self.number(value * 2.0**300)} * {self.number(2.0**-300)})"
        digits = f"{value:.18g}"
        return digits if "." in digits or "e" in digits else digits + ".0"


# The logarithms between which a product or quotient neither rounds to 0 nor overflows.
_IN_RANGE = "WHEN {size} < -745.1332191019 THEN 0 WHEN {size} < 709.7827128933 THEN {x} END"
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
        "number": "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')",
        "category": "CAST({0} AS TEXT)",
        "date": "CAST(CASE WHEN pg_typeof({0}) = CAST('timestamptz' AS regtype)"
        " THEN EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMPTZ))"
        " ELSE EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP)) END AS DOUBLE PRECISION)",
        "trim": f"COALESCE(btrim({{0}}, {_blanks('chr')}), '')",
        "bare": f"regexp_replace({{0}}, '{NUMERAL}', E'\\\\1\\\\2\\\\3')",
        "whole_text": f"regexp_replace({{0}}, '{WHOLE.pattern}', E'\\\\1')",
        "ordered": '{0} COLLATE "C"',
        "contains": "strpos({0}, {1}) > 0",
        # A query cannot raise an error of its own, but it quotes text that it cannot cast.
        "require": "CASE WHEN {0} THEN CAST(concat({2}) AS DOUBLE PRECISION) ELSE {1} END",
    }
    fence, most_columns, searches = " OFFSET 0", 1664, True

    def folded(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def quoted(self, value: str) -> str:
        """The E form means the same whatever `standard_conforming_strings` is."""
        return "E" + super().quoted(value.replace("\\", "\\\\")) if "\\" in value else super().quoted(value)

    def number(self, value: float) -> str:
        return f"CAST('{_digits(value)}' AS DOUBLE PRECISION)" if value == value else super().number(value)

    def _array(self, values: Sequence[float], kind: str) -> str:
        # One NULL would make every read of the array walk through it.
        entries = ", ".join(_digits(value, "NaN") for value in values)
        return f"CAST('{{{entries}}}' AS {'DOUBLE PRECISION' if kind == 'number' else 'INTEGER'}[])"

    def interval(self, x: str, cuts: Sequence[float]) -> str:
        return f"width_bucket({x}, {self._array(cuts, 'number')})"

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        entry = f"({self._array(values, kind)})[{cell} + 1]"
        return f"NULLIF({entry}, 'NaN')" if any(map(math.isnan, values)) else entry

    def find(self, key: str, entries: Entries) -> str:
        return f"CAST(CAST({self.text(_json(dict(entries)))} AS JSONB) ->> CAST({key} AS TEXT) AS INTEGER)"


class Spark(Dialect):
    name = "spark"
    declared: ClassVar = {"number": "DOUBLE", "category": "STRING", "date": "TIMESTAMP_NTZ"}
    templates: ClassVar = {
        **Dialect.templates,
        "floor": "CAST(floor({0}) AS DOUBLE)",
        "number": "nanvl(CAST({0} AS DOUBLE), CAST(NULL AS DOUBLE))",
        "category": "CAST({0} AS STRING)",
        "date": "CASE WHEN typeof({0}) = 'timestamp' THEN unix_micros(CAST({0} AS TIMESTAMP))"
        " ELSE timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', CAST({0} AS TIMESTAMP_NTZ)) END / 1e6",
        "trim": "COALESCE(btrim({0}, '" + "".join(f"\\u{ord(blank):04x}" for blank in BLANKS) + "'), '')",
        "bare": f"regexp_replace({{0}}, '{NUMERAL}', '$1$2$3')",
        # A double of eight digits or more is written with an exponent.
        "whole_text": "CASE WHEN {0} RLIKE '^-?[0-9][.][0-9]+E[0-9]+$'"
        " THEN CAST(try_cast({0} AS DECIMAL(38, 0)) AS STRING)"
        f" ELSE regexp_replace({{0}}, '{WHOLE.pattern}', '$1') END",
        "position": "monotonically_increasing_id()",
        "require": "CASE WHEN {0} THEN raise_error({2}) ELSE {1} END",
    }

    def identifier(self, name: str) -> str:
        # Spark replaces ${name} anywhere in a query, in one pass. An unset variable keeps the two characters apart.
        return "`" + name.replace("`", "``").replace("${", "$${strongvar.unset}{") + "`"

    def folded(self, name: str) -> str:
        return name.lower()

    def quoted(self, value: str) -> str:
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        entries = _json([None if math.isnan(value) else value for value in values])
        return f"from_json('{entries}', 'ARRAY<{'DOUBLE' if kind == 'number' else 'INT'}>')[{cell}]"

    def find(self, key: str, entries: Entries) -> str:
        buckets, at = _hashed(key, entries, "CAST(conv({}, 16, 10) AS INT)")
        maps = f"from_json({self.text(_json(buckets))}, 'ARRAY<MAP<STRING, INT>>')"
        return f"try_element_at({maps}[{at}], CAST({key} AS STRING))"


DIALECTS = {dialect.name: dialect for dialect in (DuckDB(), SQLite(), PostgreSQL(), Spark())}
