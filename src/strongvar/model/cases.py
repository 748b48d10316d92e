"""Test cases for an export: a few made-up records that between them reach every bin of a model.

Each column has a pool of values: its cuts and their neighbours, its codes and levels, and round numbers across its
range. Records are drawn from the pools, column by column, and so are nobody's.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError, StrongvarWarning
from strongvar.formula import Bins, Contains, Evaluator, Levels, Words, applied_to, walk
from strongvar.formula.cells import Cells
from strongvar.formula.subscores import short_text
from strongvar.model.model import Model
from strongvar.table import Categories, Column, Table
from strongvar.table.scalars import EXCEL_EPOCH, SERIAL_DIGITS, SERIALS

_DRAWS, _ROUNDS = 4000, 12
# For a column of which the rows show nothing.
_ROUND = [0.0, *(digit * 10.0**power for power in range(-1, 6) for digit in (1, 1.5, 2, 3, 5, 7))]
_UNSEEN = "a new level"
_EPOCH = datetime(1970, 1, 1)
_DAYS = (datetime(1, 1, 2) - _EPOCH).days, (datetime(9999, 12, 31) - _EPOCH).days


@dataclass(frozen=True)
class Cases:
    """`inputs` has a row per case. `reached` counts bins, and `missed` names those that no case gets to."""

    inputs: pa.Table
    reached: int
    missed: list[str]


def make_cases(model: Model, rows: Table) -> Cases:
    """`rows` show each column's range, and where to look for a bin that chance does not reach.

    The model must read a column. A model of histories gets its aggregates ready made.
    """
    model, rng = replace(model, histories=()), np.random.default_rng(0)
    tables = [v.cells for v in model.variables] or [n for n in walk(model.formulas) if isinstance(n, Cells)]
    pools = {column.name: _pool(model, column, rows) for column in model.needed}
    open_bins = {(at, cell) for at, table in enumerate(tables) for cell in range(table.size)}
    total, chosen, evaluate = len(open_bins), list[dict[str, Any]](), Evaluator(rows)
    seen = [evaluate(table) for table in tables]
    real = set(_texts(_values(rows, name, np.arange(rows.rows)) for name in pools))
    for attempt in range(_ROUNDS):
        draws = {name: pool[rng.integers(len(pool), size=_DRAWS)] for name, pool in pools.items()}
        if attempt:
            _aim(draws, [(tables[at], seen[at] == cell) for at, cell in sorted(open_bins)], rows, attempt, rng)
        drawn = Evaluator(model.read(_table(model, draws)))
        cells = [drawn(table) for table in tables]
        # A draw that happens to be one of the rows is the last resort, as it must be in a tiny model.
        usable = np.array([1e-9 if draw in real else 1.0 for draw in _texts(draws.values())])
        while open_bins or not chosen:
            wanted = [np.zeros(table.size, int) for table in tables]
            for at, cell in open_bins:
                wanted[at][cell] = 1
            gains = sum((bins[found] for bins, found in zip(wanted, cells, strict=True)), np.zeros(_DRAWS)) * usable
            if not gains[best := int(gains.argmax())] and chosen:
                break
            chosen.append({name: values[best] for name, values in draws.items()})
            open_bins -= {(at, int(found[best])) for at, found in enumerate(cells)}
    # Every cut of a plain column gets a case on it and one below it.
    edges = {column.name: _edges(model, column) for column in model.needed}
    for at in range(max(map(len, edges.values()))):
        chosen.append({name: own[at] if at < len(own) else rng.choice(pools[name]) for name, own in edges.items()})
    cases = _table(model, {name: np.array([case[name] for case in chosen], pool.dtype) for name, pool in pools.items()})
    held = {id(v.cells): v.shares > 0 for v in model.variables}
    missed = [
        f"{short_text(tables[at])}: {tables[at].labels()[cell]}"
        + ("" if cell in seen[at] else ", nor does a row of the table")
        for at, cell in sorted(open_bins)
        if (seen[at] == cell).any() or (id(tables[at]) in held and held[id(tables[at])][cell])
    ]
    accepted = [at for at, record in enumerate(cases.to_pylist()) if _accepts(model, record)]
    return Cases(cases.take(accepted), total - len(open_bins), missed)


def _edges(model: Model, column: Column) -> list[float]:
    cuts = sorted(
        {
            cut
            for node in applied_to(model.formulas, column.name)
            if isinstance(node, Bins)
            for cut in node.cuts.tolist()
        }
    )
    step = 1.0 if column.kind == "date" else 1e-6
    return [x for cut in cuts if abs(cut) < 1e300 for x in (cut, cut - step * (column.kind == "date" or abs(cut) or 1))]


def _pool(model: Model, column: Column, rows: Table) -> np.ndarray:
    nodes, values = applied_to(model.formulas, column.name), rows.values[column.name]
    if isinstance(values, Categories):
        levels = [level for node in nodes if isinstance(node, Levels) for level in node.levels]
        ranked = [np.array(node.terms)[node.values.argsort()] for node in nodes if isinstance(node, Words)]
        phrases = [node.term for node in nodes if isinstance(node, Contains)]
        # Terms that weigh alike go together, so that their sums reach both ends.
        texts = [
            ", ".join(terms[::side][start : start + size])
            for terms in ranked
            for side in (1, -1)
            for start in {0, 1, 3, *range(0, len(terms), len(terms) // 10 + 1)}
            for size in (1, 2, 3, 4, 6, 9, 15, 30)
        ]
        texts = sorted(filter(None, texts))
        pool = np.array([*dict.fromkeys([*levels, *phrases, *texts]), _UNSEEN, None], object)
    else:
        known = values[np.isfinite(values) & ~np.isin(values, column.special)]
        spread = _rounded(np.quantile(known, np.linspace(0, 1, 41)), column, 2).tolist() if len(known) else _ROUND
        pool = np.array([*_edges(model, column), *spread, *column.special, np.nan])
    if model.unseen == "error" or (model.head and model.head.exposure):
        # Leaves out what the model refuses, by trying it in one of the given rows.
        usual = {other.name: _values(rows, other.name, np.zeros(len(pool), int)) for other in model.needed}
        records = _table(model, usual | {column.name: pool}).to_pylist()
        pool = pool[[_accepts(model, record) for record in records]]
        if not len(pool):
            raise InputError("the model refuses the first row of this table: give rows that it can score")
    return pool


def _aim(
    draws: dict[str, np.ndarray],
    targets: Sequence[tuple[Cells, np.ndarray]],
    rows: Table,
    attempt: int,
    rng: np.random.Generator,
) -> None:
    """Moves draws near the rows that are in bins not yet reached: in that variable's numbers only, and blurred."""
    targets = [(table, np.flatnonzero(inside)) for table, inside in targets if inside.any()]
    for number, (table, inside) in enumerate(targets):
        places = np.arange(number, _DRAWS * 3 // 4, len(targets))
        near = rng.choice(inside, len(places))
        for name in table.columns:
            column, values = rows.columns[name], _values(rows, name, near)
            if column.kind == "number":
                blurred = _rounded(values * rng.normal(1, 0.5**attempt, len(values)), column, 1 + attempt // 2)
                draws[name][places] = np.where(np.isin(values, column.special), values, blurred)
            elif column.kind == "date":
                draws[name][places] = values + np.round(rng.normal(0, 4e7 * 0.4**attempt, len(values)))
            else:  # Only what the model lists is taken over, and so no free text.
                listed = set(draws[name].tolist())
                draws[name][places] = [
                    x if x in listed else y for x, y in zip(values, draws[name][places], strict=True)
                ]


def _rounded(values: np.ndarray, column: Column, digits: int) -> np.ndarray:
    if column.kind == "date":
        return np.floor(values / 3600) * 3600
    return np.array([float(f"{value:.{digits}g}") for value in values])


def _values(rows: Table, name: str, at: np.ndarray) -> np.ndarray:
    values = rows.values[name]
    return np.array([*values.levels, None], object)[values.codes[at]] if isinstance(values, Categories) else values[at]


def _texts(columns: Iterable[np.ndarray]) -> Iterator[tuple[str, ...]]:
    return zip(*(map(str, values) for values in columns), strict=True)


def _table(model: Model, values: dict[str, np.ndarray]) -> pa.Table:
    return pa.table({column.name: typed(column, values[column.name]) for column in model.needed})


def typed(column: Column, cells: np.ndarray) -> pa.Array:
    """In the type that the exports declare. A date is given in seconds."""
    if column.kind != "date":
        return pa.array(cells, pa.string() if column.kind == "category" else pa.float64(), from_pandas=True)
    if column.digits == SERIAL_DIGITS:
        return pa.array(np.clip(np.round(cells) / 86_400 + EXCEL_EPOCH, SERIALS[0], SERIALS[1] - 1), from_pandas=True)
    seconds = np.clip(np.round(cells), _DAYS[0] * 86_400, _DAYS[1] * 86_400).tolist()
    moments = [_EPOCH + timedelta(seconds=x) if x == x else None for x in seconds]
    if column.digits:
        return pa.array([x and float(f"{x:%Y%m%d}"[: column.digits]) for x in moments], pa.float64())
    return pa.array(moments, pa.timestamp("s"))


def _accepts(model: Model, record: dict[str, Any]) -> bool:
    try:
        model.predict_record(record)
    except InputError:
        return False
    return True


def expected_outputs(model: Model, cases: Cases, include: Sequence[str]) -> dict[str, list[Any]]:
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # Some values are unseen on purpose.
        found = replace(model, histories=()).predict_columns(cases.inputs, include)
    return {name: [x if x == x else None for x in values.tolist()] for name, values in found.items()}
