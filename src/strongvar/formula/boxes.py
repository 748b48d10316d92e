"""A cross as a short list of boxes, each a condition on a few columns."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.cells import Bins, Cells, Levels, exactly
from strongvar.formula.groups import listing, ordinary_cells
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term

# A condition names this many of a category's levels, and counts the rest.
_NAMED_LEVELS = 8
# The combinations of cells that the boxes may tell apart, all of which scoring lists.
_LARGEST_GRID = 1 << 18

Numbers = Callable[[Formula, np.ndarray], Iterable[str]]


@dataclass(frozen=True, eq=False)
class Boxes(Cells):
    """One cell for each box, then one for everywhere else. The arguments are numbers' bins and categories' levels.

    `spans` has a row per box and a column per cell of each argument in turn, with 1 where the box spans that cell.
    Boxes do not overlap, and the intervals that one spans of a number are adjacent.
    """

    args: tuple[Cells, ...]
    spans: np.ndarray = field(metadata={"array": (int, 2)})

    op = "boxes"

    @classmethod
    def plainest(cls, axes: Sequence[Cells], sides: Sequence[np.ndarray]) -> "Boxes | None":
        """The boxes with these sides, without the cuts and axes that none uses. None unless that leaves a cross."""
        used = []
        for axis, side in zip(axes, sides, strict=True):
            if isinstance(axis, Bins):
                cuts = np.diff(side[:, : axis.intervals]).any(axis=0)
                kept = np.concatenate([[True], cuts, np.ones(axis.size - axis.intervals, bool)])
                axis, side = replace(axis, cuts=axis.cuts[cuts]), side[:, kept]
            if not side.all():
                used.append((axis, side))
        if len(used) < 2:
            return None
        used.sort(key=lambda pair: pair[0].text())
        return cls(tuple(axis for axis, _ in used), np.hstack([side for _, side in used]).astype(np.int64))

    @property
    def size(self) -> int:
        return len(self.spans) + 1

    @cached_property
    def sides(self) -> list[np.ndarray]:
        """For each argument, which of its cells each box spans."""
        return np.split(self.spans.astype(bool), np.cumsum([axis.size for axis in self.args[:-1]]), axis=1)

    @cached_property
    def kinds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Cells that the same boxes span are of a kind. Per argument: a cell of each kind, and each cell's kind."""
        found = []
        for side in self.sides:
            numbers: dict[bytes, int] = {}
            kinds = np.array([numbers.setdefault(boxes.tobytes(), len(numbers)) for boxes in side.T])
            found.append((np.unique(kinds, return_index=True)[1], kinds))
        return found

    @cached_property
    def _inside(self) -> np.ndarray:
        """For each box, whether it holds each combination of kinds."""
        sides = (side[:, firsts] for side, (firsts, _) in zip(self.sides, self.kinds, strict=True))
        return reduce(lambda held, side: (held[:, :, None] & side[:, None]).reshape(len(side), -1), sides)

    @cached_property
    def _grid(self) -> np.ndarray:
        return np.where(self._inside.any(axis=0), self._inside.argmax(axis=0), self.size - 1)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        keys, stride = np.zeros(1, np.intp), 1
        for cells, (firsts, kinds) in zip(values[::-1], self.kinds[::-1], strict=True):
            keys, stride = keys + (kinds * stride).take(cells), stride * len(firsts)
        return self._grid.take(keys)

    def axis_shares(self, shares: np.ndarray) -> list[np.ndarray]:
        """The share of the rows in each cell of each argument that, were those independent, gives about the boxes'."""
        ordinary = [np.arange(axis.size) < ordinary_cells(axis) for axis in self.args]
        likely = [
            plain | (side & ~side.all(axis=1, keepdims=True)).any(axis=0)
            for plain, side in zip(ordinary, self.sides, strict=True)
        ]
        guess = [np.bincount(kinds, cells) for cells, (_, kinds) in zip(likely, self.kinds, strict=True)]
        shape, counts = [len(firsts) for firsts, _ in self.kinds], list(guess)
        for _ in range(20):
            joint = reduce(np.multiply.outer, guess).ravel()
            joint = (joint * (shares / (np.bincount(self._grid, joint, self.size) + 1e-300))[self._grid]).reshape(shape)
            guess = [np.moveaxis(joint, at, 0).reshape(size, -1).sum(axis=1) for at, size in enumerate(shape)]
        parts = zip(guess, counts, likely, self.kinds, strict=True)
        return [(mass / count.clip(1))[kinds] * cells for mass, count, cells, (_, kinds) in parts]

    def scalar(self, *terms: Term) -> Term:
        key = None
        for cell, (firsts, kinds) in zip(terms, self.kinds, strict=True):
            kind = cell if len(firsts) == len(kinds) else scalar.element(cell, kinds.tolist())
            key = kind if key is None else scalar.call("pair", key, kind, data=len(firsts))
        assert key is not None
        return scalar.element(key, self._grid.tolist())

    def takes(self) -> tuple[Kind, ...]:
        return tuple("cell" for _ in range(max(len(self.args), 1)))

    def fault(self) -> str | None:
        if not all(isinstance(axis, Bins | Levels) for axis in self.args):
            return "its arguments must be bins or levels"
        width = sum(axis.size for axis in self.args)
        if not len(self.spans) or self.spans.shape[1] != width or not np.isin(self.spans, (0, 1)).all():
            return "each box needs a 0 or a 1 for every cell of every argument"
        for axis, side in zip(self.args, self.sides, strict=True):
            steps = np.diff(side[:, : axis.intervals], prepend=False, append=False) if isinstance(axis, Bins) else side
            if not side.any(axis=1).all() or (isinstance(axis, Bins) and (steps.sum(axis=1) > 2).any()):
                return "each box must span some cells of every argument, and only adjacent intervals"
        if len(self.spans) * math.prod(len(firsts) for firsts, _ in self.kinds) > 64 * _LARGEST_GRID:
            return "its boxes tell too many combinations apart"
        return "its boxes must not overlap" if (self._inside.sum(axis=0) > 1).any() else None

    def labels(self, numbers: Numbers = lambda _, cuts: map(exactly, cuts)) -> list[str]:
        """`numbers` writes the cuts of a formula."""
        conditions = [
            [condition(axis, spanned, numbers) for spanned in side]
            for axis, side in zip(self.args, self.sides, strict=True)
        ]
        return [*(" and ".join(filter(None, box)) for box in zip(*conditions, strict=True)), "elsewhere"]

    def text(self) -> str:
        return f"cross({', '.join(arg.text() for arg in self.args)})"


