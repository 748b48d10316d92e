"""A model's view of labelled rows: their margins, their cells and their contributions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from strongvar.fitting.baseline import has_lookups, margins_of
from strongvar.gam.metrics import Metrics, Scored
from strongvar.model import Head, Model
from strongvar.table import Frame, Table
from strongvar.table.conforming import locate, read_column
from strongvar.table.kinds import as_category, guess_kind
from strongvar.table.scalars import BadCell
from strongvar.training.preparation import DataSpec, weighted
from strongvar.training.rows import Rows

_BLOCK = 1 << 16
# Contributions are kept for so many rows and margins, which is plenty for a correlation.
_MOST_CONTRIBUTIONS = 100_000


@dataclass(frozen=True, eq=False)
class Sample:
    """`train` rows are those that the model was fitted on. They get its lookups' out-of-fold values."""

    head: Head
    rows: Rows
    train: bool

    @cached_property
    def _evaluated(self) -> tuple[np.ndarray, list[np.ndarray]]:
        margins, cells = [], []
        for start in range(0, len(self.rows), _BLOCK):
            block = self.rows.take(slice(start, start + _BLOCK))
            evaluate = block.evaluator(self.train)
            margins.append(margins_of(self.head, block, evaluate))
            cells.append([evaluate(v.cells).astype(np.min_scalar_type(v.cells.size)) for v in self.head.variables])
        return np.hstack(margins), [np.concatenate(blocks) for blocks in zip(*cells, strict=True)]

    @cached_property
    def scored(self) -> Scored:
        rows = self.rows
        return Scored(self.head, self._evaluated[0], rows.y, rows.exposed(rows.weight), rows.counted, rows.exposure)

    @property
    def cells(self) -> list[np.ndarray]:
        """Each row's cell, for each variable."""
        return self._evaluated[1]

    @cached_property
    def few(self) -> "Sample":
        """These rows, or a bounded number spread evenly over them."""
        most = _MOST_CONTRIBUTIONS // len(self.head.intercept)
        spread = np.linspace(0, len(self.rows) - 1, most).astype(np.intp)
        return self if len(self.rows) <= most else Sample(self.head, self.rows.take(spread, lazily=True), self.train)

    @cached_property
    def contributions(self) -> np.ndarray:
        """By variable, margin and row."""
        evaluate = self.rows.evaluator(self.train)
        parts = [[evaluate(table) for table in variable.tables] for variable in self.head.variables]
        return np.array(parts).reshape(len(parts), len(self.head.intercept), len(self.rows))


def is_taught(model: Model, rows: Rows) -> bool:
    """Only the training rows weigh what the model records, and fill its cells in just its shares."""
    evaluate, weight = rows.evaluator(training=False), rows.weight.sum()
    plain = (variable for variable in model.variables if not has_lookups([variable.cells]))
    return bool(np.isclose(weight, model.about.get("rows", weight), 0.01)) and all(
        np.allclose(np.bincount(evaluate(v.cells), rows.weight / weight, v.cells.size), v.shares, 0, 1e-6)
        for v in plain
    )


def measured(model: Model, rows: Rows) -> Metrics:
    """The metrics on rows that the model has not seen, with the mean of the target and that of the prediction."""
    assert model.head is not None
    scored = Sample(model.head, rows, train=False).scored
    means = (
        {}
        if model.head.multiclass
        else {"observed": scored.mean(scored.y), "predicted": scored.mean(scored.expected[0])}
    )
    return {name: x and round(x, 6) for name, x in (scored.metrics() | means).items()}


def labelled(spec: DataSpec, X: Any, y: Any, sample_weight: Any, segments: Sequence[str]) -> Rows:
    rows = spec.as_given().rows(X, y, sample_weight)
    return with_segments(rows, weighted(X, sample_weight, spec.roles, spec.names)[0], segments)


def with_segments(rows: Rows, frame: Frame, segments: Sequence[str]) -> Rows:
    """With those of these columns that the fit left out, as it should the ones that tell protected groups apart."""
    columns, values = dict(rows.table.columns), dict(rows.table.values)
    absent = [name for name in segments if name not in columns]
    for name, at in zip(absent, locate(frame, absent), strict=True):
        try:
            guess = guess_kind(name, frame.cells(at), frame.origin, None)
        except BadCell:
            guess = as_category(name, frame.cells(at))
        columns[name], values[name] = guess.column, read_column(guess.column, guess.cells, frame)
    return replace(rows, table=Table(columns, values, len(rows)))
