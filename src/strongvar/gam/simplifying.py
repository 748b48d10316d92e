"""From smoothed tables over many cells to the few steps, knots, groups and boxes that say the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Boxes, Groups, Rank
from strongvar.gam.terms import Term
from strongvar.kernels.simplifying import thinning
from strongvar.kernels.smoothing import straighten
from strongvar.model import Variable
from strongvar.preprocessing.binning import between

# A number with fewer distinct values reads better as steps, and a category with no more levels as it is.
_LEAST_CURVED_BINS, _FEW_LEVELS = 14, 8


def variable_of(term: Term, origin: float | None = None) -> Variable:
    """Not yet named, centred or weighed."""
    return Variable("", term.cells, term.values, np.zeros(0), term.round, origin=origin, direction=term.direction)


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows, which are `share` of all: a term's number and cell for each, and their derivatives."""

    x: np.ndarray
    codes: np.ndarray
    derivatives: np.ndarray
    share: float


@dataclass(frozen=True, eq=False)
class Table:
    """A fitted term with its sums over all rows. A subclass can say it in fewer lines, each of which has a price.

    It has at most `most` lines at any price.
    """

    term: Term
    totals: np.ndarray
    most: int

    @cached_property
    def filled(self) -> np.ndarray:
        """Marks the cells that hold rows."""
        return np.asarray(self.totals[1].any(axis=0))

    @property
    def tolerance(self) -> float:
        """The misfit that is lost in the table's noise, or too small to matter."""
        gain, freedom = self.term.gain, self.term.complexity
        return min(0.05 + tuning.NEGLIGIBLE * gain + tuning.DARING * freedom, tuning.MOST_MISFIT * gain) + 1e-9

    def lines(self, price: float) -> int:
        return int(self.filled.sum())

    def variable(self, price: float) -> Variable:
        return variable_of(self.term)

    def _kept(self, costs: np.ndarray, price: float, extras: int) -> np.ndarray:
        """The starts of steps, or the knots, that are worth their price: at least two, if there are no `extras`."""
        dearest = np.argsort(-costs[1], kind="stable")
        worth = np.count_nonzero((costs[0] > price) & (costs[1] > self.tolerance))
        return np.sort(dearest[: max(min(worth, self.most - extras), 2 - bool(extras), np.isinf(costs[0]).sum())])


@dataclass(frozen=True, eq=False)
class NumberTable(Table):
    """Becomes steps or a curve, with no turn that the rows do not bear out."""

    sample: Sample

    @cached_property
    def _bins(self) -> Bins:
        assert isinstance(self.term.cells, Bins)
        return self.term.cells

    @cached_property
    def _smooth(self) -> tuple[np.ndarray, np.ndarray]:
        """The intervals' values without idle turns, and their Hessians."""
        return straightened(self.term, self.totals), self.totals[1][:, : self._bins.intervals] + 1e-9

    @cached_property
    def _centres(self) -> np.ndarray | None:
        curved = self._bins.intervals >= _LEAST_CURVED_BINS and not isinstance(self._bins.args[0], Rank)
        return centres_of(self._bins, self.sample.x, self.sample.codes) if curved else None

    @cached_property
    def _costs(self) -> list[np.ndarray]:
        """Of giving up each step and, if it may be a curve, each knot."""
        steps = thinning(np.zeros(self._bins.intervals), *self._smooth, False)
        return [steps] if self._centres is None else [steps, thinning(self._centres, *self._smooth, True)]

    @cached_property
    def _extras(self) -> int:
        return int(self.filled[self._bins.intervals :].sum())

    def lines(self, price: float) -> int:
        return len(self._form(price)[0]) + self._extras

    def variable(self, price: float) -> Variable:
        kept, curved = self._form(price)
        if curved:
            return self._as_curve(kept)
        cells = replace(self._bins, cuts=self._bins.cuts[kept[1:] - 1])
        values = np.hstack([_means(*self._smooth, kept), self.term.values[:, self._bins.intervals :]])
        return variable_of(replace(self.term, cells=cells, values=values))

    def _form(self, price: float) -> tuple[np.ndarray, bool]:
        """The starts of the steps or the knots, whichever cost less in misfit and lines, and whether they are knots."""
        forms = [self._kept(costs, price, self._extras) for costs in self._costs]
        totals = [
            np.delete(costs[1], kept).max(initial=0) + max(price, tuning.CUT_PRICE) * len(kept)
            for costs, kept in zip(self._costs, forms, strict=True)
        ]
        curved = len(forms) > 1 and bool(totals[1] + self._spikes <= totals[0])
        return forms[curved], curved

    @cached_property
    def _spikes(self) -> float:
        """What slopes would lose inside the bins, which cannot show it: beside a spike, a slope is wrong."""
        x, codes, (g, h, _) = self.sample.x, self.sample.codes, self.sample.derivatives
        assert self._centres is not None
        values, inside = self._smooth[0], codes < self._bins.intervals
        heights = np.array([np.interp(x[inside], self._centres, row) for row in values])
        change = heights - values[:, codes[inside]]
        loss, size = (change * (h[:, inside] * change / 2 - g[:, inside])).sum(), (h[:, inside] * change**2).sum()
        return float(max(loss - np.sqrt(size), 0.0)) / self.sample.share

    def _as_curve(self, knots: np.ndarray) -> Variable:
        assert self._centres is not None
        values, H = self._smooth
        smooth = replace(self.term, values=np.hstack([values, self.term.values[:, self._bins.intervals :]]))
        return variable_of(_curve(smooth, self._centres, knots, H), float(self._centres[0]))


