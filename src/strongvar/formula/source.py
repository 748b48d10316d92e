"""The leaves of a formula: columns, as they are or without their special values."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.aggregates import aggregate_named
from strongvar.formula.node import Formula, Kind, walk
from strongvar.formula.scalar import Term


@dataclass(frozen=True, eq=False)
class Source(Formula):
    """A column as it is, special codes and infinities included. It takes no arguments."""

    name: str

    op = "column"

    def takes(self) -> tuple[Kind, ...]:
        return ()

    def text(self) -> str:
        plain = self.name.isidentifier() or aggregate_named(self.name)
        return self.name if plain else json.dumps(self.name, ensure_ascii=False)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def direction(self, column: str) -> int:
        return 1


@dataclass(frozen=True, eq=False)
class Ordinary(Formula):
    """A number column fit for arithmetic: its special codes and infinities are missing."""

    special: tuple[float, ...] = ()

    op = "ordinary"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x,) = values
        unfit = np.isinf(x)
        for code in self.special:
            unfit |= x == code
        return np.where(unfit, np.nan, x) if unfit.any() else x

    def scalar(self, *terms: Term) -> Term:
        (x,) = terms
        return scalar.case([(scalar.equal(x, float(code)), np.nan) for code in self.special], scalar.finite(x))

    def text(self) -> str:
        return self.args[0].text()

    def directions(self) -> tuple[int, ...]:
        return (1,)


def applied_to(formulas: Iterable[Formula], column: str) -> list[Formula]:
    """The nodes whose first argument is this column itself."""
    return [n for n in walk(formulas) if n.args and isinstance(n.args[0], Source) and n.args[0].name == column]
