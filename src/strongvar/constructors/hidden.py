"""Crosses of columns that are useless alone, which only trying them all can find."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from strongvar.kernels.grids import cross_evidence
from strongvar.search.state import State

KEPT = 24


def beyond_luck(
    codes: Sequence[np.ndarray], sizes: Sequence[int], order: int, parts: np.ndarray, state: State
) -> list[tuple[float, tuple[int, ...]]]:
    """The best of all pairs or triples of the coded columns, if their evidence is more than so many tries would give.

    Each comes with that surplus. The codes of two columns together must fit in a byte.
    """
    count = len(codes)
    if count < order:
        return []
    if order == 2:
        groups = np.column_stack([np.full(math.comb(count, 2), count), *np.triu_indices(count, 1)])
    else:
        groups = np.array(list(combinations(range(count), 3)))
    matrix, spans = np.array([*codes, np.zeros(len(parts), np.uint8)], np.uint8), np.array([*sizes, 1])
    scores = np.empty(len(groups))
    state.threads.split(lambda part: cross_evidence(matrix, spans, groups[part], parts, scores[part]), len(groups))
    state.screened += len(groups)
    scores -= math.log(len(groups))
    best = np.flatnonzero(scores > 0)
    best = best[np.argsort(-scores[best], kind="stable")[:KEPT]]
    return [(float(scores[i]), tuple(groups[i, -order:].tolist())) for i in best]