class CategoryTable(Table):
    """Levels of about the same effect become one group."""

    @cached_property
    def _ranked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The levels in the order of their effects, with their values and Hessians in that order."""
        values, H = self.term.values[:, :-2], self.totals[1][:, :-2] + 1e-9
        order = np.argsort(np.linalg.svd(values * np.sqrt(H), full_matrices=False)[0][:, 0] @ values, kind="stable")
        return order, np.ascontiguousarray(values[:, order]), np.ascontiguousarray(H[:, order])

    @cached_property
    def _costs(self) -> np.ndarray:
        order, values, H = self._ranked
        return thinning(np.zeros(len(order)), values, H, False)

    def _starts(self, price: float) -> np.ndarray:
        levels = self.term.cells.size - 2
        if levels <= 2 or (levels <= _FEW_LEVELS and not price):
            return np.arange(levels)
        return self._kept(self._costs, price, int(self.filled[-2:].sum()))

    def lines(self, price: float) -> int:
        return len(self._starts(price)) + int(self.filled[-2:].sum())

    def variable(self, price: float) -> Variable:
        if len(starts := self._starts(price)) == self.term.cells.size - 2:
            return variable_of(self.term)
        order, values, H = self._ranked
        groups = starts.searchsorted(order.argsort(), side="right") - 1
        means = _means(values, H, starts)
        cells = Groups((self.term.cells,), groups[None])
        return variable_of(replace(self.term, cells=cells, values=np.hstack([means, self.term.values[:, -2:]])))


class BoxTable(Table):
    """Boxes that differ little from what lies elsewhere join that."""

    def _boxes(self, price: float) -> np.ndarray:
        values, H = self.term.values, self.totals[1] + 1e-9
        worth = ((values - values[:, -1:]) ** 2 / (1 / H + 1 / H[:, -1:])).sum(axis=0)[:-1] / 2
        return np.flatnonzero((worth > price) | (worth == worth.max()))

    def lines(self, price: float) -> int:
        return len(self._boxes(price)) + 1

    def variable(self, price: float) -> Variable:
        cells, values, kept = self.term.cells, self.term.values, self._boxes(price)
        assert isinstance(cells, Boxes)
        if (
            len(kept) == len(cells.spans)
            or (fewer := Boxes.plainest(cells.args, [s[kept] for s in cells.sides])) is None
        ):
            return variable_of(self.term)
        rest = np.average(np.delete(values, kept, 1), 1, np.delete(self.totals[1] + 1e-9, kept, 1), keepdims=True)
        return variable_of(replace(self.term, cells=fewer, values=np.hstack([values[:, kept], rest])))


def line_price(tables: Sequence[Table], lines: int) -> float:
    """About the least price at which the tables have no more than so many lines in all."""
    price = 0.0
    while sum(table.lines(price) for table in tables) > lines and price < 1e9:
        price = max(price * 2, 0.05)
    low = price / 2
    for _ in range(3 if price else 0):
        middle = (low + price) / 2
        low, price = (middle, price) if sum(table.lines(middle) for table in tables) > lines else (low, middle)
    return price


def _curve(term: Term, centres: np.ndarray, knots: np.ndarray, H: np.ndarray) -> Term:
    """The term as the nearest curve with knots at these bins' centres."""
    assert isinstance(term.cells, Bins)
    place = np.interp(centres, centres[knots], np.arange(len(knots)))
    hats = np.maximum(1 - np.abs(place - np.arange(len(knots))[:, None]), 0)
    weighted = hats * H[:, None]
    heights = np.linalg.solve(weighted @ hats.T, weighted @ term.values[:, : len(centres), None])[..., 0]
    if turns(heights) > turns(term.values[:, : len(centres)]):
        heights = term.values[:, knots]  # The nearest curve overshoots a bend, which would be a turn of its own.
    curved = replace(term, cells=replace(term.cells, cuts=centres[knots[1:]]))
    values = np.hstack([heights, term.values[:, len(centres) :]])
    curved.values = curved.constrain(values, np.pad(weighted.sum(axis=2), ((0, 0), (0, values.shape[1] - len(knots)))))
    return curved


def _means(values: np.ndarray, H: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.asarray(np.add.reduceat(values * H, starts, axis=1) / np.add.reduceat(H, starts, axis=1))


def straightened(term: Term, totals: np.ndarray) -> np.ndarray:
    """The values of a number's intervals, without the turns that its rows do not bear out."""
    assert isinstance(term.cells, Bins)
    values = np.array(term.values[:, : term.cells.intervals])
    for row, G, H, V in zip(values, *(totals[..., : term.cells.intervals] + 1e-9), strict=True):
        straighten(row, G, H, tuning.TURN_PRICE * V.sum() / H.sum())
    return values


def turns(values: np.ndarray) -> int:
    return sum(int(np.count_nonzero(np.diff(np.sign(steps[steps != 0])))) for steps in np.diff(values))


def centres_of(bins: Bins, x: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A short number inside each interval, near its rows' mean, or their median in the two open ones."""
    cuts, count = bins.cuts, bins.intervals
    edges = np.concatenate([[cuts[0] - (cuts[1] - cuts[0])], cuts, [cuts[-1] + (cuts[-1] - cuts[-2])]])
    with np.errstate(all="ignore"):
        means = (np.bincount(codes, x, bins.size) / np.bincount(codes, minlength=bins.size))[:count]
        for end in (0, count - 1):
            inside = np.sort(x[codes == end])
            means[end] = inside[len(inside) // 2] if len(inside) else np.nan
        means = np.where(np.isfinite(means), means, edges[:-1] / 2 + edges[1:] / 2)
        slack = np.diff(edges) / 16
        short = between(means - slack, means + slack)
    return short.clip(np.append(-np.inf, cuts), np.append(np.nextafter(cuts, -np.inf), np.inf))
