"""A finished variable as a term again, to fit its table on other rows."""

from dataclasses import replace

import numpy as np

from strongvar.formula import Bins
from strongvar.gam.simplifying import straightened, turns
from strongvar.gam.terms import Term
from strongvar.model import Variable


def term_of(variable: Variable, scale: float) -> Term:
    """A term to refit a variable with. A curve gets a few bins around each knot; `with_values` reads them back."""
    cells, values = variable.cells, variable.values / scale
    if variable.origin is not None:
        assert isinstance(cells, Bins)
        knots, pieces = np.append(variable.origin, cells.cuts), max(1, 100 // cells.intervals)
        points = np.unique(np.interp(np.arange(len(cells.cuts) * pieces + 1) / pieces, np.arange(len(knots)), knots))
        heights = [np.interp(points, knots, row[: len(knots)]) for row in values]
        values = np.hstack([heights, values[:, len(knots) :]])
        cells = replace(
            cells, cuts=np.unique(np.maximum(points[:-1] / 2 + points[1:] / 2, np.nextafter(points[:-1], np.inf)))
        )
    return Term(cells, np.ascontiguousarray(values), variable.direction, -np.inf, variable.round)


def with_values(variable: Variable, term: Term, totals: np.ndarray) -> Variable:
    """A number's table takes no further turn without evidence."""
    cells, values = variable.cells, term.values
    if isinstance(cells, Bins):
        assert isinstance(term.cells, Bins)
        count = term.cells.intervals
        if turns(values[:, :count]) > turns(variable.values[:, : cells.intervals]):
            values = np.hstack([straightened(term, totals), values[:, count:]])
        if variable.origin is not None:
            at_knots = term.cells.cuts.searchsorted(np.append(variable.origin, cells.cuts), side="right")
            values = np.hstack([values[:, at_knots], values[:, count:]])
    return replace(variable, values=values)
