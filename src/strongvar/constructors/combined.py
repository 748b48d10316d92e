"""Several constructors as one."""

from dataclasses import dataclass

from strongvar.search.stage import Constructor
from strongvar.search.state import Candidate, State


class Combined:
    """Proposes what each of its `parts` does.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Combined(Woe(), Logarithm()), Lasso())]).fit(X, y)
    """

    def __init__(self, *parts: Constructor) -> None:
        self.parts = parts

    def propose(self, state: State) -> list[Candidate]:
        return [candidate for part in self.parts for candidate in part.propose(state)]

    def __repr__(self) -> str:
        return f"Combined({', '.join(map(repr, self.parts))})"


@dataclass(frozen=True)
class WhileUseful:
    """Proposes what its constructor does, until the model has refused all of that in so many rounds in a row."""

    constructor: Constructor
    patience: int = 1

    def propose(self, state: State) -> list[Candidate]:
        rounds: list[list[Candidate]] = state.remember((self, state.focus), list)
        latest = [candidate for proposed in rounds[-self.patience :] for candidate in proposed]
        if len(rounds) >= self.patience and not state.optimistic and not any(c in state.selected for c in latest):
            return []
        rounds.append([c for c in self.constructor.propose(state) if c not in state.selected])
        return rounds[-1]
