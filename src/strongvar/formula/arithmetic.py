"""Arithmetic. A result is missing where an argument is, and where it is not finite, as with a zero denominator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.cells import exactly
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term


def finite(result: np.ndarray) -> np.ndarray:
    result[np.isinf(result)] = np.nan
    return result


def in_pairs(add: Callable[[Any, Any], Any], terms: Sequence[Any]) -> Any:
    """A sum whose depth, which databases bound, grows with the logarithm of its length."""
    half = len(terms) // 2
    return add(in_pairs(add, terms[:half]), in_pairs(add, terms[half:])) if half else terms[0]


def operand(node: Formula, precedence: int) -> str:
    return node.text() if node.precedence >= precedence else f"({node.text()})"


@dataclass(frozen=True, eq=False)
class Constant(Formula):
    """A number in a user's formula. Its one row broadcasts."""

    value: float

    op = "constant"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.array([self.value])

    def scalar(self, *terms: Term) -> Term:
        return scalar.term(float(self.value))

    def takes(self) -> tuple[Kind, ...]:
        return ()

    def fault(self) -> str | None:
        return None if np.isfinite(self.value) else "it must be finite"

    def text(self) -> str:
        return exactly(self.value)


def _sign(node: Formula) -> int:
    return int(np.sign(node.value)) if isinstance(node, Constant) else 0


class Binary(Formula):
    symbol: ClassVar[str]
    function: ClassVar[np.ufunc]

    def compute(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return finite(self.function(*values))

    def scalar(self, *terms: Term) -> Term:
        return scalar.call(self.op, *terms)

    def takes(self) -> tuple[Kind, ...]:
        return ("number", "number")

    def text(self) -> str:
        left, right = self.args
        return f"{operand(left, self.precedence)} {self.symbol} {operand(right, self.precedence + 1)}"


class Add(Binary):
    op, symbol, function, precedence = "add", "+", np.add, 1

    def directions(self) -> tuple[int, ...]:
        return (1, 1)


class Subtract(Binary):
    op, symbol, function, precedence = "subtract", "-", np.subtract, 1

    def directions(self) -> tuple[int, ...]:
        return (1, -1)


class Multiply(Binary):
    op, symbol, function, precedence = "multiply", "*", np.multiply, 2

    def directions(self) -> tuple[int, ...]:
        return (_sign(self.args[1]), _sign(self.args[0]))


@dataclass(frozen=True, eq=False)
class Divide(Binary):
    """`over_zero` has the results for a negative and for a positive amount over zero, where those are not missing.

    `sign` is that of the denominators in training, if they all had one: the other is then an unseen value.
    """

    over_zero: tuple[float, float] | None = None
    sign: int = 0

    op, symbol, function, precedence = "divide", "/", np.divide, 2

    def compute(self, *values: np.ndarray) -> np.ndarray:
        ratio, (amount, divisor) = super().compute(*values), values
        if self.over_zero and (zero := divisor == 0).any():
            return np.select([zero & (amount < 0), zero & (amount > 0)], self.over_zero, ratio)
        return ratio

    def scalar(self, *terms: Term) -> Term:
        ratio, (amount, divisor) = super().scalar(*terms), terms
        if not self.over_zero:
            return ratio
        low, high = map(float, self.over_zero)
        limit = scalar.case([(amount < 0.0, low), (amount > 0.0, high)], np.nan)
        return scalar.case([(scalar.equal(divisor, 0.0), limit)], ratio)

    def fault(self) -> str | None:
        sound = self.sign in (-1, 0, 1) and np.isfinite(self.over_zero or 0).all()
        return None if sound else "its results over zero must be finite, and its sign -1, 0 or 1"

    def directions(self) -> tuple[int, ...]:
        return (_sign(self.args[1]), 0)


class Log(Formula):
    """sign(x) · ln(1 + |x|): a logarithm that is defined, and rises, for every number."""

    op = "log"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x,) = values
        return np.sign(x) * np.log(1 + np.abs(x))

    def scalar(self, *terms: Term) -> Term:
        (x,) = terms
        size = scalar.call("ln", scalar.call("abs", x) + 1.0)
        return scalar.case([(x < 0.0, size * -1.0)], size)

    def text(self) -> str:
        return f"signed_log({self.args[0].text()})"

    def directions(self) -> tuple[int, ...]:
        return (1,)


class Abs(Formula):
    op = "abs"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return np.abs(values[0])

    def scalar(self, *terms: Term) -> Term:
        return scalar.call("abs", *terms)


@dataclass(frozen=True, eq=False)
class Linear(Formula):
    """bias + Σ weight · argument."""

    weights: tuple[float, ...]
    bias: float = 0.0

    op, precedence = "linear", 1

    def compute(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            products = [weight * x for weight, x in zip(self.weights, values, strict=True)]
            return finite(in_pairs(np.add, products) + float(self.bias))

    def scalar(self, *terms: Term) -> Term:
        add = partial(scalar.call, "add")
        products = [scalar.call("multiply", float(w), x) for w, x in zip(self.weights, terms, strict=True)]
        total = in_pairs(add, products)
        return add(total, float(self.bias)) if self.bias else total

    def takes(self) -> tuple[Kind, ...]:
        return tuple("number" for _ in self.weights)

    def fault(self) -> str | None:
        return None if self.weights and np.isfinite([*self.weights, self.bias]).all() else "it needs finite weights"

    def text(self) -> str:
        terms = [
            (w, f"{abs(w):.6g} * " * (abs(w) != 1) + operand(arg, 3))
            for w, arg in zip(self.weights, self.args, strict=True)
        ]
        if self.bias:
            terms.append((self.bias, f"{abs(self.bias):.6g}"))
        rest = "".join(f" {'-' if weight < 0 else '+'} {term}" for weight, term in terms[1:])
        return f"{'-' if terms[0][0] < 0 else ''}{terms[0][1]}{rest}"

    def directions(self) -> tuple[int, ...]:
        return tuple(1 if weight >= 0 else -1 for weight in self.weights)
