"""A number's mean within each level of a category."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from strongvar.formula import Cells, Formula, Lookup, Ordinary, Source
from strongvar.statistics.rows import Rows
from strongvar.table import Column


@dataclass(frozen=True, eq=False)
class GroupSums:
    """A request for the weight and the number's weighted sum, per fold and cell."""

    cells: Cells
    number: Formula

    @classmethod
    def behind(cls, lookup: Lookup, columns: Iterable[Column]) -> "GroupSums | None":
        """The request that a lookup came from, if it is the mean of one of these columns."""
        (cells,) = lookup.args
        if lookup.label != "mean" or not isinstance(cells, Cells):
            return None
        numbers = (Ordinary((Source((), column.name),), column.special) for column in columns)
        return next((cls(cells, number) for number in numbers if number.text() == lookup.of), None)

    def __call__(self, shard: Rows) -> np.ndarray:
        evaluate = shard.evaluator()
        return self.of(evaluate(self.cells), evaluate(self.number), shard)

    def of(self, codes: np.ndarray, x: np.ndarray, rows: Rows) -> np.ndarray:
        weight, folds, size = np.where(np.isnan(x), 0, rows.weight), rows.folds.count, self.cells.size
        slots = rows.fold * np.intp(size) + codes
        return np.array([np.bincount(slots, w, folds * size) for w in (weight, weight * np.nan_to_num(x))])

    def lookup(self, sums: np.ndarray, like: Rows) -> Lookup:
        """Levels that are not listed have no mean."""
        teachers = np.vstack([like.folds.teachers(), np.ones(like.folds.count)])
        with np.errstate(all="ignore"):
            mass, total = teachers @ sums.reshape(2, like.folds.count, -1)
            means = total / mass
        means[~np.isfinite(means)] = means[:, -1] = np.nan
        return Lookup((self.cells,), means[-1], "mean", self.number.text(), means[:-1])
