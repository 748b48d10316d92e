"""The default screener: a candidate's penalised table, judged by its marginal likelihood."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar import tuning
from strongvar.parameters.kinds import Part, documented, whole
from strongvar.search.state import Candidate, State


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


def holds(candidate: Candidate, state: State) -> bool:
    """Whether the parts of the rows gain from it on the whole, and most of them singly."""
    gains = candidate.trial() if candidate.trial else _gains_by_part(candidate, state)
    return bool(gains.sum() > 0 and np.count_nonzero(gains > 0) >= tuning.HOLDING_SHARE * np.count_nonzero(gains))


def _gains_by_part(candidate: Candidate, state: State) -> np.ndarray:
    """What each part of the rows gains from the table that the others give the candidate."""
    term = candidate.term
    sums = np.array([state.part_sums(candidate.codes, term.cells.size, margin) for margin in range(len(term.values))])
    parts, gains = np.ascontiguousarray(sums.transpose(1, 3, 0, 2)), []
    for G, V in parts:
        rest, mass = parts[:, 0].sum(axis=0) - G, (parts[:, 1].sum(axis=0) - V).clip(0)
        table = term.constrain(term.solve(term.factors(mass), rest, mass), mass)
        gains.append((table * (G - V * table / 2)).sum())
    return np.array(gains)
