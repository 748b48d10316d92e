"""A history in the portable form: what each row and each event gives to the aggregates.

This adds three primitives. `level` is a category's bare text. Only SQL has `key`, a column as keys are matched by it,
and `position`, a number that rises with the rows.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

from strongvar.export.program import Program, terms_of
from strongvar.formula import Levels, Source, scalar
from strongvar.formula.aggregates import Aggregate
from strongvar.formula.scalar import Term
from strongvar.history.relationship import DAY, LARGEST, Relationship
from strongvar.table import Column

NO_TEXT = Term("constant", data=None)


def read_by(program: Program, relationships: Iterable[Relationship]) -> list[Relationship]:
    return [narrowed for known in relationships if (narrowed := known.only(program.inputs)).formulas]


def ticks(column: Column | None, whose: str) -> dict[str, Term]:
    """The output "time", if there is a column for it."""
    if column is None:
        return {}
    time = terms_of([replace(column, local=False)], [source := Source((), column.name)])[source]
    time = scalar.require(scalar.missing(time), time, f"{whose} has no time in {column.name!r}")
    return {"time": scalar.floor(time * 1e6 + 0.5) if column.kind == "date" else time}


def key(name: str) -> Term:
    return scalar.call("key", Term("column", data=Column(name, "category")))


def event_terms(known: Relationship) -> dict[str, Term]:
    """An event's time, and its value for each aggregate. That is missing if it does not count."""
    time = ticks(known.event_time, f"an event of {known.name!r}")
    return time | {str(aggregate): _value(aggregate, known, time) for aggregate in known.aggregates}


def _value(aggregate: Aggregate, known: Relationship, time: dict[str, Term]) -> Term:
    def term(formula: Any) -> Term:
        return terms_of(known.columns, [formula])[formula]

    name, otherwise = aggregate.column, scalar.term(0.0 if aggregate.function == "share" else math.nan)
    if name is None:
        days = aggregate.function == "active_days"
        value = scalar.floor(time["time"] / DAY) if days else scalar.term(1.0)
    elif known.column(name).kind == "category":
        source, otherwise = Source((), name), NO_TEXT
        absent = scalar.equal(term(Levels((source,), ())), 0)
        value = scalar.case([(absent, NO_TEXT)], scalar.call("level", term(source)))
    else:
        x = term(known.number(name))
        value = x = scalar.case([(scalar.call("abs", x) < LARGEST, x)], math.nan)
        if aggregate.function in ("sum", "mean", "trend"):
            x = x * known.scale(aggregate)
            value = scalar.case([(scalar.call("abs", x) < 2.0**52, scalar.floor(x + 0.5))], x)
    if not aggregate.where:
        return value
    met = reduce(Term.__mul__, (term(known.test(condition)) for condition in aggregate.where))
    return scalar.case([(scalar.equal(met, 1.0), value)], otherwise)


def record_terms(known: Relationship, function: Callable[[Program], Any]) -> dict[str, Any]:
    """What `with_aggregates` takes. `function` makes a program into one that reads a record."""
    times = [column for column in (known.time, known.event_time) if column]
    return {
        "name": known.name,
        "keys": known.keys,
        "times": tuple(column.name for column in times),
        "delay": known.lag,
        "aggregates": [
            (str(a), a.function, a.window.ticks if a.window else math.inf, known.scale(a)) for a in known.aggregates
        ],
        "read_row": function(Program(times[:1], ticks(known.time, "the record"))),
        "read_event": function(Program([*times[1:], *known.columns], event_terms(known))),
    }
