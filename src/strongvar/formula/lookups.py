"""Operators that turn cells into learned numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.cells import Bins, Cells, Cross, Levels
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term

# Learned numbers up to this size can be added up without overflow.
LARGEST = 1e300


@dataclass(frozen=True)
class Statistic:
    """What a lookup holds for each cell, and so how rows can teach it again.

    "woe", "effect" and "rate" are target encodings: of a binary target or of `target_class`, the mean less the
    overall one, and the mean itself. "order" is an encoding that only sorts levels. "count" counts rows, and "mean"
    is that of the `column`. A "place" is a map of what the other variables leave.
    """

    kind: Literal["woe", "effect", "rate", "order", "count", "mean", "place"]
    target_class: int | None = None
    column: str = ""


@dataclass(frozen=True, eq=False)
class Lookup(Formula):
    """One number per cell, NaN for missing: an encoding, a count, a group's statistic, or a variable's steps.

    `label` and `of` are for reading, as in `woe(site)` and `mean(price by site)`. `statistic` says what the numbers
    are, if rows taught them. `held_out` has the numbers that training rows get, one row of them per fold. It is not
    saved.
    """

    values: np.ndarray
    label: str = "lookup"
    of: str = ""
    held_out: np.ndarray | None = field(default=None, metadata={"saved": False})
    statistic: Statistic | None = None

    op = "lookup"

    @property
    def cells(self) -> Cells:
        (cells,) = self.args
        assert isinstance(cells, Cells)
        return cells

    @property
    def kind(self) -> str:
        """That of its statistic, or empty."""
        return self.statistic.kind if self.statistic else ""

    @property
    def uses_target(self) -> bool:
        """Whether a training row's value would give its label away, were it not out-of-fold."""
        return self.kind in ("woe", "effect", "rate", "place")

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.values.take(values[0])

    def out_of_fold(self, folds: np.ndarray, *values: np.ndarray) -> np.ndarray:
        assert self.held_out is not None
        return np.asarray(self.held_out[folds, values[0]])

    def scalar(self, *terms: Term) -> Term:
        return scalar.element(terms[0], self.values.astype(float).tolist())

    def takes(self) -> tuple[Kind, ...]:
        return ("cell",)

    def fault(self) -> str | None:
        (cells,) = self.args
        return None if isinstance(cells, Cells) and len(self.values) == cells.size else "it needs one value per cell"

    def text(self) -> str:
        (cells,) = self.args
        keys = ", ".join(arg.text() for arg in cells.args) if isinstance(cells, Cross) else cells.text()
        return f"{self.label}({self.of} by {keys})" if self.of else f"{self.label}({keys})"

    def directions(self) -> tuple[int, ...]:
        (cells,) = self.args
        return (_trend(self.values[: cells.intervals]) if isinstance(cells, Bins) else 0,)


class Rank(Lookup):
    """A level's place in its category's own order. It reads as the column itself."""

    op = "rank"

    @classmethod
    def over(cls, source: Formula, order: Sequence[str]) -> "Rank":
        ranks = np.append(np.arange(len(order), dtype=float), [np.nan, np.nan])
        return cls((Levels((source,), tuple(order)),), ranks, "order", statistic=Statistic("order"))

    def text(self) -> str:
        return self.cells.text()

    def direction(self, column: str) -> int:
        return 1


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

    @cached_property
    def _segments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's left end and slope."""
        left, slope = np.full(len(self.values), float(self.origin)), np.zeros(len(self.values))
        left[: len(self.knots)] = self.knots
        with np.errstate(all="ignore"):
            slope[: len(self.knots) - 1] = np.diff(self.values[: len(self.knots)]) / np.diff(self.knots)
        return left, np.where(np.isfinite(slope), slope, 0.0)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x, cells), (left, slope) = values, self._segments
        # Unlike np.clip, these give a number for NaN, whose cell's slope is 0.
        height = np.fmin(np.fmax(x, self.origin), self.knots[-1])
        height -= left.take(cells)
        height *= slope.take(cells)
        height += self.values.take(cells)
        return height

    def scalar(self, *terms: Term) -> Term:
        (x, cell), last = terms, float(self.knots[-1])
        left, slope, start = (scalar.element(cell, part.tolist()) for part in (*self._segments, self.values))
        within = scalar.case([(x > last, last), (x > float(self.origin), x)], float(self.origin))
        return start + scalar.call("multiply", within - left, slope)

    def takes(self) -> tuple[Kind, ...]:
        return ("number", "cell")

    def fault(self) -> str | None:
        number, bins = self.args
        if not isinstance(bins, Bins) or bins.args[0] is not number:
            return "a curve needs a number and that number's bins"
        if not (np.abs(self.knots) <= LARGEST).all() or (np.diff(self.knots) < 0).any():
            return "a curve's knots must be finite, and rise from its origin"
        if len(self.values) != bins.size or not (np.abs(self.values[: bins.intervals]) <= LARGEST).all():
            return "a curve needs one value per cell, and a finite one at each knot"
        return None

    def text(self) -> str:
        return f"{self.label}({self.args[0].text()})"

    def directions(self) -> tuple[int, ...]:
        return (_trend(self.values[: len(self.knots)]),) * 2


def _trend(values: np.ndarray) -> int:
    steps = np.diff(values)
    return 1 if (steps >= 0).all() else -1 if (steps <= 0).all() else 0
