"""Coarse bins for one formula or a cross of two."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Cells, Formula, Groups, Levels, Source
from strongvar.formula.dates import DAY
from strongvar.formula.groups import ordinary_cells
from strongvar.gam.families import Logistic
from strongvar.kernels.boxes import ANYHOW, EITHER_WAY, ONE_TURN, grow_boxes
from strongvar.model.record import FitSpec
from strongvar.preprocessing.binning import heaviest, learn_bins, learn_levels, roundest_cuts
from strongvar.scorecard.woe import smoothed_woe
from strongvar.search.settings import required_ways
from strongvar.table import Categories
from strongvar.training.class_weights import ClassWeights
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

# How many fine bins an axis starts from, alone and in a cross.
_FINE = {1: 60, 2: 20}
UNBINNABLE = "no bins within the limits tell its rows apart"
MOST_LEVELS = 2 * _FINE[1]
_SAMPLE_ERRORS = 4


@dataclass(frozen=True)
class Limits:
    """What every ordinary bin must meet. `turns` allows one turn where held-out rows bear it out."""

    max_bins: int = FitSpec.max_bins
    min_bin_share: float = FitSpec.min_bin_share
    min_bin_events: int = FitSpec.min_bin_events
    turns: bool = FitSpec.turns

    def for_sample(self, sample: Rows) -> "Limits":
        """With room for the error of a share that is measured on a sample."""
        error = math.sqrt(self.min_bin_share * (sample.weight**2).sum()) / sample.weight.sum()
        return replace(self, min_bin_share=self.min_bin_share + _SAMPLE_ERRORS * min(error, 0.01))


@dataclass(frozen=True, eq=False)
class _Axis:
    """`atoms` numbers the finest ordinary bins on offer for each of the cells, and then the remaining cells."""

    cells: Bins | Levels
    atoms: np.ndarray
    shape: int

    @property
    def size(self) -> int:
        return int(self.atoms[-1]) + 1

    @property
    def ordinary(self) -> int:
        return int(self.atoms[ordinary_cells(self.cells)])

    def order(self, sums: np.ndarray) -> np.ndarray:
        """Where each ordinary atom lies along the axis. Levels go by their event rates."""
        if isinstance(self.cells, Bins):
            return np.arange(self.ordinary)
        return np.argsort(smoothed_woe(sums[:, 0], sums[:, 1])[: self.ordinary], kind="stable")

    def merged(self, order: np.ndarray, starts: np.ndarray) -> Cells:
        """The cells when the axis is cut before these positions, the first of which is 0."""
        if isinstance(self.cells, Bins):
            return Bins(self.cells.args, self.cells.cuts[starts[1:] - 1], self.cells.special)
        groups = np.searchsorted(starts, np.argsort(order), side="right") - 1
        return Groups((self.cells,), groups[None, self.atoms[:-2]])


class Binner:
    """`whole` is `rows`, or has further rows, of which only the columns are read."""

    def __init__(self, rows: Rows, whole: Rows, limits: Limits, monotone: Mapping[str, int], max_levels: int) -> None:
        self.rows, self.whole, self.limits, self.monotone, self.max_levels = rows, whole, limits, monotone, max_levels
        self.parts = row_parts(rows)
        self.intercept = Logistic().start(rows.y, rows.weight)

    def best(self, formulas: Sequence[Formula], forced: bool) -> Cells | None:
        """None where no bins within the limits tell any rows apart, unless the variable is forced in."""
        axes = [self._axis(formula, _FINE[len(formulas)]) for formula in formulas]
        sizes = (*(axis.size for axis in axes), 1)[:2]
        codes = _codes(axes, self.rows)
        train = self._with_whole(axes, self._taught(codes, _size(axes)))
        rows, limits, shapes = self.rows, self.limits, [axis.shape for axis in axes]

        def held_out(shapes: list[int]) -> np.ndarray:
            """Each row's loss under the WOE of bins that its fold had no part in."""
            tables = []
            for sums in train[:-1]:
                bins, _ = _partition(axes, sums, shapes, limits, forced, part=sums[..., 0].sum() / rows.weight.sum())
                woe = smoothed_woe(*(np.bincount(bins, sums[..., part].ravel()) for part in (0, 1)))
                table = woe[bins].reshape(sizes)
                for at, axis in enumerate(axes):
                    if isinstance(axis.cells, Levels):  # As at scoring, a level that taught nothing is neutral.
                        table *= sums[..., 0].sum(axis=1 - at, keepdims=True) > 0
                tables.append(table.ravel())
            return Logistic().values(rows.y, self.intercept + np.array(tables)[rows.fold, codes][None])

        plain, cells = _partition(axes, train[-1], shapes, limits, forced, named=True)
        if limits.turns and EITHER_WAY in shapes:
            turning = [ONE_TURN if shape == EITHER_WAY else shape for shape in shapes]
            bins, turned = _partition(axes, train[-1], turning, limits, forced, named=True)
            if _likelihood(bins, train[-1]) > _likelihood(plain, train[-1]) + tuning.TURN_ERRORS**2 / 2:
                saved = held_out(shapes) - held_out(turning)
                cells = (
                    turned if saved @ rows.weight > tuning.TURN_ERRORS * math.sqrt(rows.sum_variance(saved)) else cells
                )
        assert cells is not None
        return cells if forced or self._usable(cells) else None

    def on_all_rows(
        self, turning: Mapping[Cells, bool], manual: Sequence[Cells], source: RowSource, limits: Limits
    ) -> dict[Cells, tuple[Cells, np.ndarray]]:
        """For bins of a sample, those that one pass over all rows gives, with their sums. Only some may turn.

        `manual` ones stay. The `limits` hold where no rows are set aside, as the pass then sees every share.
        """
        grids = [[self._axis(_operand(a), _FINE[len(own)]) for a in own] for own in map(_sides, turning)]
        by_class, totals, own = source.run(
            [partial(ClassWeights.of, 2), partial(_atom_sums, grids), partial(_own_sums, manual)]
        )
        limits, unit = limits if self.whole is self.rows else self.limits, [by_class.dispersion] * 2 + [1, 1]
        found = {cells: (cells, sums / unit) for cells, sums in zip(manual, own, strict=True)}
        for (old, turns), axes, sums in zip(turning.items(), grids, totals, strict=True):
            sums = self._with_whole(axes, sums[None] / unit)[0]
            shapes = [ONE_TURN if turns and axis.shape == EITHER_WAY else axis.shape for axis in axes]
            bins, cells = _partition(axes, sums, shapes, limits, forced=False, named=True)
            if cells and _is_crossed(cells) and ordinary_cells(cells) > 1:
                parts = [np.bincount(bins, sums[..., part].ravel(), cells.size) for part in range(4)]
                found[old] = cells, np.column_stack(parts)
        return found

    def _with_whole(self, axes: list[_Axis], sums: np.ndarray) -> np.ndarray:
        """Sums by fold and code as a grid, with a second weight. In the last fold, that is the whole table's."""
        sums = sums[..., [0, 1, 2, 3, 0]]
        if self.whole is not self.rows:
            weight = self.whole.weight * (sums[-1, :, 0].sum() / self.whole.weight.sum())
            sums[-1, :, -1] = np.bincount(_codes(axes, self.whole), weight, _size(axes))
        return sums.reshape(len(sums), axes[0].size, -1, 5)

    def _usable(self, cells: Cells) -> bool:
        sums, crossed = bin_sums(cells, self.rows, self.parts), _is_crossed(cells)
        if self.whole is not self.rows:
            sums[:, 0] = bin_sums(cells, self.whole, self.whole.weight[None])[:, 0]
        return crossed and bool(np.count_nonzero(sums[:, 0]) > 1) and not thin_bins(cells, sums, self.limits).any()

    def _axis(self, formula: Formula, most: int) -> _Axis:
        rows, values = self.rows, self.rows.evaluator()(formula)
        if not isinstance(values, Categories):
            column = rows.table.columns[formula.name] if isinstance(formula, Source) else None
            bins = learn_bins(formula, values, rows.weight, most, column.special if column else ())
            if not (column and column.kind == "date"):
                bins = replace(bins, cuts=roundest_cuts(bins.cuts, values[~np.isin(values, bins.special)]))
            elif not (values % DAY > 0).any():
                bins = replace(bins, cuts=np.ceil(bins.cuts / DAY) * DAY)
            return _Axis(bins, np.arange(bins.size), required_way(bins, self.monotone))
        levels = learn_levels(formula, self.whole.evaluator()(formula), self.whole.weight, self.max_levels)
        mass = np.bincount(levels.compute(values), rows.weight, levels.size)[:-2]
        own = heaviest(mass, 2 * most)
        own = own[mass[own] >= min(tuning.LEAST_ROWS, self.limits.min_bin_share * mass.sum())]
        atoms = np.full(len(mass), len(own))
        atoms[own] = np.arange(len(own))
        atoms = np.append(atoms, atoms.max() + np.array([1, 2]))
        return _Axis(levels, atoms, ANYHOW)

    def _taught(self, codes: np.ndarray, size: int) -> np.ndarray:
        """The sums per code that each fold may learn from, and then those of all rows."""
        folds = self.rows.folds
        slots = self.rows.fold * np.intp(size) + codes
        sums = np.stack([np.bincount(slots, part, folds.count * size) for part in self.parts], axis=-1)
        train_masks = np.vstack([folds.train_masks(), np.ones(folds.count)])
        return np.tensordot(train_masks, sums.reshape(folds.count, size, -1), 1)


