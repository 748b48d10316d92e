"""Sampling weights that differ by class, as they do once the common class has been thinned.

Their effective sample size makes each row of the rare class a fraction of a row, though nearly all evidence is theirs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strongvar.training.rows import Rows


@dataclass(frozen=True, eq=False)
class ClassWeights:
    """`sums` has each class's weight, and the sum of its rows' squared weights. The results of shards add."""

    sums: np.ndarray

    @classmethod
    def of(cls, classes: int, rows: Rows) -> "ClassWeights":
        """A request, once it has the number of classes: 0 for regression. Counts are evidence as they are."""
        if not classes or rows.counted:
            return cls(np.ones((2, max(classes, 2))))
        y = rows.y.astype(np.intp)
        if rows.repeats == 1 and (rows.weight == 1).all():
            return cls(np.tile(np.bincount(y, minlength=classes).astype(float), (2, 1)))
        return cls(
            np.array([np.bincount(y, weight, classes) for weight in (rows.weight, rows.weight**2 * rows.repeats)])
        )

    def __add__(self, other: "ClassWeights") -> "ClassWeights":
        return ClassWeights(self.sums + other.sums)

    @cached_property
    def own(self) -> np.ndarray:
        """Each class's typical weight. Divided by that, its weights add up to its own effective number of rows."""
        mass, squares = self.sums + 1e-300
        return np.asarray(squares / mass)

    @cached_property
    def others(self) -> np.ndarray:
        """For each class, the typical weight of the rest."""
        mass, squares = self.sums @ (1 - np.eye(len(self.own))) + 1e-300
        return np.asarray(squares / mass)

    @cached_property
    def even(self) -> bool:
        return bool(np.ptp(self.own[self.sums[0] >= self.sums[0].max() * 1e-200]) < 1e-9)

    @cached_property
    def dispersion(self) -> float:
        """How much more a score for the target varies than the weighted likelihood says. It is mostly below 1."""
        if self.even:
            return 1.0
        share = self.sums[0] / self.sums[0].sum()
        return float(np.average((1 - share) * self.own + share * self.others, weights=share * (1 - share)))

    def expected(self, y: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The weight that each row's gradient has on average over its possible classes, as a multiple of its own."""
        classes = np.arange(len(self.own))[-len(residual) :, None]
        p = (y == classes) - residual
        return np.asarray(((1 - p) * self.own[classes] + p * self.others[classes]) / self.own[y.astype(np.intp)])

    def evened(self, rows: Rows) -> np.ndarray:
        """The rows' weights, with no class heavier than another."""
        return rows.weight if self.even else rows.weight / self.own[rows.y.astype(np.intp)]
