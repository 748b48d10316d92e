"""A query that runs a model's SQL on listed cases, and returns those on which it disagrees with the library."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from strongvar.export.dialects import Dialect
from strongvar.export.program import Program, shown
from strongvar.export.sql import dialect_of, renamed, scoring, statement
from strongvar.formula.scalar import Term
from strongvar.history.relationship import Relationship
from strongvar.table import Column

_CASES, _SCORED = "strongvar_cases", "strongvar_scored"

# A list of values under each name, with None for missing.
Lists: TypeAlias = dict[str, list[Any]]


class Joins(NamedTuple):
    """`rows` has each case's keys and times, and `expected` its aggregates over each history's `events`."""

    histories: Sequence[Relationship]
    rows: Lists
    events: dict[str, Lists]
    expected: Lists


def check_query(program: Program, dialect: str, inputs: Lists, expected: Lists, joins: Joins, few_rows: bool) -> str:
    """It reads no table. The model takes its aggregates ready made from the `inputs`, so as to reach every bin.
    The aggregates that the joins give are further outputs.
    """
    engine = dialect_of(dialect)
    quote = engine.identifier
    # The joins read the rows' columns by their own names.
    clash = any(name.lower().startswith(("case_number", "input_", "output_", "expected_")) for name in joins.rows)
    mark = "strongvar_" if clash else ""
    given = {name: f"{mark}input_{at}" for at, name in enumerate(inputs, 1)}
    terms = list(program.rewritten(partial(renamed, given)).outputs.items())
    terms += [(str(a), Term("column", data=known.result(a))) for known in joins.histories for a in known.aggregates]
    results = [f"{mark}output_{at}" for at in range(1, len(terms) + 1)]
    wanted = [*(expected[name] for name in program.outputs), *joins.expected.values()]
    answers = {f"{mark}expected_{at}": values for at, values in enumerate(wanted, 1)}
    numbers = {f"{mark}case_number": list(range(1, len(wanted[0]) + 1))}
    cases = numbers | {given[name]: values for name, values in inputs.items()} | answers | joins.rows
    dates = {given[name] for name in _dates(program.columns)} | _dates([known.time for known in joins.histories])
    steps, tables = [_table(engine, _CASES, cases, dates)], {}
    for at, known in enumerate(joins.histories, 1):
        tables[known.name] = f"strongvar_listed{at}"
        dates = _dates([known.event_time, known.known_at, *known.columns])
        steps.append(_table(engine, tables[known.name], joins.events[known.name], dates))
    both = Program((), {result: term for result, (_, term) in zip(results, terms, strict=True)})
    *own, scored = scoring(engine, both, _CASES, [*numbers, *answers], joins.histories, tables, few_rows, False)
    differences = [
        _differs(quote(result), quote(answer), both.types[both.outputs[result]])
        for result, answer in zip(results, answers, strict=True)
    ]
    header = [
        f"Scores {len(wanted[0]):,} test cases with the model's query. It returns no row if all come out as expected."
    ]
    header += [f"{short} is {shown(name)}" for name, short in given.items()]
    for at, (result, (name, _)) in enumerate(zip(results, terms, strict=True)):
        header.append(f"{result} is {shown(name)}{'' if at < len(program.outputs) else ', from the listed events'}")
    steps += [*own, f"{_SCORED} AS (\n{scored}\n)"]
    return statement(engine, header, steps, f"SELECT * FROM {_SCORED}\nWHERE " + "\n  OR ".join(differences))


def _dates(columns: Sequence[Column | None]) -> set[str]:
    return {column.name for column in columns if column and column.kind == "date" and not column.digits}


def _table(dialect: Dialect, name: str, lists: Mapping[str, Sequence[Any]], dates: set[str]) -> str:
    columns = [_literals(dialect, values, column in dates) for column, values in lists.items()]
    return dialect.table(name, [*map(dialect.identifier, lists)], list(zip(*columns, strict=True)))


def _literals(dialect: Dialect, values: Sequence[Any], dates: bool) -> list[str]:
    if dates:
        return [dialect.moment(value.isoformat(" ") if isinstance(value, datetime) else None) for value in values]
    numbers = any(isinstance(value, float) for value in values)
    return [dialect.literal(float("nan") if value is None and numbers else value) for value in values]


def _differs(got: str, wanted: str, kind: str) -> str:
    same = f"abs({got} - {wanted}) <= 1E-9 * (1 + abs({wanted}))" if kind == "number" else f"{got} = {wanted}"
    return f"CASE WHEN {same} OR {got} IS NULL AND {wanted} IS NULL THEN 0 ELSE 1 END = 1"
