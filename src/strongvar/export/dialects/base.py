"""What the dialects share. A template's {0} and {1} are the arguments."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from strongvar.export.program import Program

Entries = Sequence[tuple[Any, int]]
MAX = repr(sys.float_info.max)
# The alias of a `holder`.
HELD = "strongvar_held"
# Regular expressions for a text that starts with an ISO 8601 date, and for one that ends with a zone.
ISO, ZONED = "^ *[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", ":[0-9.]+ ?(Z|UTC|[-+][0-9:]+) *$"


def arithmetic(checked: str) -> dict[str, str]:
    """For engines where overflow gives infinity. `checked` turns {x} into NULL unless it is finite."""
    results = {"finite": "{0}", "add": "{0} + {1}", "subtract": "{0} - {1}", "multiply": "{0} * {1}"}
    return {op: checked.format(x=x) for op, x in (results | {"divide": "{0} / NULLIF({1}, 0)"}).items()}


def digits(value: float, missing: str = "NULL") -> str:
    return missing if math.isnan(value) else repr(value).replace("inf", "Infinity")


class Dialect:
    """`templates` has the primitives, and under "number", "category" and "date" the way to read such a column.

    A date with a zone is read in UTC, whatever the session's zone is.

    An engine with indexes has "indexed_key", which an index can hold and which is the same for keys that match, and
    "day", the date so many days after 1970-01-01.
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
        "empty": "{0} = ''",
        "among": "{0} IN ({1})",
        "fill": "COALESCE({0}, {1})",
        "whole": "CAST({0} AS BIGINT)",
        "wide": "CAST({0} AS BIGINT)",
        "position": "row_number() OVER ()",
        # A whole number within 1 of a number of any size. Spark's floor fails beyond 64 bits.
        "whole_part": "floor({0})",
        # A column that an earlier step of the query has made a double.
        "computed": "{0}",
        # Text in the order of its code points.
        "ordered": "{0}",
        # A number as a window's PARTITION BY takes it.
        "partition": "{0}",
        **{op: op + "({0})" for op in ("abs", "floor", "ln", "exp", "lower", "sin", "cos", "asin", "sqrt")},
        # Any texts in a step's data follow its arguments.
        "replace": "replace({0}, {1}, {2})",
        "padded": "('_' || {0} || '_')",
        "contains": "instr({0}, {1}) > 0",
        "like": "{0} LIKE {1}",
        **arithmetic(f"CASE WHEN abs({{x}}) <= CAST({MAX} AS DOUBLE) THEN {{x}} END"),
    }
    greatest, character, truths = "greatest", "chr", ("FALSE", "TRUE")
    # What a text cannot hold as it is. An editor or a checkout may change the line ends of a file.
    spelled_out = "\r\n"
    # Added to a step's columns and to its end, so that the planner does not paste its expressions into every use.
    fence_column = fence = ""
    # Whether the planner has no such fence, so that `holder` must keep its expressions small.
    pastes = False
    most_columns = most_steps = most_characters = math.inf
    # A WITH step nests so many SELECTs: in scoring, and in reading a history's rows and events. MySQL allows few steps.
    depth = reading_depth = 1
    # A table of more entries than this is joined. That reorders the rows, in any engine but SQLite.
    most_unjoined = math.inf
    # Whether `interval` writes a search among many cuts, and `element` finds an entry without trying each.
    searches, indexes = False, True
    # Whether a query for few rows looks up each row's events on its own, in a LATERAL subquery.
    lateral = False

    def lowered(self, program: Program) -> Program:
        """With what this dialect lacks in terms of what it has."""
        return program

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def qualified(self, parts: Sequence[str]) -> str:
        return ".".join(map(self.identifier, parts))

    def index(self, name: str, table: Sequence[str], columns: Sequence[str]) -> str:
        return f"CREATE INDEX {self.identifier(name)} ON {self.qualified(table)} ({', '.join(columns)})"

    def allowed(self, name: str) -> str:
        """The nearest name that a column can have."""
        return name

    def folded(self, name: str) -> str:
        """Names that the engine cannot tell apart have the same folded form."""
        return name.encode().lower().decode()

    def text(self, value: str) -> str:
        odd = re.escape(self.spelled_out)
        parts = [
            self.spell(part) if part and part in self.spelled_out else self.quoted(part)
            for part in re.findall(f"[{odd}]|[^{odd}]+", value) or [""]
        ]
        return self.joined(parts) if parts[1:] else parts[0]

    def spell(self, sign: str) -> str:
        return f"{self.character}({ord(sign)})"

    def joined(self, texts: Sequence[str]) -> str:
        return f"({' || '.join(texts)})"

    def quoted(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        written = "NULL" if math.isnan(value) else repr(value) if math.isfinite(value) else f"'{digits(value)}'"
        return f"CAST({written} AS {self.declared['number']})"

    def floating(self, number: str) -> str:
        """What is made of literals alone, as a double."""
        return number

    def literal(self, value: Any) -> str:
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, str):
            return self.text(value)
        if value is None:
            return self.templates["category"].format("NULL")
        return self.truths[value] if isinstance(value, bool) else str(value)

    def moment(self, iso: str | None) -> str:
        """A value for a date column."""
        return f"CAST({self.quoted(iso) if iso else 'NULL'} AS {self.declared['date']})"

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """A WITH step that lists its rows."""
        return f"{name}({', '.join(columns)}) AS ({self.values(rows)})"

    def values(self, rows: Sequence[Sequence[str]]) -> str:
        between = ",\n" if len(rows[0]) > 2 else ", "
        return "VALUES " + between.join(f"({', '.join(row)})" for row in rows)

    def holder(self, values: Mapping[str, str]) -> str:
        """A lateral join that gives each row these values under their names."""
        raise NotImplementedError

    def held(self, name: str, kind: str) -> str:
        """A value of the `holder`, of one of a program's types."""
        return f"{HELD}.{name}"

    def interval(self, x: str, cuts: Sequence[float]) -> str:
        raise NotImplementedError

    def element(self, cell: str, values: Sequence[float], kind: str) -> str:
        raise NotImplementedError

    def find(self, key: str, entries: Entries) -> str:
        """The key's cell, or NULL."""
        raise NotImplementedError
