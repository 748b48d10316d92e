"""The portable form of a formula: what one row computes, in a few primitives that every export can write.

Primitives never fail, and a missing number passes through them as SQL's NULL does. `Term.op` is one of:

    column, constant      an input, or a number; `data` holds the Column or the number
    + - * /               arithmetic that the caller knows to stay finite
    add subtract multiply divide      arithmetic on any numbers: missing unless the result is finite
    finite abs floor ln exp           `finite` turns infinities into missing
    sin cos asin sqrt
    translate             a text with each character of `data[0]` changed to that of `data[1]`
    folded                a level in small letters, and with plain spaces
    padded, contains      the text between two "_"; the condition that it holds `data`
    < = missing           conditions; a comparison with a missing number is false
    case                  condition, value, ..., otherwise
    fill, greatest        the first argument unless it is missing; the largest of numbers that are not missing
    interval              how many of the cuts in `data` are at or below a number that is not missing
    element               the entry of `data` at a cell
    find                  the cell that `data` maps a level or a whole number to, else the second argument
    pair                  first * `data` + second, as a 64-bit whole number
    whole                 a whole number held as a float, as an integer
    require               the second argument; an error with the message `data` if the first holds
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

# Databases bound the depth of an expression, so longer sums and cases are split.
_LONGEST = 64


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    op: str
    args: tuple["Term", ...] = ()
    data: Any = None

    def __add__(self, other: "Operand") -> "Term":
        extends = self.op == "+" and len(self.args) < _LONGEST
        return call("+", *(self.args if extends else [self]), other)

    def __sub__(self, other: "Operand") -> "Term":
        return call("-", self, other)

    def __mul__(self, other: "Operand") -> "Term":
        return call("*", self, other)

    def __truediv__(self, other: "Operand") -> "Term":
        return call("/", self, other)

    def __rtruediv__(self, other: float) -> "Term":
        return call("/", other, self)

    def __lt__(self, other: "Operand") -> "Term":
        return call("<", self, other)

    def __gt__(self, other: "Operand") -> "Term":
        return call("<", other, self)


# An int constant is a cell; a float constant is a number.
Operand: TypeAlias = Term | float


def term(value: Operand) -> Term:
    if isinstance(value, Term):
        return value
    return Term("constant", data=value if isinstance(value, int) else float(value))


def call(op: str, *args: Operand, data: Any = None) -> Term:
    return Term(op, tuple(map(term, args)), data)


def floor(x: Operand) -> Term:
    return call("floor", x)


def exp(x: Operand) -> Term:
    return call("exp", x)


def finite(x: Operand) -> Term:
    return call("finite", x)


def whole(x: Operand) -> Term:
    return call("whole", x)


def missing(x: Operand) -> Term:
    return call("missing", x)


def equal(a: Operand, b: Operand) -> Term:
    return call("=", a, b)


def fill(x: Operand, otherwise: Operand) -> Term:
    return call("fill", x, otherwise)


def greatest(*values: Operand) -> Term:
    return call("greatest", *values) if len(values) > 1 else term(values[0])


def case(branches: Iterable[tuple[Term, Operand]], otherwise: Operand) -> Term:
    flat, rest = [part for branch in branches for part in branch], term(otherwise)
    while len(flat) > _LONGEST:
        flat, rest = flat[:-_LONGEST], call("case", *flat[-_LONGEST:], rest)
    joins = rest.op == "case" and len(rest.args) < _LONGEST
    return call("case", *flat, *(rest.args if joins else [rest])) if flat else rest


def interval(x: Term, cuts: Iterable[float]) -> Term:
    cuts = tuple(cuts)
    return call("interval", x, data=cuts) if cuts else term(0)


def element(cell: Term, values: Iterable[Any]) -> Term:
    return call("element", cell, data=tuple(values))


def find(key: Term, cells: Mapping[Any, int], otherwise: Operand) -> Term:
    return call("find", key, otherwise, data=tuple(cells.items())) if cells else term(otherwise)


def require(fault: Term, value: Term, message: str) -> Term:
    return call("require", fault, value, data=message)
