"""Whether a candidate holds across parts of the rows."""

import numpy as np

from strongvar import tuning
from strongvar.search.state import Candidate, State


def holds(candidate: Candidate, state: State) -> bool:
    """Whether the parts of the rows gain from it on the whole, and most of them singly."""
    gains = candidate.trial() if candidate.trial else _gains_by_part(candidate, state)
    return bool(gains.sum() > 0 and np.count_nonzero(gains > 0) >= tuning.HOLDING_SHARE * np.count_nonzero(gains))


def _gains_by_part(candidate: Candidate, state: State) -> np.ndarray:
    """What each part of the rows gains from the table that the others give the candidate."""
    term = candidate.term.copy()
    term.values = np.zeros_like(term.values)
    term.tune(state.model.totals(candidate.codes, term.cells.size))
    sums = np.array([state.part_sums(candidate.codes, term.cells.size, margin) for margin in range(len(term.values))])
    parts, gains = np.ascontiguousarray(sums.transpose(1, 3, 0, 2)), []
    for G, V in parts:
        rest, mass = parts[:, 0].sum(axis=0) - G, (parts[:, 1].sum(axis=0) - V).clip(0)
        table = term.constrain(term.solve(term.factors(mass), rest, mass), mass)
        gains.append((table * (G - V * table / 2)).sum())
    return np.array(gains)
