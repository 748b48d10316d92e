"""An operand as an axis of a grid: its bins, at three degrees of detail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Cross, Formula, Lookup, walk
from strongvar.kernels.binning import cut_positions
from strongvar.preprocessing.binning import between
from strongvar.search.state import Candidate, State
from strongvar.training.evaluation import bin_codes

# Special codes and missing get a place on an axis from this many rows; rarer ones are neutral in a grid.
_LEAST_ROWS = 20


def is_encoded(formula: Formula) -> bool:
    """Whether it reads an out-of-fold target encoding."""
    return any(isinstance(node, Lookup) and node.uses_target for node in walk([formula]))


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
            assert isinstance(encoding, Lookup) and encoding.statistic
            # So few levels have many rows each, and so ordering them on all rows gives little away.
            ordering: Formula = Lookup(
                (levels,), encoding.values, "order", statistic=replace(encoding.statistic, kind="order")
            )
            distinct = np.unique(encoding.values[np.isfinite(encoding.values)])
            bins = Bins((ordering,), between(distinct[:-1], distinct[1:]))
            codes = bins.compute(encoding.values).astype(np.uint8)[codes]
        elif is_encoded(bins) and bins.intervals > tuning.ENCODED_AXIS_BINS:
            mass = np.bincount(codes, minlength=bins.size)[: bins.intervals].astype(np.float64)
            starts = cut_positions(np.arange(len(mass), dtype=np.float64), mass, tuning.ENCODED_AXIS_BINS)
            bins = Bins(bins.args, bins.cuts[starts - 1], bins.special)
            codes = bin_codes(bins, state.evaluate(bins.args[0]))
        counts = np.bincount(codes, minlength=bins.size)
        extras = bins.intervals + np.flatnonzero(counts[bins.intervals :] >= _LEAST_ROWS)
        return cls.over(bins, extras, codes, state.rows.weight)

    @classmethod
    def over(cls, bins: Bins, extras: np.ndarray, codes: np.ndarray, weight: np.ndarray) -> "Axis":
        """From the rows' cells in the bins."""
        if codes.max() >= bins.intervals:
            renumber = np.where(np.arange(bins.size) < bins.intervals, np.arange(bins.size), bins.intervals // 2)
            renumber[extras] = bins.intervals + np.arange(len(extras))
            codes = renumber.astype(np.uint8)[codes]
        return cls(bins, extras, codes, np.bincount(codes, weight, bins.intervals + len(extras)))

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
            starts = np.arange(len(self.mass)) >= self.ordered
            starts[cuts] = True
            return starts.cumsum(dtype=np.uint8).take(self.codes), (len(cuts) + 1, len(cuts) + 1 + len(self.extras))

        return state.remember(("coarse", self, most), make)

    def cells(self, marks: np.ndarray) -> tuple[Bins, np.ndarray]:
        """The axis as a formula, cut before the marked bins, and the cells of it that a grid lists."""
        bins = Bins(self.bins.args, self.bins.cuts[marks[1 : self.ordered]], self.bins.special)
        return bins, np.concatenate([np.arange(bins.intervals), self.extras - (self.ordered - bins.intervals)])


def longest_first(marks: np.ndarray) -> np.ndarray:
    """The order of a grid's axes, which keeps the band of its table's penalty narrow."""
    return np.argsort(-marks.sum(axis=1), kind="stable")


def grid_of(axes: Sequence[Axis], marks: np.ndarray) -> Cross:
    """The axes crossed, each cut before the bins that its row of marks has."""
    parts, listed = zip(*(axes[at].cells(marks[at]) for at in longest_first(marks)), strict=True)
    places = np.indices([len(cells) for cells in listed]).reshape(len(parts), -1)
    return Cross(parts, np.array([cells[place] for cells, place in zip(listed, places, strict=True)]).T)
