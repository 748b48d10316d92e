"""The index through which a query finds the events of its rows' keys, and the conditions that can use it.

They pass a few events too many, which the key rule and the windows' exact ends then leave out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from strongvar.export.dialects import Dialect
from strongvar.export.events import key
from strongvar.export.program import shown
from strongvar.export.sql_tallies import Tallies, selection
from strongvar.formula import scalar
from strongvar.formula.scalar import Term
from strongvar.history.moments import KeyRule
from strongvar.history.relationship import Relationship
from strongvar.history.stamps import DAY
from strongvar.table import Column


@dataclass(frozen=True)
class Index:
    """Where the dialect has no expression for the key rule, only a query for `few_rows` trusts keys as stored."""

    known: Relationship
    dialect: Dialect
    few_rows: bool

    @property
    def used(self) -> bool:
        return "indexed_key" in self.dialect.templates and (self.few_rows or not self._as_stored)

    @property
    def _as_stored(self) -> bool:
        return self.dialect.templates["indexed_key"] == "{0}"

    def header(self, table: Sequence[str]) -> list[str]:
        if not self.used:
            return []
        known, quote = self.known, self.dialect.identifier
        keys = [self._indexed(quote(name)) for _, name in known.keys]
        keys = keys if self._as_stored else [f"({expression})" for expression in keys]
        time = [quote(known.event_time.name)] if known.event_time else []
        name = self.dialect.allowed("_".join(["strongvar", table[-1], *(name for _, name in known.keys)]))
        statement = self.dialect.index(name, table, [*keys, *time]) + ";"
        # A line break in a name would end the comment.
        statement = statement if statement.isprintable() else shown(statement)
        alike = ", if both tables store each key alike" if self._as_stored else ""
        return [f"This index finds a row's events in {shown(known.name)}{alike}:", f"  {statement}"]

    def events(self, table: str, rows: str, tallies: Tallies) -> str:
        """What to read in place of the events' `table`, for the table of `rows`."""
        if not self.used:
            return table
        quote = self.dialect.identifier
        tests = []
        for at, (own, theirs) in enumerate(self.known.keys):
            wanted = f"IN (SELECT {self._indexed(f'r.{quote(own)}')} FROM {rows} r)"
            wanted = f"= {self._indexed(tallies.own(f'key{at}'))}" if tallies.lateral else wanted
            tests.append(f"{self._indexed(f'e.{quote(theirs)}')} {wanted}")
        tests += self._bounds(tallies) if self.few_rows else []
        columns = ", ".join(f"e.{quote(name)}" for name in self.known.event_columns)
        return f"({selection([columns], f'{table} e', tests)})"

    def key(self, name: str, rule: KeyRule) -> Term:
        """An event's column, to compare with the row's. For few rows, testing the row's own is enough, and faster."""
        if not self.few_rows or not self.used or self._as_stored:
            return key(name, rule)
        if rule.respelled is None:
            return replace(key(name, rule), op="key_form")
        return scalar.call("key_form", Term("column", data=self.known.column(name)), data=rule)

    def typed(self, step: Term) -> Term:
        """A rewriting rule. A time that is bounded by dates has a date's type, and a quantity is no boolean."""
        if step.op != "column" or (op := f"typed_{(column := step.data).kind}") not in self.dialect.templates:
            return step
        bounded = self.few_rows and self._bounded and column.name == self._bounded.name and self.known.dated
        plain = column.name in self.known.usual.quantities and not column.percent and column.decimal != ","
        return replace(step, op=op) if bounded or plain else step

    @property
    def _bounded(self) -> Column | None:
        time = self.known.event_time
        return None if time is None or time.digits or time.percent else time

    def _indexed(self, column: str) -> str:
        return self.dialect.templates["indexed_key"].format(column)

    def _bounds(self, tallies: Tallies) -> list[str]:
        """In whole days, or whole numbers, with one to spare: the column may be in any zone."""
        known, templates = self.known, self.dialect.templates
        if (time := self._bounded) is None:
            return []
        ends = [("<", "max", "moment", "+ 2")]
        if known.reach < math.inf:
            days = 2 if known.stamps.midnights else 1  # A bare date is stored a day before it counts.
            ends.append((">=", "min", tallies.before(known.longest_lag, known.reach), f"- {days}"))
        tests = []
        for relation, extreme, own, spare in ends:
            end = f"{'' if tallies.lateral else extreme}({own})"
            steps = f"{end} / {self.dialect.number(DAY)}" if known.dated else end
            whole = templates["whole"].format(f"floor({steps}) {spare}")
            bound = templates["day"].format(whole) if known.dated else whole
            tests.append(
                f"e.{self.dialect.identifier(time.name)} {relation} (SELECT {bound} FROM {tallies.name}_moments)"
            )
        return tests
