"""Coarse bins that can be put into words: groups of named levels, and rectangles over two axes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.cells import Bins, Cells, Levels, exactly
from strongvar.formula.node import Kind
from strongvar.formula.scalar import Term

# A label names this many of a group's levels, and counts the rest.
_NAMED_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Groups(Cells):
    """The groups, then the cells that each argument has for special, missing and unlisted values.

    Over one category, `groups` has one row, with each level's group. Over two axes (a number's bins, or a category's
    groups) it has a row per ordinary cell of the first and a column per one of the second, and each group is a
    rectangle. A row that is ordinary on neither axis falls in a cell of the first.
    """

    args: tuple[Cells, ...]
    groups: np.ndarray = field(metadata={"array": (int, 2)})

    op = "groups"

    @cached_property
    def count(self) -> int:
        return int(self.groups.max(initial=-1)) + 1

    @property
    def size(self) -> int:
        return self.count + sum(axis.size - ordinary_cells(axis) for axis in self.args)

    @cached_property
    def _grid(self) -> np.ndarray:
        """The cell for each cell of the argument, or each pair of them."""
        first = self.args[0]
        extras = self.count + np.arange(first.size - ordinary_cells(first))
        if len(self.args) == 1:
            return np.append(self.groups[0], extras)
        rows, columns = self.groups.shape
        grid = np.empty((first.size, self.args[1].size), np.int64)
        grid[:rows, :columns], grid[rows:] = self.groups, extras[:, None]
        grid[:rows, columns:] = np.arange(extras[-1] + 1, self.size)
        return grid.ravel()

    def compute(self, *values: np.ndarray) -> np.ndarray:
        keys = values[0] if len(values) == 1 else values[0].astype(np.intp) * self.args[1].size + values[1]
        return self._grid.take(keys)

    def scalar(self, *terms: Term) -> Term:
        key = terms[0] if len(terms) == 1 else scalar.call("pair", *terms, data=self.args[1].size)
        return scalar.element(key, self._grid.tolist())

    def takes(self) -> tuple[Kind, ...]:
        return ("cell",) if len(self.args) < 2 else ("cell", "cell")

    def fault(self) -> str | None:
        if len(self.args) == 1:
            usable = isinstance(self.args[0], Levels)
        else:
            usable = all(isinstance(a, Bins) or (isinstance(a, Groups) and len(a.args) == 1) for a in self.args)
        if not usable or self.groups.shape != (1, *map(ordinary_cells, self.args))[-2:]:
            return "it needs a group for each level of a category, or for each pair of cells of two axes"
        if self.groups.min(initial=0) < 0 or len(np.unique(self.groups)) != self.count:
            return "its groups must be numbered from 0 without gaps"
        for group, sides in enumerate(self.sides if len(self.args) == 2 else ()):
            gaps = (isinstance(a, Bins) and np.ptp(side) >= len(side) for a, side in zip(self.args, sides, strict=True))
            if any(gaps) or (self.groups[np.ix_(*sides)] != group).any():
                return "each of its groups must be a rectangle"
        return None

    @cached_property
    def sides(self) -> list[tuple[np.ndarray, ...]]:
        """For each group, the cells that it spans of each argument."""
        spans = (np.nonzero(self.groups == group)[-len(self.args) :] for group in range(self.count))
        return [tuple(map(np.unique, span)) for span in spans]

    def levels_in(self, groups: np.ndarray | int) -> list[str]:
        """The levels of a category in one or several of its groups."""
        (levels,) = self.args
        assert isinstance(levels, Levels)
        return [levels.levels[at] for at in np.flatnonzero(np.isin(self.groups[0], groups))]

    def words_for(self, groups: np.ndarray | int) -> str:
        """Those levels in words."""
        (levels,) = self.args
        assert isinstance(levels, Levels)
        inside = np.flatnonzero(np.isin(self.groups[0], groups))
        names = (levels.levels[at] for at in np.setdiff1d(inside, levels.rare).tolist())
        quoted = [f'"{x}"' if x in ("missing", "other") or "," in x else x for x in names]
        return listing(quoted, _NAMED_LEVELS, len(inside))

    def labels(self) -> list[str]:
        if len(self.args) == 1:
            return [*(self.words_for(group) for group in range(self.count)), "missing", "other"]
        rectangles = (" and ".join(filter(None, map(_condition, self.args, sides))) for sides in self.sides)
        extras = (f"{a.text()} is {x.removeprefix('= ')}" for a in self.args for x in a.labels()[ordinary_cells(a) :])
        return [*(words or "any value" for words in rectangles), *extras]

    def text(self) -> str:
        return self.args[0].text() if len(self.args) == 1 else f"cross({self.args[0].text()}, {self.args[1].text()})"


def ordinary_cells(cells: Cells) -> int:
    """How many of the cells come before those for special, missing and unlisted values."""
    if isinstance(cells, Levels):
        return len(cells.levels)
    return cells.intervals if isinstance(cells, Bins) else cells.count if isinstance(cells, Groups) else cells.size - 1


def bounds(bins: Bins, side: np.ndarray) -> tuple[float, float]:
    """Where a run of intervals starts and ends."""
    edges = [-np.inf, *bins.cuts.tolist(), np.inf]
    return edges[side[0]], edges[side[-1] + 1]


def listing(names: Sequence[str], most: int, count: int) -> str:
    """At most `most` of the names, of `count` levels in all. The others have none, as they are rare."""
    shown = names[:most]
    if not shown:
        return "a rare level" if count == 1 else f"{count:,} rare levels" if count else "none"
    return ", ".join(shown) + f" and {count - len(shown):,} more" * (count > len(shown))


def _condition(axis: Cells, side: np.ndarray) -> str:
    """One side of a rectangle in words, or nothing where it spans the axis."""
    if len(side) == ordinary_cells(axis):
        return ""
    if isinstance(axis, Groups):
        return f"{axis.text()} in {{{axis.words_for(side)}}}"
    assert isinstance(axis, Bins)
    low, high = bounds(axis, side)
    if high == np.inf:
        return f"{axis.text()} >= {exactly(low)}"
    return f"{'' if low == -np.inf else f'{exactly(low)} <= '}{axis.text()} < {exactly(high)}"
