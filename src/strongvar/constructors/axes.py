"""An operand as an axis of a grid: its bins, at three degrees of detail."""

from dataclasses import dataclass

import numpy as np

from strongvar.formula import Bins, Formula, Lookup
from strongvar.kernels.binning import cut_positions
from strongvar.search.candidates import Candidate
from strongvar.search.state import State
from strongvar.statistics.bins import between

# Special codes and missing get a place on an axis from this many rows; rarer ones are neutral in a grid.
_LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Axis:
    """`bins` are the finest cuts on offer. `codes` numbers the rows' intervals and then the `extras`, which are the
    cells of `bins` for special codes and missing that are common enough. `mass` is the weight in each.

    A category's levels are put in the order of their effects.
    """

    bins: Bins
    extras: np.ndarray
    codes: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, operand: Candidate, state: State) -> "Axis":
        return state.remember(("axis", operand), lambda: cls._build(operand, state))

    @classmethod
    def _build(cls, operand: Candidate, state: State) -> "Axis":
        bins, codes = operand.cells, operand.codes
        if not isinstance(bins, Bins):
            levels, encoding = bins, state.encoding(bins)
            assert isinstance(encoding, Lookup)
            # So few levels have many rows each, and so ordering them on all rows gives little away.
            ordering: Formula = Lookup((levels,), encoding.values, "order")
            distinct = np.unique(encoding.values[np.isfinite(encoding.values)])
            bins = Bins((ordering,), between(distinct[:-1], distinct[1:]))
            codes = bins.compute(encoding.values).astype(np.uint8)[codes]
        counts = np.bincount(codes, minlength=bins.size)
        extras = bins.intervals + np.flatnonzero(counts[bins.intervals :] >= _LEAST_ROWS)
        if counts[bins.intervals :].any():
            renumber = np.where(np.arange(bins.size) < bins.intervals, np.arange(bins.size), bins.intervals // 2)
            renumber[extras] = bins.intervals + np.arange(len(extras))
            codes = renumber.astype(np.uint8)[codes]
        return cls(bins, extras, codes, np.bincount(codes, state.rows.weight, bins.intervals + len(extras)))

    @property
    def ordered(self) -> int:
        return self.bins.intervals

    def starting_bins(self, order: int) -> int:
        """How many intervals it gets in a first look at a cross of this order."""
        return 4 if order == 2 or (self.ordered <= 4 and len(self.extras) < 2) else 2

    def even_cuts(self, most: int) -> np.ndarray:
        """The first bins of at most `most` intervals of about equal weight."""
        return cut_positions(np.arange(self.ordered, dtype=np.float64), self.mass[: self.ordered], most)

    def coarse(self, most: int, state: State) -> tuple[np.ndarray, tuple[int, int]]:
        """The rows' codes under at most `most` even intervals, and the number of those and of all codes."""

        def make() -> tuple[np.ndarray, tuple[int, int]]:
            cuts = self.even_cuts(most)
            if most > 4 and self.ordered > 2 * most:  # The tails are where rare events are.
                shares = self.mass[: self.ordered].cumsum() / self.mass[: self.ordered].sum()
                cuts = np.union1d(cuts, (np.searchsorted(shares, [0.025, 0.975]) + 1).clip(1, self.ordered - 1))
            starts = np.arange(len(self.mass)) >= self.ordered
            starts[cuts] = True
            return starts.cumsum(dtype=np.uint8).take(self.codes), (len(cuts) + 1, len(cuts) + 1 + len(self.extras))

        return state.remember(("coarse", self, most), make)

    def cells(self, marks: np.ndarray) -> tuple[Bins, np.ndarray]:
        """The axis as a formula, cut before the marked bins, and the cells of it that a grid lists."""
        bins = Bins(self.bins.args, self.bins.cuts[marks[1 : self.ordered]], self.bins.special)
        return bins, np.concatenate([np.arange(bins.intervals), self.extras - (self.ordered - bins.intervals)])
