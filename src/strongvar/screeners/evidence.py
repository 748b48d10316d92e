"""The default screener: a candidate's penalised table, judged by its marginal likelihood."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from strongvar.knobs import K
from strongvar.search.candidates import Candidate
from strongvar.search.state import State


@dataclass(frozen=True)
class Evidence:
    """Takes up to `most` candidates a round, the best first, refits all tables, and drops what then adds too little.

    A variable stays while its evidence exceeds its candidate's cost. Its weight is that evidence.
    """

    most: int = K("most", 12)

    def screen(self, candidates: Sequence[Candidate], state: State) -> dict[Candidate, float]:
        model = state.model

        def surplus(candidate: Candidate) -> float:
            term = candidate.term
            term.values = term.values * 0
            evidence = state.evidence[candidate] = term.tune(model.totals(candidate.codes, term.cells.size))
            # Others may yet make way for it, so the bar to enter is lower than the bar to stay.
            return evidence - K("enter", 0.7) * min(term.cost, term.cost * state.caution) + K("grace", 1.0)

        queue = [(-gain, i) for i, gain in enumerate(state.threads.map(surplus, candidates)) if gain > 0]
        heapq.heapify(queue)
        added = 0
        while queue and added < self.most:
            _, i = heapq.heappop(queue)
            # A gain mostly shrinks as others enter, so only the leader's needs renewing.
            gain = surplus(candidates[i]) if added else 1.0
            if gain <= 0:
                continue
            if added and queue and gain < -queue[0][0] * 0.8:
                heapq.heappush(queue, (-gain, i))
                continue
            state.add(candidates[i])
            added += 1
        if added:
            model.refresh()
            for _ in range(K("sweeps", 1)):
                model.sweep(retune=True)
            evidence = model.rescale(state.settings.max_variables, state.caution)
            for candidate in list(state.selected):
                if candidate.term in evidence:
                    state.selected[candidate] = state.evidence[candidate] = evidence[candidate.term]
                if candidate.term not in model.codes:
                    del state.selected[candidate]
            model.sweep()
        return dict(state.selected)
