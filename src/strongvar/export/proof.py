"""A query that runs a model's SQL on listed cases, and returns those on which it disagrees with the library."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from strongvar.export.dialects import Dialect
from strongvar.export.program import Program, shown
from strongvar.export.sql import dialect_of, renamed, select, statement

_CASES, _SCORED = "strongvar_cases", "strongvar_scored"


def check_query(
    program: Program, dialect: str, inputs: Mapping[str, Sequence[Any]], expected: Mapping[str, Sequence[Any]]
) -> str:
    """It reads no table. Both mappings have a list of values under each name, with None for missing."""
    engine = dialect_of(dialect)
    quote = engine.identifier
    given = {name: f"input_{at}" for at, name in enumerate(inputs, 1)}
    results = {name: f"output_{at}" for at, name in enumerate(expected, 1)}
    dates = {column.name for column in program.columns if column.kind == "date" and not column.digits}
    columns = [_literals(engine, values, name in dates) for name, values in inputs.items()]
    columns += [_literals(engine, values, False) for values in expected.values()]
    rows = [[str(number), *row] for number, row in enumerate(zip(*columns, strict=True), 1)]
    names = ["case_number", *given.values(), *(f"expected_{at}" for at in range(1, len(expected) + 1))]
    kept = [names[0], *names[1 + len(given) :]]
    scoring = Program(program.columns, {results[name]: step for name, step in program.outputs.items()})
    *steps, scored = select(engine, scoring.rewritten(partial(renamed, given)), _CASES, kept, "strongvar")
    differences = [
        _differs(quote(results[name]), quote(wanted), program.types[program.outputs[name]])
        for name, wanted in zip(expected, kept[1:], strict=True)
    ]
    header = [f"Scores {len(rows):,} test cases with the model's query. It returns no row if all come out as expected."]
    header += [f"{short} is {shown(name)}" for name, short in (*given.items(), *results.items())]
    steps = [engine.table(_CASES, [*map(quote, names)], rows), *steps, f"{_SCORED} AS (\n{scored}\n)"]
    return statement(engine, header, steps, f"SELECT * FROM {_SCORED}\nWHERE " + "\n  OR ".join(differences))


def _literals(dialect: Dialect, values: Sequence[Any], dates: bool) -> list[str]:
    if dates:
        return [dialect.moment(value.isoformat(" ") if isinstance(value, datetime) else None) for value in values]
    numbers = any(isinstance(value, float) for value in values)
    return [dialect.literal(float("nan") if value is None and numbers else value) for value in values]


def _differs(got: str, wanted: str, kind: str) -> str:
    same = f"abs({got} - {wanted}) <= 1E-9 * (1 + abs({wanted}))" if kind == "number" else f"{got} = {wanted}"
    return f"CASE WHEN {same} OR {got} IS NULL AND {wanted} IS NULL THEN 0 ELSE 1 END = 1"
