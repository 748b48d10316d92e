"""A history in the portable form: what each row and each event gives to the aggregates.

This adds four primitives. `level` is a category's bare text, in any letter case if `data` is true. `small` is a text in
small letters, whose capitals beyond ASCII are in `data`. Only SQL has `key`, a column as the rule in `data` reads it,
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
from strongvar.history.moments import KeyRule
from strongvar.history.relationship import LARGEST, Relationship
from strongvar.history.stamps import DAY
from strongvar.table import Column

NO_TEXT = Term("constant", data=None)


def read_by(program: Program, relationships: Iterable[Relationship]) -> list[Relationship]:
    return [narrowed for known in relationships if (narrowed := known.only(program.inputs)).formulas]


def _ticks(column: Column, whose: str | None = None) -> Term:
    """`whose` names what must have this time."""
    time = terms_of([replace(column, local=False)], [source := Source((), column.name)])[source]
    if whose:
        time = scalar.require(scalar.missing(time), time, f"{whose} has no time in {column.name!r}")
    return scalar.floor(time * 1e6 + 0.5) if column.kind == "date" else time


def row_terms(known: Relationship, whose: str) -> dict[str, Term]:
    """A row's "time" and, where the events' stamps name a period, the "start" of its own and what is "due" by then."""
    if known.time is None:
        return {}
    time = _ticks(known.time, whose)
    if known.stamp == "instant":
        return {"time": time}
    late = {"due": known.view_end(time, known.longest_lag)} if known.longest_lag else {}
    return {"time": time, "start": known.horizon(time), **late}


def key(name: str, rule: KeyRule) -> Term:
    return scalar.call("key", Term("column", data=Column(name, "category")), data=rule.of(name))


def event_terms(known: Relationship) -> dict[str, Term]:
    """An event's "time", when it was "known", and its value for each aggregate, or none if it does not count.

    Whether it matches the row is not asked here.
    """
    times = {"time": known.placed(_ticks(known.event_time, f"an event of {known.name!r}"))} if known.event_time else {}
    times |= {"known": known.stamps.placed(_ticks(known.known_at))} if known.known_at else {}
    return times | {str(aggregate): _value(aggregate, known, times) for aggregate in known.aggregates}


def _value(aggregate: Aggregate, known: Relationship, time: dict[str, Term]) -> Term:
    def term(formula: Any) -> Term:
        return terms_of(known.columns, [formula])[formula]

    name, otherwise = aggregate.column, scalar.term(math.nan)
    if name is None:
        days = aggregate.reducer.reads == "days"
        value = scalar.floor(time["time"] / DAY) if days else scalar.term(1.0)
    elif known.column(name).kind == "category":
        source, otherwise = Source((), name), NO_TEXT
        absent = scalar.equal(term(Levels((source,), ())), 0)
        level = scalar.call("level", term(source), data=(loose := known.is_loose(aggregate)))
        level = scalar.call("small", level, data=known.capitals[name]) if loose else level
        value = scalar.case([(absent, NO_TEXT)], level)
    else:
        x = term(known.number(name))
        while x.op == "finite":  # The next test does that too.
            (x,) = x.args
        value = x = scalar.case([(scalar.call("abs", x) < LARGEST, x)], math.nan)
        if aggregate.reducer.adds:
            x = (x - centre if (centre := known.centre(aggregate)) else x) * known.scale(aggregate)
            value = scalar.case([(scalar.call("abs", x) < 2.0**52, scalar.floor(x + 0.5))], x)
    if not aggregate.where:
        return value
    met = reduce(Term.__mul__, (term(known.test(condition)) for condition in aggregate.where))
    return scalar.case([(scalar.equal(met, 1.0), value)], otherwise)


def tally_names(aggregate: Aggregate) -> list[str]:
    return [f"{aggregate} {tally.kind} {tally.part}".strip() for tally in aggregate.reducer.tallies]


def _finishing(known: Relationship) -> Program:
    """From "now" and the tallies, by their names, to those aggregates that are more than their one tally."""
    columns, outputs = [Column("now", "number")], {}
    now = Term("column", data=columns[0])
    for aggregate in known.aggregates:
        own = [Column(name, "number") for name in tally_names(aggregate)]
        tallies = [Term("column", data=column) for column in own]
        if (value := aggregate.reducer.finish(tallies, now, known.scale(aggregate))) is not tallies[0]:
            columns, outputs[str(aggregate)] = columns + own, value
    return Program(columns, outputs)


def record_terms(known: Relationship, function: Callable[[Program], Any]) -> dict[str, Any]:
    """What `with_aggregates` takes. `function` makes a program into one that reads a record."""
    times = [column for column in (known.time, known.event_time, known.known_at) if column]
    return {
        "name": known.name,
        "keys": known.keys,
        "key_rule": {"zeros": known.key_rule.zeros, "words": known.key_rule.words},
        "compared": {match.column: known.rule_for(match).terms for match in known.matches},
        "times": tuple(column.name for column in times),
        "aggregates": {
            str(a): {
                "lag": known.lag(a),
                "length": a.window.ticks if a.window else math.inf,
                "last": a.last,
                "matches": [(match.own, match.column) for match in a.matches],
                "tallies": {name: tuple(tally) for name, tally in zip(tally_names(a), a.reducer.tallies, strict=True)},
            }
            for a in known.aggregates
        },
        "dates": [str(a) for a in known.aggregates if known.result(a).kind == "date"],
        "read_row": function(Program(times[:1], row_terms(known, "the record"))),
        "read_event": function(Program([*dict.fromkeys(times[1:]), *known.columns], event_terms(known))),
        "finish": function(_finishing(known)),
    }
