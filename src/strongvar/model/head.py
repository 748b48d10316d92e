"""The additive part of a model: intercept + contributions, through a link."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from strongvar.formula import Bins, Cells, Curve, Formula, Lookup

Link: TypeAlias = Literal["logit", "identity", "softmax"]


@dataclass(frozen=True, eq=False, repr=False)
class Variable:
    """A formula, and the table that turns its value into a contribution.

    `values` has a row per margin (one, or one per class) and a column per cell. It is centred on the training rows,
    and 0 in cells for missing and unseen values that no training row fell in. `shares` is the training weight in
    each cell, adding up to 1. With an `origin` the table is a curve (see `Curve`), else steps. `smoothing` is what a
    refit needs to know about the table's penalty; scoring ignores it.
    """

    name: str
    cells: Cells
    values: np.ndarray
    shares: np.ndarray
    round: int = 1
    importance: float = 0.0
    origin: float | None = None
    smoothing: dict[str, Any] = field(default_factory=dict)

    @property
    def formula(self) -> str:
        return self.cells.text()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.cells.columns

    @cached_property
    def tables(self) -> tuple[Formula, ...]:
        """The contribution to each margin, as a formula."""
        if self.origin is None:
            return tuple(Lookup((self.cells,), row, "table") for row in self.values)
        assert isinstance(self.cells, Bins)
        return tuple(Curve((self.cells.args[0], self.cells), self.origin, row) for row in self.values)

    def __repr__(self) -> str:
        return f"Variable({self.formula!r}, round={self.round}, importance={self.importance:.3f})"


@dataclass(frozen=True, eq=False)
class Head:
    """`classes` is sorted, and empty for regression. A binary margin is the log-odds of `classes[event]`.

    `offset` is a formula whose value is added to the margin, with 0 for missing.
    """

    link: Link
    intercept: np.ndarray
    variables: tuple[Variable, ...]
    classes: tuple[Any, ...] = ()
    event: int = 1
    offset: Formula | None = None

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        """A row per row and a column per class, from margins with a row per margin."""
        if self.link == "logit":
            margins = np.insert(margins, 1 - self.event, 0.0, axis=0)
        odds = np.exp(margins - margins.max(axis=0))
        return (odds / odds.sum(axis=0)).T
