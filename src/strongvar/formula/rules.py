"""A rule: a few conditions as one number, which is 1 where all of them hold and else 0."""

import json
from dataclasses import dataclass
from functools import reduce

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.arithmetic import operand
from strongvar.formula.cells import Levels
from strongvar.formula.comparisons import LevelTest
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term


class Rule(Formula):
    """A condition on a missing value does not hold, so a rule is never missing."""

    op, precedence = "rule", -1

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.asarray(reduce(np.logical_and, [x > 0 for x in values]), np.float64)

    def scalar(self, *terms: Term) -> Term:
        return scalar.case([(scalar.equal(scalar.fill(x, 0.0), 0.0), 0.0) for x in terms], 1.0)

    def takes(self) -> tuple[Kind, ...]:
        return tuple("number" for _ in range(max(len(self.args), 2)))

    def fault(self) -> str | None:
        return None if all(arg.precedence == 0 for arg in self.args) else "its arguments must be conditions"

    def text(self) -> str:
        return " and ".join(arg.text() for arg in self.args)

    def directions(self) -> tuple[int, ...]:
        return (1,) * len(self.args)


@dataclass(frozen=True, eq=False)
class IsMissing(Formula):
    """Whether a number, or a category's `Levels`, is missing or, `negated`, known."""

    negated: bool = False

    op, precedence = "is_missing", 0

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x,), (arg,) = values, self.args
        absent = x == arg.size - 2 if isinstance(arg, Levels) else np.isnan(x)
        return np.asarray(absent != self.negated, np.float64)

    def scalar(self, *terms: Term) -> Term:
        (x,), (arg,) = terms, self.args
        absent = scalar.equal(x, arg.size - 2) if isinstance(arg, Levels) else scalar.missing(x)
        return scalar.case([(absent, float(not self.negated))], float(self.negated))

    def takes(self) -> tuple[Kind, ...]:
        return ("cell",) if any(isinstance(arg, Levels) for arg in self.args) else ("number",)

    def text(self) -> str:
        return f"{operand(self.args[0], 1)} is {'not missing' if self.negated else 'missing'}"


@dataclass(frozen=True, eq=False)
class IsAmong(LevelTest):
    """Whether a category has one of the first `count` levels that its argument lists or, `negated`, another."""

    args: tuple[Levels]
    count: int
    negated: bool = False

    op = "is_among"

    @property
    def named(self) -> int:
        return self.count

    def fault(self) -> str | None:
        listed = isinstance(self.args[0], Levels) and 0 < self.count <= len(self.args[0].levels)
        return None if listed else "it needs some levels of a category"

    def text(self) -> str:
        (levels,) = self.args
        named = ", ".join(json.dumps(level, ensure_ascii=False) for level in levels.levels[: self.count])
        return f"{levels.text()} {'not in' if self.negated else 'in'} ({named})"
