"""A finished variable as a term again, to fit its table on other rows."""

from dataclasses import replace

import numpy as np

from strongvar.formula import Bins, Boxes
from strongvar.gam.simplifying import straightened, turns
from strongvar.gam.terms import Term, overlap_of
from strongvar.model import Variable
from strongvar.training.folds import lowest
from strongvar.training.rows import Rows

_ROWS = 8000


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


def keep_pure(term: Term, totals: np.ndarray, rows: Rows) -> Term:
    """A cross's tuned term with its `overlap`, from a sample of the rows whose sums are `totals`."""
    if not isinstance(boxes := term.cells, Boxes) or term.overlap is not None:
        return term
    few = rows.take(lowest(rows.draw, _ROWS), lazily=True)
    evaluate = few.evaluator()
    cells = evaluate(boxes)
    mass = few.weight * (totals[2].mean(axis=0) / np.bincount(cells, few.weight, boxes.size).clip(1e-300))[cells]
    axes = [kinds.take(evaluate(axis)) for axis, (_, kinds) in zip(boxes.args, boxes.kinds, strict=True)]
    return replace(term, overlap=overlap_of(axes, cells, boxes.size, mass) / term.lambda_)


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
