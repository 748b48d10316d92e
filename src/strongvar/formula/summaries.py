"""Operators across several numbers of one row. Unlike arithmetic, most pass over those that are missing."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.arithmetic import Linear, finite, in_pairs
from strongvar.formula.cells import exactly
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term


class Summary(Formula):
    """Missing only where all of its arguments are."""

    def takes(self) -> tuple[Kind, ...]:
        return tuple("number" for _ in range(max(len(self.args), 1)))

    def directions(self) -> tuple[int, ...]:
        return (1,) * len(self.args)


def _count(conditions: list[Term]) -> Term:
    return in_pairs(lambda a, b: a + b, [scalar.case([(holds, 1.0)], 0.0) for holds in conditions])


def _greatest(terms: tuple[Term, ...], sign: float) -> Term:
    first = in_pairs(scalar.fill, terms)
    filled = [scalar.fill(x, first) for x in terms]
    top = scalar.greatest(*filled) if sign > 0 else scalar.greatest(*(x * sign for x in filled)) * sign
    return scalar.case([(scalar.missing(first), np.nan)], top)


class Coalesce(Summary):
    """The first that is not missing."""

    op = "coalesce"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return reduce(lambda first, other: np.where(np.isnan(first), other, first), values)

    def scalar(self, *terms: Term) -> Term:
        return in_pairs(scalar.fill, terms)


class Max(Summary):
    op = "max"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return reduce(np.fmax, values)

    def scalar(self, *terms: Term) -> Term:
        return _greatest(terms, 1.0)


class Min(Summary):
    op = "min"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return reduce(np.fmin, values)

    def scalar(self, *terms: Term) -> Term:
        return _greatest(terms, -1.0)


class Spread(Summary):
    """The largest less the smallest."""

    op = "spread"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return finite(reduce(np.fmax, values) - reduce(np.fmin, values))

    def scalar(self, *terms: Term) -> Term:
        return scalar.call("subtract", _greatest(terms, 1.0), _greatest(terms, -1.0))

    def directions(self) -> tuple[int, ...]:
        return (0,) * len(self.args)


class Mean(Summary):
    op = "mean"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        absent = [np.isnan(x) for x in values]
        with np.errstate(all="ignore"):
            total = in_pairs(np.add, [np.where(gap, 0.0, x) for gap, x in zip(absent, values, strict=True)])
            return finite(total / (len(values) - sum(absent)))

    def scalar(self, *terms: Term) -> Term:
        total = in_pairs(partial(scalar.call, "add"), [scalar.fill(x, 0.0) for x in terms])
        return scalar.call("divide", total, scalar.term(float(len(terms))) - _count([*map(scalar.missing, terms)]))


@dataclass(frozen=True, eq=False)
class CountAbove(Summary):
    """How many are greater than the threshold."""

    threshold: float = 0.0

    op = "count_above"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(reduce(np.fmax, values)), np.nan, sum(x > self.threshold for x in values))

    def scalar(self, *terms: Term) -> Term:
        count = _count([x > float(self.threshold) for x in terms])
        return scalar.case([(scalar.missing(in_pairs(scalar.fill, terms)), np.nan)], count)

    def fault(self) -> str | None:
        return None if np.isfinite(self.threshold) else "its threshold must be finite"

    def text(self) -> str:
        return f"{self.op}({exactly(self.threshold)}, {', '.join(arg.text() for arg in self.args)})"


class CountMissing(Summary):
    """Never missing itself."""

    op = "count_missing"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return sum((np.isnan(x) for x in values), np.zeros(1))

    def scalar(self, *terms: Term) -> Term:
        return _count([*map(scalar.missing, terms)])

    def directions(self) -> tuple[int, ...]:
        return (0,) * len(self.args)


class Trend(Formula):
    """The least-squares slope from each argument to the next. It is missing where any of them is."""

    op = "trend"

    @property
    def _line(self) -> Linear:
        steps = np.arange(len(self.args)) - (len(self.args) - 1) / 2
        return Linear(self.args, tuple((steps / (steps @ steps)).tolist()))

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self._line.compute(*values)

    def scalar(self, *terms: Term) -> Term:
        return self._line.scalar(*terms)

    def takes(self) -> tuple[Kind, ...]:
        return tuple("number" for _ in range(max(len(self.args), 2)))

    def directions(self) -> tuple[int, ...]:
        return self._line.directions()
