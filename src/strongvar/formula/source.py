"""The leaves of a formula: columns, as they are or without their special values."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strongvar.formula.node import Formula


@dataclass(frozen=True, eq=False)
class Source(Formula):
    """A column as it is, special codes and infinities included. It takes no arguments."""

    name: str

    op = "column"

    def text(self) -> str:
        return self.name if self.name.isidentifier() else json.dumps(self.name, ensure_ascii=False)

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

    def text(self) -> str:
        return self.args[0].text()

    def directions(self) -> tuple[int, ...]:
        return (1,)
