"""Operators that turn cells into learned numbers."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from strongvar.formula.cells import Bins, Cross
from strongvar.formula.node import Formula


@dataclass(frozen=True, eq=False)
class Lookup(Formula):
    """One number per cell, NaN for missing: an encoding, a count, a group's statistic, or a variable's steps.

    `label` names what the numbers are, as in `woe(site)`; `of` is the text of what a group's statistic
    summarises, as in `mean(price by site)`. `held_out` has the numbers that training rows get, one row of them
    per fold. It is not saved.
    """

    values: np.ndarray
    label: str = "lookup"
    of: str = ""
    held_out: np.ndarray | None = field(default=None, metadata={"saved": False})

    op = "lookup"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.values[values[0]]

    def text(self) -> str:
        (cells,) = self.args
        keys = ", ".join(arg.text() for arg in cells.args) if isinstance(cells, Cross) else cells.text()
        return f"{self.label}({self.of} by {keys})" if self.of else f"{self.label}({keys})"

    def directions(self) -> tuple[int, ...]:
        (cells,) = self.args
        return (_trend(self.values[: cells.intervals]) if isinstance(cells, Bins) else 0,)


@dataclass(frozen=True, eq=False)
class Curve(Formula):
    """A piecewise-linear function of a number, flat beyond its knots. The arguments are the number and its bins.

    The knots are `origin` and the bins' cuts, so an interval's value is the curve's height at its left end.
    Special codes and missing have their cells' values.
    """

    args: tuple[Formula, Bins]
    origin: float
    values: np.ndarray
    label: str = "curve"

    op = "curve"

    @cached_property
    def knots(self) -> np.ndarray:
        return np.append(self.origin, self.args[1].cuts)

    def along(self, x: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """How far each value lies from its cell's knot towards the next one, from 0 to 1."""
        flat = self.args[1].size - len(self.knots) + 1
        left, width = np.pad(self.knots[:-1], (0, flat)), np.pad(np.diff(self.knots), (0, flat), constant_values=1)
        sloped = (cells < len(self.knots) - 1) & (x > self.origin)
        with np.errstate(all="ignore"):
            return np.where(sloped, (x - left[cells]) / width[cells], 0.0)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        x, cells = values
        rise = np.zeros(len(self.values))
        rise[: len(self.knots) - 1] = np.diff(self.values[: len(self.knots)])
        return self.values[cells] + rise[cells] * self.along(x, cells)

    def text(self) -> str:
        return f"{self.label}({self.args[0].text()})"

    def directions(self) -> tuple[int, ...]:
        return (_trend(self.values[: len(self.knots)]),) * 2


def _trend(values: np.ndarray) -> int:
    steps = np.diff(values)
    return 1 if (steps >= 0).all() else -1 if (steps <= 0).all() else 0