def _partition(
    axes: list[_Axis],
    sums: np.ndarray,
    shapes: list[int],
    limits: Limits,
    forced: bool,
    named: bool = False,
    part: float = 1,
) -> tuple[np.ndarray, Cells | None]:
    """Each code's bin and, if they are to be named, the bins as a formula. The sums are of this `part` of the rows."""
    orders = [axis.order(sums.sum(axis=1 - at)) for at, axis in enumerate(axes)]
    down, across = (*orders, np.zeros(1, np.intp))[:2]
    running = np.zeros((len(down) + 1, len(across) + 1, 5))
    running[1:, 1:] = sums[np.ix_(down, across)].cumsum(axis=0).cumsum(axis=1)
    least = np.array([limits.min_bin_share * sums[..., 0].sum(), limits.min_bin_events * part])
    boxes = np.zeros((limits.max_bins, 2, 2), np.int64)
    ways = np.array([*shapes, ANYHOW][:2])
    boxes = boxes[: grow_boxes(running, ways, least * (1 - 1e-12) + [1e-300, 0], tuning.CUT_PRICE, 1 + forced, boxes)]
    boxes = boxes[np.lexsort((boxes[:, 1, 0], boxes[:, 0, 0]))]
    painted = np.empty((len(down), len(across)), np.int64)
    for number, ((top, bottom), (left, right)) in enumerate(boxes):
        painted[top:bottom, left:right] = number
    # The cells after the ordinary ones are numbered as `Groups` has them.
    bins = np.empty(sums.shape[:2], np.int64)
    bins[np.ix_(down, across)] = painted
    bins[len(down) :] = len(boxes) + np.arange(len(bins) - len(down))[:, None]
    bins[: len(down), len(across) :] = bins[-1, 0] + 1 + np.arange(sums.shape[1] - len(across))
    if not named:
        return bins.ravel(), None
    starts = [np.unique(boxes[:, at, 0]) for at in range(len(axes))]
    parts = tuple(axis.merged(order, start) for axis, order, start in zip(axes, orders, starts, strict=True))
    return bins.ravel(), parts[0] if len(parts) == 1 else Groups(parts, painted[np.ix_(*starts)])


