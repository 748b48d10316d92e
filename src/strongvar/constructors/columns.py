"""Single columns as candidates."""

import math
from dataclasses import dataclass

from strongvar import tuning
from strongvar.constructors.likeness import near_copies
from strongvar.constructors.pooling import pool
from strongvar.constructors.singles import singles
from strongvar.parameters.kinds import Part, documented
from strongvar.search.state import Candidate, State

# After the first round, only this many of the most promising are proposed again.
_REVISITED = 64


@documented
@dataclass(frozen=True)
class Columns(Part):
    """Each column with a table of its own; of a date also the month, day, weekday and hour, and days to other dates.

    Of near-copies, all but the best cost more. Where rows or events are few, the columns share one prior.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Columns(), Evidence())]).fit(X, y)
    """

    def propose(self, state: State) -> list[Candidate]:
        state.remember("priced", lambda: _price(state))
        return sorted(singles(state), key=lambda c: -state.evidence.get(c, math.inf))[
            : None if state.round == 1 else _REVISITED
        ]


def _price(state: State) -> None:
    places = {column: at for at, column in enumerate(singles(state))}
    copies = {c for group in near_copies(state) for c in sorted(map(state.column, group), key=places.__getitem__)[1:]}
    for copy in copies:
        if not copy.term.forced:
            copy.term.cost = max(copy.term.cost, 0) + tuning.COPY_COST
    if places:
        pool(list(places), copies, state)
