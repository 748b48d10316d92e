"""Logarithms as candidates."""

from dataclasses import dataclass

from strongvar.constructors.woe import COST
from strongvar.formula import Log
from strongvar.search.state import Candidate, State


@dataclass(frozen=True)
class Logarithm:
    """sign(x) · ln(1 + |x|) of each number column, which is defined for zero and negative values too."""

    def propose(self, state: State) -> list[Candidate]:
        def remembered(name: str) -> Candidate:
            return state.remember((self, name), lambda: state.candidate(Log((state.number(name),)), COST))

        return [remembered(name) for name, column in state.pool.items() if column.kind == "number"]
