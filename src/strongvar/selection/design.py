"""Typed columns as the input of a scikit-learn estimator: a matrix of numbers, or a frame for one that encodes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np

from strongvar.formula import Levels, Ordinary, Source
from strongvar.preprocessing.binning import learn_levels
from strongvar.table import Categories, Column, Table, Values
from strongvar.table.frames import arrow_table
from strongvar.training.rows import Rows

Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]

_MOST_LEVELS = 64


@dataclass(frozen=True, eq=False)
class _OneHot:
    """A 0/1 column for each of the listed cells."""

    levels: Levels
    listed: np.ndarray
    typical: np.ndarray

    @classmethod
    def learn(cls, name: str, values: Categories, weight: np.ndarray) -> "_OneHot":
        levels = learn_levels(Source((), name), values, weight, _MOST_LEVELS)
        shares = np.bincount(levels.compute(values), weight) / weight.sum()
        return cls(levels, np.flatnonzero(shares), shares[shares > 0])

    def write(self, values: Any, out: np.ndarray) -> None:
        out[:] = self.listed[:, None] == self.levels.compute(values)


@dataclass(frozen=True, eq=False)
class _Number:
    """The value, then a 0/1 column for each of the `flags`: a special code, or NaN for missing.

    `fill` stands for those values. With `knots`, the value becomes its rank, scaled to a variance of 1.
    """

    special: tuple[float, ...]
    flags: tuple[float, ...]
    fill: float
    knots: tuple[np.ndarray, np.ndarray] | None
    typical: np.ndarray

    @classmethod
    def learn(cls, column: Column, x: np.ndarray, weight: np.ndarray, keep_missing: bool, ranked: bool) -> "_Number":
        known = ~np.isnan(Ordinary((), column.special).compute(x))
        marks = {} if known.all() else {code: x == code for code in column.special}
        if not keep_missing:
            marks[np.nan] = ~np.isfinite(x)
        shares = {flag: weight[mark].sum() / weight.sum() for flag, mark in marks.items() if mark.any()}
        x, weight = (x, weight) if known.all() else (x[known], weight[known])
        knots, mean = None, float(x @ (weight / weight.sum())) if len(x) else 0.0
        # Seconds since 1970 would swamp every other column of a linear model.
        if len(x) and (ranked or column.kind == "date"):
            values, where = np.unique(x, return_inverse=True)
            mass = np.bincount(where, weight) / weight.sum()
            kept = np.unique(np.linspace(0, len(values) - 1, 256).astype(np.intp))
            knots, mean = (values[kept], (np.cumsum(mass) - mass / 2 - 0.5)[kept] * 12**0.5), 0.0
        fill = np.nan if keep_missing else mean
        return cls(column.special, tuple(shares), fill, knots, np.array([mean, *shares.values()]))

    def write(self, values: Any, out: np.ndarray) -> None:
        x = Ordinary((), self.special).compute(values)
        out[0] = x if self.knots is None else np.interp(x, *self.knots)
        out[0, np.isnan(x)] = self.fill
        for row, flag in zip(out[1:], self.flags, strict=True):
            row[:] = ~np.isfinite(values) if np.isnan(flag) else values == flag


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numbers as they are, with their mean and a flag where missing, and categories one-hot."""

    parts: dict[str, _OneHot | _Number]

    @classmethod
    def learn(cls, rows: Rows, names: Sequence[str], keep_missing: bool = False, ranked: bool = False) -> "Matrix":
        def part(column: Column, values: Values) -> _OneHot | _Number:
            if isinstance(values, Categories):
                return _OneHot.learn(column.name, values, rows.weight)
            return _Number.learn(column, np.ascontiguousarray(values), rows.weight, keep_missing, ranked)

        return cls({name: part(rows.table.columns[name], rows.table.values[name]) for name in names})

    @cached_property
    def typical(self) -> np.ndarray:
        """The mean of each of the matrix's columns."""
        return np.concatenate([np.zeros(0), *(part.typical for part in self.parts.values())])

    @cached_property
    def spans(self) -> dict[str, range]:
        ends = np.cumsum([0, *(len(part.typical) for part in self.parts.values())]).tolist()
        return {name: range(ends[i], ends[i + 1]) for i, name in enumerate(self.parts)}

    def positions(self, names: Collection[str]) -> np.ndarray:
        return np.array(sorted(at for name in names for at in self.spans.get(name, ())), np.intp)

    def read(self, table: Table) -> Any:
        turned = np.empty((len(self.typical), table.rows))
        for name, span in self.spans.items():
            self.parts[name].write(table.values[name], turned[span.start : span.stop])
        return turned.T

    def without(self, matrix: np.ndarray, names: Collection[str]) -> np.ndarray:
        return np.delete(matrix, self.positions(names), axis=1)

    def masked(self, matrix: np.ndarray, names: Collection[str]) -> np.ndarray:
        masked, positions = matrix.copy(order="K"), self.positions(names)
        masked[:, positions] = self.typical[positions]
        return masked


@dataclass(frozen=True, eq=False)
class Framed:
    """A frame of the given library, with every name that the user's table had.

    The estimator may pick columns by name or position, so an absent column stays, and holds its `typical` value.
    """

    parts: dict[str, Column]
    typical: dict[str, np.ndarray]
    library: Library

    @classmethod
    def learn(cls, rows: Rows, names: Sequence[str], layout: Sequence[str], library: Library) -> "Framed":
        typical = dict.fromkeys([*layout, *names], np.zeros(1))
        for name in names:
            values = rows.table.values[name]
            key = values.codes if isinstance(values, Categories) else values
            known = np.flatnonzero(key >= 0 if isinstance(values, Categories) else np.isfinite(key))
            if isinstance(values, Categories) and len(known):
                known = known[key[known] == np.bincount(key[known], rows.weight[known]).argmax()]
            middle = known[np.argsort(key[known])[len(known) // 2]] if len(known) else 0
            typical[name] = plain_values(rows.table.columns[name], values[np.array([middle])])
        return cls({name: rows.table.columns[name] for name in names}, typical, library)

    def read(self, table: Table) -> Any:
        return {name: plain_values(column, table.values[name]) for name, column in self.parts.items()}, table.rows

    def masked(self, read: tuple[dict[str, np.ndarray], int], names: Collection[str]) -> Any:
        values, rows = read
        columns = {
            name: values[name] if name in values and name not in names else typical.repeat(rows)
            for name, typical in self.typical.items()
        }
        return nw.from_arrow(arrow_table(columns, rows), backend=self.library).to_native()

    without = masked


def plain_values(column: Column, values: Values) -> np.ndarray:
    """Numbers, dates or text, as a frame holds them."""
    if isinstance(values, Categories):
        return np.array([*values.levels, None], object)[values.codes]
    return (values * 1e6).astype("datetime64[us]") if column.kind == "date" else values
