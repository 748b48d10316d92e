"""The end of a fit: a few passes over all rows confirm the search's terms and fit their tables."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from strongvar.formula import Bins, Cells, Source
from strongvar.kernels.histograms import add_table
from strongvar.model import Variable
from strongvar.search.carrying import carried_over
from strongvar.search.recipe import default_stages
from strongvar.search.recruiting import Recruiter, trial
from strongvar.search.searching import Found
from strongvar.search.settings import Settings
from strongvar.statistics import passes
from strongvar.statistics.additive import Additive
from strongvar.statistics.folds import lowest
from strongvar.statistics.relearning import Relearner
from strongvar.statistics.rows import Rows
from strongvar.statistics.simplifying import simplified, variable_of
from strongvar.statistics.terms import Term

# Passes to converge before the terms are confirmed, and after.
_PASSES = (6, 16)
_RECRUITING_PASSES = (3, 10)
# A longer formula, such as a principal component's, is cut short to serve as a name.
_LONGEST_NAME = 200
_SIMPLIFYING_ROWS = 8000


def finish(found: Found, sample: Rows, source: passes.Source, settings: Settings, recruit: bool = False) -> Additive:
    """Relearn the lookups, confirm the terms and fit their tables on the source, of which the sample is part.

    With `recruit`, a source that is far larger than the search's rows may also add terms.
    """
    rows, weights = source.run([len, found.objective.weigh])
    trace, terms = found.trace, [term.copy() for term in found.terms]
    far_more = rows > min(2.1 * trace.search_rows, 1.4 * settings.search_rows)
    relearn = Relearner(found.state.rows if far_more else sample, source, settings.max_levels, far_more, relist=True)
    if far_more:
        found.state.evaluate.known.clear()  # The passes need the room.
        terms = carried_over(terms, found.state, relearn)
    elif rows > trace.search_rows:
        terms = list(map(_moved, terms, relearn([term.cells for term in terms])))
    model = Additive(source, found.objective.under(weights), terms, found.intercept)
    if settings.form == "cascade":
        fit_in_rounds(model)
    elif recruit and far_more and _may_go_on(found, settings):
        model.converge(_RECRUITING_PASSES[0])
        stages = default_stages()[: settings.max_rounds]
        Recruiter(model, found.terms, found.state, relearn).run(stages[-1].constructor, trace)
        model.converge(_RECRUITING_PASSES[1])
    else:
        model.converge(_PASSES[0])
        model.redisperse()
        for term, evidence in model.confirm(settings.max_variables).items():
            trace.unconfirmed.append(trial(term, False, "all rows did not bear it out", evidence))
        model.converge(_PASSES[1])
    return model


def _may_go_on(found: Found, settings: Settings) -> bool:
    """Not past the user's own rules for picking and stopping, nor once other times or groups have refused a round."""
    rows, trace = found.state.rows, found.trace
    refused = (rows.grouped or rows.time is not None) and trace.chosen < len(trace.rounds)
    return not (refused or settings.stages or settings.retires_columns or settings.requirement is not None)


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


def fit_in_rounds(model: Additive) -> None:
    """Each round's tables on the residual of the earlier rounds, which stay as they are."""
    terms = model.terms
    model.measure()  # So that a source codes its rows for all rounds at once.
    done: list[Term] = []
    totals: list[np.ndarray] = []
    rounds = sorted({term.round for term in terms})
    for number in rounds:
        model.terms, model.fixed = [term for term in terms if term.round == number], done
        model.converge(max(2, min(12, 44 // len(rounds))))
        done, totals = done + model.terms, totals + model.totals
    if not done:
        model.converge(4)
    model.terms, model.fixed, model.totals = done, [], totals


def variables_of(model: Additive, sample: Rows, settings: Settings) -> list[Variable]:
    """The terms as variables, in their order, and still to be centred and named.

    Manual bins are not simplified. In a cascade, later rounds have no say in how an earlier table is.
    """
    few = sample.take(lowest(sample.draw, _SIMPLIFYING_ROWS), lazily=True)
    evaluate, margins = few.evaluator(), model.objective.margins(few, model.intercept)
    share, variables = float(few.weight.sum()) / model.weight, []
    fitted = zip(model.terms, model.totals, strict=True)
    for _, group in groupby(fitted, lambda pair: pair[0].round if settings.form == "cascade" else 0):
        together = list(group)
        for term, _ in together:
            add_table(evaluate(term.cells).astype(np.uint8), term.values, margins)
        parts = model.objective.parts(few, margins)
        variables += [
            simplified(term, totals, evaluate(term.cells.args[0]), evaluate(term.cells), parts, share)
            if isinstance(term.cells, Bins) and term.cells not in settings.manual
            else variable_of(term)
            for term, totals in together
        ]
    return variables


def named(variables: Sequence[Variable]) -> list[Variable]:
    """A column's table takes the column's name, and any other its formula, numbered where those repeat."""
    names: dict[str, Variable] = {}
    for variable in sorted(variables, key=lambda variable: -variable.importance):
        column = variable.columns[0]
        short = variable.formula if len(variable.formula) <= _LONGEST_NAME else f"{variable.formula[:50].rstrip()} ..."
        name = text = column if variable.formula == Source((), column).text() else short
        copies = 1
        while name.casefold() in map(str.casefold, names):
            copies += 1
            name = f"{text} #{copies}"
        names[name] = variable
    given = {variable: name for name, variable in names.items()}
    return [replace(variable, name=given[variable]) for variable in variables]
