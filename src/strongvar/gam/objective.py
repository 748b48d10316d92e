"""The loss on weighted rows, in the units of evidence."""

from dataclasses import dataclass, replace

import numpy as np

from strongvar.gam.families import Family
from strongvar.training.class_weights import ClassWeights
from strongvar.training.rows import Rows

# A regression's dispersion counts as at least this share of the target's own, lest rounding pass for evidence.
_LEAST_DISPERSION = 1e-3


@dataclass(frozen=True)
class Objective:
    """Margins are in units of `scale` around `centre`, so that a regression's priors suit any target.

    `dispersion` is the residual variance in those units, or that of the `class_weights` if those are uneven.
    `inflation` is how much more sums of gradients vary than they would on independent rows, as a group's are alike.
    """

    family: Family
    centre: float = 0.0
    scale: float = 1.0
    dispersion: float = 1.0
    inflation: float = 1.0
    class_weights: ClassWeights | None = None
    least_dispersion: float = _LEAST_DISPERSION

    @classmethod
    def on(cls, rows: Rows, family: Family) -> "Objective":
        if not family.has_dispersion:
            return cls(family, inflation=rows.repeats).under(cls(family).weigh(rows))
        objective = cls(family, *family.units(rows.y, rows.exposed(rows.weight), rows.offset), inflation=rows.repeats)
        if family.link == "identity" and rows.exposure is None:
            return objective
        start = family.start(objective.target(rows), rows.exposed(rows.weight))
        spread = objective.spread(rows, np.repeat(start[:, None], len(rows), axis=1)) / rows.weight.sum() or 1.0
        return replace(objective, dispersion=spread, least_dispersion=_LEAST_DISPERSION * spread)

    @property
    def classes(self) -> int:
        """0 for regression."""
        return self.family.classes

    def weigh(self, rows: Rows) -> ClassWeights:
        """A request for what `under` takes."""
        return ClassWeights.of(self.classes, rows)

    def under(self, weights: ClassWeights) -> "Objective":
        """For the rows that have these weights, which a sample of them need not."""
        if not self.classes:
            return self
        return replace(self, dispersion=weights.dispersion, class_weights=None if weights.even else weights)

    def target(self, rows: Rows) -> np.ndarray:
        return self.family.standardised(rows.y, self.centre, self.scale)

    def spread(self, rows: Rows, margins: np.ndarray) -> float:
        """What the rows add to the estimate of the dispersion, if there is one."""
        if not self.family.has_dispersion:
            return 0.0
        return float((rows.exposed(self.family.spreads(self.target(rows), margins)) * rows.weight).sum())

    def dispersed(self, spread: float, weight: float) -> "Objective":
        """With the dispersion of rows that have this spread and weight."""
        if not (self.family.has_dispersion and weight):
            return self
        return replace(self, dispersion=max(spread / weight, self.least_dispersion))

    def margins(self, rows: Rows, intercept: np.ndarray) -> np.ndarray:
        """The intercept and the offset, for every row."""
        margins = np.repeat(intercept[:, None], len(rows), axis=1)
        return margins if rows.offset is None else margins + np.nan_to_num(rows.offset) / self.scale

    def losses(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        """Each row's log loss, or its squared error or deviance in the target's units."""
        unit = self.family.loss_unit(self.centre, self.scale)
        return unit * rows.exposed(self.family.losses(self.target(rows), margins))

    def values(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        return rows.exposed(self.family.values(self.target(rows), margins)) * rows.weight / self.dispersion

    def derivatives(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        """Gradients, Hessians, and the gradients' variances, which are half as observed and half as expected."""
        derivatives = np.empty((3, *margins.shape))
        g, h, v = derivatives
        residual, curvature = map(rows.exposed, self.family.derivatives(self.target(rows), margins))
        weight = rows.weight / self.dispersion
        np.multiply(residual, weight, out=g)
        np.multiply(curvature, weight, out=h)
        np.multiply(g, residual / self.dispersion, out=v)
        v += h * (self.class_weights.expected(rows.y, residual) / self.dispersion) if self.class_weights else h
        v *= self.inflation / 2 if rows.counted else rows.weight * (self.inflation / 2)
        return derivatives
