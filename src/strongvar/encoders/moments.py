"""A number column's range, mean and spread, as a request whose results add across shards."""

import math
from dataclasses import dataclass

import numpy as np

from strongvar.formula import Ordinary
from strongvar.training.rows import Rows

# Larger values count as this large, so that their squares add up without overflow.
_LARGEST = 1e140


@dataclass(frozen=True)
class Moments:
    """Of the ordinary values. `squares` is taken about the mean, so that large values lose no digits."""

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    def __add__(self, other: "Moments") -> "Moments":
        if not other.weight:
            return self
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        squares = self.squares + other.squares + gap * self.weight * gap * share
        return Moments(weight, self.mean + gap * share, squares, min(self.low, other.low), max(self.high, other.high))

    @property
    def cv(self) -> float:
        """The coefficient of variation."""
        if not self.squares:
            return 0.0
        return math.sqrt(self.squares / self.weight) / abs(self.mean) if self.mean else math.inf


@dataclass(frozen=True, eq=False)
class MomentsRequest:
    column: Ordinary

    def __call__(self, rows: Rows) -> Moments:
        x, weight = np.ascontiguousarray(rows.evaluator()(self.column)), rows.weight
        if (missing := np.isnan(x)).any():
            x, weight = x[~missing], weight[~missing]
        if not len(x):
            return Moments()
        x, total = x.clip(-_LARGEST, _LARGEST), float(weight.sum())
        mean = float(np.einsum("i,i", weight, x)) / total
        centred = x - mean
        squares = float(np.einsum("i,i,i", weight, centred, centred))
        return Moments(total, mean, squares, float(x.min()), float(x.max()))
