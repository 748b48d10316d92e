"""Merging the cells of a grid into the few boxes that differ from their surroundings."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Boxes, Cells, Cross, Lookup
from strongvar.kernels.partitions import best_boxes

# A grid with more boxes than this in it takes too long to merge.
_MOST_BOXES = 60_000


def can_merge(grid: Cross) -> bool:
    sizes = (len(np.unique(cells)) for cells in grid.combinations.T)
    return math.prod(size * (size + 1) // 2 for size in sizes) <= _MOST_BOXES


@dataclass(frozen=True, eq=False)
class Merger:
    """Merges a grid into at most `lines` cells, of which each box has at least `price` in evidence.

    Its `totals` have a row per listed cell of the grid, with the gradient, the variance and the number of rows.
    """

    grid: Cross
    totals: np.ndarray
    price: float
    lines: int

    @cached_property
    def ridge(self) -> float:
        """One over the variance of the cells' effects, by the method of moments, and as if there were some."""
        G, V, _ = self.totals.T
        return float(max(V.sum() / max((G**2 / (V + 1e-300)).sum() - np.count_nonzero(V), 6.0), tuning.MIN_LAMBDA))

    @cached_property
    def _axes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each axis, the cells of it that the grid lists, and the place among those of each of the grid's cells."""
        listed = [np.bincount(cells) > 0 for cells in self.grid.combinations.T]
        return [
            (np.flatnonzero(at), (at.cumsum() - 1)[cells])
            for at, cells in zip(listed, self.grid.combinations.T, strict=True)
        ]

    @cached_property
    def _orders(self) -> list[np.ndarray]:
        """The order of each axis's listed cells, in which those with none of their own lie beside their like."""
        dense = np.zeros((2, *(len(cells) for cells, _ in self._axes)))
        np.moveaxis(dense, 0, -1)[tuple(places for _, places in self._axes)] = self.totals[:, :2]
        dense[1] += self.ridge
        return [
            np.arange(len(cells))
            if isinstance(axis, Bins) and cells[-1] < axis.intervals and not _ordering(axis)
            else _order(axis, cells, *dense.swapaxes(at + 1, 1).reshape(2, len(cells), -1))
            for at, (axis, (cells, _)) in enumerate(zip(self.grid.args, self._axes, strict=True))
        ]

    @cached_property
    def _found(self) -> tuple[np.ndarray, np.ndarray]:
        """The boxes, as [box, axis, start or end] in those orders, and the box of each of the grid's cells."""
        sizes = np.array([len(order) for order in self._orders])
        places = [order.argsort()[places] for order, (_, places) in zip(self._orders, self._axes, strict=True)]
        dense, found = np.zeros((*sizes, 3)), np.empty((sizes.prod(), len(sizes), 2), np.int64)
        dense[*places], prices = self.totals, np.array([self.price, tuning.CUT_PRICE / 2])
        while (
            count := best_boxes(dense.reshape(-1, 3), sizes, self.ridge, prices, tuning.LEAST_ROWS, found)
        ) > self.lines:
            prices[0] = (prices[0] + 0.5) * max(1.3, (count / self.lines) ** 1.5)
        cells = np.full(sizes, count, np.uint8)
        for box, sides in enumerate(found[:count].tolist()):
            cells[tuple(slice(*side) for side in sides)] = box
        boxes, cells = found[:count], cells[*places]
        G, V, rows = (np.bincount(cells, part, count + 1) for part in self.totals.T)
        if count == self.lines or (count and rows[-1] < tuning.LEAST_ROWS):  # The faintest joins what lies elsewhere.
            faintest = int((G**2 / (V + self.ridge))[:-1].argmin())
            boxes = np.delete(boxes, faintest, axis=0)
            cells = np.where(cells == faintest, count - 1, cells - (cells > faintest)).astype(np.uint8)
        return boxes, cells

    @cached_property
    def evidence(self) -> float:
        """About what the boxes have."""
        G, V = (np.bincount(self._found[1], part) for part in self.totals.T[:2])
        return float((G**2 / (V + self.ridge) - np.log1p(V / self.ridge)).sum()) / 2

    def boxes(self) -> Boxes | None:
        """With a category's levels in place of their order. None unless they make a cross."""
        boxes, axes, sides = self._found[0], [], []
        for at, (axis, order) in enumerate(zip(self.grid.args, self._orders, strict=True)):
            side, places = np.zeros((len(boxes), axis.size), bool), np.arange(len(order))
            side[:, self._axes[at][0][order]] = (boxes[:, at, :1] <= places) & (places < boxes[:, at, 1:])
            side[side.sum(axis=1) == len(order)] = True
            ordered = _ordering(axis)
            axes.append(ordered.cells if ordered else axis)
            sides.append(side[:, axis.compute(ordered.values)] if ordered else side)
        return Boxes.plainest(axes, sides) if len(boxes) else None

    def gain(self, totals: np.ndarray) -> float:
        """What the boxes, with the effects that these rows give them, gain on other rows."""
        cells = self._found[1]
        G, V = (np.bincount(cells, part) for part in self.totals.T[:2])
        effects = (G / (V + self.ridge * tuning.BOX_LAMBDA_SCALE))[cells]
        return float(effects @ (totals[:, 0] - totals[:, 1] * effects / 2))


def _order(axis: Cells, cells: np.ndarray, G: np.ndarray, V: np.ndarray) -> np.ndarray:
    """Levels go by the pattern that their slices of the grid have most in common. Missing values and special codes go
    to the end of the intervals that they are more like.
    """
    if not isinstance(axis, Bins) or _ordering(axis):
        scaled = G / np.sqrt(V)
        pattern = np.linalg.svd(scaled, full_matrices=False)[2][0]
        return np.argsort(scaled @ pattern / (np.sqrt(V) @ pattern**2), kind="stable")
    places, count = np.arange(len(cells), dtype=np.float64), np.count_nonzero(cells < axis.intervals)
    ends, effects = np.array([[0], [count - 1]]), G / V
    low, high = ((effects[count:] - effects[ends]) ** 2 / (1 / V[count:] + 1 / V[ends])).sum(axis=2)
    places[count:] = np.where(low < high, -1 - low, count + high)
    return np.argsort(places, kind="stable")


def _ordering(axis: Cells) -> Lookup | None:
    """The order of a category's levels, if the axis is over one."""
    (inner,) = axis.args
    return inner if isinstance(inner, Lookup) and inner.kind == "order" else None
