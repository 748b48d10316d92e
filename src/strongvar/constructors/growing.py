"""Growing a grid from a few axes: it gains an axis or a cut while that earns its price in evidence."""

import math
from dataclasses import replace

import numpy as np

from strongvar import tuning
from strongvar.constructors.axes import Axis, grid_of, longest_first
from strongvar.constructors.crosses import Pricing, boxed
from strongvar.constructors.operands import sample
from strongvar.gam.terms import MOST_CELLS
from strongvar.kernels.grids import extend_grid, grid_cells, recut
from strongvar.search.settings import MAX_COLUMNS, MAX_GRID_CELLS
from strongvar.search.state import Candidate, State

# One more cell takes the combinations that a grid does not list.
ROOM = MAX_GRID_CELLS - 1
# Axes are chosen on this many rows, in this many bins. They are then cut on up to that many rows, in all their bins.
_CHOOSING_ROWS, _CHOOSING_BINS, _CUTTING_ROWS = 8000, 10, 50_000


def ridge_for(
    codes: np.ndarray, shapes: np.ndarray, members: np.ndarray, marks: np.ndarray, parts: np.ndarray
) -> float:
    """The penalty on a cell to cut a grid under, as `kernels.grids` describes one."""
    base, cells = grid_cells(codes, shapes, members, marks, -1)
    G, V = (np.bincount(base, part, cells) for part in parts.T[:2])
    # One over the variance of the cells' effects, by the method of moments, and as if there were some.
    excess = (G[V > 0] ** 2 / V[V > 0] - 1).sum()
    return max(float(V.sum() / max(excess, 6.0)), tuning.MIN_LAMBDA)


def grid_size(marks: np.ndarray, shapes: np.ndarray) -> int:
    ordered, size = shapes.T
    return math.prod((marks.sum(axis=1) + (1 + size - ordered)).tolist())


def thin_out(marks: np.ndarray, shapes: np.ndarray, room: int) -> bool:
    """Take every other cut from the longest axes until there are at most `room` cells, and say whether there are."""
    while grid_size(marks, shapes) > room and (longest := marks[marks.sum(axis=1).argmax()]).sum() > 1:
        longest[longest.nonzero()[0][::2]] = False
    return grid_size(marks, shapes) <= room


class Grower:
    """Grids over some axes, which it knows by their positions.

    The `pricing`'s share scales the price of a cut too.
    """

    def __init__(self, axes: list[Axis], state: State, order: int, pricing: Pricing) -> None:
        self.axes, self.state, self.order, self.pricing = axes, state, order, pricing
        self.price = tuning.CUT_PRICE * pricing.share
        self.shapes = np.array([(axis.ordered, len(axis.mass)) for axis in axes])
        self.all_codes = np.array([axis.codes for axis in axes])
        rows, self.parts = sample(state, _CUTTING_ROWS)
        self.codes = np.ascontiguousarray(self.all_codes[:, rows])
        self.few, self.few_parts = sample(state, _CHOOSING_ROWS)
        self.few_codes = np.array([axis.codes[self.few] for axis in axes])
        coarse = state.threads.map(lambda axis: axis.coarse(_CHOOSING_BINS, state), axes)
        self.coarse_codes = np.array([codes[self.few] for codes, _ in coarse])
        self.coarse_shapes = np.array([shape for _, shape in coarse])
        self.few_mass, self.mass = float(self.few_parts[:, 1].sum()), float(self.parts[:, 1].sum())
        names = sorted({name for axis in axes for name in axis.bins.columns})
        self.reads = np.array([[name in axis.bins.columns for name in names] for axis in axes])

    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of axes, the most promising first."""
        count, turn = len(self.axes), self.state.round % 2 == 0

        def scores(first: int) -> np.ndarray:
            codes, (_, cells) = self.axes[first].coarse(4, self.state)
            # Each pair is tried from one side in this round, and from the other in the next.
            tried = self._may_join(np.array([first]), cells) & ((np.arange(count) < first) == turn)
            return self._extended(codes[self.few], cells, tried, self.few_mass / 40)

        found = np.array(self.state.threads.map(scores, range(count))).ravel()
        self.state.screened += math.comb(count, 2)
        best = np.argsort(-found, kind="stable")[: np.count_nonzero(found > -np.inf)]
        return [divmod(flat, count) for flat in best.tolist()]

    def grow(self, start: tuple[int, ...]) -> list[Candidate]:
        """The grid of these axes, and each larger one that has more evidence."""
        members, marks = np.array(start), np.zeros((len(start), MOST_CELLS), bool)
        for place, axis in enumerate(start):
            marks[place, self.axes[axis].even_cuts(self.axes[axis].starting_bins(len(start)))] = True
        if grid_size(marks, self.shapes[members]) > ROOM:
            return []
        grown, top = [], self._recut(members, marks, self._ridge(members, marks), ROOM)
        while top > -np.inf:
            grown.append(self._candidate(members, marks, replace(self.pricing, proven=len(start))))
            if len(members) >= self.order:
                break
            if grid_size(marks, self.shapes[members]) > (room := ROOM // 3):
                thin_out(marks, self.shapes[members], room)
                self._recut(members, marks, self._ridge(members, marks), room)
            ridge = self._ridge(members, marks)
            base, cells = grid_cells(self.few_codes, self.shapes, members, marks, -1)
            scores = self._extended(base, cells, self._may_join(members, cells), ridge * self.few_mass / self.mass)
            if scores.max() == -np.inf:
                break
            members = np.concatenate([[scores.argmax()], members])
            marks = np.concatenate([np.zeros((1, MOST_CELLS), bool), marks])
            evidence = self._recut(members, marks, ridge, ROOM)
            evidence -= self.pricing.share * self.pricing.axis * (len(members) - len(start))
            if evidence <= top:
                break
            top = evidence
        return [candidate for candidate in grown if candidate]

    def _may_join(self, members: np.ndarray, cells: int) -> np.ndarray:
        used = self.reads[members].any(axis=0)
        columns = (self.reads | used).sum(axis=1)
        allowed = (
            (columns > 1) & (columns <= MAX_COLUMNS) & (cells * (2 + self.shapes[:, 1] - self.shapes[:, 0]) <= ROOM)
        )
        allowed &= ~(self.reads & used).any(axis=1)
        allowed[members] = False
        return allowed

    def _extended(self, base: np.ndarray, cells: int, tried: np.ndarray, ridge: float) -> np.ndarray:
        return extend_grid(base, cells, self.coarse_codes, self.coarse_shapes, tried, self.few_parts, ridge, self.price)

    def _ridge(self, members: np.ndarray, marks: np.ndarray) -> float:
        return ridge_for(self.codes, self.shapes, members, marks, self.parts)

    def _recut(self, members: np.ndarray, marks: np.ndarray, ridge: float, room: int) -> float:
        return recut(self.codes, self.shapes, members, marks, self.parts, ridge, room, self.price)

    def _candidate(self, members: np.ndarray, marks: np.ndarray, pricing: Pricing) -> Candidate | None:
        order = longest_first(marks)
        members, marks = members[order], marks[order]
        cross = grid_of([self.axes[axis] for axis in members], marks)
        codes, _ = grid_cells(self.all_codes, self.shapes, members, marks, -1)
        return boxed(cross, codes, pricing, self.state)
