"""What every operator has in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

OPERATORS: dict[str, type["Formula"]] = {}


@dataclass(frozen=True, eq=False)
class Formula:
    """One node of a formula. A subclass that sets `op` is an operator; its other fields are what it learned.

    Nodes compare by identity, so a node that two formulas share is computed once.
    """

    args: tuple["Formula", ...]

    op: ClassVar[str]
    # How tightly the printed form binds: a sum 1, a product 2, a name or a call 3.
    precedence: ClassVar[int] = 3

    def __init_subclass__(cls) -> None:
        if "op" in vars(cls):
            OPERATORS[cls.op] = cls

    def compute(self, *values: Any) -> Any:
        """The node's value for each row, from its arguments' values. A number is missing as NaN."""
        raise NotImplementedError

    def text(self) -> str:
        return f"{self.op}({', '.join(arg.text() for arg in self.args)})"

    def directions(self) -> tuple[int, ...]:
        """How the value moves as each argument rises, whatever the others are: 1 up, -1 down, 0 unknown."""
        return (0,) * len(self.args)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, in the order of their first use."""
        return tuple(dict.fromkeys(name for arg in self.args for name in arg.columns))

    def direction(self, column: str) -> int:
        """How the value provably moves as a column that it reads rises: 1 up, -1 down, 0 unknown."""
        signs = {
            sign * arg.direction(column)
            for sign, arg in zip(self.directions(), self.args, strict=True)
            if column in arg.columns
        }
        return signs.pop() if len(signs) == 1 else 0


def walk(formulas: Iterable[Formula]) -> list[Formula]:
    """Every node of the formulas once, each after its arguments."""
    seen: dict[Formula, None] = {}

    def visit(node: Formula) -> None:
        if node not in seen:
            for arg in node.args:
                visit(arg)
            seen[node] = None

    for formula in formulas:
        visit(formula)
    return list(seen)
