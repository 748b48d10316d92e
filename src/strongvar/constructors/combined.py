"""Several constructors as one."""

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
