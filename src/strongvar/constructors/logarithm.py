"""Logarithms as candidates."""

from dataclasses import dataclass

from strongvar.constructors.woe import COST
from strongvar.formula import Log
from strongvar.parameters.kinds import Part, documented
from strongvar.search.state import Candidate, State


@documented
@dataclass(frozen=True)
class Logarithm(Part):
    """sign(x) · ln(1 + |x|) of each number column, which is defined for zero and negative values too.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Logarithm(), Lasso())]).fit(X, y)
    """

    def propose(self, state: State) -> list[Candidate]:
        def remembered(name: str) -> Candidate:
            return state.remember((self, name), lambda: state.candidate(Log((state.number(name),)), COST))

        return [remembered(name) for name, column in state.pool.items() if column.kind == "number"]
