"""A fit that is measured: it sets rows aside, searches the others, and then fits the tables on all."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from strongvar.datasets.source import StoredSource
from strongvar.errors import InputError, StrongvarWarning
from strongvar.fitting.baseline import population
from strongvar.fitting.bins_file import read_bins
from strongvar.fitting.inferring import inferred_again
from strongvar.fitting.pipeline import Fitted
from strongvar.fitting.samples import Sample
from strongvar.formula.groups import Groups
from strongvar.formula.node import walk
from strongvar.gam.families import family_of
from strongvar.model import Head, Model
from strongvar.model.record import GIVEN, OUT_OF_TIME, TRAINING, Notice, Split
from strongvar.model.sentences import in_series
from strongvar.search.trace import Progress, Trace
from strongvar.steps.fit import fit, having_seen
from strongvar.steps.measuring import judged_name, split_samples, validation_sample, with_figures
from strongvar.steps.options import Options
from strongvar.steps.reading import Reader
from strongvar.steps.rows import Given, Labelled, read_validation, with_columns
from strongvar.steps.tables import by_importance, concluded, fit_tables, with_variables
from strongvar.table.hints import listed
from strongvar.training.fingerprints import Marks, packed_parts
from strongvar.training.folds import Folds
from strongvar.training.passes import Unsharded
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.splits import Order, RowRule, set_aside

# A search on all rows replaces the measured formulas if it gains this many standard errors, and this share of the loss.
_CLEARLY, _WORTHWHILE = 3, 0.01
# Smoothing leaves a large table no freer than so many cells.
_FREE_CELLS = 20
# The parts of a longer streamed table, or the times at which its groups began, would not fit in memory.
_MOST_STREAMED_PARTS = 3_000_000

_REFITTED = (
    "These figures are of the model as fitted on the training rows alone: its search and tables did not see the "
    "{aside} rows. The saved model has the same formulas and bins, refitted on all rows."
)
_SEARCHED = "These figures are of a fit on the training rows alone, which did not see the {aside} rows."
_SAMPLED = (
    "These figures are of a fit on a sample of the training rows, whose declined applicants got their outcomes without "
    "the {aside} rows. The saved model is a search on the whole table."
)
_IDLE = " It leaves out what then earns no points."
_SEARCHED_AGAIN = (
    " The latest rows hold something that its variables cannot express, so the saved model is a new search on all rows."
)
_GIVEN_BINS = (
    "The given bins may have been chosen with the {aside} rows in view. These figures are of those bins, with tables "
    "from the training rows alone: the same variables do no worse when the training rows cut them afresh."
)
RECUT_BINS = (
    "The given bins may have been chosen with the {aside} rows in view, which would flatter them. So these figures are "
    "of the same variables, cut afresh on the training rows alone. The saved model has the given bins."
)
NO_SAMPLE = " No sample has the other "


@dataclass(frozen=True, eq=False)
class Developed:
    """All rows with the saved model, its samples, any other model that measures them, and the search's trace."""

    given: Given
    samples: dict[str, Sample]
    measuring: Model | None
    alike: bool
    trace: Trace


