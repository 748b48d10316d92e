"""From a user's frame to a typed table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.columns import Categories, Column, Table, Values
from strongvar.table.target import Target


@dataclass(frozen=True)
class Hints:
    """What the user says about the columns; each overrides a guess."""

    categorical: Sequence[str] = ()
    special: Sequence[float] | Mapping[str, Sequence[float]] = ()
    exclude: Sequence[str] = ()


@dataclass(frozen=True)
class Understanding:
    """How a training table was understood."""

    table: Table
    names: tuple[str, ...]
    left_out: dict[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def understand(X: Any, hints: Hints, target: Target | None = None) -> Understanding:
    """Decide what each column is. `table` holds the usable ones; `names` lists all of X's, in order."""
    arrow = _arrow(X)
    columns = []
    for name in arrow.column_names:
        if name not in hints.exclude:
            special = hints.special.get(name, ()) if isinstance(hints.special, Mapping) else hints.special
            columns.append(_guess(name, arrow[name], name in hints.categorical, tuple(map(float, special))))
    return Understanding(conform(arrow, columns), tuple(arrow.column_names))


def conform(X: Any, columns: Sequence[Column], names: Sequence[str] | None = None) -> Table:
    """Read these columns of X as the types they were given. `names` names an array's columns by position."""
    arrow = _arrow(X, names)
    values = {column.name: _read(column, arrow[column.name]) for column in columns}
    return Table({column.name: column for column in columns}, values, arrow.num_rows)


def _arrow(X: Any, names: Sequence[str] | None = None) -> pa.Table:
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X).to_arrow()
    matrix = np.asarray(X)
    return pa.table(list(matrix.T), names=names or [f"x{i}" for i in range(matrix.shape[1])])


def _guess(name: str, cells: pa.ChunkedArray, categorical: bool, special: tuple[float, ...]) -> Column:
    if categorical:
        return Column(name, "category")
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return Column(name, "number", special)
    if pa.types.is_temporal(cells.type):
        return Column(name, "date")
    dated = pc.match_substring_regex(cells[:50].cast(pa.string()), r"^\d{4}-\d\d-\d\d$")
    return Column(name, "date" if pc.all(dated).as_py() else "category")


def _read(column: Column, cells: pa.ChunkedArray) -> Values:
    if column.kind == "category":
        encoded = cells.cast(pa.string()).combine_chunks().dictionary_encode()
        return Categories(encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist())
    if column.kind == "date":
        cells = cells.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    return cells.cast(pa.float64(), safe=False).to_numpy()
