"""A formula that may become a variable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strongvar.formula import Bins, Cells, Cross, Formula
from strongvar.statistics.terms import Term


@dataclass(eq=False)
class Candidate:
    """A formula with the term that it would be in the model, and each search row's cell in that term.

    `replaces` has any variables that it is offered in place of.
    """

    formula: Formula
    term: Term
    codes: np.ndarray
    replaces: tuple["Candidate", ...] = ()

    @property
    def cells(self) -> Cells:
        return self.term.cells

    @property
    def columns(self) -> tuple[str, ...]:
        return self.formula.columns

    @cached_property
    def text(self) -> str:
        return self.formula.text()

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for the same formula. A grid's cuts are part of its formula."""
        axes = self.cells.args if isinstance(self.cells, Cross) else ()
        return (self.text, *(axis.cuts.tobytes() for axis in axes if isinstance(axis, Bins)))
