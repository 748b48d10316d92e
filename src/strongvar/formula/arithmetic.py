"""Arithmetic. A result is missing where an argument is, and where it is not finite, as with a zero denominator."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar.formula.node import Formula


def _finite(result: np.ndarray) -> np.ndarray:
    result[np.isinf(result)] = np.nan
    return result


def _operand(node: Formula, precedence: int) -> str:
    return node.text() if node.precedence >= precedence else f"({node.text()})"


class Binary(Formula):
    symbol: ClassVar[str]
    function: ClassVar[np.ufunc]

    def compute(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return _finite(self.function(*values))

    def text(self) -> str:
        left, right = self.args
        return f"{_operand(left, self.precedence)} {self.symbol} {_operand(right, self.precedence + 1)}"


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


class Divide(Binary):
    op, symbol, function, precedence = "divide", "/", np.divide, 2


class Log(Formula):
    """sign(x) · ln(1 + |x|): a logarithm that is defined, and rises, for every number."""

    op = "log"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x,) = values
        return np.sign(x) * np.log(1 + np.abs(x))

    def directions(self) -> tuple[int, ...]:
        return (1,)


@dataclass(frozen=True, eq=False)
class Linear(Formula):
    """bias + Σ weight · argument, added from left to right."""

    weights: tuple[float, ...]
    bias: float = 0.0

    op, precedence = "linear", 1

    def compute(self, *values: np.ndarray) -> np.ndarray:
        total = np.full(len(values[0]), self.bias)
        with np.errstate(all="ignore"):
            for weight, x in zip(self.weights, values, strict=True):
                total += weight * x
        return _finite(total)

    def text(self) -> str:
        terms = [(w, f"{abs(w):.3g} * {_operand(arg, 3)}") for w, arg in zip(self.weights, self.args, strict=True)]
        if self.bias:
            terms.append((self.bias, f"{abs(self.bias):.3g}"))
        rest = "".join(f" {'-' if weight < 0 else '+'} {term}" for weight, term in terms[1:])
        return f"{'-' if terms[0][0] < 0 else ''}{terms[0][1]}{rest}"

    def directions(self) -> tuple[int, ...]:
        return tuple(1 if weight >= 0 else -1 for weight in self.weights)
