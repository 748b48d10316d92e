"""A whole fit, and a refit: from labelled rows to a model."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from strongvar.formula import Source
from strongvar.model import Head, Model, dumps, loads
from strongvar.search.finishing import finish, refitted, variables_of
from strongvar.search.searching import Progress, search
from strongvar.search.settings import Settings
from strongvar.search.trace import Trace
from strongvar.statistics import passes
from strongvar.statistics.additive import Additive
from strongvar.statistics.baseline import with_baseline
from strongvar.statistics.counts import dealt_into_folds, divisible
from strongvar.statistics.folds import content_keys
from strongvar.statistics.labelling import Training
from strongvar.statistics.losses import Loss, loss_for
from strongvar.statistics.relearning import Relearner, learned_lookups
from strongvar.statistics.rows import Rows
from strongvar.statistics.threads import Threads

_LIBRARIES = ThreadpoolController()
_FINGERPRINTS = 48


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
        variables, intercept = variables_of(additive, sample, settings)
    order = sorted(range(len(variables)), key=lambda i: -variables[i].importance)
    additive.terms = [additive.terms[i] for i in order]
    offset = training.labelling.roles.offset
    columns = [c for c in training.labelling.columns if c.name in sample.table.columns or c.name == offset]
    head = Head(
        loss.link,
        intercept,
        tuple(variables[i] for i in order),
        target.classes,
        target.event,
        None if offset is None else Source((), offset),
    )
    model = Model(
        training.labelling.names, tuple(columns), head.trained_on(sample.table), about={"form": settings.form}
    )
    found.trace.notices += training.understanding.notices
    found.trace.unused = training.understanding.left_out | _unused(sample.table.columns, model, found.trace)
    return Fitted(with_baseline(_with_fingerprints(model, training.rows), sample), found.trace, additive)


def _unused(columns: Iterable[str], model: Model, trace: Trace) -> dict[str, str]:
    """For each column that no variable reads, what last became of it on its own."""
    trials = [*(trial for step in trace.rounds for trial in step.trials), *trace.unconfirmed]
    last = {trial.columns[0]: trial for trial in trials if len(trial.columns) == 1}
    read = {column.name for column in model.needed}
    reasons = {name: "did not help on held-out rows" if trial.kept else trial.reason for name, trial in last.items()}
    return {name: reasons.get(name, "adds too little") for name in columns if name not in read}


def refit(model: Model, rows: Rows, source: passes.Source, loss: Loss, max_levels: int) -> Model:
    """New tables on the source's rows, of which `rows` are all or a sample. Formulas and bins stay.

    Encodings, counts and means stay too, unless some of the rows taught them: on those an encoding knows the answer,
    and the table over it would trust it too much. They are then learned again, out-of-fold, from the source.
    """
    model = loads(dumps(model))  # Without the out-of-fold values, which are for the rows of the fit alone.
    head = model.head
    assert head is not None
    known = model.about.get("fingerprints", ())
    held = source.run([partial(_holds, known, _read(model))])[0] if known else []
    taught = bool(known) and np.count_nonzero(held) >= min(3, len(known))
    if taught:
        cells = Relearner(rows, source, max_levels, recut=False, relist=False)([v.cells for v in head.variables])
        head = replace(head, variables=tuple(replace(v, cells=c) for v, c in zip(head.variables, cells, strict=True)))
    with one_blas_thread():
        head = refitted(head, rows, source, loss, model.about.get("form") == "cascade")
    model = replace(model, head=head.trained_on(rows.table))
    return with_baseline(_with_fingerprints(model, rows) if taught else model, rows)


def _read(model: Model) -> list[str]:
    return [column.name for column in model.needed]


def _fingerprints(columns: Sequence[str], rows: Rows) -> np.ndarray:
    table = rows.table.select([name for name in columns if name in rows.table.columns])
    return (content_keys(table, rows.y) >> 12).astype(np.int64)


def _holds(known: Sequence[int], columns: Sequence[str], shard: Rows) -> np.ndarray:
    return np.isin(known, _fingerprints(columns, shard))


def _with_fingerprints(model: Model, rows: Rows) -> Model:
    """With the hashes of a few rows, by which a refit knows the rows that taught the model's lookups."""
    if not learned_lookups(model.formulas, model.columns):
        return model
    return replace(
        model, about=model.about | {"fingerprints": np.sort(_fingerprints(_read(model), rows))[:_FINGERPRINTS].tolist()}
    )
