"""Judging a candidate that is offered in place of some of the model's variables."""

from collections.abc import Sequence

import numpy as np

from strongvar.kernels.histograms import sums
from strongvar.search.state import Candidate, State


def surplus_in_place_of(variables: Sequence[Candidate], candidate: Candidate, state: State) -> float:
    """How much the model's evidence would rise."""
    parts, term = state.model.derivatives.copy(), candidate.term
    g, h, _ = parts
    old = sum(c.term.values[:, c.codes] for c in variables)
    old = old - np.average(old, axis=1, weights=h)[:, None]
    g += h * old
    totals = sums(candidate.codes, parts, term.cells.size)
    term.tune(totals)
    G, H, _ = totals
    together = float((G * term.solve(term.factors(H), G, H)).sum()) / 2 - term.complexity
    apart = float((old * (g - h * old / 2)).sum()) - sum(
        c.term.penalty(c.term.values)[0] + c.term.complexity for c in variables
    )
    return together - apart
