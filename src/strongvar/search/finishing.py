"""The end of a fit: a few passes over all rows confirm the search's terms and fit their tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strongvar.formula import Bins, Cells, Source
from strongvar.kernels.histograms import add_table
from strongvar.knobs import K
from strongvar.model import Head, Variable
from strongvar.search.searching import Found
from strongvar.search.settings import Settings
from strongvar.search.trace import Trial
from strongvar.statistics import passes
from strongvar.statistics.additive import Additive
from strongvar.statistics.centring import centred
from strongvar.statistics.losses import Loss
from strongvar.statistics.objective import Objective
from strongvar.statistics.relearning import relearn
from strongvar.statistics.rows import Rows
from strongvar.statistics.simplifying import simplified, term_of, variable_of, with_values
from strongvar.statistics.terms import Term

# Passes to converge before the terms are confirmed, and after.
_PASSES = (K("passes1", 6), K("passes2", 16))
_SIMPLIFYING_ROWS = 8000


def finish(found: Found, sample: Rows, source: passes.Source, settings: Settings) -> Additive:
    """Relearn the lookups, confirm the terms and fit their tables on the source, of which the sample is part."""
    (rows,) = source.run([len])
    trace, terms = found.trace, [term.copy() for term in found.terms]
    if rows > trace.search_rows:
        far_more = rows > 2.1 * trace.search_rows
        bounded = sample.take(np.argsort(sample.draw, kind="stable")[: settings.search_rows]) if far_more else sample
        cells = relearn([t.cells for t in terms], bounded, source, settings.max_levels, recut=far_more, relist=True)
        terms = [_moved(term, new) for term, new in zip(terms, cells, strict=True)]
    model = Additive(source, found.objective, terms, found.intercept)
    if settings.form == "cascade":
        _fit_in_rounds(model)
    else:
        model.converge(_PASSES[0])
        model.redisperse()
        for term, evidence in model.confirm().items():
            trial = Trial(term.cells.text(), term.cells.columns, False, "all rows did not bear it out", evidence)
            trace.unconfirmed.append(trial)
        model.converge(_PASSES[1])
    return model


def _moved(term: Term, cells: Cells) -> Term:
    """The term over relearned cells, with its table carried over by the cells' names."""
    if cells is term.cells:
        return term
    if isinstance(cells, Bins) or any(isinstance(arg, Bins) for arg in cells.args):
        return replace(term, cells=cells)
    before = {label: cell for cell, label in enumerate(term.cells.labels())}
    return replace(
        term, cells=cells, values=term.values.take([before.get(label, -1) for label in cells.labels()], axis=1)
    )


def _fit_in_rounds(model: Additive) -> None:
    """Each round's tables on the residual of the earlier rounds, which stay as they are."""
    terms = model.terms
    done: list[Term] = []
    rounds = sorted({term.round for term in terms})
    for number in rounds:
        model.terms, model.fixed = [term for term in terms if term.round == number], done
        model.converge(max(2, min(12, 44 // len(rounds))))
        done = done + model.terms
    model.terms, model.fixed = done, []
    model.converge(1) if done else model.converge(4)


def variables_of(model: Additive, sample: Rows, manual: Sequence[Cells]) -> tuple[list[Variable], np.ndarray]:
    """The finished variables, in the order of the terms, and the intercept. Manual bins are not simplified."""
    few = sample.take(np.argsort(sample.draw, kind="stable")[:_SIMPLIFYING_ROWS], lazily=True)
    evaluate, margins = few.evaluator(), model.objective.margins(few, model.intercept)
    for term in model.terms:
        add_table(evaluate(term.cells).astype(np.uint8), term.values, margins)
    parts, share = model.objective.parts(few, margins), float(few.weight.sum()) / model.weight
    variables = [
        simplified(term, totals[1], evaluate(term.cells.args[0]), evaluate(term.cells), parts, share)
        if isinstance(term.cells, Bins) and term.cells not in manual
        else variable_of(term)
        for term, totals in zip(model.terms, model.totals, strict=True)
    ]
    variables, intercept = centred(variables, model.intercept, model.objective, model.source)
    return named(variables), intercept


def named(variables: Sequence[Variable]) -> list[Variable]:
    """A column's table takes the column's name, and any other its formula, numbered where those repeat."""
    names: dict[str, Variable] = {}
    for variable in sorted(variables, key=lambda variable: -variable.importance):
        column = variable.columns[0]
        name = text = column if variable.formula == Source((), column).text() else variable.formula
        copies = 1
        while name.casefold() in map(str.casefold, names):
            copies += 1
            name = f"{text} #{copies}"
        names[name] = variable
    given = {variable: name for name, variable in names.items()}
    return [replace(variable, name=given[variable]) for variable in variables]


def refitted(head: Head, rows: Rows, source: passes.Source, loss: Loss, cascade: bool) -> Head:
    """New tables on the source's rows, over the same cells."""
    objective = Objective.on(rows, loss)
    terms = [term_of(variable, objective.scale) for variable in head.variables]
    model = Additive(source, objective, terms, (head.intercept - objective.centre) / objective.scale)
    for count in (5, 8, 20):
        model.measure()
        model.redisperse()
        model.measure()
        model.tune()
        if cascade and count == 20:
            _fit_in_rounds(model)
        else:
            model.converge(count)
    variables = [with_values(variable, term) for variable, term in zip(head.variables, terms, strict=True)]
    variables, intercept = centred(variables, model.intercept, model.objective, source)
    return replace(head, intercept=intercept, variables=tuple(variables))
