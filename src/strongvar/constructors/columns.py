"""Single columns as candidates."""

import math
from dataclasses import dataclass

from strongvar import tuning
from strongvar.constructors.likeness import Likeness, near_copies
from strongvar.constructors.pooling import information, pool
from strongvar.constructors.singles import singles
from strongvar.parameters.kinds import Part, documented
from strongvar.search.state import Candidate, State
from strongvar.table.names import names_nothing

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
        found = singles(state)
        # The recipe's formulas go first, lest their columns pass for many weak ones.
        first = not state.settings.recipe or state.settings.columns_only
        if state.round >= (1 if first else min(3, state.settings.max_rounds)):
            state.remember("pooled", lambda: pool(_weak(found, state), state))
        found.sort(key=lambda c: -state.evidence.get(c, math.inf))
        return found[: None if state.round == 1 else _REVISITED]


def _copies(state: State) -> set[Candidate]:
    """Of each group of near-copies, all but the best."""
    places = {column: at for at, column in enumerate(singles(state))}
    groups = ([column for column in map(state.column, group) if column in places] for group in near_copies(state))
    return {column for group in groups for column in sorted(group, key=places.__getitem__)[1:]}


def _price(state: State) -> None:
    state.runs |= {name: run[0] for run in Likeness.of(state).runs() if not names_nothing(run[0]) for name in run}
    for copy in state.remember("copies", lambda: _copies(state)):
        if not copy.term.forced:
            copy.term.cost = max(copy.term.cost, 0) + tuning.DERIVED_COST


def _weak(columns: list[Candidate], state: State) -> list[Candidate]:
    """Those that no clear variable reads. On a small table no single column is clear, and on a thin one no near-copy
    can be told from the best of its kind.
    """
    size = information(state) / tuning.THIN
    least = math.inf if size < 4 else 2 * tuning.CLEAR
    clear = {n for c, evidence in state.selected.items() if evidence > least or len(c.columns) > 1 for n in c.columns}
    copies = () if size < 1 else state.remember("copies", lambda: _copies(state))
    return [column for column in columns if clear.isdisjoint(column.columns) and column not in copies]
