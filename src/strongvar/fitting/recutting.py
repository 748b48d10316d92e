"""Cutting a sample's crosses afresh on all rows.

One pass sums the residual over much finer grids. Their cells then stand in for rows, to be cut and merged.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar import tuning
from strongvar.constructors.axes import Axis, grid_of, is_encoded, longest_first
from strongvar.constructors.growing import ROOM, ridge_for, thin_out
from strongvar.constructors.merging import Merger
from strongvar.formula import Bins, Boxes, Lookup, Statistic
from strongvar.gam.additive import Additive, Gradients, cell_codes
from strongvar.gam.terms import MOST_CELLS, Term
from strongvar.kernels.grids import grid_cells, recut
from strongvar.kernels.histograms import sums
from strongvar.kernels.keys import fold_sums
from strongvar.preprocessing.binning import table_bins
from strongvar.search.state import State
from strongvar.training.rows import Rows

# The cells of one fine grid, and of all in a pass.
_FINE_CELLS, _PASS_CELLS = 1 << 16, 1 << 21
# The most even bins that an axis is offered.
_FINEST = 128


@dataclass(frozen=True, eq=False)
class _FineSums:
    """A request for one margin's gradients, variances and rows in every combination of some bins, for each of `grids`.

    `own` has each one's position in the model, if it is there. Its gradients are then as they would be without it.
    """

    model: Gradients
    grids: Sequence[tuple[int, Sequence[Bins]]]
    own: Sequence[int | None]

    def __call__(self, shard: Rows) -> list[np.ndarray]:
        g, h, v = self.model.objective.derivatives(shard, self.model.margins(shard))
        evaluate, one_fold, found = shard.evaluator(), np.zeros(len(shard), np.uint8), []
        for (margin, axes), own in zip(self.grids, self.own, strict=True):
            cells = np.zeros(len(shard), np.int32)
            for bins in axes:
                cells *= bins.size
                cells += evaluate(bins)
            residual = g[margin]
            if own is not None:
                (codes,) = cell_codes(shard, [self.model.cells[own]])
                residual = residual + h[margin] * self.model.tables[own][margin].take(codes)
            size = math.prod(bins.size for bins in axes)
            rows = np.bincount(cells, shard.weight if shard.counted else None, size)
            found.append(np.column_stack([fold_sums(cells, size, one_fold, 1, residual, v[margin])[:, 0], rows]))
        return found


def _axes(term: Term) -> list[Bins]:
    """A category's axis is over the groups of its levels that the boxes tell apart."""
    assert isinstance(term.cells, Boxes)
    axes = []
    for axis, (firsts, kinds) in zip(term.cells.args, term.cells.kinds, strict=True):
        if not isinstance(axis, Bins):
            places = np.append(kinds[:-1], np.nan)
            axis = Bins(
                (Lookup((axis,), places, "order", statistic=Statistic("order")),), np.arange(1, len(firsts)) - 0.5
            )
        axes.append(axis)
    return axes


def recut_on_all_rows(terms: Sequence[Term], model: Additive, state: State) -> list[Term]:
    """The terms, with each cross's cuts where the residual of all rows is. A moved one's table is 0."""
    grids = [
        term for term in terms if isinstance(term.cells, Boxes) and any(isinstance(a, Bins) for a in term.cells.args)
    ]
    if not grids:
        return list(terms)
    room, evaluate = min(_FINE_CELLS, _PASS_CELLS // len(grids)), state.rows.evaluator()
    evaluate.known.update(state.evaluate.known)

    def finer(term: Term) -> tuple[int, list[Bins]]:
        G, _, V = sums(evaluate(term.cells).astype(np.uint8), state.model.derivatives, term.cells.size)
        coarse, axes, left = _axes(term), {}, float(room)
        for done, bins in enumerate(sorted(coarse, key=lambda bins: bins.size)):
            most = min(int(left ** (1 / (len(term.cells.args) - done))), _FINEST)
            (formula,) = bins.args
            even = table_bins(formula, evaluate(formula), state.uneven_weight, max(most - bins.size, 2), bins.special)
            axes[bins] = (
                bins
                if is_encoded(bins) or bins not in term.cells.args
                else replace(bins, cuts=np.union1d(bins.cuts, even.cuts))
            )
            left /= axes[bins].size
        return int((G**2 / (V + V.mean() + 1e-300)).sum(axis=1).argmax()), [axes[bins] for bins in coarse]

    fine = state.threads.map(finer, grids)
    own = [model.terms.index(term) if term in model.terms else None for term in grids]
    (totals,) = model.source.run([_FineSums(model.request(), fine, own)])
    price = max(tuning.CHOICE_COST, state.line_price * model.weight / state.rows.weight.sum())
    cut = state.threads.map(lambda at: _cut(grids[at], fine[at][1], totals[at], price, state), range(len(grids)))
    moved = dict(zip(grids, cut, strict=True))
    return [moved.get(term, term) for term in terms]


def _cut(term: Term, fine: Sequence[Bins], totals: np.ndarray, price: float, state: State) -> Term:
    occupied = np.flatnonzero(totals[:, 2])
    places, totals = np.unravel_index(occupied, [bins.size for bins in fine]), totals[occupied]
    axes, marks = [], np.zeros((len(fine), MOST_CELLS), bool)
    for at, (old, bins) in enumerate(zip(_axes(term), fine, strict=True)):
        extras = np.unique(places[at][places[at] >= bins.intervals])
        axes.append(Axis.over(bins, extras, places[at].astype(np.uint8), totals[:, 1]))
        marks[at, np.searchsorted(bins.cuts, old.cuts) + 1] = True
    codes, shapes = np.array([axis.codes for axis in axes]), np.array([(a.ordered, len(a.mass)) for a in axes])
    members, parts = np.arange(len(axes)), np.ascontiguousarray(totals[:, :2], np.float32)
    if not thin_out(marks, shapes, ROOM):
        return term
    ridge = ridge_for(codes, shapes, members, marks, parts)
    if recut(codes, shapes, members, marks, parts, ridge, ROOM, tuning.CUT_PRICE) == -np.inf:
        return term
    grid, order = grid_of(axes, marks), longest_first(marks)
    cells, size = grid_cells(codes, shapes, order, marks[order], -1)
    summed = np.column_stack([np.bincount(cells, part, size) for part in totals.T])
    merger = Merger(grid, summed, price, state.settings.limits.cross_lines(len(grid.columns)))
    if (boxes := merger.boxes()) is None:
        return term
    return replace(term, cells=boxes, values=np.zeros((len(term.values), boxes.size)))
