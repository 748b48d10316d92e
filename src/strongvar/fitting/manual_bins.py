"""Cells from the bins that a modeller wrote down, exactly as written or not at all."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula import Bins, Cells, Formula, Groups, Levels, Rank, Source, walk
from strongvar.formula.groups import ordinary_cells
from strongvar.formula.parsing import Unlearned
from strongvar.preprocessing.binning import learn_levels
from strongvar.preprocessing.levels import levels_beyond
from strongvar.search.settings import MAX_GRID_CELLS
from strongvar.table import Categories
from strongvar.table.text import brief, nearest
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows


class _Refusal(Exception):
    """Why some bins cannot be obeyed."""


def manual_cells(formula: Formula, given: Any, rows: Rows, source: RowSource | None, max_levels: int) -> Cells:
    """`given` is a number's cuts, a category's groups of levels, or the rectangles of a cross of two.

    With a `source`, the rows are a sample of it.
    """
    try:
        cells = _Reader(rows, source, max_levels).cells(formula, given)
        if cells.size > MAX_GRID_CELLS:
            raise _Refusal(f"a table has at most {MAX_GRID_CELLS} bins, and this would have {cells.size}")
        filled = _filled(cells, rows)
        if source and not filled.all():
            filled += source.run([partial(_filled, cells)])[0]
        if not filled.all():
            raise _Refusal(f"no training row falls in {cells.labels()[filled.argmin()]}; merge it with a neighbour")
    except _Refusal as reason:
        raise InputError(f"the bins of {formula.text()} are refused: {reason}") from None
    return cells


def _filled(cells: Cells, rows: Rows) -> np.ndarray:
    return np.bincount(rows.evaluator()(cells), minlength=cells.size)[: ordinary_cells(cells)]


def axes_of(formula: Formula) -> tuple[Formula, ...] | None:
    """The one or two operands to bin, or None if the formula has more, or anything that is learned from rows."""
    axes = formula.args if isinstance(formula, Unlearned) and formula.function == "cross" else (formula,)
    return None if len(axes) > 2 or any(isinstance(node, Unlearned) for node in walk(axes)) else axes


def axis_name(formula: Formula) -> str:
    return formula.name if isinstance(formula, Source) else formula.text()


def _items(given: Any, expected: str) -> list[Any]:
    if not isinstance(given, list | tuple | np.ndarray | range) or getattr(given, "ndim", 1) == 0:
        raise _Refusal(f"{expected}, not {brief(given)}")
    return list(given)


class _Reader:
    def __init__(self, rows: Rows, source: RowSource | None, max_levels: int) -> None:
        self.rows, self.source, self.max_levels = rows, source, max_levels

    def cells(self, formula: Formula, given: Any) -> Cells:
        axes = axes_of(formula)
        if axes is None:
            raise _Refusal("manual bins are for a column, for arithmetic on columns, or for a cross of two of those")
        if len(axes) == 2:
            return self.rectangles(axes, _items(given, "a cross takes a list of rectangles"))
        if levels := self.levels(formula):
            expected = "a category (unless it is declared numeric) takes a list of groups, such as [['a', 'b'], ['c']]"
            groups = self.groups(levels, [_items(group, expected) for group in _items(given, expected)])
            runs = np.flatnonzero(np.diff(groups.groups[0]))
            if (order := self.rows.table.columns[formula.columns[0]].order) and len(runs) + 1 == groups.count:
                return Bins((Rank.over(formula, order),), runs + 0.5)
            return groups
        cuts = self.numbers(formula, _items(given, "a number takes a list of cuts"))
        if (np.diff(cuts) <= 0).any():
            at = int((np.diff(cuts) <= 0).argmax())
            raise _Refusal(f"cuts must rise, but {cuts[at + 1]:.15g} follows {cuts[at]:.15g}")
        return self.bins(formula, cuts)

    def levels(self, formula: Formula) -> Levels | None:
        values = self.rows.table.values[formula.name] if isinstance(formula, Source) else None
        if not isinstance(values, Categories):
            return None
        if order := self.rows.table.columns[formula.columns[0]].order:
            return Levels((formula,), order)
        own = learn_levels(formula, values, self.rows.weight, self.max_levels)
        return Levels((formula,), tuple(sorted({*own.levels, *levels_beyond(own, self.source, self.max_levels)})))

    def bins(self, formula: Formula, cuts: np.ndarray) -> Bins:
        special = self.rows.table.columns[formula.name].special if isinstance(formula, Source) else ()
        return Bins((formula,), cuts[np.isfinite(cuts)], special)

    def numbers(self, formula: Formula, given: Sequence[Any]) -> np.ndarray:
        column = self.rows.table.columns[formula.name] if isinstance(formula, Source) else None
        if column and column.kind == "date":
            given = [cut if isinstance(cut, Real) else column.read_value(cut) for cut in given]
        for cut in given:
            if not isinstance(cut, Real) or isinstance(cut, bool) or cut != cut:
                raise _Refusal(f"a cut must be a number, not {brief(cut)}")
        return np.array(given, np.float64)

    def positions(self, levels: Levels, named: Sequence[Any]) -> list[int]:
        column, found = self.rows.table.columns[levels.columns[0]], []
        for given in named:
            if (level := column.read_value(given)) not in levels.positions:
                hint = nearest(level, levels.levels) if level else "; missing values have a bin of their own"
                raise _Refusal(f"no training row has {brief(given)} in {brief(column.name)}{hint}")
            found.append(levels.positions[level])
        return found

    def groups(self, levels: Levels, named: list[list[Any]]) -> Groups:
        """Levels that no group names form one more."""
        groups = np.full(len(levels.levels), len(named))
        for number, group in enumerate(named):
            if not group:
                raise _Refusal(f"group {number + 1} is empty")
            for at in self.positions(levels, group):
                if groups[at] < number:
                    raise _Refusal(f"{brief(levels.levels[at])} is in two groups")
                groups[at] = number
        return Groups((levels,), groups[None])

    def rectangles(self, axes: tuple[Formula, ...], given: list[Any]) -> Groups:
        names = [axis_name(axis) for axis in axes]
        if not given or not all(isinstance(rectangle, Mapping) and set(rectangle) <= set(names) for rectangle in given):
            raise _Refusal(f"each rectangle maps {' and '.join(map(brief, names))} to [from, below] or to levels")
        (first, down), (second, across) = (
            self.axis(axis, [rectangle.get(name) for rectangle in given])
            for axis, name in zip(axes, names, strict=True)
        )
        covers = down[:, :, None] & across[:, None, :]
        for count, problem in ((covers.sum(axis=0) > 1, "more than one"), (~covers.any(axis=0), "no")):
            if count.any():
                i, j = np.argwhere(count)[0]
                raise _Refusal(f"{problem} rectangle holds {first.labels()[i]} with {second.labels()[j]}")
        return Groups((first, second), covers.argmax(axis=0))

    def axis(self, formula: Formula, sides: list[Any]) -> tuple[Cells, np.ndarray]:
        """The axis's cells, and which of them each rectangle spans. A side that is not given spans all."""
        if levels := self.levels(formula):
            spans = np.zeros((len(sides), len(levels.levels)), bool)
            for span, side in zip(spans, sides, strict=True):
                span[slice(None) if side is None else self.positions(levels, _items(side, "levels are a list"))] = True
            if not spans.any(axis=1).all():
                raise _Refusal("a rectangle lists no levels")
            spans, groups = np.unique(spans, axis=1, return_inverse=True)
            return Groups((levels,), groups.reshape(1, -1)), spans
        expected = "a rectangle's side is [from, below]"
        ends = [self.numbers(formula, _items([-np.inf, np.inf] if s is None else s, expected)) for s in sides]
        for end in ends:
            if len(end) != 2 or end[0] >= end[1]:
                raise _Refusal(f"{expected}, not {brief(end.tolist())}")
        bins, (low, high) = self.bins(formula, np.unique(ends)), np.transpose(ends)
        starts = np.append(-np.inf, bins.cuts)
        return bins, (low[:, None] <= starts) & (starts < high[:, None])
