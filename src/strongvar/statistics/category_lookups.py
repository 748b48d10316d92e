"""What the default recipe learns about a category's levels: their effect on the target, and how often they occur.

A level that the rows to learn from do not hold has neither: it is missing. Training rows meet such levels too, out of
fold, so a table on top learns what a new level means.
"""

from dataclasses import dataclass

import numpy as np

from strongvar.formula import Cells, Lookup
from strongvar.kernels.keys import fold_sums, smoothed_effects
from strongvar.statistics.rows import Rows

# The least and the most rows that the overall mean counts as in an encoding.
_SMOOTHING = (4.0, 100.0)


@dataclass(frozen=True, eq=False)
class LevelSums:
    """A request for what `lookup` needs. `label` is the class, of more than two, whose effect is wanted."""

    cells: Cells
    kind: str
    label: int | None = None

    @classmethod
    def behind(cls, lookup: Lookup) -> "LevelSums | None":
        """The request that a lookup came from, if it is one of these."""
        (cells,) = lookup.args
        assert isinstance(cells, Cells)
        if lookup.label not in ("count", "woe", "effect") or not np.isnan(lookup.values[-1]):
            return None
        return cls(cells, lookup.label, int(lookup.of.removeprefix("class ")) if lookup.of else None)

    def __call__(self, shard: Rows) -> tuple[np.ndarray, float]:
        if "evaluator" not in shard.cache:
            shard.cache["evaluator"] = shard.evaluator()
        return self.of(shard.cache["evaluator"](self.cells), shard)

    def of(self, codes: np.ndarray, rows: Rows) -> tuple[np.ndarray, float]:
        """The weight and the weighted target per fold and cell, and the target's weighted sum of squares."""
        # Sampling weights say nothing about how often a level was seen.
        weight = np.ones(len(rows)) if self.kind == "count" and not rows.counted else np.array(rows.weight)
        y = rows.y if self.label is None else rows.y == self.label
        weighted = weight * y
        sums = fold_sums(codes.astype(np.int32), self.cells.size, rows.fold, rows.folds.count, weight, weighted)
        return sums, float((weighted * y).sum())

    def lookup(self, answer: tuple[np.ndarray, float], like: Rows) -> Lookup:
        sums, squares = answer
        if self.kind == "count":
            return self._counts(sums[:, :, 0], like)
        mass, total = np.einsum("cfp->pc", sums)
        prior = float(total.sum() / mass.sum())
        smoothing = _smoothing(mass, total - prior * mass, squares / mass.sum() - prior**2)
        values = smoothed_effects(sums, like.folds.periods is not None, prior, smoothing)
        values[:, -1] = np.nan
        if self.kind == "woe":
            prior = min(max(prior, 1e-9), 1 - 1e-9)
            values = np.log((values + prior).clip(1e-12) / (1 - prior - values).clip(1e-12) * ((1 - prior) / prior))
        of = "" if self.label is None else f"class {self.label}"
        return Lookup((self.cells,), values[-1].copy(), self.kind, of, values[:-1])

    def _counts(self, counts: np.ndarray, like: Rows) -> Lookup:
        """A scored row is not among those counted, so a training row must not be: nor its group, nor later rows."""
        counts[-1] = 0
        total = counts.sum(axis=1)
        if like.grouped or like.time is not None:
            seen = like.folds.teachers() @ counts.T
            others = np.round(seen * (total.sum() / (seen.sum(axis=1, keepdims=True) + 1e-300)))
        else:
            others = total - 1
        held_out = np.broadcast_to(np.where(others > 0, others, np.nan), counts.T.shape)
        return Lookup((self.cells,), np.where(total > 0, total, np.nan), "count", held_out=held_out)


def _smoothing(mass: np.ndarray, excess: np.ndarray, variance: float) -> float:
    """The rows' variance over that of the cells' true means, by the method of moments."""
    say = 1 / (mass + 10) ** 2
    between = (say * (excess**2 - mass * variance)).sum() / ((say * mass * (mass - 1).clip(0)).sum() + 1e-12)
    return float(np.clip(variance / between if between > 0 else np.inf, *_SMOOTHING))