class _Parts:
    """The samples of a table, which stay the same when aggregates join its columns."""

    def __init__(self, table: Training, start: Any, split: bool) -> None:
        rows, terms, classified = table.rows, table.spec, bool(table.spec.classes)
        self.order = Order.of(rows.table) if split and rows.time is None else None
        self.rule, self._marks = None, {}
        if start is not None:
            if terms.roles.time is None:
                raise InputError("`out_of_time` needs a `time_column`, whose times it divides")
            time = next(column for column in terms.columns if column.name == terms.roles.time)
            self.rule = RowRule.since(time.read_value(start), rows, classified, terms.seed)
        elif split and table.source:
            source = table.source if len(rows) <= _MOST_STREAMED_PARTS * rows.fraction else None
            self.rule = RowRule.on(rows, classified, terms.seed, self.order, source)
        marks = {TRAINING: np.ones(len(rows), bool)}
        if self.rule or split:
            marks = self.rule.parts(rows) if self.rule else set_aside(rows, classified, terms.seed, self.order)
        if OUT_OF_TIME in marks and rows.time is not None:
            # Declined applicants from after the last known outcome would crowd the accepted ones of that period.
            marks[OUT_OF_TIME] &= rows.time <= rows.time[rows.observed].max()
        for name in (name for name in marks if marks[name].any()):
            self._marks[name] = np.zeros(table.frame.all_rows, bool)
            self._marks[name][table.frame.row_numbers] = marks[name]
        self.aside = " and ".join(name for name in self._marks if name != TRAINING)

    def marks(self, table: Training) -> Marks:
        return {name: marks[table.frame.row_numbers] for name, marks in self._marks.items()}

    def left_out(self, table: Training) -> str:
        """A sentence on any rows that are in no sample. Their share holds for a streamed table and for its sample."""
        rows = table.rows
        if not (share := 1 - np.logical_or.reduce([*self.marks(table).values()])[rows.observed].mean()):
            return ""
        why = (
            "had no outcome yet when the out-of-time period began"
            if rows.folds.delay
            else "are late rows of groups that are not held out"
        )
        return f"{NO_SAMPLE}{100 * share:.2g}% of the rows, which {why}."

    def training(self, table: Training) -> Training:
        if not self.aside:
            return table
        marks, source = self.marks(table)[TRAINING], table.source
        rows = table.rows.part(marks)
        if isinstance(source, StoredSource) and self.rule:
            source = StoredSource(source.batches, partial(_training_shard, source.label, self.rule, rows.folds))
        frame, target = table.frame.only(np.flatnonzero(marks)), replace(table.target, values=rows.y)
        return replace(table, rows=rows, frame=frame, target=target, source=source)

    def packed(self, model: Model, table: Training) -> str | None:
        known = model.record.seen[-1]
        if table.source and self.rule:
            return packed_parts(known, table.source, self.rule.parts) if known.rows <= _MOST_STREAMED_PARTS else None
        return packed_parts(known, Unsharded(table.rows), lambda rows: self.marks(table))

    def latest(self, model: Model, table: Training) -> Sample:
        """The out-of-time rows, and any others after the last training row, under a model that learned from all."""
        marks, time = self.marks(table), (self.order.timed(table.rows) if self.order else table.rows).time
        assert time is not None
        late = np.flatnonzero(marks[OUT_OF_TIME] | (time > time[marks[TRAINING]].max()))
        return Sample(model.additive, table.rows.take(late).known(), train=True)


def before_out_of_time(table: Training, start: Any) -> tuple[str, np.ndarray] | None:
    """The column of times, and marks on the rows of X that train or are held out. None if none is out of time."""
    parts = _Parts(table, start, split=True)
    marks, time = parts.marks(table), parts.order.column if parts.order else table.spec.roles.time
    if marks.pop(OUT_OF_TIME, None) is None or time is None:
        return None
    early = np.logical_or.reduce([*marks.values()])
    return time, early if table.places is None else early[table.places] & (table.places >= 0)


def _training_shard(label: Callable[[Any], Rows], rule: RowRule, folds: Folds, batch: Any) -> Rows:
    rows = label(batch)
    return replace(rows.take(np.flatnonzero(rule.parts(rows)[TRAINING])), folds=folds)


