"""Plain CASE and arithmetic, with only such functions as every engine has."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from strongvar.export.calendar import seconds
from strongvar.export.dialects.base import Dialect, Entries, arithmetic
from strongvar.export.program import Program
from strongvar.export.spelling import untranslated
from strongvar.formula import scalar
from strongvar.formula.scalar import Term
from strongvar.table.scalars import BLANKS, MISSING_WORDS

_MAX = "1.7976931348623157E308"
_MOST_COMPARED = 5
_NUMERAL = "UPPER({0}) = LOWER({0}) AND {0} NOT LIKE '% %' AND {0} NOT LIKE '%.%.%' AND {0} NOT LIKE '_%-%'"
_ZERO_IF = "CASE WHEN {0} THEN 0 ELSE 1 END"
_ISO_PARTS = ((1, 4), (6, 2), (9, 2), (12, 2), (15, 2), (18, 9))


def _stripped(side: str, sign: str, text: str = "{0}") -> str:
    """Engines agree only on how to trim spaces."""
    return f"REPLACE({side}TRIM(REPLACE({text}, '{sign}', ' ')), ' ', '{sign}')"


_TAILLESS = _stripped("R", ".", _stripped("R", "0"))


class Standard(Dialect):
    """Engines name their types differently, so a number becomes a double by a product with EXP(0).

    Nor is there one way to raise an error. A refused value overflows or divides by zero, whichever the engine minds.
    """

    name = "standard"
    declared: ClassVar = {"number": "DOUBLE PRECISION", "category": "VARCHAR", "date": "TIMESTAMP"}
    templates: ClassVar = {
        **Dialect.templates,
        **arithmetic(f"CASE WHEN abs({{x}}) <= {_MAX} THEN {{x}} END"),
        # Only text differs from its product with 1, and only NaN is on neither side of 1.
        "number": "CASE WHEN {0} <> {0} * 1 THEN abs(CAST({0} * 0 AS INTEGER) - 9223372036854775807 - 1)"
        " WHEN {0} < 1 OR -{0} < 1 THEN {0} * exp(0) END",
        "category": "CAST({0} AS VARCHAR(8000))",
        "written": "CASE WHEN COALESCE({0}, 0) <> {0} * 1 THEN CAST({0} AS VARCHAR(8000)) END",
        "whole": "CAST({0} AS INTEGER)",
        "wide": "CAST({0} AS DECIMAL(18, 0))",
        "whole_part": "CASE WHEN abs({0}) < 1E18 THEN floor({0}) ELSE {0} END",
        "position": "0",
        "trim": "COALESCE(TRIM({0}), '')",
        "contains": "REPLACE({0}, {1}, '') <> {0}",
        "tailless": f"CASE WHEN {{0}} LIKE '_%.%' AND {_NUMERAL} THEN {_TAILLESS} ELSE {{0}} END",
        "unpadded": f"CASE WHEN {{0}} LIKE '0.%' OR {{0}} LIKE '-0.%' OR NOT ({_NUMERAL}) THEN {{0}}"
        f" WHEN {{0}} LIKE '0%' THEN COALESCE(NULLIF({_stripped('L', '0')}, ''), '0')"
        " WHEN {0} LIKE '-0_%' THEN REPLACE({0}, '-0', '-') ELSE {0} END",
        "whole_text": f"CASE WHEN {{0}} LIKE '_%.%' AND {_NUMERAL} AND {_stripped('R', '0')} LIKE '%.'"
        f" THEN {_TAILLESS} ELSE {{0}} END",
        "digits": "COALESCE(CAST(NULLIF(SUBSTRING({0}, {1}, {2}), '') AS DECIMAL(12, 6)), 0) * exp(0)",
        "require": f"CASE WHEN {{0}} THEN abs({_ZERO_IF} - 9223372036854775807 - 1) / {_ZERO_IF} ELSE {{1}} END",
    }
    greatest, fence_column = "", "COUNT(*) OVER () AS fence"
    # Some engines take a backslash for an escape, and Spark ${ for a variable.
    spelled_out = "\\$"
    most_columns: float = 1000
    reading_depth = 3
    most_unjoined, indexes = 500, False

    def lowered(self, program: Program) -> Program:
        return program.rewritten(untranslated).rewritten(self._plain)

    def _plain(self, step: Term) -> Term:
        if step.op == "column" and step.data.kind == "date" and "date" not in self.templates:
            return _date(step)
        if step.op == "greatest" and not self.greatest:
            return _largest(step.args)
        if step.op == "bare":
            return scalar.call("unpadded", scalar.call("tailless", *step.args))
        return _trimmed(step) if step.op == "trim" else step

    def folded(self, name: str) -> str:
        """Some engines keep only 63 bytes of a name."""
        return name.lower().encode()[:63].decode(errors="ignore")

    def spell(self, sign: str) -> str:
        return "SUBSTRING('\\\\', 1, 1)" if sign == "\\" else self.quoted(sign)

    def number(self, value: float) -> str:
        """With an exponent, which makes it no decimal. SQLite can misread 17 digits by one bit, but not 18."""
        if math.isnan(value):
            return "NULL"
        value = max(-sys.float_info.max, min(value, sys.float_info.max))
        short = f"{value:.12G}"
        written = short if float(short) == value else f"{value:.18G}" if abs(value) < 1e308 else repr(value).upper()
        return written if "E" in written else written + "E0"

    def floating(self, number: str) -> str:
        return f"({number} * exp(0))"

    def literal(self, value: Any) -> str:
        return "NULL" if value is None else super().literal(value)

    def moment(self, iso: str | None) -> str:
        return super().moment(iso) if "date" in self.templates else self.literal(iso)

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        return self.find(cell, list(enumerate(values)))  # type: ignore[arg-type]

    def find(self, key: str, entries: Entries) -> str:
        branches = (f"WHEN {self.literal(known)} THEN {self.literal(cell)}" for known, cell in entries)
        return f"CASE {key} {' '.join(branches)} END"


def _largest(values: Sequence[Term]) -> Term:
    while len(values) > 1:
        groups = (values[at : at + _MOST_COMPARED] for at in range(0, len(values), _MOST_COMPARED))
        values = [scalar.call("greatest", *group) if group[1:] else group[0] for group in groups]
    return values[0]


def _trimmed(step: Term) -> Term:
    """TRIM takes off spaces only. Where another blank is left at an end, all blanks are made spaces first."""
    spaced = step
    for blank in BLANKS.replace(" ", ""):
        spaced = scalar.call("replace", spaced, data=(blank, " "))
    return scalar.case(
        [(scalar.call("like", spaced, data=end), scalar.call("trim", spaced)) for end in (" %", "% ")], step
    )


def _date(column: Term) -> Term:
    """From its text, which must be ISO 8601 and in UTC."""
    raw = Term("column", data=replace(column.data, kind="category"))
    text = scalar.call("trim", scalar.call("replace", raw, data=("Z", " ")))
    absent = scalar.call("among", scalar.call("lower", text), data=tuple(sorted(MISSING_WORDS)))

    def like(pattern: str) -> Term:
        return scalar.call("like", text, data=pattern)

    zoned = [(like("%+%"), 1.0), (like("%:%-%"), 1.0)]
    wrong = scalar.case([(absent, 0.0), *zoned, (like("____-__-__"), 0.0), (like("____-__-_____:__%"), 0.0)], 1.0)
    known = scalar.case([(absent, Term("constant"))], text)
    year, month, day, hour, minute, second = (scalar.call("digits", known, data=part) for part in _ISO_PARTS)
    time = scalar.case([(absent, math.nan)], seconds(year, month, day) + hour * 3600.0 + minute * 60.0 + second)
    return scalar.require(wrong > 0.0, time, "")
