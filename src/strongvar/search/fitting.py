"""A whole fit: from labelled rows to a model."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from threadpoolctl import ThreadpoolController

from strongvar.formula import Source
from strongvar.model import Head, Model
from strongvar.search.finishing import finish, named, variables_of
from strongvar.search.searching import Progress, search
from strongvar.search.settings import Settings
from strongvar.search.trace import Trace
from strongvar.statistics import passes
from strongvar.statistics.additive import Additive
from strongvar.statistics.baseline import with_baseline
from strongvar.statistics.centring import centred
from strongvar.statistics.counts import dealt_into_folds, divisible
from strongvar.statistics.coverage import covered
from strongvar.statistics.labelling import Training
from strongvar.statistics.losses import loss_for
from strongvar.statistics.new_levels import Room
from strongvar.statistics.rows import Rows
from strongvar.statistics.threads import Threads

_LIBRARIES = ThreadpoolController()


@dataclass(frozen=True, eq=False)
class Fitted:
    """`additive` has the unsimplified term behind each of the model's variables, in their order."""

    model: Model
    trace: Trace
    additive: Additive


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS's sums vary with the number of its threads."""
    return _LIBRARIES.limit(limits=1, user_api="blas")


def fit(
    training: Training,
    source: passes.Source,
    settings: Settings,
    threads: Threads,
    validation: Rows | None = None,
    progress: Progress = lambda line: None,
) -> Fitted:
    """Search on the training rows, which are all of the source's or a sample of them, and finish on the source."""
    sample, target, loss = training.rows, training.target, loss_for(training.target)
    if divisible(sample):
        sample = dealt_into_folds(sample, training.labelling.seed)
        source = source if training.source else passes.MemorySource(sample, threads)
    with one_blas_thread():
        found = search(sample, loss, settings, threads, validation, progress)
        progress("fitting the tables on all rows")
        additive = finish(found, sample, source, settings, recruit=True)
        offset = training.labelling.roles.offset
        head = Head(
            loss.link,
            additive.intercept,
            tuple(variables_of(additive, sample, settings)),
            target.classes,
            target.event,
            None if offset is None else Source((), offset),
        )
        head = covered(head, sample, source, Room(settings.max_levels))
        variables, intercept = centred(head.variables, additive.intercept, additive.objective, source)
    variables = named(variables)
    order = sorted(range(len(variables)), key=lambda i: -variables[i].importance)
    additive.terms = [additive.terms[i] for i in order]
    head = replace(head, intercept=intercept, variables=tuple(variables[i] for i in order))
    columns = [c for c in training.labelling.columns if c.name in sample.table.columns or c.name == offset]
    about = {"form": settings.form, "rows": round(additive.weight, 3)}
    model = Model(training.labelling.names, tuple(columns), head, about=about)
    found.trace.notices += training.understanding.notices
    found.trace.unused = training.understanding.left_out | _unused(sample.table.columns, model, found.trace)
    return Fitted(with_baseline(model, sample), found.trace, additive)


def _unused(columns: Iterable[str], model: Model, trace: Trace) -> dict[str, str]:
    """For each column that no variable reads, what last became of it on its own."""
    trials = [*(trial for step in trace.rounds for trial in step.trials), *trace.unconfirmed]
    last = {trial.columns[0]: trial for trial in trials if len(trial.columns) == 1}
    read = {column.name for column in model.needed}
    reasons = {name: "did not help on held-out rows" if trial.kept else trial.reason for name, trial in last.items()}
    return {name: reasons.get(name, "adds too little") for name in columns if name not in read}