def develop(reader: Reader, validation: Labelled | None, start: Any, progress: Progress) -> Developed:
    """The out-of-time period begins at `start`. Without that, `validation` rows take the place of any set aside."""
    parts = _Parts(reader.plain, start, split=validation is None)
    table = reader.training(parts.training(reader.plain))
    training, marks, aside = parts.training(table), parts.marks(table), parts.aside
    searched = training
    if inferring := aside and not training.rows.observed.all():
        progress("inferring the declined applicants' outcomes again, without the rows set aside")
        training = _inferred_apart(reader, replace(training, source=None))
        searched = searched if searched.source else training
    model, fitted = fit(reader, searched, progress, whole=table.rows)
    given, measuring, note, alike = _given(reader, table, model), model, _REFITTED, True
    if searched is not training:  # Only the rows in memory have new outcomes.
        measuring, note, alike = _quietly(fit, reader, training, _silent, whole=table.rows)[0], _SAMPLED, False

    # Later searches are compared with this one, so they keep its link.
    options = reader.options.but(loss=model.additive.loss.name) if reader.options("loss") else reader.options

    def samples_under(measuring: Model) -> dict[str, Sample]:
        return split_samples(measuring.additive, model.additive, given, marks)

    if aside and reader.options("bins"):
        progress("measuring with the given bins cut afresh, as the rows set aside may have chosen them")
        recut, note = _quietly(fit, reader, training, _silent, options=_unbinned(options, model))[0], _GIVEN_BINS
        headlines = [samples_under(each)[judged_name(marks)].scored.headline or 0 for each in (recut, model)]
        if headlines[0] < headlines[1]:
            measuring, note, alike = recut, RECUT_BINS, False
    # As an edit will fit them, so that it starts from these figures.
    if inferring or (aside and given.spec.class_shares and not given.source):
        part = replace(given, model=measuring).part(marks[TRAINING])
        measuring = concluded(measuring, fit_tables(measuring.additive, part), part)
    if aside:
        progress("refitting the tables on all rows")
        tables = fit_tables(model.additive, given)
        if (head := _without_idle(tables.head, fitted)) is not tables.head:
            note, alike = note + _IDLE, False
        model = concluded(model, tables._replace(head=by_importance(head)), given)
    samples = (
        samples_under(measuring)
        if aside
        else {TRAINING: Sample(model.additive, population(given.rows, given.spec), True)}
    )
    if OUT_OF_TIME in marks:
        progress("searching all rows, for anything that only the latest ones hold")
        whole = _quietly(reader.training) if reader.logs else table
        fresh, refound = _quietly(fit, reader, whole, _silent, options=options)
        if _clearly_better(parts.latest(fresh, whole), parts.latest(model, table), table.rows.known()):
            model, fitted, table, alike = fresh, refound, whole, False
            note = note.removesuffix(_IDLE)
            note = (_SEARCHED if note in (_REFITTED, _SAMPLED) else note) + _SEARCHED_AGAIN
            samples = {name: replace(sample, saved=None) for name, sample in samples.items()}
    model = _with_split(having_seen(model, table.rows, table.source), measuring, parts, table, alike).recording(
        note=note.format(aside=aside) + parts.left_out(table) if aside else ""
    )
    given = _given(reader, table, model)
    if validation:
        given = replace(given, validation=read_validation(model, validation, reader.extra))
        samples |= validation_sample(given)
        if GIVEN in samples:
            early = given.validation and given.validation.novelty[1].any() and model.record.live_from
            what = "are from before its outcomes were all in" if early else "are among the training rows"
            warnings.warn(f"the validation rows {what}, so they flatter the model", StrongvarWarning, stacklevel=3)
    elif table.rows.folds.delay and OUT_OF_TIME not in samples:
        message = "the rows span too little beside `label_delay` to give an out-of-time figure"
        warnings.warn(message, StrongvarWarning, stacklevel=3)
    return Developed(
        replace(given, model=with_figures(given, samples)), samples, measuring if aside else None, alike, fitted.trace
    )


def _without_idle(head: Head, fitted: Fitted) -> Head:
    """Less the variables of a card that earn no points, unless they were forced. The trace gets their columns."""
    idle = [v for v in head.variables if v.card and not v.importance and v.formula not in fitted.forced]
    if not idle or not (working := [variable for variable in head.variables if variable not in idle]):
        return head
    read = {name for variable in working for name in variable.inputs}
    fitted.trace.unused |= {name: "earns no points" for v in idle for name in v.inputs if name not in read}
    return with_variables(head, working)


