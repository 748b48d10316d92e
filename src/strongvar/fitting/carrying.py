"""Carrying terms over from a small sample to all rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strongvar.fitting.relearning import Relearner, lists_levels
from strongvar.formula import Bins
from strongvar.gam.terms import Term
from strongvar.preprocessing.binning import table_bins
from strongvar.search.settings import MAX_GRID_CELLS
from strongvar.search.state import State
from strongvar.training.rows import Rows

_LEAST_BINS = 32


def carried_over(terms: Sequence[Term], state: State, relearn: Relearner) -> list[Term]:
    """Copies over cells that are learned from all rows, each starting from about the table that it had."""
    relearn.list_levels([term.cells for term in terms])
    tables = [_encoded_if_outgrown(term, state, relearn) for term in terms]
    rows, moved = state.rows, []
    for old, term, cells in zip(terms, tables, relearn([term.cells for term in tables]), strict=True):
        if cells is old.cells:
            moved.append(old.copy())
            continue
        evaluate = rows.evaluator()
        if isinstance(cells, Bins):  # Far fewer rows now share a value, so there is room for more cuts.
            (formula,) = cells.args
            cells = table_bins(
                formula, evaluate(formula), rows.weight, max(cells.intervals, _LEAST_BINS), cells.special
            )
        values = table_like(old.values[:, state.evaluate(old.cells)], evaluate(cells), cells.size, rows)
        moved.append(replace(old, cells=cells, values=values, direction=term.direction))
    return moved


def table_like(contributions: np.ndarray, codes: np.ndarray, size: int, rows: Rows) -> np.ndarray:
    """The table over these codes that gives the rows about these contributions."""
    mass = np.bincount(codes, rows.weight, size) + rows.weight.mean()
    return np.array([np.bincount(codes, margin * rows.weight, size) / mass for margin in contributions])


def _encoded_if_outgrown(term: Term, state: State, relearn: Relearner) -> Term:
    """Where all rows have more levels than a table holds, the term is over their encoding, as in the search."""
    if not lists_levels(term.cells) or relearn.wider[term.cells].size <= MAX_GRID_CELLS:
        return term
    state.focus = int(np.ptp(term.values, axis=1).argmax())
    return state.candidate(state.encoding(term.cells), term.cost, 1).term
