"""A ratio in place of two columns' tables.

Where risk follows log(debt / income), a table for each column explains it all and leaves no residual to find the ratio
by. Yet the ratio says it in one variable. Sums and differences are not offered: two unrelated columns with about
the same slope would make one, and it would explain nothing.
"""

from itertools import combinations

import numpy as np

from strongvar import tuning
from strongvar.constructors.recipes import DIVIDE, formula_of, histograms, pairings
from strongvar.kernels.histograms import sums
from strongvar.search.state import Candidate, State

_ROWS = 2000


def mergers(columns: list[Candidate], state: State) -> list[Candidate]:
    """Candidates that each replace two of the columns, with about as much evidence as those have together."""
    rivals = state.rivals
    found: list[Candidate] = []
    free = [c for c in columns if c in rivals and c.term.gain > 10]
    h = state.model.derivatives[1, state.focus, :_ROWS]
    for pair in combinations(free, 2):
        recipes = [recipe for recipe in pairings(list(pair), state) if recipe[2] == DIVIDE]
        weaker, stronger = sorted(c.term.gain for c in pair)
        if (
            not recipes
            or weaker < tuning.MERGER_BALANCE * stronger
            or any(c in done.replaces for c in pair for done in found)
        ):
            continue
        both = sum(c.term.values[state.focus][c.codes[:_ROWS]] for c in pair)
        both = both - np.average(both, weights=h)
        G, H = histograms(recipes, slice(_ROWS), np.stack([h * both, h], axis=1, dtype=np.float32), state)
        if (G**2 / (H + 1e-9)).sum() > tuning.MERGER_SHARE * (h * both**2).sum():
            candidate = state.candidate(formula_of(recipes[0], state))
            if _surplus(candidate, pair, state) > 0:
                candidate.replaces = pair
                found.append(candidate)
    return found


def _surplus(candidate: Candidate, pair: tuple[Candidate, Candidate], state: State) -> float:
    """How much the model's evidence would rise with the candidate in the pair's place."""
    parts, term = state.model.derivatives.copy(), candidate.term
    g, h, _ = parts
    old = sum(c.term.values[:, c.codes] for c in pair)
    old = old - np.average(old, axis=1, weights=h)[:, None]
    g += h * old
    totals = sums(candidate.codes, parts, term.cells.size)
    term.tune(totals)
    G, H, _ = totals
    together = float((G * term.solve(term.factors(H), G, H)).sum()) / 2 - term.complexity
    apart = float((old * (g - h * old / 2)).sum()) - sum(
        c.term.penalty(c.term.values)[0] + c.term.complexity for c in pair
    )
    return together - apart + tuning.MERGER_BONUS