def _inferred_apart(reader: Reader, training: Training) -> Training:
    """The card that inferred the outcomes has seen the rows set aside, and would pass those on through the declined.

    So a fit on the accepted training rows takes its place.
    """
    rows, frame = training.rows.known(), training.frame.only(np.flatnonzero(training.rows.observed))
    accepted = replace(training, rows=rows, frame=frame, target=replace(training.target, values=rows.y))
    card = _quietly(fit, reader, accepted, _silent)[0]
    assert card.record.inference
    rows = inferred_again(training.rows, card.additive, card.record.inference, card.record.spec)
    return replace(training, rows=rows, target=replace(training.target, values=rows.y))


def _given(reader: Reader, table: Training, model: Model) -> Given:
    rows = with_columns(table.rows, table.frame, reader.extra)
    data = (rows, table.source, model.record.spec, reader.options("n_jobs"))
    return Given(*data, model, rows, table.spec, inference=model.record.inference)


def _with_split(model: Model, measuring: Model, parts: _Parts, table: Training, alike: bool) -> Model:
    """It keeps the head that measures it, unless that reads an aggregate which later rows will not have."""
    notices = [Notice(parts.order.notice)] if parts.order and OUT_OF_TIME in parts.marks(table) else []
    if table.source:
        measured = f"The {in_series(list(parts.marks(table)))} figures are of a sample of {len(table.rows):,}."
        notices.append(Notice(f"All {model.record.seen[-1].rows:,} rows fitted the tables. {measured}", "figures"))
    model = model.recording(notices=(*model.record.notices, *notices))
    made, kept = ({text for known in each.histories for text in known.formulas} for each in (measuring, model))
    if (
        parts.aside
        and made <= kept
        and {*measuring.needed} <= {*model.columns}
        and (packed := parts.packed(model, table))
    ):
        return model.recording(split=Split(packed, measuring.additive, measuring.record.baseline, alike))
    return model


def _silent(line: str) -> None:
    pass


def _quietly(step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # The first fit gave them.
        return step(*arguments, **keywords)


def _unbinned(options: Options, model: Model) -> Options:
    """With the variables of its manual bins forced in, and their cuts left to the fit."""
    bins, only = read_bins(options("bins"))
    formulas = [key if isinstance(key, str) else model.names[key] for key in bins]
    most = len(model.variables) if only else options("max_variables")
    return options.but(bins=None, formulas=[*listed(options("formulas")), *formulas], max_variables=most)


def _clearly_better(fresh: Sample, refitted: Sample, whole: Rows) -> bool:
    """On the latest rows. Both fitted their tables to those, but the fresh model chose its cuts with them too."""
    new, old, rows = fresh.scored, refitted.scored, refitted.rows
    # In units of log-likelihood, where a free cell gains about 1 by luck.
    unit = (
        1.0 if old.head.classes else 2 * old.mean(rows.exposed(family_of(old.head).spreads(old.y, old.margins))) or 1.0
    )
    gains = rows.exposed(old.losses - new.losses) / unit
    cells = sum(min(int(np.count_nonzero(variable.shares)), _FREE_CELLS) for variable in new.head.variables)
    # To put a level into a group is a choice of its own, which nothing smooths.
    nodes = walk([variable.cells for variable in new.head.variables])
    cells += sum(node.groups.size - node.count for node in nodes if isinstance(node, Groups) and len(node.args) == 1)
    luck = cells * rows.weight.sum() / whole.weight.sum()
    error = rows.sum_variance(gains) ** 0.5
    return bool(gains @ rows.weight - luck > max(_CLEARLY * error, _WORTHWHILE * old.loss * rows.weight.sum() / unit))
