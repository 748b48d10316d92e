"""Nodes between a model's tables and its outputs. They are rebuilt from the head, and never saved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from strongvar.formula import Formula, scalar
from strongvar.formula.scalar import Term


def _case(branches: Sequence[tuple[np.ndarray, Any]], otherwise: Any) -> np.ndarray:
    result = np.atleast_1d(otherwise)
    for condition, value in reversed(branches):
        result = np.where(condition, value, result)
    return result


# The builders of `scalar`, for arrays. A constant has one row, which broadcasts.
_ARRAYS = SimpleNamespace(
    term=lambda value: np.array([value]),
    exp=np.exp,
    floor=np.floor,
    equal=np.equal,
    case=_case,
    whole=lambda x: x.astype(np.int64),
    finite=lambda x: np.where(np.isinf(x), np.nan, x),
    fill=lambda x, otherwise: np.where(np.isnan(x), otherwise, x),
    greatest=lambda *values: reduce(np.maximum, values),
    element=lambda cells, values: np.array(values).take(cells),
    # A batch is watched for the fault, which lets the error name the row.
    require=lambda fault, value, message: value,
)


@dataclass(frozen=True, eq=False)
class Derived(Formula):
    """`rule(ops, *arguments)` is written once, and run on arrays for a batch and on terms for the exports."""

    rule: Callable[..., Any]

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return self.rule(_ARRAYS, *values)

    def scalar(self, *terms: Term) -> Term:
        return self.rule(scalar, *terms)


def constant(value: float) -> Formula:
    return Derived((), lambda ops: ops.term(float(value)))


def total(parts: Iterable[Formula]) -> Formula:
    """A running sum, so that a batch holds one part at a time."""
    return reduce(lambda left, right: Derived((left, right), lambda _, a, b: a + b), parts)


def first_equal(ops: Any, target: Any, values: Sequence[Any]) -> Any:
    """The position of the first value that equals the target, or the last position."""
    return ops.case([(ops.equal(value, target), at) for at, value in enumerate(values[:-1])], len(values) - 1)
