"""Comparisons: 1 where they hold, 0 where they do not, and missing where a side is."""

import json
from dataclasses import dataclass
from operator import eq, ge, gt, le, lt, ne
from typing import Literal, TypeAlias

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.arithmetic import operand
from strongvar.formula.cells import Levels
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term

Relation: TypeAlias = Literal["<", "<=", ">", ">=", "=", "!="]

# What each gives where its left side is less than the right one, equal to it, and greater.
_RESULTS = {"<": (1, 0, 0), "<=": (1, 1, 0), ">": (0, 0, 1), ">=": (0, 1, 1), "=": (0, 1, 0), "!=": (1, 0, 1)}
_TESTS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "!=": ne}


@dataclass(frozen=True, eq=False)
class Compare(Formula):
    relation: Relation

    op, precedence = "compare", 0

    def compute(self, *values: np.ndarray) -> np.ndarray:
        left, right = values
        return np.where(np.isnan(left) | np.isnan(right), np.nan, _TESTS[self.relation](left, right))

    def scalar(self, *terms: Term) -> Term:
        left, right = terms
        less, equal, greater = map(float, _RESULTS[self.relation])
        absent = [(scalar.missing(side), np.nan) for side in terms]
        return scalar.case([*absent, (left < right, less), (left > right, greater)], equal)

    def takes(self) -> tuple[Kind, ...]:
        return ("number", "number")

    def text(self) -> str:
        return f" {self.relation} ".join(operand(side, 1) for side in self.args)

    def directions(self) -> tuple[int, ...]:
        less, _, greater = _RESULTS[self.relation]
        return (greater - less, less - greater)


class LevelTest(Formula):
    """Whether a category has one of the first `named` levels that its argument lists or, `negated`, another."""

    args: tuple[Levels]
    negated: bool

    precedence = 0

    @property
    def named(self) -> int:
        return 1

    @property
    def _results(self) -> np.ndarray:
        results = ((np.arange(self.args[0].size) < self.named) != self.negated).astype(float)
        results[-2] = np.nan
        return results

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self._results.take(values[0])

    def scalar(self, *terms: Term) -> Term:
        return scalar.element(terms[0], self._results.tolist())

    def takes(self) -> tuple[Kind, ...]:
        return ("cell",)


@dataclass(frozen=True, eq=False)
class IsLevel(LevelTest):
    """Whether a category has a level or, `negated`, another. Its argument lists that level first."""

    args: tuple[Levels]
    negated: bool = False

    op = "is_level"

    def fault(self) -> str | None:
        return None if isinstance(self.args[0], Levels) and self.args[0].levels else "it needs a level of a category"

    def text(self) -> str:
        (levels,) = self.args
        return f"{levels.text()} {'!=' if self.negated else '='} {json.dumps(levels.levels[0], ensure_ascii=False)}"
