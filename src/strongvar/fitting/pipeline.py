"""One fit, top down: search on rows in memory, and fit the tables on all rows."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import ThreadpoolController

from strongvar.errors import InputError
from strongvar.fitting.base_rate import at_base_rate
from strongvar.fitting.controls import force
from strongvar.fitting.coverage import covered
from strongvar.fitting.full_data import FullDataRounds, carried_over, unconfirmed
from strongvar.fitting.lines import variables_of
from strongvar.fitting.new_levels import Room
from strongvar.fitting.recipe import default_stages
from strongvar.fitting.relearning import Relearner
from strongvar.formula import Bins, Boxes, Cells, Formula, Source
from strongvar.gam.additive import Additive
from strongvar.gam.centring import centred
from strongvar.gam.families import Family, family_for
from strongvar.gam.objective import Objective
from strongvar.gam.terms import Term
from strongvar.model import Head, Variable
from strongvar.model.record import Notice
from strongvar.search.held_out import HeldOut
from strongvar.search.loop import run
from strongvar.search.settings import Settings
from strongvar.search.state import State
from strongvar.search.trace import Progress, Trace
from strongvar.training.counts import dealt_into_folds, divisible
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.splits import search_split
from strongvar.training.threads import Threads

_LIBRARIES = ThreadpoolController()
# Passes to converge before the terms are confirmed, and after.
_PASSES = (6, 16)
_FULL_DATA_PASSES = (3, 10)
_HELD_OUT = 0.05


@dataclass(frozen=True, eq=False)
class Fitted:
    """A search's head, from `rows` that are or stand for this much `evidence`.

    `additive` has the unsimplified term behind each of its variables, in their order. A scorecard has none, but has
    the formulas that were `forced` on it.
    """

    head: Head
    rows: Rows
    evidence: float
    trace: Trace
    additive: Additive | None = None
    warnings: tuple[Notice, ...] = ()
    forced: tuple[str, ...] = ()


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS's sums vary with the number of its threads."""
    return _LIBRARIES.limit(limits=1, user_api="blas")


def fit(
    training: Training,
    source: RowSource,
    settings: Settings,
    threads: Threads,
    validation: Rows | None,
    progress: Progress,
) -> Fitted:
    """Search on the training rows, which are all of the source's or a sample of them, and finish on the source."""
    sample, target, roles = training.rows, training.target, training.spec.roles
    family = family_for(len(target.classes), roles.loss)
    if divisible(sample):
        sample = dealt_into_folds(sample, training.spec.seed)
        source = source if training.source else MemorySource(sample, threads)
    with one_blas_thread():
        found = search(sample, family, settings, threads, validation, progress)
        progress("fitting the tables on all rows")
        additive = finish(found, sample, source, settings, recruit=True)
        offset, exposure = (None if name is None else Source((), name) for name in (roles.offset, roles.exposure))
        head = Head(
            family.link,
            additive.intercept,
            tuple(variables_of(additive, sample, settings)),
            target.classes,
            target.event,
            offset,
            loss=roles.loss,
            exposure=exposure,
        )
        head = covered(head, sample, source, Room(settings.max_levels))
        variables, intercept = centred(head.variables, additive.intercept, additive.objective, source)
    order = sorted(range(len(variables)), key=lambda i: -variables[i].importance)
    additive.terms = [additive.terms[i] for i in order]
    head = replace(head, intercept=intercept, variables=tuple(variables[i] for i in order))
    found.trace.unused = unused(sample.table.columns, head, found.trace)
    return Fitted(at_base_rate(head, settings.class_shares, source), sample, additive.weight, found.trace, additive)


def bin_formula(formula: Formula, rows: Rows, family: Family, settings: Settings, threads: Threads) -> Variable:
    """The formula's cells, and a first table. The rows have its columns alone, and other variables as their offset."""
    settings = replace(settings, forced=(formula,), max_variables=1, max_rounds=1)
    found = search(rows, family, settings, threads)
    return variables_of(finish(found, rows, MemorySource(rows, threads), settings), rows, settings)[0]


def unused(columns: Iterable[str], head: Head, trace: Trace) -> dict[str, str]:
    """For each column that no variable reads, what last became of it on its own."""
    trials = [*(trial for step in trace.rounds for trial in step.trials), *trace.unconfirmed]
    last = {trial.columns[0]: trial for trial in trials if len(trial.columns) == 1}
    read = {name for variable in head.variables for name in variable.inputs}
    reasons = {name: "did not help on held-out rows" if trial.kept else trial.reason for name, trial in last.items()}
    return {name: reasons.get(name, "adds too little") for name in columns if name not in read}


@dataclass(frozen=True, eq=False)
class Found:
    """The search's terms, with their tables as its own rows left them."""

    terms: list[Term]
    intercept: np.ndarray
    objective: Objective
    trace: Trace
    state: State


def search(
    sample: Rows,
    family: Family,
    settings: Settings,
    threads: Threads,
    validation: Rows | None = None,
    progress: Progress = lambda line: None,
) -> Found:
    """Run the loop on at most `search_rows` of the sample. Without validation rows, it holds out some of its own."""
    _check(sample, family, settings)
    if (share := 0 if validation else settings.validation_fraction) is None:
        # The score itself stops the library's own stages, unless other times or groups may differ. Under several
        # classes, no direction keeps an encoding's table from reading the folds.
        alike = sample.time is None and not sample.grouped and family.margins == 1
        share = 0 if alike and settings.recipe and settings.requirement is None else _HELD_OUT
    rows, aside = search_split(sample, share, settings.search_rows, classes=bool(family.classes))
    state = State(rows, Objective.on(rows, family), settings, threads)
    force(state)
    held_out = HeldOut(validation or aside, state)
    trace = run(settings.stages or default_stages(settings), state, held_out, progress)
    return Found(held_out.terms[trace.chosen], held_out.intercepts[trace.chosen], state.model.objective, trace, state)


def _check(sample: Rows, family: Family, settings: Settings) -> None:
    for name in (name for name, sign in settings.monotone.items() if sign):
        if family.margins > 1:
            raise InputError("monotone constraints need a binary or a numeric target, not several classes")
        if (
            name in sample.table.columns
            and (column := sample.table.columns[name]).kind == "category"
            and not column.order
        ):
            raise InputError(f"monotone names {name!r}, a category, whose levels have no order")
    for name in (name for pair in settings.places for name in pair if name not in sample.table.columns):
        raise InputError(f"places names {name!r}, which is left out")
    for name in (name for formula in settings.forced for name in formula.columns):
        if name not in sample.table.columns:
            raise InputError(f"column {name!r} is forced in, but it is absent or left out")


def finish(found: Found, sample: Rows, source: RowSource, settings: Settings, recruit: bool = False) -> Additive:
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
        model.converge(_FULL_DATA_PASSES[0])
        stages = default_stages(settings)
        FullDataRounds(model, found.terms, found.state, relearn).run(stages[-1].constructor, trace)
        model.converge(_FULL_DATA_PASSES[1])
    else:
        model.converge(_PASSES[0])
        model.redisperse()
        if rows > trace.search_rows or settings.stages or settings.forced:
            evidence = model.select(sample, settings.max_variables, settings.limits.worth)
            trace.unconfirmed += [unconfirmed(term, evidence[term]) for term in evidence if term not in model.terms]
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
    if isinstance(cells, Bins | Boxes) or any(isinstance(arg, Bins) for arg in cells.args):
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
