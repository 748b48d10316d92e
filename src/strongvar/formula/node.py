"""What every operator has in common."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from strongvar.formula.scalar import Term

# A date counts as a number.
Kind: TypeAlias = Literal["number", "category", "cell"]
Node = TypeVar("Node", "Formula", Term)

OPERATORS: dict[str, type["Formula"]] = {}


class Uncached:
    """A dataclass whose pickles and copies hold its fields, and nothing that was cached from them."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, eq=False)
class Formula(Uncached):
    """One node of a formula. A subclass that sets `op` is an operator; its other fields are what it learned.

    Nodes compare by identity, so a node that two formulas share is computed once. `args` are its operands.

    Examples
    --------
    >>> Divide((Source((), "debt"), Source((), "income"))).text()
    'debt / income'
    """

    args: tuple["Formula", ...]

    op: ClassVar[str]
    # How tightly the printed form binds: a rule -1, a comparison 0, a sum 1, a product 2, a name or a call 3.
    precedence: ClassVar[int] = 3
    gives: ClassVar[Kind] = "number"

    def __init_subclass__(cls) -> None:
        if "op" in vars(cls):
            OPERATORS[cls.op] = cls

    def compute(self, *values: Any) -> Any:
        """The node's value for each row, from its arguments' values. A number is missing as NaN."""
        raise NotImplementedError

    def scalar(self, *terms: Term) -> Term:
        """The same for one row, in the portable form that `predict_record` and the exports are made from."""
        raise NotImplementedError

    def takes(self) -> tuple[Kind, ...]:
        """What each argument must give."""
        return ("number",)

    def fault(self) -> str | None:
        """What is wrong with the learned fields, as read from a model file, if anything is."""
        return None

    def text(self) -> str:
        return f"{self.op}({', '.join(arg.text() for arg in self.args)})"

    def directions(self) -> tuple[int, ...]:
        """How the value moves as each argument rises, whatever the others are: 1 up, -1 down, 0 unknown."""
        return (0,) * len(self.args)

    @property
    def is_condition(self) -> bool:
        """Whether it holds or not, and so is 1 or 0."""
        return self.precedence <= 0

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


def is_out_of_fold(node: Formula) -> bool:
    """Whether training rows get other values from it than scoring does. It then has `out_of_fold(folds, *values)`."""
    return getattr(node, "held_out", None) is not None


def rewritten(formulas: Iterable[Formula], changes: Mapping[Formula, Mapping[str, Any]]) -> dict[Formula, Any]:
    """Each node's successor, once some nodes have these new fields. Nodes that read none of those stay as they are."""
    new: dict[Formula, Any] = {}
    for node in walk(formulas):
        args = tuple(new[arg] for arg in node.args)
        new[node] = replace(node, args=args, **changes.get(node, {})) if node in changes or args != node.args else node
    return new


def walk(formulas: Iterable[Node]) -> list[Node]:
    """Every node of the formulas once, each after its arguments."""
    seen: dict[Node, None] = {}
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(formulas))]
    while stack:
        node, args = stack[-1]
        for arg in args:
            if arg not in seen:
                stack.append((arg, iter(arg.args)))
                break
        else:
            stack.pop()
            if node is not None:
                seen[node] = None
    return list(seen)