def _sides(cells: Cells) -> tuple[Cells, ...]:
    return cells.args if isinstance(cells, Groups) else (cells,)


def _operand(formula: Formula) -> Formula:
    """What a side bins. In a cross, a category's side is groups of its levels."""
    return _operand(formula.args[0]) if isinstance(formula, Cells) else formula


def _is_crossed(cells: Cells) -> bool:
    """What two columns say only by being missing, or through one of them, a single column says more plainly."""
    return len(cells.columns) == 1 or all(ordinary_cells(axis) > 1 for axis in _sides(cells))


def _size(axes: list[_Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def _atom_sums(grids: list[list[_Axis]], shard: Rows) -> list[np.ndarray]:
    parts, coded = row_parts(shard), ((_codes(axes, shard), _size(axes)) for axes in grids)
    return [np.column_stack([np.bincount(codes, part, size) for part in parts]) for codes, size in coded]


def _own_sums(tables: Sequence[Cells], shard: Rows) -> list[np.ndarray]:
    parts = row_parts(shard)
    return [bin_sums(cells, shard, parts) for cells in tables]


def _codes(axes: list[_Axis], rows: Rows) -> np.ndarray:
    """Each row's atom, or pair of atoms."""
    first, *second = (axis.atoms[rows.evaluator()(axis.cells)] for axis in axes)
    return (first * axes[1].size + second[0] if second else first).astype(np.uint16)


def row_parts(rows: Rows) -> np.ndarray:
    """Each row's weight, its weighted event, and how much of an event and of a non-event it counts for.

    Under sampling weights a row is never more than one event, and a lighter row than its class's mean is less.
    """
    classes = np.array([rows.y, 1 - rows.y])
    counts = classes * rows.weight
    if not rows.counted:
        means = counts.sum(axis=1) / classes.sum(axis=1).clip(1)
        counts = np.minimum(np.round(counts / (means[:, None] + 1e-300), 9), 1) / rows.repeats
    return np.vstack([rows.weight, rows.weight * rows.y, counts])


def bin_sums(cells: Cells, rows: Rows, parts: np.ndarray) -> np.ndarray:
    codes = rows.evaluator()(cells)
    return np.column_stack([np.bincount(codes, part, cells.size) for part in parts])


def thin_bins(cells: Cells, sums: np.ndarray, limits: Limits) -> np.ndarray:
    """Marks the ordinary bins that hold rows, but too few rows, events or non-events."""
    shares, counts = sums[:, 0] / sums[:, 0].sum(), sums[:, 2:].min(axis=1)
    thin = (shares < limits.min_bin_share - 1e-9) | (counts < limits.min_bin_events - 1e-9)
    return (thin & (shares > 0))[: ordinary_cells(cells)]


def required_way(bins: Bins, monotone: Mapping[str, int]) -> int:
    """The way that the constraints make the event rate run. The search let in no formula on which they disagree."""
    return next(iter(required_ways(bins, monotone)), EITHER_WAY)


def _likelihood(bins: np.ndarray, sums: np.ndarray) -> float:
    weight, events = (np.bincount(bins, sums[..., part].ravel()) for part in (0, 1))
    rates = (events / (weight + 1e-300)).clip(1e-12, 1 - 1e-12)
    return float(events @ np.log(rates) + (weight - events) @ np.log(1 - rates))
