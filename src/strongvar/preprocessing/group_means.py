"""A number's mean within each level of a category."""

from dataclasses import dataclass

import numpy as np

from strongvar.formula import Cells, Formula, Lookup, Statistic
from strongvar.training.rows import Rows


@dataclass(frozen=True, eq=False)
class GroupSums:
    """A request for the weight and the number's weighted sum, per fold and cell."""

    cells: Cells
    number: Formula

    def __call__(self, shard: Rows) -> np.ndarray:
        evaluate = shard.evaluator()
        return self.of(evaluate(self.cells), evaluate(self.number), shard)

    def of(self, codes: np.ndarray, x: np.ndarray, rows: Rows) -> np.ndarray:
        weight, folds, size = np.where(np.isnan(x), 0, rows.weight), rows.folds.count, self.cells.size
        slots = rows.fold * np.intp(size) + codes
        return np.array([np.bincount(slots, w, folds * size) for w in (weight, weight * np.nan_to_num(x))])

    def lookup(self, sums: np.ndarray, like: Rows) -> Lookup:
        """Levels that are not listed have no mean."""
        train_masks = np.vstack([like.folds.train_masks(), np.ones(like.folds.count)])
        with np.errstate(all="ignore"):
            mass, total = train_masks @ sums.reshape(2, like.folds.count, -1)
            means = total / mass
        means[~np.isfinite(means)] = means[:, -1] = np.nan
        statistic = Statistic("mean", column=self.number.columns[0])
        return Lookup((self.cells,), means[-1], "mean", self.number.text(), means[:-1], statistic)