def condition(axis: Cells, spanned: np.ndarray, numbers: Numbers) -> str:
    """One side of a box in words, or nothing where it spans the whole axis."""
    name = axis.text()
    if spanned.all():
        return ""
    if isinstance(axis, Levels):
        inside = np.flatnonzero(spanned[:-1])
        labels = axis.labels()
        named = [f'"{labels[at]}"' if "," in labels[at] else labels[at] for at in np.setdiff1d(inside, axis.rare)]
        words = listing(named, _NAMED_LEVELS, len(inside))
        return f"{name} is {words}" if len(inside) == 1 else f"{name} in {{{words}}}"
    assert isinstance(axis, Bins)
    inside, cuts = np.flatnonzero(spanned[: axis.intervals]), list(numbers(axis.args[0], axis.cuts))
    extras = [*map(exactly, axis.special), "missing"]
    if len(inside) == axis.intervals:
        return f"{name} is not {' or '.join(np.compress(~spanned[axis.intervals :], extras))}"
    others = " or ".join(np.compress(spanned[axis.intervals :], extras))
    if not len(inside):
        return f"{name} is {others}"
    if inside[-1] == len(cuts):
        words = f"{name} >= {cuts[inside[0] - 1]}"
    else:
        words = f"{f'{cuts[inside[0] - 1]} <= ' if inside[0] else ''}{name} < {cuts[inside[-1]]}"
    return f"({words} or {others})" if others else words
