"""The default screener: a candidate's penalised table, judged by its marginal likelihood."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from strongvar import tuning
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State
from strongvar.search.steadiness import holds


def above_entry(evidence: float, cost: float) -> float:
    """By how much a newcomer clears the bar to enter."""
    return evidence - tuning.ENTRY_SHARE * cost + tuning.ENTRY_GRACE


@documented
@dataclass(frozen=True)
class Evidence(Part):
    """Takes candidates, the best first, refits all tables, and drops what then adds too little.

    A variable stays while its evidence exceeds its candidate's cost. Its weight is that evidence. One over several
    columns enters only if most parts of the rows, or most periods, gain from the table that the others give it.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), Evidence(most=5))]).fit(X, y)
    """

    most: int = 12

    _parameters: ClassVar = {
        "most": whole("The most new picks a round.", 1),
    }

    def screen(self, candidates: Sequence[Candidate], state: State) -> dict[Candidate, float]:
        model = state.model

        def surplus(candidate: Candidate) -> float:
            term = candidate.term
            term.values = term.values * 0
            evidence = state.evidence[candidate] = term.tune(model.totals(candidate.codes, term.cells.size))
            if len(candidate.columns) == 1 or term.pooled:
                return above_entry(evidence, term.cost)
            term.cost = max(term.cost, tuning.DERIVED_COST)
            return evidence - term.cost

        added: list[Candidate] = []
        for candidate in candidates:
            if candidate.replaces and all(old in state.rivals for old in candidate.replaces):
                for old in candidate.replaces:
                    state.remove(old)
                model.refresh()
                state.add(candidate)
                added.append(candidate)
        candidates = [candidate for candidate in candidates if candidate not in state.selected]
        queue = [(-gain, i) for i, gain in enumerate(state.threads.map(surplus, candidates)) if gain > 0]
        heapq.heapify(queue)
        while queue and len(added) < self.most:
            _, i = heapq.heappop(queue)
            # A gain mostly shrinks as others enter, so only the leader's needs renewing.
            if added and (gain := surplus(candidates[i])) < (-0.8 * queue[0][0] if queue else 0):
                if gain > 0:
                    heapq.heappush(queue, (-gain, i))
                continue
            if len(candidates[i].columns) > 1 and not holds(candidates[i], state):
                state.unsteady.add(candidates[i])
                continue
            state.add(candidates[i])
            added.append(candidates[i])
        if added:
            model.refresh()
            model.sweep(retune=True)
            evidence = model.rescale(state.settings.max_variables)
            for candidate in list(state.selected):
                if candidate.term in evidence:
                    state.selected[candidate] = state.evidence[candidate] = evidence[candidate.term]
                if candidate.term not in model.codes:
                    del state.selected[candidate]
            model.sweep()
        return dict(state.selected)
