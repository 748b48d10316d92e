"""From fitted terms to variables that keep within a model's limit on lines."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Boxes, Curve, Evaluator, Levels
from strongvar.gam.additive import Additive
from strongvar.gam.simplifying import BoxTable, CategoryTable, NumberTable, Sample, Table, line_price
from strongvar.gam.terms import MOST_CELLS, Term
from strongvar.kernels.histograms import add_table
from strongvar.model import Variable
from strongvar.search.settings import Settings
from strongvar.training.folds import lowest
from strongvar.training.rows import Rows

_ROWS = 8000


def variables_of(model: Additive, sample: Rows, settings: Settings) -> list[Variable]:
    """The terms as variables, in their order, and still to be centred and named.

    Manual bins and forced crosses stay as they are, outside the limit, which grows with any variables beyond the usual
    number. In a cascade, later rounds have no say in how an earlier table is.
    """
    few, limits = sample.take(lowest(sample.draw, _ROWS), lazily=True), settings.limits
    evaluate, margins = few.evaluator(), model.objective.margins(few, model.intercept)
    share, cascade = float(few.weight.sum()) / model.weight, settings.form == "cascade"
    variables: list[Variable] = []
    for _, group in groupby(zip(model.terms, model.totals, strict=True), lambda pair: pair[0].round * cascade):
        together = list(group)
        for term, _ in together:
            add_table(evaluate(term.cells).astype(np.uint8), term.values, margins)
        derivatives = model.objective.derivatives(few, margins)
        tables = [_table(*pair, evaluate, derivatives, share, settings) for pair in together]
        free = [table for table in tables if type(table) is not Table]
        places = len(free) if cascade else max(len(free), limits.variables)
        price = line_price(free, limits.lines * places // limits.variables)
        simple = {table: table.variable(price) for table in tables}
        if price:
            evened = _evened(
                [table.term for table in free], [simple[table] for table in free], evaluate, derivatives[1]
            )
            simple.update(zip(free, evened, strict=True))
        variables += simple.values()
    return variables


def _table(
    term: Term, totals: np.ndarray, evaluate: Evaluator, derivatives: np.ndarray, share: float, settings: Settings
) -> Table:
    cells = term.cells
    most = settings.limits.pair_lines if len(cells.columns) > 1 else MOST_CELLS
    if cells in settings.manual or not isinstance(cells, Bins | Levels | Boxes):
        return Table(term, totals, most)
    if isinstance(cells, Bins):
        return NumberTable(term, totals, most, Sample(evaluate(cells.args[0]), evaluate(cells), derivatives, share))
    return (CategoryTable if isinstance(cells, Levels) else BoxTable)(term, totals, most)


def _evened(terms: Sequence[Term], variables: Sequence[Variable], evaluate: Evaluator, h: np.ndarray) -> list[Variable]:
    """The tables moved together to give about the margins that their terms did. No step changes its direction."""
    design = np.vstack([_design(variable, evaluate) for variable in variables])
    values = np.hstack([variable.values for variable in variables])
    lost = sum(term.values[:, evaluate(term.cells)] for term in terms) - values @ design
    for row, weight, missed in zip(values, h, lost, strict=True):
        weighted = design * weight
        anchor = np.eye(len(design)) * (tuning.LEAST_ROWS * weight.mean() + 1e-12)
        row += np.linalg.solve(weighted @ design.T + anchor, weighted @ missed)
    ends, evened = np.cumsum([variable.cells.size for variable in variables]), []
    for variable, table, mass in zip(
        variables, np.split(values, ends[:-1], 1), np.split(design.sum(1), ends), strict=False
    ):
        if isinstance(cells := variable.cells, Bins):
            old, new = variable.values[:, : cells.intervals], table[:, : cells.intervals]
            steps = np.where(np.diff(old) * np.diff(new) > 0, np.diff(new), 0.0)
            shape = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
            new[:] = shape + np.average(new - shape, 1, mass[: cells.intervals] + 1e-9, keepdims=True)
        evened.append(replace(variable, values=np.ascontiguousarray(table)))
    return evened


def _design(variable: Variable, evaluate: Evaluator) -> np.ndarray:
    """What each of the table's values adds to each row."""
    cells, units = variable.cells, np.eye(variable.cells.size)
    codes = evaluate(cells).astype(np.intp)
    if variable.origin is None:
        return units[:, codes]
    assert isinstance(cells, Bins)
    x = evaluate(cells.args[0])
    return np.array([Curve((cells.args[0], cells), variable.origin, unit).compute(x, codes) for unit in units])
