"""What the default recipe learns about a category's levels: their effect on the target, and how often they occur.

A level that the rows to learn from do not hold has neither: it is missing. Training rows meet such levels too, out of
fold, so a table on top learns what a new level means.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from strongvar.formula import Cells, Lookup, Statistic
from strongvar.kernels.keys import fold_sums, smoothed_effects
from strongvar.training.class_weights import ClassWeights
from strongvar.training.rows import Rows

# The least and the most rows that the overall mean counts as in an encoding.
_SMOOTHING = (4.0, 100.0)

Answer: TypeAlias = tuple[np.ndarray, float, ClassWeights]


@dataclass(frozen=True, eq=False)
class LevelSums:
    """A request for what `lookup` needs."""

    cells: Cells
    statistic: Statistic

    def __call__(self, shard: Rows) -> Answer:
        if "evaluator" not in shard.cache:
            shard.cache["evaluator"] = shard.evaluator()
        return self.of(shard.cache["evaluator"](self.cells), shard)

    def of(self, codes: np.ndarray, rows: Rows) -> Answer:
        """The weight and the weighted target per fold and cell, its weighted sum of squares, and the class weights."""
        # Sampling weights say nothing about how often a level was seen.
        weight = np.ones(len(rows)) if self.statistic.kind == "count" and not rows.counted else np.array(rows.weight)
        y = rows.y if self.statistic.target_class is None else rows.y == self.statistic.target_class
        weighted = weight * y
        sums = fold_sums(codes.astype(np.int32), self.cells.size, rows.fold, rows.folds.count, weight, weighted)
        two_sided = self.statistic.kind == "woe" or self.statistic.target_class is not None
        weights = ClassWeights.of(2, replace(rows, y=y)) if two_sided else ClassWeights.of(0, rows)
        return sums, float((weighted * y).sum()), weights

    def lookup(self, answer: Answer, like: Rows) -> Lookup:
        sums, squares, weights = answer
        if self.statistic.kind == "count":
            return self._counts(sums[:, :, 0], like)
        # Smoothing counts real rows: where the common class was thinned and weighted up, each event is a whole one.
        sums, squares = sums / weights.dispersion, squares / weights.dispersion
        mass, total = np.einsum("cfp->pc", sums)
        prior = float(total.sum() / mass.sum())
        smoothing = _smoothing(mass, total - prior * mass, squares / mass.sum() - prior**2)
        values = smoothed_effects(sums, like.folds.periods is not None, prior, smoothing)
        values[:, -1] = np.nan
        if self.statistic.kind == "woe":
            prior = min(max(prior, 1e-9), 1 - 1e-9)
            values = np.log((values + prior).clip(1e-12) / (1 - prior - values).clip(1e-12) * ((1 - prior) / prior))
        of = "" if self.statistic.target_class is None else f"class {self.statistic.target_class}"
        return Lookup((self.cells,), values[-1].copy(), self.statistic.kind, of, values[:-1], self.statistic)

    def _counts(self, counts: np.ndarray, like: Rows) -> Lookup:
        """A scored row is not among those counted, so a training row must not be: nor its group, nor later rows."""
        counts[-1] = 0
        total = counts.sum(axis=1)
        if like.grouped or like.time is not None:
            seen = like.folds.train_masks() @ counts.T
            others = np.round(seen * (total.sum() / (seen.sum(axis=1, keepdims=True) + 1e-300)))
        else:
            others = total - 1
        held_out = np.broadcast_to(np.where(others > 0, others, np.nan), counts.T.shape)
        return Lookup((self.cells,), np.where(total > 0, total, np.nan), "count", "", held_out, self.statistic)


def _smoothing(mass: np.ndarray, excess: np.ndarray, variance: float) -> float:
    """The rows' variance over that of the cells' true means, by the method of moments."""
    say = 1 / (mass + 10) ** 2
    between = (say * (excess**2 - mass * variance)).sum() / ((say * mass * (mass - 1).clip(0)).sum() + 1e-12)
    return float(np.clip(variance / between if between > 0 else np.inf, *_SMOOTHING))
