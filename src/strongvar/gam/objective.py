"""The loss on weighted rows, in the units of evidence."""

from dataclasses import dataclass, replace

import numpy as np

from strongvar.gam.families import Family
from strongvar.training.class_weights import ClassWeights
from strongvar.training.rows import Rows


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

    @classmethod
    def on(cls, rows: Rows, family: Family) -> "Objective":
        if not family.has_dispersion:
            return cls(family, inflation=rows.repeats).under(cls(family).weigh(rows))
        y = rows.y if rows.offset is None else rows.y - np.nan_to_num(rows.offset)
        centre = float(np.average(y, weights=rows.weight))
        size = float(np.abs(y - centre).max()) or 1.0
        scale = size * float(np.average(((y - centre) / size) ** 2, weights=rows.weight)) ** 0.5
        return cls(family, centre, scale or 1.0, inflation=rows.repeats)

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
        return (rows.y - self.centre) / self.scale if self.family.has_dispersion else rows.y

    def margins(self, rows: Rows, intercept: np.ndarray) -> np.ndarray:
        """The intercept and the offset, for every row."""
        margins = np.repeat(intercept[:, None], len(rows), axis=1)
        return margins if rows.offset is None else margins + np.nan_to_num(rows.offset) / self.scale

    def losses(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        """Each row's log loss, or its squared error in the target's units."""
        return self.scale**2 * self.family.losses(self.target(rows), margins)

    def values(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        return self.family.values(self.target(rows), margins) * rows.weight / self.dispersion

    def derivatives(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        """Gradients, Hessians, and the gradients' variances, which are half as observed and half as expected."""
        derivatives = np.empty((3, *margins.shape))
        g, h, v = derivatives
        residual, curvature = self.family.derivatives(self.target(rows), margins)
        weight = rows.weight / self.dispersion
        np.multiply(residual, weight, out=g)
        np.multiply(curvature, weight, out=h)
        np.multiply(g, residual / self.dispersion, out=v)
        v += h * (self.class_weights.expected(rows.y, residual) / self.dispersion) if self.class_weights else h
        v *= self.inflation / 2 if rows.counted else rows.weight * (self.inflation / 2)
        return derivatives
