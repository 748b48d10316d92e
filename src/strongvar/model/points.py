"""The scale of a scorecard's points."""

import math
from dataclasses import dataclass

import numpy as np

from strongvar.errors import InputError


@dataclass(frozen=True)
class Scale:
    """`points` stand for `odds` non-events to one event, and `double` more points double those odds.

    Higher is safer: total points = offset − factor · margin.
    """

    points: float = 600.0
    odds: float = 50.0
    double: float = 20.0

    def __post_init__(self) -> None:
        if not (abs(self.points) <= 1e6 and 1e-9 <= self.odds <= 1e9 and 1e-3 <= self.double <= 1e6):
            raise InputError(
                "a scorecard's scale needs points within ±1e6, odds from 1e-9 to 1e9, and from 0.001 to 1e6 points "
                f"to double the odds, not {self.points:g}, {self.odds:g} and {self.double:g}"
            )

    @property
    def factor(self) -> float:
        return self.double / math.log(2)

    @property
    def offset(self) -> float:
        return self.points - self.factor * math.log(self.odds)

    def cell_points(self, contributions: np.ndarray) -> np.ndarray:
        return np.rint(-self.factor * contributions).astype(np.int64)

    def base_points(self, intercept: float) -> int:
        return round(self.offset - self.factor * intercept)
