"""The files with which someone proves an export on their own engine."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError
from strongvar.export.events import read_by
from strongvar.export.program import Program
from strongvar.export.proof import check_query
from strongvar.files import write_batches
from strongvar.jobs.event_cases import make_joins
from strongvar.model import Model
from strongvar.model.cases import expected_outputs, make_cases
from strongvar.table import Categories, Frame, Table, conform, write_text

_MOST_ROWS = 50_000
_MOST_NAMED = 10


def check_files(export: Path) -> list[Path]:
    return [export.with_name(f"{export.stem}.{ending}") for ending in ("cases.csv", "check.sql")]


def write_checks(
    model: Model, X: Any, export: Path, dialect: str | None, include: Sequence[str] | None, few_rows: bool = False
) -> list[str]:
    """The cases and, given a dialect, the query, beside the export. Gives lines that say what was written."""
    cases, (listed, query) = make_cases(model, _ranges(model, Frame(X))), check_files(export)
    include = model.includes if include is None else include
    expected = expected_outputs(model, cases, include)
    said = [f"Wrote {listed}: {len(cases.inputs):,} cases that reach {cases.reached:,} bins"]
    said += [f"  no case reaches {name}" for name in cases.missed[:_MOST_NAMED]]
    said += [f"  nor {len(cases.missed) - _MOST_NAMED:,} more bins"] * (len(cases.missed) > _MOST_NAMED)
    if model.histories:
        said.append("  they give the aggregates ready made")
    if dialect:
        program = Program.of(model.needed, model.named_outputs(include))
        joins = make_joins(read_by(program, model.histories), len(cases.inputs), respelled=not few_rows)
        write_text(query, check_query(program, dialect, cases.inputs.to_pydict(), expected, joins, few_rows))
        joined = ", and tests the joins on made-up events" if joins.histories else ""
        said.append(f"Wrote {query}, which returns the cases that disagree{joined}")
    columns = [pa.array(range(1, len(cases.inputs) + 1)), *cases.inputs.columns, *map(pa.array, expected.values())]
    names = ["case_number", *cases.inputs.column_names, *(f"expected_{name}" for name in expected)]
    write_batches(listed, [pa.table(columns, names)])
    return said


def _ranges(model: Model, frame: Frame) -> Table:
    """The columns that the model reads. An aggregate that the rows lack gets its values from its bins."""
    if not frame.rows or not model.needed:
        raise InputError("the table has no rows" if model.needed else "this model reads no column, so it has no bins")
    made = {text for known in model.histories for text in known.formulas} - set(frame.names)
    table = conform(frame, [column for column in model.needed if column.name not in made], model.names)
    table = table.take(np.arange(0, table.rows, table.rows // _MOST_ROWS + 1))
    blank = {"category": Categories(np.full(table.rows, -1, np.int32), ())}
    absent = {c.name: blank.get(c.kind, np.full(table.rows, np.nan)) for c in model.needed if c.name in made}
    return replace(table, columns={column.name: column for column in model.needed}, values={**table.values, **absent})
