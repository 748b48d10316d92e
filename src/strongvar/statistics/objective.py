"""The loss on weighted rows, in the units of evidence."""

from dataclasses import dataclass

import numpy as np

from strongvar.statistics.losses import Loss
from strongvar.statistics.rows import Rows


@dataclass(frozen=True)
class Objective:
    """Margins are in units of `scale` around `centre`, so that a regression's priors suit any target.

    `dispersion` is the residual variance in those units. `inflation` is how much more sums of gradients vary than
    they would on independent rows, as the rows of one group are alike.
    """

    loss: Loss
    centre: float = 0.0
    scale: float = 1.0
    dispersion: float = 1.0
    inflation: float = 1.0

    @classmethod
    def on(cls, rows: Rows, loss: Loss) -> "Objective":
        if loss.link != "identity":
            return cls(loss)
        y = rows.y if rows.offset is None else rows.y - np.nan_to_num(rows.offset)
        centre = float(np.average(y, weights=rows.weight))
        size = float(np.abs(y - centre).max()) or 1.0
        return cls(
            loss, centre, size * float(np.average(((y - centre) / size) ** 2, weights=rows.weight)) ** 0.5 or 1.0
        )

    def target(self, rows: Rows) -> np.ndarray:
        return (rows.y - self.centre) / self.scale if self.loss.link == "identity" else rows.y

    def margins(self, rows: Rows, intercept: np.ndarray) -> np.ndarray:
        """The intercept and the offset, for every row."""
        margins = np.repeat(intercept[:, None], len(rows), axis=1)
        return margins if rows.offset is None else margins + np.nan_to_num(rows.offset) / self.scale

    def losses(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        """Each row's log loss, or its squared error in the target's units."""
        values = self.loss.values(self.target(rows), margins)
        return 2 * self.scale**2 * values if self.loss.link == "identity" else values

    def values(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        return self.loss.values(self.target(rows), margins) * rows.weight / self.dispersion

    def parts(self, rows: Rows, margins: np.ndarray) -> np.ndarray:
        """Gradients, Hessians, and the gradients' variances, which are half as observed and half as expected."""
        parts = np.empty((3, *margins.shape))
        g, h, v = parts
        residual, curvature = self.loss.derivatives(self.target(rows), margins)
        weight = rows.weight / self.dispersion
        np.multiply(residual, weight, out=g)
        np.multiply(curvature, weight, out=h)
        np.multiply(g, residual / self.dispersion, out=v)
        v += h
        v *= self.inflation / 2 if rows.counted else rows.weight * (self.inflation / 2)
        return parts
