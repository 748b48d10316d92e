"""Which terms earn their place once the others may be rescaled to stand in for them."""

from collections.abc import Sequence

import numpy as np

from strongvar import tuning
from strongvar.gam.linear import without
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import spread_table


def gram(codes: Sequence[np.ndarray], tables: Sequence[np.ndarray], h: np.ndarray) -> np.ndarray:
    """The Hessian of the loss in the tables' scales, with the intercept's last."""
    total = np.zeros((len(tables) + 1,) * 2)
    for k, root in enumerate(np.sqrt(h)):
        for start in range(0, len(root), 4096):
            block = slice(start, start + 4096)
            columns = np.empty((len(total), len(root[block])), np.float32)
            for column, cells, table in zip(columns, codes, tables, strict=False):
                spread_table(cells[block], table[k], root[block], column)
            columns[-1] = root[block]
            total += columns @ columns.T
    return total


def prune(
    terms: Sequence[Term], hessian: np.ndarray, grads: np.ndarray, budget: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Drop the weakest term until each one's evidence covers its cost and they fit the budget, if there is one.

    `hessian` is from `gram`, and `grads` has each table's product with the gradients. Returns the Newton scale of
    each table, 0 for a dropped one, and its evidence, at the time it was dropped.
    """
    penalties = 2 * np.array([term.penalty(term.values)[0] for term in terms])
    gain, complexity, cost = np.array([(term.gain, term.complexity, term.cost) for term in terms]).T
    matrix = hessian[:-1, :-1] - np.outer(hessian[-1, :-1], hessian[-1, :-1]) / hessian[-1, -1]
    own = (np.abs(matrix.diagonal()) + np.abs(penalties)) * (1 + 1e-4) + 1e-9
    np.fill_diagonal(matrix, own)
    inverse = np.linalg.inv(matrix)
    scales = 1 + inverse @ (grads - penalties)
    kept, evidence = np.ones(len(terms), bool), np.zeros(len(terms))
    added, least = np.zeros(len(terms)), np.where(cost > tuning.THIN_COST, tuning.LEAST_GAIN, cost)
    while kept.any():
        unique = 1 / (inverse.diagonal()[kept] * own[kept])
        # What others share of a table is not charged for again.
        spared = np.minimum(-np.log(unique.clip(1e-9, 1)) / 2, complexity[kept] / 2)
        added[kept] = gain[kept] * np.minimum(unique * scales[kept].clip(0) ** 2, 4)
        evidence[kept] = added[kept] - complexity[kept] + spared
        surplus = np.where(kept, np.minimum(evidence - cost, added - least), np.inf)
        weakest = len(terms) - 1 - int(surplus[::-1].argmin())
        if budget is None or surplus[weakest] == np.inf or (surplus[weakest] > 0 and kept.sum() <= budget):
            break
        scales, inverse = without(scales, inverse, weakest)
        kept[weakest] = False
    return np.where(kept, scales.clip(0.05, 3), 0.0), evidence
